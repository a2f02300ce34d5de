#include "analysis/trend/bound.h"

#include "analysis/findings/flaws.h"
#include "analysis/roofline.h"
#include "core/bandwidth.h"
#include "core/text.h"

#include <math.h>

const char *const ks_bound_names[] = {"compute", "memory", "link", NULL};

/* A launch or a copy costs a few microseconds whatever its size. */
static const double least_ns = 20e3;
/* Work that far below its roof waits for something else. */
static const double least_roof_share = 0.3;
/* Of a model's time, so that the rest cannot plausibly be what is slow. */
static const double least_time_share = 2.0 / 3;
/* For a card whose roofs are not known: operations a byte well to either side of an H100's ridges,
 * which are 20 in FP32 and 300 in FP16, and a size that no card's cache holds. */
static const double compute_intensity = 500, memory_intensity = 4, beyond_cache_bytes = 256 << 20;

static bool leaves_cache(const struct ks_run *run, double bytes)
{
    return ks_text_is(ks_json_text(run->head.params, "cache"), "cold") ||
           bytes >= fmin(2 * ks_roofs_of(run).limit.cache_bytes, beyond_cache_bytes);
}

static enum ks_bound of_copy(const struct ks_run *run)
{
    const json_t *params = run->head.params;
    const char *direction = ks_json_text(params, "direction");
    if (ks_text_is(direction, "device"))
        return leaves_cache(run, 2 * ks_json_real(params, "bytes")) ? KS_BOUND_MEMORY
                                                                    : KS_BOUND_UNKNOWN;
    /* The host's own copy into a staging buffer limits pageable memory. */
    bool pageable = ks_text_is(ks_json_text(params, "host_memory"), "pageable");
    return direction && !pageable ? KS_BOUND_LINK : KS_BOUND_UNKNOWN;
}

static enum ks_bound under_roofs(const json_t *roofline)
{
    double ns[2] = {0}, placed_ns = 0;
    size_t i;
    const json_t *point;
    json_array_foreach (json_object_get(roofline, "points"), i, point) {
        double share = ks_json_real(point, "roof_share");
        bool memory = ks_text_is(ks_json_text(point, "bound"), "bandwidth");
        placed_ns += ks_json_real(point, "time_ns");
        if (share >= least_roof_share && share <= KS_HIGHEST_ROOF_SHARE)
            ns[memory] += ks_json_real(point, "time_ns");
    }
    double needed_ns = least_time_share * placed_ns / ks_json_real(roofline, "share");
    return ns[0] > needed_ns   ? KS_BOUND_COMPUTE
           : ns[1] > needed_ns ? KS_BOUND_MEMORY
                               : KS_BOUND_UNKNOWN;
}

static enum ks_bound by_intensity(const struct ks_run *run)
{
    struct ks_problem problem = ks_problem_of_run(&run->head);
    double intensity = problem.flops / problem.bytes;
    if (intensity >= compute_intensity)
        return KS_BOUND_COMPUTE;
    return intensity <= memory_intensity && leaves_cache(run, problem.bytes) ? KS_BOUND_MEMORY
                                                                             : KS_BOUND_UNKNOWN;
}

int ks_bound_of(enum ks_bound *out, const struct ks_run *run, struct ks_error *err)
{
    *out = KS_BOUND_UNKNOWN;
    double latency_ns = ks_typical_ns(&run->head);
    if (latency_ns < least_ns)
        return 0;
    if (ks_text_is(run->head.workload, ks_bandwidth_workload.name)) {
        *out = of_copy(run);
        return 0;
    }
    struct ks_breakdown work = {0};
    int status = ks_breakdown_of(&work, run, false, err);
    json_auto_t *roofline = status ? NULL : ks_roofline_to_json(&work);
    bool host_bound = work.count && work.timed && work.ns < least_time_share * latency_ns;
    ks_breakdown_clear(&work);
    if (!roofline)
        return status ? -1 : ks_fail_memory(err);
    if (!host_bound)
        *out = under_roofs(roofline);
    if (*out == KS_BOUND_UNKNOWN && ks_text_is(run->head.workload, "gemm"))
        *out = by_intensity(run);
    return 0;
}
