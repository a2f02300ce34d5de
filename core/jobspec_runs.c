/* The runs that a job expands into. */
#include "core/jobspec.h"
#include "core/program.h"

static json_t *swept_values(const struct ks_jobspec *spec, size_t point)
{
    json_auto_t *values = json_object();
    size_t stride = spec->point_count;
    const char *key;
    json_t *axis;
    json_object_foreach (spec->sweep, key, axis) {
        stride /= json_array_size(axis);
        json_t *value = json_array_get(axis, point / stride % json_array_size(axis));
        if (json_object_set(values, key, value))
            return NULL;
    }
    return json_incref(values);
}

json_t *ks_jobspec_params(const struct ks_jobspec *spec, size_t point, size_t arm)
{
    json_auto_t *params = json_copy(spec->params);
    json_t *overrides = json_array_get(spec->arms, arm);
    if (json_object_update_new(params, swept_values(spec, point)) ||
        (overrides && json_object_update(params, overrides)))
        return NULL;
    return json_incref(params);
}

size_t ks_jobspec_pair_count(const struct ks_jobspec *spec)
{
    return spec->point_count * (spec->arm_count - 1);
}

static int check_run(const struct ks_jobspec *spec, json_t *params, const json_t *recipes,
                     struct ks_error *err)
{
    json_auto_t *program = NULL;
    if ((spec->workload->kind == KS_PROGRAM)
            ? ks_program_resolve(&program, spec->workload, params, recipes, err)
        : spec->workload->complete ? spec->workload->complete(params, err)
                                   : spec->workload->check(params, err))
        return -1;
    const char *key;
    json_t *unused;
    json_object_foreach (spec->labels, key, unused)
        if (json_object_get(params, key))
            return ks_fail(err, KS_E_INVALID,
                           "labels.%s: selectors already use that key; choose another name", key);
    return 0;
}

int ks_jobspec_check_runs(const struct ks_jobspec *spec, const json_t *recipes,
                          struct ks_error *err)
{
    if (spec->counters && (spec->workload->kind == KS_PROGRAM))
        return ks_fail(err, KS_E_INVALID, "counters are read for built-in workloads only");
    if (spec->logs && !(spec->workload->kind == KS_PROGRAM))
        return ks_fail(err, KS_E_INVALID,
                       "logs are read for programs only; %s lists its tactics anyway",
                       spec->workload->name);
    for (size_t i = 0; i < spec->point_count * spec->arm_count; i++) {
        json_auto_t *params = ks_jobspec_params(spec, i / spec->arm_count, i % spec->arm_count);
        if (params ? check_run(spec, params, recipes, err) : ks_fail_memory(err))
            return -1;
    }
    return 0;
}
