/* How a task changes state, and its job with it. Private to storage/. A write locks tasks' rows
 * before their job's, which everything here does lock, until the write ends. */
#ifndef KS_STORAGE_TASKS_H
#define KS_STORAGE_TASKS_H
#include "core/run.h"
#include "storage/db.h"

/* These are for a task that has not ended, and whose row the write has locked. `error` says why it
 * ends early, or is NULL; `why` is a line for the log. */
int ks_tasks_end(struct ks_db *db, int64_t task, const char *error, struct ks_error *err);
int ks_tasks_miss(struct ks_db *db, int64_t task, const char *why, struct ks_error *err);
int ks_tasks_requeue(struct ks_db *db, int64_t task, const char *why, struct ks_error *err);
/* For the task, running or queued, of a node that is gone: lets any device that its job allows take
 * it. Another device starts it again from its first point, and the runs stored until then stay, but
 * as no job's (runs.job is NULL). A task of a job that runs on each device stays its device's. */
int ks_tasks_unpin(struct ks_db *db, int64_t task, struct ks_error *err);
int ks_tasks_start_over(struct ks_db *db, int64_t task, struct ks_error *err); /* for the claim */
/* Keeps the count that tells whether the task has given a result. */
int ks_tasks_count_runs(struct ks_db *db, int64_t task, const struct ks_run *runs, size_t count,
                        struct ks_error *err);

/* A line that names the task's device, if that still is the one of `attempt`, which may be KS_NULL.
 * The task's row need not be locked. */
int ks_tasks_log(struct ks_db *db, int64_t task, int64_t attempt, int64_t at, const char *text,
                 struct ks_error *err);
#endif
