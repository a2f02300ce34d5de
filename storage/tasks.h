/* How a task changes state, and its job with it. Private to storage/. */
#ifndef KS_STORAGE_TASKS_H
#define KS_STORAGE_TASKS_H
#include "storage/db.h"

/* Both are for a task that is running, and whose row the write has locked. `error` says why it ends
 * early, or is NULL; `why` is a line for the log. */
int ks_tasks_end(struct ks_db *db, int64_t task, const char *error, struct ks_error *err);
int ks_tasks_requeue(struct ks_db *db, int64_t task, const char *why, struct ks_error *err);
/* For the task, running or queued, of a node that is gone: lets any device that its job allows take
 * it. Another device starts it again from its first point, and the runs stored until then stay, but
 * as no job's (runs.job is NULL). A task of a job that runs on each device stays its device's. */
int ks_tasks_unpin(struct ks_db *db, int64_t task, struct ks_error *err);
#endif
