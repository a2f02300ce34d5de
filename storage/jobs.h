/* Jobs as clients see them: submitting, reading and cancelling. */
#ifndef KS_STORAGE_JOBS_H
#define KS_STORAGE_JOBS_H
#include "core/job.h"
#include "core/jobspec.h"
#include "core/run.h"
#include "storage/store.h"

struct ks_submission {
    const struct ks_jobspec *spec;
    const char *target;          /* a kind of device, or a device's UUID */
    const char *note;            /* a first line for the log, or NULL */
    int64_t owner;               /* a token's id, or KS_NULL */
    const char *idempotency_key; /* or NULL */
    int64_t max_queued;

    int64_t id;    /* out */
    bool replayed; /* out: the key named an earlier job with the same spec */
};
int ks_jobs_submit(struct ks_store *store, struct ks_submission *submission, struct ks_error *err);

struct ks_job_runs {
    struct ks_ints ids;
    int64_t by_status[KS_RUN_FAILED + 1];
};
/* Fills an initialised job, and if `runs` is given adds its runs from the same moment. */
int ks_jobs_get(struct ks_job *out, struct ks_job_runs *runs, struct ks_store *store, int64_t id,
                struct ks_error *err);
/* Ids, newest first. `state` and `before` may be KS_NULL. */
int ks_jobs_list(struct ks_ints *out, struct ks_store *store, int64_t state, int64_t before,
                 int64_t limit, struct ks_error *err);
/* Appends struct ks_log_line, oldest first. */
int ks_jobs_log(struct ks_list *out, struct ks_store *store, int64_t id, int64_t after,
                int64_t limit, struct ks_error *err);

/* Ends the job and voids its lease, so nothing more of it can be written. Cancelling twice is fine;
 * a job that ended otherwise is a conflict. */
int ks_jobs_cancel(struct ks_store *store, int64_t id, struct ks_error *err);

/* For storage/ itself. The first is ks_jobs_submit within the caller's write. When the queue is
 * full (KS_E_BUSY) or the key is taken (KS_E_CONFLICT), it has written nothing, and the write may
 * go on. It holds a lock that all submissions need until the write ends. */
int ks_jobs_insert(struct ks_db *db, struct ks_submission *submission, struct ks_error *err);
int ks_jobs_add_log(struct ks_db *db, int64_t id, int64_t at, const char *text,
                    struct ks_error *err);
int ks_jobs_end(struct ks_db *db, int64_t id, enum ks_job_state state, const char *error,
                struct ks_error *err);
#endif
