/* Jobs as runners see them: tasks that are held by lease and finished. */
#ifndef KS_STORAGE_QUEUE_H
#define KS_STORAGE_QUEUE_H
#include "core/job.h"
#include "core/run.h"
#include "storage/store.h"

struct ks_lease {
    int64_t task, job, attempt; /* job is KS_NULL when there was nothing to claim */
    int64_t points_done;
    int64_t length_ns; /* each write under the lease extends it by this */
};

/* Everything in an update is written together, or nothing (KS_E_CONFLICT) if the lease is void or
 * the store has other than lease->points_done points. */
struct ks_update {
    struct ks_lease *lease;
    const struct ks_list *log; /* struct ks_log_line */
    int64_t round;
    double progress;     /* NaN leaves it */
    struct ks_run *runs; /* all arms of the next point, or NULL */
    size_t run_count;
    enum { KS_TASK_CONTINUES, KS_TASK_RELEASED, KS_TASK_ENDS } outcome;
    const char *error;  /* why it ends early, or NULL */
    const char *target; /* for a release: the UUID of a device to take it over, or NULL */
    const char *why;    /* for another release: a line for the log, if the daemon is not stopping */
    const char *job_uuid; /* if given, a job with another is not the lease's */
    bool again;           /* some of it may be stored already, by a commit whose answer was lost */
};
int ks_queue_update(struct ks_store *store, const struct ks_update *update, struct ks_error *err);
/* Writes only its log, which needs no lease: what a cancelled job printed is still worth reading.
 */
int ks_queue_append_log(struct ks_store *store, const struct ks_update *update,
                        struct ks_error *err);
#endif
