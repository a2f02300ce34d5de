/* The size of the queue and the state of the schedules, at one moment. */
#ifndef KS_STORAGE_CENSUS_H
#define KS_STORAGE_CENSUS_H
#include "core/job.h"
#include "storage/store.h"

struct ks_census {
    int64_t jobs[KS_JOB_CANCELLED + 1]; /* by state */
    int64_t queued_tasks, running_tasks;
    int64_t unpaused_schedules, failing_schedules, paused_schedules;
    int64_t oldest_wait_ns, overdue_ns; /* 0 if nothing waits, or is due */
};
int ks_census_take(struct ks_census *out, struct ks_store *store, struct ks_error *err);
#endif
