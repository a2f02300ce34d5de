/* A device is `listed` while it is its node's. A task's `target` is its anchor (core/need.h), which
 * began as `origin`, and `need` is a hash of its job's, or 0. A `fixed` task is one device's. */
#define KS_FORMAT_6_TARGETS \
    "ALTER TABLE devices ADD COLUMN kind TEXT;" \
    "ALTER TABLE devices ADD COLUMN position INTEGER;" \
    "ALTER TABLE devices ADD COLUMN listed INTEGER NOT NULL DEFAULT 0;" \
    "ALTER TABLE devices ADD COLUMN available INTEGER NOT NULL DEFAULT 0;" \
    "ALTER TABLE devices ADD COLUMN lost INTEGER NOT NULL DEFAULT 0;" \
    "ALTER TABLE devices ADD COLUMN reason TEXT;" \
    "ALTER TABLE devices ADD COLUMN abilities TEXT;" \
    "ALTER TABLE devices ADD COLUMN seen_at INTEGER;" \
    "ALTER TABLE devices ADD COLUMN missed_at INTEGER;" \
    "CREATE INDEX devices_by_uuid ON devices (uuid) WHERE listed = 1;" \
    "CREATE INDEX nodes_present ON nodes (silent_at) WHERE left_at IS NULL;" \
    "CREATE TABLE device_details (" \
    "  device INTEGER PRIMARY KEY REFERENCES devices, description TEXT NOT NULL);" \
    "CREATE TABLE node_software (" \
    "  node INTEGER PRIMARY KEY REFERENCES nodes, components TEXT NOT NULL," \
    "  recipes TEXT NOT NULL);" \
    "CREATE TABLE queue_watch (id INTEGER PRIMARY KEY, watched_at INTEGER NOT NULL);" \
    "ALTER TABLE jobs ADD COLUMN need TEXT;" \
    "ALTER TABLE jobs ADD COLUMN task_count INTEGER NOT NULL DEFAULT 1;" \
    "ALTER TABLE tasks ADD COLUMN origin TEXT;" \
    "ALTER TABLE tasks ADD COLUMN need INTEGER NOT NULL DEFAULT 0;" \
    "ALTER TABLE tasks ADD COLUMN fixed INTEGER NOT NULL DEFAULT 0;" \
    "ALTER TABLE tasks ADD COLUMN outcome TEXT;" \
    "ALTER TABLE tasks ADD COLUMN results INTEGER NOT NULL DEFAULT 0;" \
    "ALTER TABLE tasks ADD COLUMN failure TEXT;" \
    "ALTER TABLE tasks ADD COLUMN waiting TEXT;" \
    "ALTER TABLE tasks ADD COLUMN waiting_since INTEGER;" \
    "ALTER TABLE tasks ADD COLUMN patience_ns INTEGER;" \
    "ALTER TABLE tasks ADD COLUMN started_at INTEGER;" \
    "ALTER TABLE tasks ADD COLUMN finished_at INTEGER;" \
    "UPDATE tasks SET (outcome, error, started_at, finished_at) = (SELECT" \
    "  CASE WHEN tasks.state = 'done' THEN jobs.state END, jobs.error, jobs.started_at," \
    "  jobs.finished_at FROM jobs WHERE jobs.id = tasks.job);" \
    "DROP INDEX tasks_in_line;" \
    "CREATE INDEX tasks_in_line ON tasks (state, target, need, priority DESC, id);" \
    "DROP INDEX tasks_by_job;" \
    "CREATE INDEX tasks_by_job ON tasks (job, state);" \
    "ALTER TABLE job_log ADD COLUMN task INTEGER;" \
    "ALTER TABLE job_log ADD COLUMN device INTEGER;"
