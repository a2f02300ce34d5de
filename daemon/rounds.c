#include "daemon/rounds.h"

#include "daemon/ensemble.h"
#include "daemon/executions.h"
#include "daemon/steps.h"
#include "daemon/tools.h"

#include <stdio.h>

bool ks_rounds_take_turns(const struct ks_jobspec *spec)
{
    return !ks_jobspec_by_throughput(spec) && !ks_jobspec_has(spec, KS_TOOL) &&
           !ks_jobspec_has(spec, KS_PROGRAM);
}

static int resolve(struct ks_arm *arm, struct ks_error *err)
{
    return arm->workload->kind == KS_PROGRAM    ? ks_executions_resolve(arm, err)
           : ks_workload_is_tool(arm->workload) ? ks_tools_resolve(arm, err)
                                                : 0;
}

static int check_choices(json_t *params, const json_t *unsupported, struct ks_error *err)
{
    const char *name;
    json_t *value;
    json_object_foreach (params, name, value) {
        char choice[128], scratch[KS_SCALAR_SIZE];
        const char *text = ks_json_scalar(value, scratch);
        snprintf(choice, sizeof choice, "%s=%s", name, text ? text : "");
        if (ks_json_text(unsupported, choice))
            return ks_fail(err, KS_E_UNSUPPORTED, "%s", ks_json_text(unsupported, choice));
    }
    return 0;
}

/* A built-in engine gives a more exact reason itself, on a device that has any. */
static int check_support(const struct ks_arm *arm, struct ks_error *err)
{
    const struct ks_device *device = arm->seat->device;
    const json_t *support = json_object_get(device->workloads, arm->workload->name);
    if (arm->workload->devices & 1U << device->kind && !ks_workload_is_tool(arm->workload))
        return 0;
    if (json_is_true(json_object_get(support, "available")))
        return check_choices(arm->run->head.params, json_object_get(support, "unsupported"), err);
    const char *reason = ks_json_text(support, "reason");
    return ks_fail(err, KS_E_UNSUPPORTED, "%s",
                   reason ? reason : "the tools could not be probed; `kernscope doctor` says why");
}

static int begin_performer(struct ks_arm *arm, struct ks_crew *crew, bool first,
                           struct ks_error *err)
{
    struct ks_error why;
    if (check_support(arm, &why) || (!arm->program && resolve(arm, &why)))
        return ks_arm_survive(arm, &why, err);
    if (arm->workload->kind == KS_BUILTIN)
        return ks_turns_search(arm, crew, err);
    ks_crew_stop(crew); /* an earlier arm's search */
    return ks_workload_is_tool(arm->workload) && ks_tools_begin(arm, first, &why)
               ? ks_arm_survive(arm, &why, err)
               : 0;
}

static int begin_arm(struct ks_arm *arm, struct ks_crew *crew, struct ks_error *err)
{
    struct ks_error why;
    if (resolve(arm, &why))
        return ks_arm_survive(arm, &why, err);
    if (ks_ensemble_form(arm, err))
        return -1;
    for (size_t i = 0; i < ks_performer_count(arm) && ks_arm_is_alive(arm); i++) {
        if (begin_performer(ks_performer(arm, i), crew, !i, err))
            return -1;
        ks_ensemble_review(arm);
    }
    if (arm->workload->kind == KS_PROGRAM)
        ks_ensemble_split_items(arm);
    return 0;
}

int ks_rounds_begin(struct ks_point *point, struct ks_crew *crew, struct ks_error *err)
{
    struct ks_arm *programs[KS_MAX_ARMS * KS_MAX_ARM_DEVICES];
    size_t count = 0;
    /* Only a sweep over tactics meets the same parameters again. */
    if (!json_object_get(point->task->spec.sweep, "tactic"))
        json_object_clear(crew->searches);
    for (size_t a = 0; a < point->count; a++) {
        struct ks_arm *arm = &point->arms[a];
        arm->child = &crew->workers[a];
        if (begin_arm(arm, crew, err))
            return -1;
        for (size_t i = 0; arm->workload->kind == KS_PROGRAM && ks_arm_is_alive(arm) &&
                           i < ks_performer_count(arm);
             i++)
            programs[count++] = ks_performer(arm, i);
    }
    if (count)
        ks_crew_stop(crew);
    if (ks_executions_begin(programs, count, err))
        return -1;
    for (size_t a = 0; a < point->count; a++) {
        ks_ensemble_review(&point->arms[a]);
        size_t builds = ks_tools_builds(ks_performer(&point->arms[a], 0));
        point->builds = builds > point->builds ? builds : point->builds;
    }
    point->schedule = ks_point_living(point) < 2                 ? KS_SCHEDULE_ALONE
                      : ks_rounds_take_turns(&point->task->spec) ? KS_SCHEDULE_TURNS
                                                                 : KS_SCHEDULE_ALTERNATING;
    return 0;
}

/* Each is taken by all of an arm's performers before the next, so that they time together. */
enum { PHASES = 4 };
static ks_step *const phases[][PHASES] = {
    [KS_BUILTIN] = {ks_step_open, ks_step_prepare, ks_step_begin_stretch, ks_step_end_stretch},
    [KS_RESIDENT] = {ks_step_open, ks_step_prepare, ks_step_begin_stretch, ks_step_end_stretch},
    [KS_TOOL] = {ks_tools_go, ks_tools_collect},
    [KS_PROGRAM] = {ks_executions_go, ks_executions_collect},
};

static int perform(struct ks_arm *arm, struct ks_error *err)
{
    ks_step *const *steps = phases[arm->workload->kind];
    size_t count = ks_performer_count(arm);
    int status = 0;
    for (size_t phase = 0; phase < PHASES && steps[phase]; phase++) {
        for (size_t i = 0; i < count && !status && ks_arm_is_alive(arm); i++) {
            struct ks_error why;
            if (steps[phase](ks_performer(arm, i), &why))
                status = ks_arm_survive(ks_performer(arm, i), &why, err);
            ks_ensemble_review(arm);
        }
    }
    for (size_t i = 0; i < count; i++)
        ks_child_dismiss(ks_performer(arm, i)->child);
    for (size_t i = 0; i < count; i++)
        ks_child_stop(ks_performer(arm, i)->child);
    if (status || !ks_arm_is_alive(arm))
        return status;
    if (arm->members)
        return ks_ensemble_add_round(arm, err);
    struct ks_round *round = ks_list_at(&arm->run->rounds, arm->run->rounds.count - 1);
    if (ks_jobspec_by_throughput(&arm->task->spec))
        round->throughput = ks_arm_rate(arm, round);
    return 0;
}

int ks_rounds_add(struct ks_point *point, struct ks_crew *crew, struct ks_error *err)
{
    if (ks_rounds_take_turns(&point->task->spec))
        return ks_turns_round(point, crew, err);
    for (size_t i = 0; i < point->count; i++) {
        struct ks_arm *arm = ks_point_arm(point, i, 0);
        if (ks_arm_is_alive(arm) && perform(arm, err))
            return -1;
    }
    return ks_task_poll(point->task, err); /* no wait need have been long enough to do that */
}

static int read_logs(struct ks_arm *arm, struct ks_error *err)
{
    struct ks_run_head *head = &arm->run->head;
    struct ks_error why;
    if (arm->seat->device->kind != KS_DEVICE_GPU)
        return ks_run_note(head, "logs", err, "Only the GPU libraries' logs are read.");
    if (!(arm->workload->kind == KS_PROGRAM ? ks_executions_read_logs(arm, &why)
                                            : ks_tools_read_logs(arm, &why)))
        return 0;
    return ks_task_must_end(arm->task, &why, err)
               ? -1
               : ks_run_note(head, "logs", err,
                             "The logged pass failed, so tactics may be missing: %s", why.message);
}

/* Of several devices, only the first one's capture is kept. */
int ks_rounds_end(struct ks_point *point, struct ks_error *err)
{
    for (struct ks_arm *arm = point->arms; arm < point->arms + point->count; arm++) {
        if (!ks_arm_is_alive(arm) || arm->workload->kind == KS_BUILTIN)
            continue;
        struct ks_arm *first = ks_performer(arm, 0);
        if ((arm->workload->kind == KS_PROGRAM && ks_executions_trace_again(first, err)) ||
            (point->task->spec.logs && ks_arm_is_alive(first) && read_logs(first, err)))
            return -1;
    }
    return 0;
}
