/* Private to daemon/runner*.c. */
#ifndef KS_RUNNER_STATE_H
#define KS_RUNNER_STATE_H
#include "daemon/runner.h"
#include "daemon/task.h"

#include <pthread.h>

struct ks_runner {
    struct ks_runner_setup setup;
    struct ks_live *live;
    pthread_t thread;
    int wake_fd, stop_fd; /* eventfds: look at the queue; stop the current job */
    pthread_mutex_t lock; /* never held over a call to the store */
    pthread_cond_t left_job;
    int64_t job;
    struct ks_held held; /* while it has a job */
    bool stopping, claiming, must_look, idle;
    int wanted; /* by so many jobs, of any runner; it takes no new one meanwhile */
    const struct ks_task *holder, *next; /* which of them has the device, and which gets it then */
    int64_t shunned_until_ns;            /* it has handed a job on, so none is handed to it */
};

/* Measures a claimed task, and saves how it ended or gives it back. */
void ks_runner_run_job(struct ks_runner *runner, const struct ks_lease *lease);
#endif
