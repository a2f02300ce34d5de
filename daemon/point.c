#include "daemon/point.h"

#include "analysis/stopping.h"
#include "core/clock.h"
#include "daemon/ensemble.h"

#include <math.h>

int ks_point_init(struct ks_point *point, struct ks_task *task, size_t index, struct ks_error *err)
{
    char pairing[KS_UUID_SIZE];
    *point = (struct ks_point){task, index, task->spec.arm_count, .stopped = KS_STOP_DECIDED};
    for (size_t i = 0; i < point->count; i++)
        ks_run_init(&point->runs[i]);
    if (ks_uuid_new(pairing, err))
        return -1;
    for (size_t i = 0; i < point->count; i++) {
        const struct ks_arm_spec *place = &task->spec.arm_specs[i];
        const char *device =
            place->devices ? json_string_value(json_array_get(place->devices, 0)) : place->device;
        if (ks_arm_init(&point->arms[i], &point->runs[i], task, ks_task_seat(task, device), index,
                        i, pairing, err))
            return -1;
    }
    return 0;
}

void ks_point_clear(struct ks_point *point)
{
    for (size_t i = 0; i < point->count; i++) {
        ks_ensemble_clear(&point->arms[i]);
        ks_arm_clear(&point->arms[i]);
        ks_run_clear(&point->runs[i]);
    }
    point->count = 0;
}

size_t ks_point_living(const struct ks_point *point)
{
    size_t alive = 0;
    for (size_t i = 0; i < point->count; i++)
        alive += ks_arm_is_alive(&point->arms[i]);
    return alive;
}

struct ks_arm *ks_point_arm(struct ks_point *point, size_t position, size_t pass)
{
    return &point->arms[(point->round + pass) % 2 ? point->count - 1 - position : position];
}

bool ks_point_has_enough(struct ks_point *point)
{
    const struct ks_jobspec *spec = &point->task->spec;
    /* A program that has lost its rival is not worth executing for the whole budget. */
    bool moot = (ks_jobspec_has(spec, KS_PROGRAM) || ks_jobspec_has_tools(spec)) &&
                point->count > 1 && ks_point_living(point) == 1;
    const struct ks_stopping rule = {spec->threshold_percent,
                                     ks_jobspec_pair_count(spec),
                                     (size_t)ks_max(spec->min_rounds, (int64_t)point->builds),
                                     (size_t)spec->max_rounds,
                                     moot ? 0 : point->task->point_budget_ns,
                                     ks_jobspec_by_throughput(spec)};
    const struct ks_list *rounds[KS_MAX_ARMS];
    for (size_t i = 0; i < point->count; i++)
        rounds[i] = ks_arm_is_alive(&point->arms[i]) ? &point->runs[i].rounds : NULL;
    point->done = point->done || !spec->max_rounds || !ks_point_living(point) ||
                  ks_should_stop(&rule, rounds, point->count, point->elapsed_ns, &point->stopped);
    return point->done;
}

double ks_point_progress(const struct ks_point *point)
{
    const struct ks_task *task = point->task;
    double required = fmin((double)point->round / (double)ks_max(task->spec.min_rounds, 1), 1);
    double spent = fmin((double)point->elapsed_ns / (double)ks_max(task->point_budget_ns, 1), 1);
    return point->done ? 1 : required * (0.7 + 0.3 * spent);
}

int ks_point_conclude(struct ks_point *point, struct ks_error *err)
{
    if (point->round && point->task->store)
        ks_task_log(point->task, "point %zu: %zu rounds, stopped as %s", point->index, point->round,
                    ks_stop_names[point->stopped]);
    for (size_t i = 0; i < point->count; i++)
        if ((point->arms[i].members ? ks_ensemble_conclude : ks_arm_conclude)(
                &point->arms[i], point->schedule, point->stopped, err))
            return -1;
    return 0;
}
