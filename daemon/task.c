#include "daemon/task.h"

#include "core/clock.h"
#include "core/frame.h"
#include "core/text.h"
#include "daemon/log.h"
#include "storage/jobs.h"

#include <math.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_OUTPUT_BYTES = 256 << 10, RETRY_MS = 1000 };
static const int64_t save_every_ns = 200 * KS_MS, renew_every_ns = 20 * KS_S;

/* A CPU's speed changes within tens of milliseconds, so its turns are short, and one iteration
 * refills its caches. A GPU needs longer to leave its idle clocks, starts a process in about a
 * second, and may compile a tactic on first use. CPU workers share cores and cannot see each
 * other's memory needs, so they open one at a time. Half a second after another arm's heat, an
 * H100's clock was still 5 % low. A group's round is ten times what starting its workers costs. */
static const struct ks_pace paces[KS_DEVICE_KINDS] = {
    [KS_DEVICE_CPU] = {.turn_ns = 1500 * KS_US,
                       .warmup_ns = 0,
                       .max_turns = 16,
                       .round_ns = 250 * KS_MS,
                       .group_ns = KS_S / 2,
                       .budget_ns = 1500 * KS_MS,
                       .program_budget_ns = 10 * KS_S,
                       .candidate_ns = KS_S},
    [KS_DEVICE_GPU] = {.turn_ns = 20 * KS_MS,
                       .warmup_ns = 10 * KS_MS,
                       .settle_ns = 200 * KS_MS,
                       .sustain_ns = 1500 * KS_MS,
                       .max_turns = 8,
                       .round_ns = KS_S,
                       .group_ns = 15 * KS_S,
                       .budget_ns = 20 * KS_S,
                       .program_budget_ns = 120 * KS_S,
                       .candidate_ns = 20 * KS_S,
                       .open_together = true},
};

static void log_output(void *context, const char *line)
{
    struct ks_task *task = context;
    bool had_room = task->output_bytes < MAX_OUTPUT_BYTES;
    if (!task->store) {
        ks_log_inert(line);
        return;
    }
    task->output_bytes += (int64_t)strlen(line) + 64; /* the row costs something too */
    if (task->output_bytes < MAX_OUTPUT_BYTES)
        ks_task_log(task, "%s: %s",
                    (task->spec.workload->kind == KS_PROGRAM) ? "program" : "worker", line);
    else if (had_room)
        ks_task_log(task, "the workers' further output is left out");
}

/* During a long wait: keeps the lease, shows the log, and notices a lost GPU. */
static int tick(void *context, struct ks_error *err)
{
    struct ks_task *task = context;
    if (task->log.count || ks_monotonic_ns() - task->saved_ns > renew_every_ns)
        ks_task_progress(task, task->round, 0);
    return ks_monitor_poll(task->monitor, err);
}

int ks_task_init(struct ks_task *task, const struct ks_settings *settings,
                 const struct ks_device *device, json_t *request, int stop_fd, struct ks_error *err)
{
    *task =
        (struct ks_task){.device = device,
                         .lease.job = KS_NULL,
                         .pace = &paces[device->kind],
                         .watch = {settings, stop_fd, INT64_MAX, .log = log_output,
                                   .log_context = task, .tick = tick, .supervision = KS_PERSONAL},
                         .log = KS_LIST(ks_log_line_schema)};
    if (ks_jobspec_parse(&task->spec, request, err))
        return -1;
    const struct ks_jobspec *spec = &task->spec;
    double points = (double)spec->point_count, second = (double)KS_S;
    int64_t usual_ns = (spec->workload->kind == KS_PROGRAM) ? task->pace->program_budget_ns
                                                            : task->pace->budget_ns;
    double budget_s = isnan(spec->budget_s) ? points * (double)usual_ns / second : spec->budget_s;
    double limit_s = isnan(spec->timeout_s) ? budget_s + settings->job_timeout_s : spec->timeout_s;
    task->point_budget_ns = llround(budget_s / points * second);
    task->time_limit_ns = llround(limit_s * second);
    task->watch.deadline_ns = ks_monotonic_ns() + task->time_limit_ns;
    return 0;
}

int ks_task_load(struct ks_task *task, struct ks_store *store, const struct ks_settings *settings,
                 const struct ks_device *device, const struct ks_lease *lease, int stop_fd,
                 struct ks_error *err)
{
    struct ks_job job;
    struct ks_error unparsed;
    ks_record_init(&ks_job_schema, &job);
    int status = ks_jobs_get(&job, NULL, store, lease->job, err);
    status |= ks_task_init(task, settings, device, job.spec, stop_fd, status ? &unparsed : err);
    ks_record_clear(&ks_job_schema, &job);
    task->store = store;
    task->lease = *lease;
    task->watch.supervision = KS_CONFINED;
    if (!status)
        task->progress = (double)lease->points_done / (double)task->spec.point_count;
    return status;
}

void ks_task_clear(struct ks_task *task)
{
    ks_jobspec_clear(&task->spec);
    ks_list_free(&task->log);
}

/* Without memory, a line is lost and the job goes on. */
void ks_task_log(struct ks_task *task, const char *format, ...)
{
    char text[2048] = "";
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (!task->store) {
        ks_log("%s", text);
        return;
    }
    struct ks_error lost;
    struct ks_log_line *line = ks_list_add(&task->log, &lost);
    if (line && !ks_text_set(&line->text, text, &lost))
        line->at = ks_wall_ns();
}

static int save_once(struct ks_task *task, struct ks_update update, struct ks_error *err)
{
    if (update.runs) {
        task->round = 0;
        task->progress = fmax(task->progress, (double)(task->lease.points_done + 1) /
                                                  (double)task->spec.point_count);
    }
    update.lease = &task->lease;
    update.log = &task->log;
    update.round = task->round;
    update.progress = task->progress;
    task->saved_ns = ks_monotonic_ns();
    if (ks_queue_update(task->store, &update, err))
        return -1;
    ks_list_free(&task->log);
    return 0;
}

void ks_task_progress(struct ks_task *task, int64_t round, double points)
{
    struct ks_error skipped; /* the point's own save will meet the same failure */
    double done = (double)task->lease.points_done + 0.99 * points;
    task->round = round;
    task->progress = fmax(task->progress, done / (double)task->spec.point_count);
    if (task->store && ks_monotonic_ns() - task->saved_ns >= save_every_ns)
        (void)save_once(task, (struct ks_update){0}, &skipped);
}

bool ks_task_must_end(struct ks_task *task, struct ks_error *why, struct ks_error *err)
{
    struct ks_error state;
    if (why->code != KS_E_INTERRUPTED && why->code != KS_E_UNSUPPORTED &&
        ks_monitor_poll(task->monitor, &state))
        *why = state;
    if (why->code != KS_E_INTERRUPTED && why->code != KS_E_LOST)
        return false;
    *err = *why;
    return true;
}

int ks_task_save(struct ks_task *task, struct ks_update update, struct ks_error *err)
{
    for (int tries = 0; save_once(task, update, err); tries++) {
        if (err->code == KS_E_CONFLICT)
            return -1;
        if (!tries)
            ks_log("job %lld cannot be saved, and will keep trying: %s", (long long)task->lease.job,
                   err->message);
        if (poll(&(struct pollfd){task->watch.stop_fd, POLLIN, 0}, 1, RETRY_MS) > 0)
            return ks_fail(err, KS_E_INTERRUPTED, "interrupted");
    }
    return 0;
}

int ks_task_open_worker(struct ks_task *task, struct ks_child *child, json_t *params,
                        struct ks_error *err)
{
    if (!child->supervisor && ks_child_start(child, &task->watch, err))
        return -1;
    return ks_child_send(child,
                         json_pack("{ss ss sO so}", "op", "open", "workload",
                                   task->spec.workload->name, "params", params, "device",
                                   ks_record_to_json(&ks_device_schema, task->device)),
                         err);
}

int ks_task_prepare(json_t **reply, struct ks_child *child, const char *tactic, int64_t limit_ns,
                    struct ks_error *err)
{
    return ks_child_ask(reply, child,
                        json_pack("{ss ss sI}", "op", "prepare", "tactic", tactic, "limit_ns",
                                  (json_int_t)limit_ns),
                        limit_ns, err);
}

int ks_task_turn(struct ks_ints *samples_ns, struct ks_task *task, struct ks_child *child,
                 int64_t iteration_ns, struct ks_error *err)
{
    const struct ks_pace *pace = task->pace;
    iteration_ns = ks_max(iteration_ns, 1);
    json_int_t iterations = ks_clamp(pace->turn_ns / iteration_ns, 1, KS_MAX_TURN_ITERATIONS);
    /* An iteration as long as a whole round dwarfs whatever a warm-up would save. */
    json_int_t warmup = ks_clamp(pace->warmup_ns / iteration_ns, iteration_ns < pace->round_ns,
                                 KS_MAX_TURN_ITERATIONS);
    json_auto_t *reply = NULL;
    if (ks_child_ask(&reply, child,
                     json_pack("{ss sI sI sb}", "op", "turn", "warmup", warmup, "iterations",
                               iterations, "discard", !samples_ns),
                     INT64_MAX, err))
        return -1;
    if (!samples_ns)
        return 0;
    size_t before = samples_ns->count;
    if (ks_ints_from_json(samples_ns, json_object_get(reply, "samples_ns"), err))
        return -1;
    if (samples_ns->count - before != (size_t)iterations)
        return ks_fail(err, KS_E_TRUNCATED, "the worker timed %zu of %lld iterations",
                       samples_ns->count - before, iterations);
    return 0;
}
