#include "analysis/verdict.h"

#include "analysis/pairing.h"
#include "core/text.h"
#include "core/workload.h"

#include <math.h>

const char *const ks_verdict_names[] = {"faster",    "slower",       "same",
                                        "undecided", "incomparable", NULL};
const char *const ks_evidence_names[] = {"paired", "repeated", "single", NULL};
const char *const ks_metric_names[] = {"latency", "throughput", "kernel", "layers", NULL};

enum { MAX_PAIRED_TURNS = 64, ROUNDING_STEPS = 3 };
static const double max_ns = 1e17; /* three years; dozens of such times add up within 64 bits */

bool ks_is_driven(const struct ks_run_head *head)
{
    const struct ks_workload *workload =
        ks_text_is(head->source, "job") ? ks_workload_named(head->workload) : NULL;
    return workload && ks_workload_is_tool(workload);
}

bool ks_is_program(const struct ks_run_head *head)
{
    return head->command && !ks_is_driven(head);
}

bool ks_is_whole_capture(const struct ks_run_head *head)
{
    /* Only a program with iteration ranges has a warm-up. */
    return head->iterations == KS_NULL ||
           (ks_is_program(head) && head->warmup_iterations == KS_NULL);
}

int64_t ks_whole_ns(double ns)
{
    return llround(fmin(fmax(ns, -max_ns), max_ns));
}

double ks_kernel_time_ns(const struct ks_run_head *head)
{
    if (head->kernel_ns == KS_NULL || head->iterations == 0)
        return NAN;
    return (double)(head->kernel_ns - ks_max(head->outside_ns, 0)) /
           (double)ks_max(head->iterations, 1);
}

double ks_run_cost_ns(const struct ks_run_head *head, enum ks_metric metric)
{
    const struct ks_latency *latency = &head->latency_ns;
    if (metric == KS_LATENCY)
        return (double)(latency->median == KS_NULL ? latency->mean : latency->median);
    if (metric == KS_THROUGHPUT && head->throughput > 0) {
        double items = ks_json_real(head->figures, KS_ITEMS_FIGURE);
        return (double)KS_S /
               (items >= head->throughput && items < 1e18 ? items : head->throughput);
    }
    if (metric == KS_KERNEL && head->capture == KS_CAPTURE_COMPLETE)
        return ks_kernel_time_ns(head);
    return metric == KS_LAYERS ? (double)head->layer_ns : 0;
}

bool ks_run_times_only_host_nodes(const struct ks_run *run)
{
    for (size_t i = 0; ks_is_driven(&run->head) && i < run->layers.count; i++) {
        const struct ks_layer *layer = ks_list_at(&run->layers, i);
        if (ks_text_starts(layer->provider, "CUDA") && layer->mean_ns == KS_NULL)
            return true;
    }
    return false;
}

/* A trace has no figure of an engine's for its layers, so it is the kernel time within its ranges.
 */
static double cost_ns(const struct ks_run *run, enum ks_metric metric)
{
    if (metric == KS_LAYERS && ks_run_times_only_host_nodes(run))
        return 0;
    if (metric != KS_LAYERS || run->head.layer_ns != KS_NULL ||
        !(ks_run_cost_ns(&run->head, KS_KERNEL) > 0))
        return ks_run_cost_ns(&run->head, metric);
    double ns = 0;
    for (size_t i = 0; i < run->layers.count; i++) {
        const struct ks_layer *layer = ks_list_at(&run->layers, i);
        ns += layer->provider ? 0 : (double)ks_max(layer->mean_ns, 0); /* a node is no range */
    }
    return ns;
}

double ks_run_share_in_layers(const struct ks_run *run)
{
    return run->head.layer_ns != KS_NULL ? 1 : cost_ns(run, KS_LAYERS) / cost_ns(run, KS_KERNEL);
}

bool ks_run_has_metric(const struct ks_run *run, enum ks_metric metric)
{
    return run->head.status == KS_RUN_OK && cost_ns(run, metric) > 0;
}

bool ks_runs_are_paired(const struct ks_run *base, const struct ks_run *test)
{
    return ks_runs_are_together(&base->head, &test->head) &&
           base->rounds.count == test->rounds.count;
}

static bool has_rate(const struct ks_round *round, enum ks_metric metric)
{
    return metric == KS_THROUGHPUT && round->throughput > 0;
}

static double round_log_ns(const struct ks_round *round, enum ks_metric metric)
{
    if (has_rate(round, metric))
        return log((double)KS_S / round->throughput);
    return metric == KS_KERNEL ? log((double)round->kernel_ns / (double)round->iterations)
                               : log((double)round->latency_ns);
}

/* Neighbouring turns saw the same machine, so their ratio cancels what drifts within a round. */
static double round_log_ratio(const struct ks_round *base, const struct ks_round *test,
                              enum ks_metric metric)
{
    size_t turns = base->turn_ns.count;
    if (metric == KS_KERNEL || has_rate(base, metric) || has_rate(test, metric) || !turns ||
        turns != test->turn_ns.count || turns > MAX_PAIRED_TURNS)
        return round_log_ns(base, metric) - round_log_ns(test, metric);
    double ratios[MAX_PAIRED_TURNS];
    for (size_t i = 0; i < turns; i++)
        ratios[i] = log((double)base->turn_ns.items[i] / (double)test->turn_ns.items[i]);
    return ks_midmean(ratios, turns);
}

static struct ks_mean log_times(const struct ks_list *rounds, enum ks_metric metric)
{
    struct ks_mean mean = {0};
    for (size_t i = 0; i < rounds->count; i++)
        ks_mean_add(&mean, round_log_ns(ks_list_at(rounds, i), metric));
    return mean;
}

bool ks_run_has_builds(const struct ks_run *run)
{
    return run->rounds.count > 1 &&
           ((const struct ks_round *)ks_list_at(&run->rounds, 1))->build > 0;
}

/* Twice the standard error of the builds' mean. More rounds of the same builds cannot lessen it. */
static double luck_of(const struct ks_list *rounds, enum ks_metric metric)
{
    struct ks_mean each[KS_MAX_BUILDS] = {0}, all = {0};
    for (size_t i = 0; i < rounds->count; i++) {
        const struct ks_round *round = ks_list_at(rounds, i);
        if (round->build >= 0 && round->build < KS_MAX_BUILDS)
            ks_mean_add(&each[round->build], round_log_ns(round, metric));
    }
    for (size_t i = 0; i < KS_MAX_BUILDS; i++)
        if (each[i].count)
            ks_mean_add(&all, each[i].value);
    return all.count < 2 ? 0 : 2 * sqrt(all.squares / (double)(all.count * (all.count - 1)));
}

struct ks_estimate ks_estimate_paired(const struct ks_list *base, const struct ks_list *test,
                                      enum ks_metric metric)
{
    struct ks_estimate estimate = {KS_PAIRED, .base_ns = exp(log_times(base, metric).value)};
    for (size_t i = 0; i < base->count; i++)
        ks_mean_add(&estimate.spread[0],
                    round_log_ratio(ks_list_at(base, i), ks_list_at(test, i), metric));
    estimate.log_speedup = estimate.spread[0].value;
    estimate.luck = hypot(luck_of(base, metric), luck_of(test, metric));
    return estimate;
}

struct ks_estimate ks_estimate_alone(const struct ks_list *rounds, enum ks_metric metric)
{
    struct ks_mean mean = log_times(rounds, metric);
    return (struct ks_estimate){KS_PAIRED, .base_ns = exp(mean.value), .spread = {mean}};
}

/* Rounds without a rate hold the time of an iteration; throughput compares the time of an item. */
static double log_items(const struct ks_run *run, enum ks_metric metric)
{
    const struct ks_run_head *head = &run->head;
    if (metric != KS_THROUGHPUT || has_rate(run->rounds.items, metric))
        return 0;
    return log(ks_run_cost_ns(head, KS_LATENCY) / ks_run_cost_ns(head, KS_THROUGHPUT));
}

/* A program's rounds are untraced, so its kernel time is one capture's. */
bool ks_run_has_rounds(const struct ks_run *run, enum ks_metric metric)
{
    const struct ks_round *rounds = run->rounds.items;
    for (size_t i = 0; i < run->rounds.count; i++)
        if (metric == KS_KERNEL ? rounds[i].kernel_ns <= 0 || rounds[i].iterations <= 0
                                : has_rate(&rounds[i], metric) != has_rate(rounds, metric))
            return false;
    return metric != KS_LAYERS && run->rounds.count >= 2;
}

/* Latencies that spread over several steps of their last digit average its error away. */
static double rounding_of(const struct ks_run_head *head, enum ks_metric metric)
{
    const struct ks_latency *latency = &head->latency_ns;
    if (metric > KS_THROUGHPUT || head->resolution_ns <= 0 || latency->median <= 0 ||
        (latency->p05 > 0 && (latency->p95 - latency->p05) / ROUNDING_STEPS >= head->resolution_ns))
        return 0;
    return -log1p(-fmin((double)head->resolution_ns / 2 / (double)latency->median, 0.5));
}

struct ks_estimate ks_estimate_runs(const struct ks_run *base, const struct ks_run *test,
                                    enum ks_metric metric)
{
    double rounding = rounding_of(&base->head, metric) + rounding_of(&test->head, metric);
    struct ks_estimate estimate = {KS_SINGLE, .base_ns = cost_ns(base, metric),
                                   .rounding = rounding};
    if (!ks_run_has_rounds(base, metric) || !ks_run_has_rounds(test, metric)) {
        const struct ks_latency *first = &base->head.latency_ns, *second = &test->head.latency_ns;
        bool by_means = metric == KS_LATENCY && ks_min(first->median, second->median) == KS_NULL &&
                        ks_min(first->mean, second->mean) > 0;
        estimate.base_ns = by_means ? (double)first->mean : estimate.base_ns;
        estimate.log_speedup =
            log(estimate.base_ns / (by_means ? (double)second->mean : cost_ns(test, metric)));
        return estimate;
    }
    if (ks_runs_are_paired(base, test)) {
        estimate = ks_estimate_paired(&base->rounds, &test->rounds, metric);
    } else {
        estimate.evidence = KS_REPEATED;
        estimate.spread[0] = log_times(&base->rounds, metric);
        estimate.spread[1] = log_times(&test->rounds, metric);
        estimate.log_speedup = estimate.spread[0].value - estimate.spread[1].value;
        estimate.base_ns = exp(estimate.spread[0].value);
        estimate.luck = hypot(luck_of(&base->rounds, metric), luck_of(&test->rounds, metric));
    }
    estimate.rounding = rounding;
    estimate.log_speedup += log_items(test, metric) - log_items(base, metric);
    estimate.base_ns /= exp(log_items(base, metric));
    return estimate;
}

double ks_estimate_radius(const struct ks_estimate *estimate, double alpha)
{
    if (estimate->evidence == KS_SINGLE)
        return NAN;
    double radius = ks_mean_radius(&estimate->spread[0], alpha);
    if (estimate->evidence == KS_REPEATED)
        radius = hypot(radius, ks_mean_radius(&estimate->spread[1], alpha));
    return radius + estimate->rounding + estimate->luck;
}

double ks_default_threshold_percent(enum ks_evidence evidence)
{
    /* Drift between jobs is not seen in either job's rounds, so it needs a wider margin. */
    return evidence == KS_PAIRED ? 1 : 5;
}

enum ks_verdict ks_verdict_of(const struct ks_estimate *estimate, double alpha,
                              double threshold_percent)
{
    double change = fabs(estimate->log_speedup), threshold = log1p(threshold_percent / 100);
    double radius =
        estimate->evidence == KS_SINGLE ? estimate->rounding : ks_estimate_radius(estimate, alpha);
    if (change > radius && change >= threshold)
        return estimate->log_speedup > 0 ? KS_FASTER : KS_SLOWER;
    return change + radius <= threshold ? KS_SAME : KS_UNDECIDED;
}
