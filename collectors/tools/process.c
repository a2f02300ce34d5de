/* The calling thread only starts the program and waits, so that neither reading its output nor
 * checking its limits can delay the clock, or each other. */
#include "collectors/tools/process.h"

#include "collectors/tools/usage.h"
#include "core/clock.h"
#include "core/oom.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Checks come 100 ms apart, or further if they would take more than 2 % of a core. */
enum { MIN_CHECK_MS = 100, MAX_CHECK_MS = 2000, CHECK_SHARE = 50 };
enum { PIPE_BYTES = 1 << 20, KILL_WAIT_S = 10 };

struct helper {
    pthread_t thread;
    int stop_fd;
    bool running;
};

struct watch {
    struct ks_process *process;
    struct helper reader, guard;
    int readable[2], writable[2];
    _Atomic pid_t pid;
};

static void *read_output(void *context)
{
    struct watch *watch = context;
    ks_output_pump(watch->process->output, watch->readable, watch->reader.stop_fd);
    return NULL;
}

static void *guard_limits(void *context)
{
    struct watch *watch = context;
    struct ks_process *process = watch->process;
    struct pollfd stop = {watch->guard.stop_fd, POLLIN, 0};
    for (int64_t pause_ms = MIN_CHECK_MS; poll(&stop, 1, (int)pause_ms) <= 0;) {
        int64_t began_ns = ks_monotonic_ns();
        if (watch->pid && process->must_stop(process->context)) {
            process->stopped = true;
            kill(watch->pid, SIGKILL);
            break;
        }
        pause_ms = ks_clamp((ks_monotonic_ns() - began_ns) * CHECK_SHARE / KS_MS, MIN_CHECK_MS,
                            MAX_CHECK_MS);
    }
    return NULL;
}

/* Returns an errno. The thread may use the cores that a pinned program does not. */
static int start_helper(struct helper *helper, void *(*work)(void *), struct watch *watch)
{
    helper->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (helper->stop_fd < 0)
        return errno;
    int error = pthread_create(&helper->thread, NULL, work, watch);
    helper->running = !error;
    cpu_set_t cores;
    if (!error && !sched_getaffinity(getppid(), sizeof cores, &cores))
        pthread_setaffinity_np(helper->thread, sizeof cores, &cores);
    if (error)
        close(helper->stop_fd);
    return error;
}

static void stop_helper(struct helper *helper)
{
    if (!helper->running)
        return;
    eventfd_write(helper->stop_fd, 1);
    pthread_join(helper->thread, NULL);
    close(helper->stop_fd);
    helper->running = false;
}

static int prepare(struct watch *watch, struct ks_error *err)
{
    int error = prctl(PR_SET_CHILD_SUBREAPER, 1) ? errno : 0;
    for (int i = 0; i < 2 && !error; i++) {
        int ends[2] = {-1, -1};
        error = pipe2(ends, O_CLOEXEC) ? errno : 0;
        watch->readable[i] = ends[0];
        watch->writable[i] = ends[1];
        if (!error)
            fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES); /* a refusal leaves the usual size */
    }
    if (!error)
        error = start_helper(&watch->reader, read_output, watch);
    if (!error)
        error = start_helper(&watch->guard, guard_limits, watch);
    return error ? ks_fail(err, KS_E_FAILED, "cannot watch a program: %s", strerror(error)) : 0;
}

static int run_main(struct watch *watch, struct ks_error *err)
{
    struct ks_process *process = watch->process;
    int64_t began_at = ks_wall_ns(), began_ns = ks_monotonic_ns();
    pid_t pid;
    const int outputs[] = {watch->writable[0], watch->writable[!process->one_pipe]};
    if (ks_spawn_start(&pid, process->spawn, outputs, err))
        return -1;
    watch->pid = pid;
    /* Orphans are reaped as they end; the program only once the guard cannot signal its pid. */
    siginfo_t ended;
    while (!TEMP_FAILURE_RETRY(waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT)) && ended.si_pid != pid)
        waitpid(ended.si_pid, NULL, 0);
    process->wall_ns = ks_monotonic_ns() - began_ns;
    process->ended_at = ks_wall_ns();
    process->began_at = began_at;
    stop_helper(&watch->guard);
    waitpid(pid, &process->status, 0);
    return 0;
}

static bool children_remain(void)
{
    pid_t ended;
    while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return ended == 0;
}

static void end_leftovers(struct ks_process *process)
{
    int64_t deadline_ns = ks_monotonic_ns() + KS_LEFTOVER_GRACE_S * KS_S;
    for (int pause_ms = 1; !process->stopped; pause_ms = (int)ks_min(2 * pause_ms, MIN_CHECK_MS)) {
        bool over = !children_remain() || ks_monotonic_ns() >= deadline_ns;
        process->stopped = process->must_stop(process->context);
        if (over)
            break;
        poll(NULL, 0, pause_ms);
    }
    process->outlived = !process->stopped && children_remain();
    /* One that is stuck in the driver is left to the supervisor. */
    deadline_ns = ks_monotonic_ns() + KILL_WAIT_S * KS_S;
    while (children_remain() && ks_monotonic_ns() < deadline_ns) {
        ks_usage_kill_children();
        poll(NULL, 0, 5);
    }
}

int ks_process_run(struct ks_process *process, struct ks_error *err)
{
    struct watch watch = {.process = process, .readable = {-1, -1}, .writable = {-1, -1}};
    process->wall_ns = process->began_at = process->ended_at = KS_NULL;
    process->oom_kills = ks_oom_kills();
    bool failed =
        ks_spawn_find(process->spawn, err) || prepare(&watch, err) || run_main(&watch, err);
    if (!failed)
        end_leftovers(process);
    stop_helper(&watch.guard);
    stop_helper(&watch.reader);
    for (int i = 0; i < 2 && watch.readable[i] >= 0; i++) {
        close(watch.readable[i]);
        close(watch.writable[i]);
    }
    return failed ? -1 : 0;
}

void ks_process_describe_exit(struct ks_error *out, const struct ks_process *process,
                              const char *name)
{
    int status = process->status, number = WTERMSIG(status);
    bool no_memory = ks_output_shows_no_memory(process->output);
    enum ks_code code = no_memory ? KS_E_NO_MEMORY : KS_E_FAILED;
    const char *cause = no_memory ? "ran out of GPU memory and " : "";
    if (ks_oom_killed(status, process->oom_kills))
        ks_error_set(out, KS_E_NO_MEMORY, "the kernel killed %s for lack of host memory", name);
    else if (WIFEXITED(status))
        ks_error_set(out, code, "%s %sexited with status %d", name, cause, WEXITSTATUS(status));
    else
        ks_error_set(out, code, "%s %swas ended by signal %d (%s)", name, cause, number,
                     strsignal(number));
}
