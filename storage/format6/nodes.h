/* A node's `folder` tells its data folder from a copy, and `session` its daemon from an earlier
 * one. A task's `crashes` are the deaths in a row of `lost_node`, and `losses` those of any node
 * since its last point. The one row of `sweeps` says since when the database has been there. */
#define KS_FORMAT_6_NODES \
    "ALTER TABLE tasks ADD COLUMN error TEXT;" \
    "ALTER TABLE tasks ADD COLUMN lost_node INTEGER;" \
    "ALTER TABLE tasks ADD COLUMN losses INTEGER NOT NULL DEFAULT 0;" \
    "CREATE INDEX tasks_by_device ON tasks (device) WHERE state <> 'done';" \
    "ALTER TABLE nodes ADD COLUMN labels TEXT NOT NULL DEFAULT '{}';" \
    "ALTER TABLE nodes ADD COLUMN version TEXT;" \
    "ALTER TABLE nodes ADD COLUMN folder TEXT;" \
    "ALTER TABLE nodes ADD COLUMN session TEXT;" \
    "ALTER TABLE nodes ADD COLUMN until_idle INTEGER NOT NULL DEFAULT 0;" \
    "ALTER TABLE nodes ADD COLUMN spooled INTEGER;" \
    "ALTER TABLE nodes ADD COLUMN heartbeat_ns INTEGER;" \
    "ALTER TABLE nodes ADD COLUMN started_at INTEGER;" \
    "ALTER TABLE nodes ADD COLUMN heard_at INTEGER;" \
    "ALTER TABLE nodes ADD COLUMN silent_at INTEGER;" \
    "ALTER TABLE nodes ADD COLUMN left_at INTEGER;" \
    "ALTER TABLE nodes ADD COLUMN freed_at INTEGER;" \
    "ALTER TABLE nodes ADD COLUMN forgotten_at INTEGER;" \
    "ALTER TABLE nodes ADD COLUMN drained_at INTEGER;" \
    "ALTER TABLE nodes ADD COLUMN drain_reason TEXT;" \
    "CREATE INDEX job_log_by_time ON job_log (job, at);" \
    "CREATE INDEX nodes_by_host ON nodes (host);" \
    "CREATE TABLE sweeps (" \
    "  id INTEGER PRIMARY KEY, swept_at INTEGER NOT NULL, next_by INTEGER NOT NULL," \
    "  steady_since INTEGER NOT NULL);" \
    "INSERT INTO sweeps VALUES (1, 0, 0, 0);"
