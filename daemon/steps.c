#include "daemon/steps.h"

#include "analysis/stats.h"
#include "core/clock.h"
#include "core/frame.h"
#include "core/text.h"
#include "daemon/tools.h"

#include <math.h>

/* NVML's energy counter moves every 100 ms. */
static const int64_t burn_ns = 600 * KS_MS;

enum { MAX_STRETCH_ITERATIONS = 65536, MIN_STRETCH_ITERATIONS = 3 };

static bool is_resident(const struct ks_arm *arm)
{
    return arm->workload->kind == KS_RESIDENT;
}

int ks_builtin_open(struct ks_arm *arm, struct ks_child *child, json_t *params,
                    struct ks_error *err)
{
    if (!child->supervisor && ks_child_start(child, &arm->task->watch, err))
        return -1;
    return ks_child_send(child,
                         json_pack("{ss ss sO so}", "op", "open", "workload", arm->workload->name,
                                   "params", params, "device",
                                   ks_record_to_json(&ks_device_schema, arm->seat->device)),
                         err);
}

int ks_builtin_prepare(json_t **reply, struct ks_child *child, const char *tactic, int64_t limit_ns,
                       struct ks_error *err)
{
    return ks_child_ask(reply, child,
                        json_pack("{ss ss sI}", "op", "prepare", "tactic", tactic, "limit_ns",
                                  (json_int_t)limit_ns),
                        limit_ns, err);
}

static int ask_for_iterations(struct ks_arm *arm, struct ks_child *child, json_int_t warmup,
                              json_int_t iterations, bool discard, struct ks_error *err)
{
    arm->asked = iterations;
    arm->asked_ns = ks_wall_ns();
    return ks_child_send(child,
                         json_pack("{ss sI sI sb}", "op", is_resident(arm) ? "iterate" : "turn",
                                   "warmup", warmup, "iterations", iterations, "discard", discard),
                         err);
}

static int await_iterations(struct ks_ints *samples_ns, struct ks_arm *arm, struct ks_child *child,
                            struct ks_error *err)
{
    json_auto_t *reply = NULL;
    if (is_resident(arm) ? ks_resident_await(&reply, arm, err)
                         : ks_child_await(&reply, child, INT64_MAX, err))
        return -1;
    if (!samples_ns)
        return 0;
    size_t before = samples_ns->count;
    if (ks_ints_from_json(samples_ns, json_object_get(reply, "samples_ns"), err))
        return -1;
    if (samples_ns->count - before != (size_t)arm->asked)
        return ks_fail(err, KS_E_TRUNCATED, "the worker timed %zu of %lld iterations",
                       samples_ns->count - before, (long long)arm->asked);
    return 0;
}

int ks_take_turn(struct ks_ints *samples_ns, struct ks_arm *arm, struct ks_child *child,
                 int64_t iteration_ns, struct ks_error *err)
{
    const struct ks_pace *pace = arm->task->pace;
    iteration_ns = ks_max(iteration_ns, 1);
    int64_t iterations = ks_clamp(pace->turn_ns / iteration_ns, 1, KS_MAX_TURN_ITERATIONS);
    /* An iteration as long as a whole round dwarfs whatever a warm-up would save. */
    int64_t warmup = ks_clamp(pace->warmup_ns / iteration_ns, iteration_ns < pace->round_ns,
                              KS_MAX_TURN_ITERATIONS);
    return ask_for_iterations(arm, child, warmup, iterations, !samples_ns, err)
               ? -1
               : await_iterations(samples_ns, arm, child, err);
}

int ks_step_begin_stretch(struct ks_arm *arm, struct ks_error *err)
{
    const struct ks_pace *pace = arm->task->pace;
    int64_t iteration_ns = ks_max(arm->iteration_ns, 1);
    int64_t most = is_resident(arm) ? MAX_STRETCH_ITERATIONS : KS_MAX_TURN_ITERATIONS;
    return ask_for_iterations(arm, arm->child, ks_clamp(pace->settle_ns / iteration_ns, 1, most),
                              ks_clamp(pace->round_ns / iteration_ns, MIN_STRETCH_ITERATIONS, most),
                              false, err);
}

int ks_step_end_stretch(struct ks_arm *arm, struct ks_error *err)
{
    return await_iterations(&arm->round_samples_ns, arm, arm->child, err) ||
                   ks_arm_add_span(arm, arm->asked_ns, ks_wall_ns(), err)
               ? -1
               : ks_step_finish(arm, err);
}

int ks_step_open(struct ks_arm *arm, struct ks_error *err)
{
    arm->turn_ns.count = arm->round_samples_ns.count = 0; /* of a round that was given up */
    return is_resident(arm) ? ks_resident_load(arm, err)
                            : ks_builtin_open(arm, arm->child, arm->run->head.params, err);
}

int ks_step_prepare(struct ks_arm *arm, struct ks_error *err)
{
    if (is_resident(arm))
        return ks_resident_loaded(arm, err);
    struct ks_run_head *head = &arm->run->head;
    json_auto_t *opened = NULL, *prepared = NULL;
    if (ks_child_await(&opened, arm->child, INT64_MAX, err) ||
        ks_text_set(&head->latency_method, ks_json_text(opened, "latency_method"), err) ||
        ks_builtin_prepare(&prepared, arm->child, head->tactic, INT64_MAX, err))
        return -1;
    head->check_error = fmax(head->check_error, ks_json_real(prepared, "check_error"));
    if (arm->iteration_ns == KS_NULL)
        arm->iteration_ns = ks_json_int(prepared, "first_ns");
    return 0;
}

int ks_step_warm(struct ks_arm *arm, struct ks_error *err)
{
    arm->turn_ns.count = arm->round_samples_ns.count = 0; /* the worker forgets them too */
    return ks_take_turn(NULL, arm, arm->child, arm->iteration_ns, err);
}

int ks_step_turn(struct ks_arm *arm, struct ks_error *err)
{
    struct ks_ints samples = {0};
    bool failed = ks_take_turn(&samples, arm, arm->child, arm->iteration_ns, err) ||
                  ks_ints_extend(&arm->round_samples_ns, &samples, err) ||
                  ks_ints_push(&arm->turn_ns, ks_midmean_ns(&samples), err);
    ks_ints_free(&samples);
    return failed ? -1 : 0;
}

int ks_step_burn(struct ks_arm *arm, struct ks_error *err)
{
    json_auto_t *reply = NULL;
    if (is_resident(arm) || !arm->seat->monitor)
        return 0;
    if (ks_child_ask(&reply, arm->child,
                     json_pack("{ss sI sI}", "op", "burn", "duration_ns", (json_int_t)burn_ns,
                               "iteration_ns", (json_int_t)arm->iteration_ns),
                     INT64_MAX, err))
        return -1;
    ks_arm_add_energy(arm, ks_json_int(reply, "from"), ks_json_int(reply, "to"),
                      ks_json_int(reply, "iterations"));
    return 0;
}

int ks_step_finish(struct ks_arm *arm, struct ks_error *err)
{
    if (is_resident(arm))
        return ks_resident_unload(arm, err);
    struct ks_run *run = arm->run;
    struct ks_list rows = KS_LIST(ks_kernel_schema);
    json_auto_t *reply = NULL;
    ks_list_free(&run->timeline);
    bool failed =
        ks_child_ask(&reply, arm->child, json_pack("{ss}", "op", "finish"), INT64_MAX, err) ||
        ks_list_from_json(&rows, json_object_get(reply, "kernels"), err) ||
        ks_list_from_json(&run->timeline, json_object_get(reply, "timeline"), err) ||
        ks_arm_add_round(arm, &rows, err);
    ks_list_free(&rows);
    if (failed)
        return -1;
    const struct {
        const char *key;
        int64_t *total;
    } sums[] = {{"busy_ns", &run->head.busy_ns},
                {"copy_ns", &run->head.copy_ns},
                {"idle_ns", &run->head.idle_ns},
                {"event_ns", &run->head.event_ns}};
    for (size_t i = 0; i < KS_COUNT(sums); i++)
        if (ks_json_int(reply, sums[i].key) != KS_NULL)
            *sums[i].total = ks_max(*sums[i].total, 0) + ks_json_int(reply, sums[i].key);
    return 0;
}
