/* A schedule that is paused has no due_at. Its revision counts edits. The trouble columns hold what
 * was wrong before last_job, and stand until a job succeeds. A baseline lacks a name only within
 * the write that makes it. */
#define KS_FORMAT_6_SCHEDULES \
    "CREATE TABLE schedules (" \
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, cron TEXT NOT NULL," \
    "  job TEXT NOT NULL, owner INTEGER REFERENCES tokens, revision INTEGER NOT NULL," \
    "  due_at INTEGER, claimed_until INTEGER, declined_at INTEGER," \
    "  last_job INTEGER REFERENCES jobs, skips INTEGER NOT NULL DEFAULT 0, skipped_since INTEGER," \
    "  trouble_kind TEXT, trouble_reason TEXT, trouble_job INTEGER REFERENCES jobs," \
    "  trouble_since INTEGER, created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL);" \
    "CREATE INDEX schedules_by_time ON schedules (due_at);" \
    "CREATE TABLE firings (" \
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, schedule INTEGER NOT NULL REFERENCES schedules," \
    "  due_at INTEGER, at INTEGER NOT NULL, missed INTEGER NOT NULL, outcome TEXT NOT NULL," \
    "  reason TEXT, job INTEGER REFERENCES jobs);" \
    "CREATE INDEX firings_by_schedule ON firings (schedule, id);" \
    "CREATE TABLE baselines (" \
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, selector TEXT NOT NULL," \
    "  run_count INTEGER, ok_count INTEGER, unfinished_jobs INTEGER, oldest_at INTEGER," \
    "  newest_at INTEGER, owner INTEGER REFERENCES tokens, set_at INTEGER NOT NULL);" \
    "CREATE TABLE baseline_runs (" \
    "  baseline INTEGER NOT NULL REFERENCES baselines, run INTEGER NOT NULL REFERENCES runs," \
    "  PRIMARY KEY (baseline, run)) WITHOUT ROWID;"
