#include "daemon/executions.h"

#include "analysis/stats.h"
#include "core/text.h"
#include "core/words.h"
#include "daemon/execution.h"
#include "daemon/latency.h"

#include <math.h>

/* Below this, a first execution's cold caches could pass for the cost of tracing. */
static const int64_t retrace_below_ns = 20 * KS_S;

int ks_executions_resolve(struct ks_arm *arm, struct ks_error *err)
{
    const struct ks_task *task = arm->task;
    struct ks_run_head *head = &arm->run->head;
    json_auto_t *line = NULL;
    if (ks_program_resolve(&arm->program, arm->workload, head->params,
                           task->watch.settings->recipes, err) ||
        (task->folder && ks_json_put(arm->program, "cwd", json_string(task->folder), err)) ||
        ks_words_join(&line, json_object_get(arm->program, "argv"), err))
        return -1;
    arm->work = (struct ks_work){.items = ks_json_real(arm->program, "items")};
    head->capture = KS_CAPTURE_UNTRACED;
    return ks_text_set(&head->command, json_string_value(line), err);
}

/* A program that fails only under the tracer, as one may that uses CUPTI itself, is still timed. */
static int execute_first(json_t **reply, struct ks_arm *arm, bool *traced, struct ks_error *err)
{
    struct ks_run_head *head = &arm->run->head;
    struct ks_error why, again;
    int64_t kind = arm->seat->device->kind;
    *traced = kind == KS_DEVICE_GPU || kind == KS_DEVICE_AMD;
    if (!ks_execute(reply, arm, *traced ? "traced" : "untraced", true, &why))
        return *traced
                   ? 0
                   : ks_run_note(head, "capture", err, "Programs run untraced on the cpu device.");
    if (ks_task_must_end(arm->task, &why, err))
        return -1;
    if (!*traced || !*reply || !arm->task->spec.max_rounds || why.code == KS_E_TIMEOUT)
        return ks_arm_survive(arm, &why, err);
    json_decref(*reply);
    *traced = false;
    if (ks_execute(reply, arm, "untraced", false, &again))
        return ks_task_must_end(arm->task, &again, err) ? -1 : ks_arm_survive(arm, &why, err);
    if (head->capture == KS_CAPTURE_COMPLETE)
        head->capture = KS_CAPTURE_TRUNCATED;
    return ks_run_note(head, "capture", err,
                       "The program failed when it was traced, but not when it was not: %s",
                       why.message);
}

/* Checks that the source gives samples, and keeps a traced execution's latency. */
static int take_first_latency(struct ks_arm *arm, const json_t *reply, bool traced,
                              struct ks_error *err)
{
    struct ks_ints samples = {0};
    int status = ks_latency_samples(&samples, arm, reply, err);
    int64_t capture = arm->run->head.capture;
    if (!status && traced && capture != KS_CAPTURE_UNTRACED && capture != KS_CAPTURE_EMPTY)
        arm->run->head.tracing.latency_ns = ks_midmean_ns(&samples);
    ks_ints_free(&samples);
    return status;
}

int ks_executions_begin(struct ks_arm *const *arms, size_t count, struct ks_error *err)
{
    json_t *first[KS_MAX_ARMS * KS_MAX_ARM_DEVICES] = {0};
    const json_t *base = NULL;
    bool traced[KS_MAX_ARMS * KS_MAX_ARM_DEVICES] = {0}, all_ranges = true;
    struct ks_error why;
    int status = 0;
    for (size_t i = 0; i < count && !status; i++) {
        struct ks_arm *arm = arms[i];
        status = ks_latency_pin_name(arm, base, &why)
                     ? ks_arm_survive(arm, &why, err)
                     : execute_first(&first[i], arm, &traced[i], err);
        if (!ks_arm_is_alive(arm))
            continue;
        if (!base && ks_json_text(first[i], "iteration_name"))
            base = first[i];
        all_ranges &= ks_latency_can_use_ranges(arm, first[i], base);
    }
    for (size_t i = 0; i < count; i++) {
        struct ks_arm *arm = arms[i];
        if (!status && ks_arm_is_alive(arm) &&
            (ks_latency_choose(arm, first[i], base, all_ranges, &why) ||
             take_first_latency(arm, first[i], traced[i], &why)))
            status = ks_arm_survive(arm, &why, err);
        if (!status && first[i] && !(ks_arm_is_alive(arm) && arm->task->spec.max_rounds))
            status = ks_arm_add_span(arm, ks_json_int(first[i], "began_at"),
                                     ks_json_int(first[i], "ended_at"), err);
    }
    for (size_t i = 0; i < count; i++)
        json_decref(first[i]);

    return status;
}

int ks_executions_go(struct ks_arm *arm, struct ks_error *err)
{
    return ks_execute_begin(arm, "untraced", false, err);
}

int ks_executions_collect(struct ks_arm *arm, struct ks_error *err)
{
    enum ks_latency_source source = ks_latency_source_of(arm);
    json_auto_t *reply = NULL;
    bool ranges = source == KS_LATENCY_NVTX;
    if (ks_execute_end(&reply, arm, "untraced", false, err))
        return -1;
    if (ks_latency_samples(&arm->round_samples_ns, arm, reply, err) ||
        ks_arm_add_round(arm, NULL, err))
        return -1;
    int64_t from_ns = ks_json_int(reply, ranges ? "nvtx_from" : "began_at"),
            to_ns = ks_json_int(reply, ranges ? "nvtx_to" : "ended_at");
    /* Printed latencies do not say when their iterations ran. */
    if (source != KS_LATENCY_OUTPUT && isnan(arm->run->head.energy_j))
        ks_arm_add_energy(arm, from_ns, to_ns, ranges ? ks_json_int(reply, "nvtx_count") : 1);
    return ks_arm_add_span(arm, from_ns, to_ns, err);
}

int ks_executions_trace_again(struct ks_arm *arm, struct ks_error *err)
{
    int64_t traced_ns = arm->run->head.tracing.latency_ns;
    json_auto_t *reply = NULL;
    if (ks_latency_source_of(arm) != KS_LATENCY_WALL || traced_ns == KS_NULL ||
        traced_ns > retrace_below_ns || !arm->run->rounds.count)
        return 0;
    struct ks_error why;
    if (!ks_execute(&reply, arm, "traced", false, &why))
        return take_first_latency(arm, reply, true, err);
    if (ks_task_must_end(arm->task, &why, err))
        return -1;
    return ks_run_note(
        &arm->run->head, "tracing", err,
        "The overhead may include a cold start, since a second traced execution failed: %s",
        why.message);
}

int ks_executions_read_logs(struct ks_arm *arm, struct ks_error *err)
{
    json_auto_t *reply = NULL;
    return ks_execute(&reply, arm, "logged", false, err);
}
