#include "daemon/point.h"

#include "analysis/stopping.h"
#include "core/clock.h"
#include "core/text.h"
#include "daemon/arm.h"
#include "daemon/search.h"

#include <math.h>

struct point {
    struct ks_task *task;
    struct ks_arm arms[KS_MAX_ARMS];
    size_t count, round;
    enum ks_schedule schedule;
    bool crowded; /* a worker could not be set up beside the others */
};

/* A failed step ends its arm and no other. */
static int step(struct point *point, struct ks_arm *arm, ks_arm_step *action, struct ks_error *err)
{
    struct ks_error why;
    if (!ks_arm_is_alive(arm) || point->crowded || !action(arm, &why))
        return 0;
    if (why.code == KS_E_INTERRUPTED) {
        *err = why;
        return -1;
    }
    /* It ran alone during the search, so it is the company that does not fit. */
    point->crowded = point->schedule == KS_SCHEDULE_TURNS && action == ks_arm_prepare &&
                     (why.code == KS_E_NO_MEMORY || why.code == KS_E_BUSY);
    if (point->crowded)
        ks_task_log(point->task,
                    "the arms cannot be alive together (%s), so whole processes alternate",
                    why.message);
    else
        ks_arm_fail(arm, &why);
    return 0;
}

/* Successive passes run in opposite directions, as ABBA, and successive rounds begin differently,
 * so that neither drift nor going first favours an arm. */
static struct ks_arm *in_order(struct point *point, size_t position, size_t pass)
{
    return &point->arms[(point->round + pass) % 2 ? point->count - 1 - position : position];
}

static int step_all(struct point *point, ks_arm_step *action, size_t pass, struct ks_error *err)
{
    for (size_t i = 0; i < point->count; i++)
        if (step(point, in_order(point, i, pass), action, err))
            return -1;
    return 0;
}

/* The device idled while the workers started, so it is brought to its working clocks first. An arm
 * that has no worker sits this out. */
static int settle(struct point *point, struct ks_error *err)
{
    int64_t until_ns = ks_monotonic_ns() + point->task->pace->settle_ns;
    for (bool any = true; any && !point->crowded && ks_monotonic_ns() < until_ns;) {
        any = false;
        for (struct ks_arm *arm = point->arms; arm < point->arms + point->count; arm++) {
            if (arm->child.supervisor && step(point, arm, ks_arm_warm, err))
                return -1;
            any |= arm->child.supervisor != 0;
        }
    }
    return 0;
}

static void stop_workers(struct point *point)
{
    for (size_t i = 0; i < point->count; i++)
        ks_child_dismiss(&point->arms[i].child);
    for (size_t i = 0; i < point->count; i++)
        ks_child_stop(&point->arms[i].child);
}

/* Even, so that each arm goes first equally often. */
static size_t turns_in_round(const struct point *point)
{
    const struct ks_pace *pace = point->task->pace;
    int64_t slowest_ns = 1;
    for (size_t i = 0; i < point->count; i++) {
        const struct ks_arm *arm = &point->arms[i];
        if (ks_arm_is_alive(arm))
            slowest_ns = ks_max(slowest_ns,
                                arm->iteration_ns == KS_NULL ? pace->round_ns : arm->iteration_ns);
    }
    return (size_t)ks_clamp(pace->round_ns / (2 * slowest_ns), 2, pace->max_turns) / 2 * 2;
}

static int round_in_turns(struct point *point, struct ks_error *err)
{
    bool together = point->task->pace->open_together;
    size_t turns = turns_in_round(point);
    if (together && step_all(point, ks_arm_start, 0, err))
        return -1;
    for (size_t i = 0; i < point->count; i++)
        if ((!together && step(point, in_order(point, i, 0), ks_arm_start, err)) ||
            step(point, in_order(point, i, 0), ks_arm_prepare, err))
            return -1;
    if (settle(point, err))
        return -1;
    for (size_t turn = 0; turn < turns; turn++)
        if (step_all(point, ks_arm_turn, turn, err))
            return -1;
    if (step_all(point, ks_arm_finish, 0, err))
        return -1;
    stop_workers(point);
    return 0;
}

static int round_alternating(struct point *point, struct ks_error *err)
{
    size_t turns = turns_in_round(point);
    for (size_t i = 0; i < point->count; i++) {
        struct ks_arm *arm = in_order(point, i, 0);
        if (step(point, arm, ks_arm_start, err) || step(point, arm, ks_arm_prepare, err) ||
            settle(point, err))
            return -1;
        for (size_t turn = 0; turn < turns; turn++)
            if (step(point, arm, ks_arm_turn, err))
                return -1;
        if (step(point, arm, ks_arm_finish, err))
            return -1;
        ks_child_stop(&arm->child);
    }
    return 0;
}

static int run_round(struct point *point, struct ks_error *err)
{
    if (point->schedule != KS_SCHEDULE_ALTERNATING) {
        if (round_in_turns(point, err))
            return -1;
        if (!point->crowded)
            return 0;
        point->crowded = false;
        point->schedule = KS_SCHEDULE_ALTERNATING;
    }
    return round_alternating(point, err);
}

/* Lists the rounds of each living arm, and returns how many those are. */
static size_t living(const struct point *point, const struct ks_list **rounds)
{
    size_t alive = 0;
    for (size_t i = 0; i < point->count; i++) {
        rounds[i] = ks_arm_is_alive(&point->arms[i]) ? &point->arms[i].run->rounds : NULL;
        alive += rounds[i] != NULL;
    }
    return alive;
}

static int run_rounds(struct point *point, enum ks_stop *stopped, struct ks_error *err)
{
    struct ks_task *task = point->task;
    const struct ks_stopping rule = {
        task->spec.threshold_percent, ks_jobspec_pair_count(&task->spec),
        (size_t)task->spec.min_rounds, (size_t)task->spec.max_rounds, task->point_budget_ns};
    const struct ks_list *rounds[KS_MAX_ARMS];
    int64_t began_ns = ks_monotonic_ns(), elapsed_ns = 0;
    point->schedule = living(point, rounds) > 1 ? KS_SCHEDULE_TURNS : KS_SCHEDULE_ALONE;
    while (living(point, rounds) &&
           !ks_should_stop(&rule, rounds, point->count, elapsed_ns, stopped)) {
        if (run_round(point, err))
            return -1;
        point->round++;
        elapsed_ns = ks_monotonic_ns() - began_ns;
        double required = fmin((double)point->round / (double)rule.min_rounds, 1);
        double spent = fmin((double)elapsed_ns / (double)ks_max(rule.budget_ns, 1), 1);
        ks_task_progress(task, (int64_t)point->round, required * (0.7 + 0.3 * spent));
    }
    return 0;
}

static int choose_tactic(struct ks_arm *arm, json_t *searches, struct ks_error *err)
{
    struct ks_run *run = arm->run;
    struct ks_error why;
    const struct ks_tactic *tactic =
        ks_search(run, arm->task, searches, &why) ? NULL : ks_search_choose(run, &why);
    if (tactic) {
        arm->iteration_ns = tactic->time_ns;
        ks_task_log(arm->task, "point %lld, arm %lld: %s, of %zu candidates",
                    (long long)run->head.point, (long long)run->head.arm, tactic->name,
                    run->tactics.count);
        return ks_text_set(&run->head.tactic, tactic->name, err);
    }
    if (why.code == KS_E_INTERRUPTED) {
        *err = why;
        return -1;
    }
    ks_arm_fail(arm, &why);
    return 0;
}

int ks_point_measure(struct ks_run *runs, struct ks_task *task, size_t index, json_t *searches,
                     struct ks_error *err)
{
    struct point point = {.task = task, .count = task->spec.arm_count};
    enum ks_stop stopped = KS_STOP_DECIDED;
    char pairing[KS_UUID_SIZE];
    int status = ks_uuid_new(pairing, err);
    for (size_t i = 0; i < point.count && !status; i++)
        if (ks_arm_init(&point.arms[i], &runs[i], task, index, i, pairing, err) ||
            choose_tactic(&point.arms[i], searches, err))
            status = -1;
    if (!status)
        status = run_rounds(&point, &stopped, err);
    if (!status && point.round)
        ks_task_log(task, "point %zu: %zu rounds, stopped as %s", index, point.round,
                    ks_stop_names[stopped]);
    for (size_t i = 0; i < point.count; i++) {
        if (!status)
            ks_arm_conclude(&point.arms[i], point.schedule, stopped);
        ks_arm_clear(&point.arms[i]);
    }
    return status;
}
