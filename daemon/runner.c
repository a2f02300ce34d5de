#include "daemon/runner.h"

#include "core/clock.h"
#include "core/program.h"
#include "daemon/log.h"
#include "daemon/sweep.h"
#include "daemon/tenancy.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { RETRY_MS = 1000, GATHER_MS = 50, ABANDON_WAIT_S = 5, SHUNNED_S = 60 };

struct ks_runner {
    struct ks_runner_setup setup;
    pthread_t thread;
    int wake_fd, stop_fd; /* eventfds: look at the queue; stop the current job */
    pthread_mutex_t lock; /* held while claiming, so that a cancel finds the job wherever it is */
    pthread_cond_t left_job;
    int64_t job;
    bool stopping;
    int lent;                 /* to so many jobs of other runners, so it takes none itself */
    bool gathering;           /* its job is waiting for other runners' devices */
    int64_t shunned_until_ns; /* it has handed a job on, so none is handed to it */
};

static int store_point(struct ks_point *point, void *unused, struct ks_error *err)
{
    (void)unused;
    return ks_task_save(point->task,
                        (struct ks_update){.runs = point->runs, .run_count = point->count}, err);
}

static void lend(struct ks_runner *const *owners, size_t count, int change)
{
    for (size_t i = 0; i < count; i++) {
        pthread_mutex_lock(&owners[i]->lock);
        owners[i]->lent += change;
        pthread_mutex_unlock(&owners[i]->lock);
    }
}

static void set_gathering(struct ks_runner *runner, bool gathering)
{
    pthread_mutex_lock(&runner->lock);
    runner->gathering = gathering;
    pthread_mutex_unlock(&runner->lock);
}

static bool is_measuring(struct ks_runner *runner)
{
    pthread_mutex_lock(&runner->lock);
    bool measuring = runner->job != KS_NULL && !runner->gathering;
    pthread_mutex_unlock(&runner->lock);
    return measuring;
}

/* Waiting for the daemon's own jobs is part of the queue, so it has no time limit. Of two jobs that
 * want each other's devices, the locks let one go first. */
static int gather(struct ks_runner *const *owners, size_t count, struct ks_task *task,
                  struct ks_error *err)
{
    int status = 0;
    for (size_t i = 0; i < count && !status; i++) {
        for (bool first = true; !status && is_measuring(owners[i]); first = false) {
            if (first)
                ks_task_log(task, "waiting for %s: another job is using it",
                            owners[i]->setup.device->name);
            status = poll(&(struct pollfd){task->watch.stop_fd, POLLIN, 0}, 1, GATHER_MS) > 0
                         ? ks_fail(err, KS_E_INTERRUPTED, "interrupted")
                         : task->watch.tick(task, err);
        }
    }
    task->watch.deadline_ns = ks_monotonic_ns() + task->time_limit_ns;
    return status;
}

/* Locks are taken in the inventory's order, so that two takers cannot wait for each other. */
static int measure_points(struct ks_runner *runner, struct ks_task *task, struct ks_error *err)
{
    const struct ks_settings *settings = task->watch.settings;
    if (ks_jobspec_runs(&task->spec, &ks_command_workload) && !settings->allow_commands)
        return ks_fail(err, KS_E_FORBIDDEN, "allow_commands was turned off while this job waited");
    int locks[KS_MAX_SEATS];
    struct ks_runner *owners[KS_MAX_SEATS];
    size_t held = 0, borrowed = 0;
    for (size_t i = 0; i < task->seat_count; i++) {
        owners[borrowed] = runner->setup.runner_of(runner->setup.context, task->seats[i].device);
        borrowed += owners[borrowed] && owners[borrowed] != runner;
    }
    lend(owners, borrowed, 1);
    set_gathering(runner, borrowed > 0);
    bool failed = gather(owners, borrowed, task, err);
    for (; !failed && held < task->seat_count; held++)
        failed = ks_tenancy_lock(&locks[held], task, task->seats[held].device, err);
    set_gathering(runner, false);
    failed = failed || ks_tenancy_begin(task, err) || ks_sweep(task, store_point, NULL, err);
    ks_tenancy_end(task);
    while (held)
        if (locks[--held] >= 0)
            close(locks[held]);
    lend(owners, borrowed, -1);
    return failed ? -1 : 0;
}

static void retire(struct ks_runner *runner, const struct ks_task *task, const char *why)
{
    const struct ks_runner_setup *setup = &runner->setup;
    const struct ks_device *lost = task->seat_count > 1 ? task->lost : setup->device;
    if (!lost)
        return;
    ks_log("%s is out of service: %s", lost->name, why);
    setup->device_lost(setup->context, lost, why);
    struct ks_runner *owner =
        lost == setup->device ? runner : setup->runner_of(setup->context, lost);
    if (owner)
        ks_runner_stop(owner);
}

static const struct ks_device *free_device(void *context)
{
    struct ks_runner *runner = context;
    const struct ks_device *found = runner->setup.idle_gpu(runner->setup.context);
    if (!found || runner->setup.device->kind != KS_DEVICE_GPU)
        return NULL;
    pthread_mutex_lock(&runner->lock);
    runner->shunned_until_ns = ks_monotonic_ns() + SHUNNED_S * KS_S;
    pthread_mutex_unlock(&runner->lock);
    return found;
}

static void run_job(struct ks_runner *runner, const struct ks_lease *lease)
{
    const struct ks_runner_setup *setup = &runner->setup;
    struct ks_task task;
    struct ks_error why, err;
    int status = ks_task_load(&task, setup->store, setup->settings, setup->devices, setup->device,
                              lease, runner->stop_fd, &why);
    if (!status) {
        ks_task_log(&task, "attempt %lld on %s (%s), from point %lld of %zu",
                    (long long)lease->attempt, setup->device->name, setup->device->model,
                    (long long)lease->points_done, task.spec.point_count);
        ks_task_progress(&task, 0, 0);
        task.free_device = free_device;
        task.runner = runner;
        status = measure_points(runner, &task, &why);
    }
    if (status && why.code == KS_E_LOST)
        retire(runner, &task, why.message);
    struct ks_update ending = {.outcome = KS_TASK_ENDS, .error = status ? why.message : NULL};
    if (task.moves_to)
        ending = (struct ks_update){.outcome = KS_TASK_RELEASED, .target = task.moves_to->uuid};
    if (status && why.code == KS_E_INTERRUPTED) {
        /* After a cancel the lease is void, and this changes nothing. */
        if (ks_monotonic_ns() < task.watch.deadline_ns)
            ending.outcome = KS_TASK_RELEASED;
        ks_error_set(
            &why, KS_E_TIMEOUT,
            "the time limit of %g s passed with %lld of %zu points measured; raise timeout_s",
            (double)task.time_limit_ns / (double)KS_S, (long long)task.lease.points_done,
            task.spec.point_count);
    }
    if (ks_task_save(&task, ending, &err) && err.code == KS_E_CONFLICT)
        (void)ks_queue_append_log(task.store, &(struct ks_update){&task.lease, .log = &task.log},
                                  &err);
    ks_task_clear(&task);
}

/* Returns false when the runner must end. Sets how long to sleep if there is no job. */
static bool claim(struct ks_runner *runner, struct ks_lease *lease, int *sleep_ms)
{
    const struct ks_runner_setup *setup = &runner->setup;
    struct ks_error err;
    eventfd_t count;
    *lease = (struct ks_lease){
        .job = KS_NULL,
        .length_ns = (int64_t)((2 * setup->settings->step_timeout_s + 60) * (double)KS_S)};
    *sleep_ms = -1;
    pthread_mutex_lock(&runner->lock);
    bool going = !runner->stopping;
    eventfd_read(runner->wake_fd, &count);
    eventfd_read(runner->stop_fd, &count);
    if (going && !runner->lent &&
        ks_queue_claim(lease, setup->store, setup->device, setup->device_id, &err)) {
        ks_log("%s cannot take a job: %s", setup->device->name, err.message);
        lease->job = KS_NULL;
        *sleep_ms = RETRY_MS;
    }
    runner->job = lease->job;
    pthread_cond_broadcast(&runner->left_job);
    pthread_mutex_unlock(&runner->lock);
    return going;
}

static void *run(void *context)
{
    struct ks_runner *runner = context;
    struct ks_lease lease;
    int sleep_ms;
    while (claim(runner, &lease, &sleep_ms)) {
        if (lease.job == KS_NULL) {
            poll(&(struct pollfd){runner->wake_fd, POLLIN, 0}, 1, sleep_ms);
            continue;
        }
        run_job(runner, &lease);
        runner->setup.job_left(runner->setup.context);
    }
    return NULL;
}

void ks_runner_free(struct ks_runner *runner)
{
    close(runner->wake_fd);
    close(runner->stop_fd);
    pthread_cond_destroy(&runner->left_job);
    pthread_mutex_destroy(&runner->lock);
    free(runner);
}

int ks_runner_start(struct ks_runner **out, const struct ks_runner_setup *setup,
                    struct ks_error *err)
{
    struct ks_runner *runner = malloc(sizeof *runner);
    if (!runner)
        return ks_fail_memory(err);
    *runner = (struct ks_runner){.setup = *setup,
                                 .job = KS_NULL,
                                 .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                 .stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    pthread_mutex_init(&runner->lock, NULL);
    pthread_cond_init(&runner->left_job, NULL);
    int error = runner->wake_fd < 0 || runner->stop_fd < 0
                    ? EMFILE
                    : pthread_create(&runner->thread, NULL, run, runner);
    if (error) {
        ks_runner_free(runner);
        return ks_fail(err, KS_E_FAILED, "cannot start a runner: %s", strerror(error));
    }
    *out = runner;
    return 0;
}

const struct ks_device *ks_runner_idle_gpu(struct ks_runner *runner)
{
    pthread_mutex_lock(&runner->lock);
    bool idle = runner->job == KS_NULL && !runner->stopping && !runner->lent &&
                ks_monotonic_ns() >= runner->shunned_until_ns;
    pthread_mutex_unlock(&runner->lock);
    return idle && runner->setup.device->kind == KS_DEVICE_GPU ? runner->setup.device : NULL;
}

const struct ks_device *ks_runner_device(const struct ks_runner *runner)
{
    return runner->setup.device;
}

void ks_runner_wake(struct ks_runner *runner)
{
    eventfd_write(runner->wake_fd, 1);
}

void ks_runner_abandon(struct ks_runner *runner, int64_t job)
{
    struct timespec deadline = ks_deadline_after(ABANDON_WAIT_S * KS_S);
    pthread_mutex_lock(&runner->lock);
    if (runner->job == job)
        eventfd_write(runner->stop_fd, 1);
    for (int timed_out = 0; runner->job == job && !timed_out;)
        timed_out =
            pthread_cond_clockwait(&runner->left_job, &runner->lock, CLOCK_MONOTONIC, &deadline);
    pthread_mutex_unlock(&runner->lock);
}

void ks_runner_stop(struct ks_runner *runner)
{
    pthread_mutex_lock(&runner->lock);
    runner->stopping = true;
    eventfd_write(runner->stop_fd, 1);
    eventfd_write(runner->wake_fd, 1);
    pthread_mutex_unlock(&runner->lock);
}

void ks_runner_join(struct ks_runner *runner)
{
    pthread_join(runner->thread, NULL);
}
