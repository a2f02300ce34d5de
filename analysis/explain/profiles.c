/* A model's rows come from one profile a side, taken at its own time, and its latency from rounds.
 * This holds the first against the second. */
#include "analysis/explain/rows.h"

#include "core/text.h"

#include <math.h>

/* Two timings of a model on a quiet CPU are within this ratio, and its rounds within this range. */
static const double quiet_ratio = 1.1, quiet_range_percent = 20;
/* A profiler's cost goes with the number of layers. Within this ratio it is taken to be alike. */
static const double alike_count_ratio = 1.25;
/* Of all the layers: what one that has doubled must have gained to show an interruption. */
static const double outlier_share = 0.01;
/* Of a decided difference: less is not what the rounds have shown. */
static const double telling_share = 0.2;

static bool has_cpu_profile(const struct ks_breakdown *side)
{
    const struct ks_run_head *head = &side->run->head;
    return ks_is_driven(head) && side->kind == KS_ITEMS_LAYERS &&
           ks_text_is(head->device_name, "cpu");
}

static double typical_ns(const struct ks_item *item)
{
    return item->engine_layer->median_ns > 0 ? (double)item->engine_layer->median_ns : item->ns;
}

/* An interruption falls on whichever layer is running, and may multiply its mean. */
static bool was_interrupted(const struct ks_breakdown *side)
{
    double typical = 0;
    for (const struct ks_item *item = side->items; item < side->items + side->count; item++) {
        if (item->ns - typical_ns(item) > fmax(typical_ns(item), outlier_share * side->ns))
            return true;
        typical += typical_ns(item);
    }
    return side->ns > quiet_ratio * typical;
}

/* Scales the layers' sum, and shares it out by their medians. */
static void correct(struct ks_breakdown *side, double factor)
{
    double typical = 0;
    for (size_t i = 0; i < side->count; i++)
        typical += typical_ns(&side->items[i]);
    side->ns = side->net_ns = side->ns * factor;
    for (struct ks_item *item = side->items; item < side->items + side->count; item++)
        item->ns = item->net_ns = typical_ns(item) * (side->ns / typical);
}

static double slowdown_of(const struct ks_breakdown *side)
{
    const struct ks_run_head *head = &side->run->head;
    return has_cpu_profile(side) && head->tracing.latency_ns > 0 && head->latency_ns.median > 0
               ? (double)head->tracing.latency_ns / (double)head->latency_ns.median
               : NAN;
}

/* A profile that is slower than its rounds shows the profiler's cost, which lies outside the
 * layers, or a slower machine. It was the machine as far as a like profile of the other side is
 * less slow, or the layers do not fit into the latency. A faster one can only have been the
 * machine. */
static double factor_of(const struct ks_breakdown *side, const struct ks_breakdown *other)
{
    double slowdown = slowdown_of(side), profiler = slowdown;
    if (ks_text_is(side->run->head.workload, other->run->head.workload) &&
        fabs(log((double)side->count / (double)other->count)) <= log(alike_count_ratio))
        profiler = fmin(profiler, slowdown_of(other));
    if (isnan(slowdown))
        return 1;
    double fits = (double)side->run->head.latency_ns.median / side->ns;
    double factor =
        fmin(fmax(profiler, 1) / slowdown, slowdown > quiet_ratio ? fits : fmax(fits, 1));
    return fabs(log(factor)) > log(quiet_ratio) ? factor : 1;
}

static int sign_of_rounds(const struct ks_pair *pair)
{
    enum ks_verdict verdict =
        pair->metric > KS_THROUGHPUT ? ks_pair_by_metric(pair, KS_LATENCY).verdict : pair->verdict;
    return ks_pair_is_twins(pair) ? 0 : (verdict == KS_SLOWER) - (verdict == KS_FASTER);
}

void ks_weigh_profiles(struct ks_explanation *of)
{
    struct ks_profiles *profiles = &of->profiles;
    *profiles = (struct ks_profiles){.factor = {1, 1}};
    if (!of->rows_compare || !ks_pair_has_model(of->pair))
        return;
    profiles->sign = sign_of_rounds(of->pair);
    for (int s = 0; s < 2 && of->pair->metric <= KS_THROUGHPUT; s++)
        profiles->factor[s] = factor_of(&of->side[s], &of->side[!s]);
    for (int s = 0; s < 2; s++) {
        struct ks_breakdown *side = &of->side[s];
        if (!has_cpu_profile(side))
            continue;
        bool interrupted = was_interrupted(side), off = interrupted || profiles->factor[s] != 1;
        profiles->noisy |= off || side->run->head.tracing.noise_percent > quiet_range_percent;
        if (off && of->pair->metric <= KS_THROUGHPUT) {
            profiles->by_medians |= interrupted;
            correct(side, profiles->factor[s]);
        }
    }
    /* A GPU times its own kernels, whose changes are real even where the host hides them. */
    bool of_layers = of->side[0].kind == KS_ITEMS_LAYERS || of->side[1].kind == KS_ITEMS_LAYERS;
    profiles->doubted =
        profiles->noisy || (of_layers ? !profiles->sign : ks_pair_is_twins(of->pair));
}

bool ks_rounds_bear_out(const struct ks_explanation *of, double change_ns)
{
    return !of->profiles.doubted ||
           of->profiles.sign * change_ns > telling_share * fabs((double)of->delta_ns);
}
