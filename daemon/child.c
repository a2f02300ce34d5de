#include "daemon/child.h"

#include "core/clock.h"
#include "core/frame.h"
#include "core/oom.h"
#include "core/paths.h"
#include "core/text.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A killed process can sit in the GPU driver for a while; one that outlasts this is abandoned. */
enum { EXIT_GRACE_MS = 5000, KILL_WAIT_MS = 30000, MAX_VARIABLES = 128 };

static bool is_listed(const char *list, const char *variable)
{
    char name[KS_ITEM_SIZE];
    while (ks_settings_next_item(&list, name))
        if (ks_text_starts(variable, name) && variable[strlen(name)] == '=')
            return true;
    return false;
}

/* Anything else could hold a secret, or silently change what is measured. */
static void scrub_environment(char **kept, const struct ks_watch *watch)
{
    static const char for_probes[] = "PATH HOME CUDA_HOME CUDA_PATH VIRTUAL_ENV CONDA_PREFIX "
                                     "PYTHONPATH CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER "
                                     "ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES";
    size_t count = 0;
    for (char **variable = environ; *variable && count < MAX_VARIABLES; variable++)
        if (is_listed("LD_LIBRARY_PATH", *variable) ||
            is_listed(watch->settings->pass_env, *variable) ||
            (watch->probing && is_listed(for_probes, *variable)))
            kept[count++] = *variable;
    kept[count] = NULL;
}

/* Returns an errno. The child's ends lie above the numbers that they are given in it. */
static int spawn(pid_t *pid, const struct ks_watch *watch, const char *worker, const int ends[3])
{
    char *variables[MAX_VARIABLES + 1];
    char *argv[] = {"kernscope",
                    KS_SUPERVISE_VERB,
                    (char *)ks_supervision_names[watch->supervision],
                    (char *)watch->settings->scratch,
                    (char *)worker,
                    NULL};
    const int moves[][2] = {{ends[0], KS_FRAME_FD},
                            {ends[1], KS_CONTROL_FD},
                            {ends[2], STDOUT_FILENO},
                            {ends[2], STDERR_FILENO}};
    scrub_environment(variables, watch);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_init(&actions);
    int error =
        watch->input
            ? posix_spawn_file_actions_adddup2(&actions, *watch->input, STDIN_FILENO)
            : posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (size_t i = 0; i < KS_COUNT(moves) && !error; i++)
        error = posix_spawn_file_actions_adddup2(&actions, moves[i][0], moves[i][1]);
    if (!error)
        error = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, argv,
                            watch->supervision == KS_PERSONAL ? environ : variables);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int ks_child_start(struct ks_child *child, const struct ks_watch *watch, struct ks_error *err)
{
    char worker[PATH_MAX];
    *child = (struct ks_child){
        watch, 0, false, -1, -1, -1, .frame = KS_FRAME_BUFFER, .oom_kills = ks_oom_kills()};
    if (ks_path_of_sibling(worker, "kernscope-worker", err))
        return -1;
    int *ours[] = {&child->channel, &child->control, &child->output};
    int theirs[] = {-1, -1, -1}, error = 0;
    for (size_t i = 0; i < KS_COUNT(ours) && !error; i++) {
        int pair[2] = {-1, -1};
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0)
            theirs[i] = fcntl(pair[1], F_DUPFD_CLOEXEC, KS_CONTROL_FD + 1);
        error = theirs[i] < 0 ? errno : 0;
        *ours[i] = pair[0];
        close_fd(&pair[1]);
    }
    pid_t pid = 0;
    if (!error)
        error = spawn(&pid, watch, worker, theirs);
    for (size_t i = 0; i < KS_COUNT(ours); i++) {
        close_fd(&theirs[i]);
        if (error)
            close_fd(ours[i]);
    }
    child->supervisor = error ? 0 : pid;
    return error ? ks_fail(err, KS_E_FAILED, "cannot start a worker: %s", strerror(error)) : 0;
}

static void end_line(struct ks_child *child)
{
    if (!*child->line)
        return;
    ks_text_make_utf8(child->line);
    memcpy(child->last_line, child->line, sizeof child->line);
    child->watch->log(child->watch->log_context, child->line);
    *child->line = '\0';
}

/* Returns whether it read anything. */
static bool read_output(struct ks_child *child)
{
    char chunk[4096];
    ssize_t got = child->output < 0 ? -1 : recv(child->output, chunk, sizeof chunk, MSG_DONTWAIT);
    if (got == 0)
        close_fd(&child->output);
    for (ssize_t i = 0; i < got; i++) {
        if (chunk[i] == '\n' || strlen(child->line) == sizeof child->line - 1)
            end_line(child);
        size_t used = strlen(child->line);
        child->line[used] = (char)(chunk[i] == '\n' ? '\0' : chunk[i]);
        child->line[used + 1] = '\0';
    }
    return got > 0;
}

enum waited { READY, TIMED_OUT, STOPPED };

/* Logs the child's output meanwhile, so that it never blocks on printing. */
static enum waited wait_for(struct ks_child *child, int fd, int stop_fd, int64_t deadline_ns)
{
    for (;;) {
        int64_t left_ms = (deadline_ns - ks_monotonic_ns() + KS_MS - 1) / KS_MS;
        struct pollfd fds[] = {{stop_fd, POLLIN, 0}, {child->output, POLLIN, 0}, {fd, POLLIN, 0}};
        poll(fds, KS_COUNT(fds), (int)ks_clamp(left_ms, 0, INT_MAX));
        if (fds[0].revents)
            return STOPPED;
        if (fds[1].revents)
            read_output(child);
        if (fds[2].revents)
            return READY;
        if (left_ms <= 0)
            return TIMED_OUT;
    }
}

/* Gives the child `grace_ms` to exit, then has it killed. Returns its wait status, or -1. */
static int reap(struct ks_child *child, int64_t grace_ms)
{
    int status = -1;
    ks_child_dismiss(child);
    wait_for(child, child->control, child->watch->stop_fd, ks_monotonic_ns() + grace_ms * KS_MS);
    shutdown(child->control, SHUT_WR);
    if (wait_for(child, child->control, -1, ks_monotonic_ns() + KILL_WAIT_MS * KS_MS) == READY) {
        if (recv(child->control, &status, sizeof status, MSG_WAITALL) != sizeof status)
            status = -1;
        waitpid(child->supervisor, NULL, 0);
    }
    for (int reads = 0; reads < 256 && read_output(child);)
        reads++;
    end_line(child);
    close_fd(&child->control);
    close_fd(&child->output);
    ks_buf_free(&child->frame);
    child->supervisor = 0;
    return status;
}

static void quote_last_line(struct ks_error *out, const struct ks_child *child)
{
    if (*child->last_line)
        ks_error_set(out, out->code, "%s; it last printed: %s", out->message, child->last_line);
}

static void describe_exit(struct ks_error *out, const struct ks_child *child, int status)
{
    if (status == -1)
        ks_error_set(out, KS_E_FAILED, "the worker's supervisor ended");
    else if (ks_oom_killed(status, child->oom_kills))
        ks_error_set(out, KS_E_NO_MEMORY, "the kernel killed the worker for lack of host memory");
    else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        ks_error_set(out, KS_E_FAILED, "the worker was killed, perhaps for lack of host memory");
    else if (WIFSIGNALED(status))
        ks_error_set(out, KS_E_FAILED, "the worker crashed with signal %d (%s)", WTERMSIG(status),
                     sigdescr_np(WTERMSIG(status)));
    else
        ks_error_set(out, KS_E_FAILED, "the worker exited with status %d", WEXITSTATUS(status));
    quote_last_line(out, child);
}

/* A closed socket means that the worker is ending; any other failure, that it must be ended. */
static int lost(struct ks_child *child, struct ks_error *err)
{
    bool closed = err->code == KS_E_NOT_FOUND;
    int status = reap(child, closed ? EXIT_GRACE_MS : 0);
    if (closed)
        describe_exit(err, child, status);
    else if (err->code == KS_E_TIMEOUT)
        quote_last_line(err, child);
    return -1;
}

int ks_child_send(struct ks_child *child, json_t *request, struct ks_error *err)
{
    int status = ks_frame_send(child->channel, request, err);
    json_decref(request);
    return status ? lost(child, err) : 0;
}

int ks_child_await(json_t **reply, struct ks_child *child, int64_t limit_ns, struct ks_error *err)
{
    const struct ks_watch *watch = child->watch;
    limit_ns = ks_min(limit_ns, watch->patient || child->patient
                                    ? INT64_MAX / 2
                                    : (int64_t)(watch->settings->step_timeout_s * (double)KS_S));
    int64_t deadline_ns = ks_min(ks_monotonic_ns() + limit_ns, watch->deadline_ns);
    for (*reply = NULL; !*reply;) {
        int64_t until_ns =
            watch->tick ? ks_min(deadline_ns, ks_monotonic_ns() + KS_S) : deadline_ns;
        enum waited waited = wait_for(child, child->channel, watch->stop_fd, until_ns);
        if (waited == STOPPED || ks_monotonic_ns() >= watch->deadline_ns)
            ks_error_set(err, KS_E_INTERRUPTED, "interrupted");
        else if (waited == TIMED_OUT && until_ns == deadline_ns)
            ks_error_set(err, KS_E_TIMEOUT,
                         "the worker did not answer within %.3g s and was stopped",
                         (double)limit_ns / (double)KS_S);
        else if (waited == READY ? !ks_frame_receive(reply, &child->frame, child->channel, err)
                                 : watch->tick && !watch->tick(watch->log_context, err))
            continue;
        return lost(child, err);
    }
    return ks_frame_check(*reply, err);
}

int ks_child_ask(json_t **reply, struct ks_child *child, json_t *request, int64_t limit_ns,
                 struct ks_error *err)
{
    *reply = NULL;
    return ks_child_send(child, request, err) ? -1 : ks_child_await(reply, child, limit_ns, err);
}

void ks_child_dismiss(struct ks_child *child)
{
    if (child->supervisor)
        close_fd(&child->channel);
}

void ks_child_stop(struct ks_child *child)
{
    if (!child->supervisor)
        return;
    int status = reap(child, EXIT_GRACE_MS);
    /* After an interruption it gets no grace, so its death says nothing. */
    if (status && poll(&(struct pollfd){child->watch->stop_fd, POLLIN, 0}, 1, 0) <= 0) {
        struct ks_error how;
        describe_exit(&how, child, status);
        child->watch->log(child->watch->log_context, how.message);
    }
}
