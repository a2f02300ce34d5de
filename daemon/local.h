/* Runs one point of a job in this process, with no store, as the person who asked: `kernscope
 * trace`. It takes the same locks as a daemon. */
#ifndef KS_LOCAL_H
#define KS_LOCAL_H
#include "core/run.h"
#include "daemon/settings.h"

struct ks_local_job {
    json_t *request;    /* its device may also be "all", to leave every GPU visible */
    const char *folder; /* where programs run */
    int64_t rounds;     /* exactly so many, even 0; or KS_NULL for the job's own rule */
    bool briefly;       /* that rule may end after a single round */
    int stop_fd;        /* readable once it must stop */
};

/* Fills an initialised run for each arm. */
int ks_local_run(struct ks_run *runs, const struct ks_local_job *job,
                 const struct ks_settings *settings, struct ks_error *err);

/* Blocks or unblocks SIGINT and SIGTERM. Sets *fd, if given, to a descriptor that is readable while
 * one of them is pending. */
void ks_local_mask_endings(int how, int *fd);
#endif
