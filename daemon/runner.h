/* A thread that runs one device's jobs, one at a time. It sleeps while there are none. */
#ifndef KS_RUNNER_H
#define KS_RUNNER_H
#include "core/device.h"
#include "daemon/live.h"
#include "daemon/spool.h"

struct ks_runner;

struct ks_runner_setup {
    struct ks_store *store;
    const struct ks_settings *settings;
    const struct ks_list *devices; /* the machine's */
    const struct ks_device *device;
    int64_t device_id;
    void (*job_left)(void *context); /* called after each job, however it went */
    /* Called if a job finds a device gone. That device's runner is then stopped. */
    void (*device_lost)(void *context, const struct ks_device *device, const char *why);
    struct ks_runner *(*runner_of)(void *context, const struct ks_device *device); /* or NULL */
    void *context;
    struct ks_spool *spool; /* in a fleet */
};

int ks_runner_start(struct ks_runner **out, const struct ks_runner_setup *setup,
                    struct ks_error *err);
/* Its device, if that is a GPU which has no job and was not just found busy; else NULL. */
const struct ks_device *ks_runner_idle_gpu(struct ks_runner *runner);
const struct ks_device *ks_runner_device(const struct ks_runner *runner);
struct ks_live *ks_runner_live(const struct ks_runner *runner);
void ks_runner_wake(struct ks_runner *runner); /* the queue has a new job */

/* The same, but it counts as having work until it has looked. */
void ks_runner_make_look(struct ks_runner *runner);
bool ks_runner_is_idle(struct ks_runner *runner); /* its last look at the queue found nothing */

bool ks_runner_holds(struct ks_held *out, struct ks_runner *runner); /* a lease, and which */
bool ks_runner_has_job(struct ks_runner *runner, int64_t job);       /* KS_NULL for any */
void ks_runner_drop(struct ks_runner *runner,
                    const struct ks_held *lost); /* stops it, if it is its */

/* If the runner has the job, which the store already shows as cancelled, kills its workers and
 * waits a few seconds at most for them to go. */
void ks_runner_abandon(struct ks_runner *runner, int64_t job);

/* The first puts its job back in the queue and lets the thread end; the second waits for that.
 * Runners look at each other, so none may be freed until all have ended. */
void ks_runner_stop(struct ks_runner *runner);
void ks_runner_join(struct ks_runner *runner);
void ks_runner_free(struct ks_runner *runner);
#endif
