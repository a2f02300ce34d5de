#include "analysis/pair.h"

#include "analysis/names.h"
#include "analysis/pairing.h"
#include "analysis/stopping.h"
#include "core/text.h"

#include <math.h>

enum { MAX_SIDE_KERNELS = 16 };

const char *const ks_side_names[] = {"base", "test", NULL};
const char *const ks_grouping_names[] = {"layer",     "kernel",      "operation",
                                         "precision", "tensor_core", NULL};

enum ks_grouping ks_grouping_of(const char *name)
{
    return (enum ks_grouping)(1 + ks_text_index(ks_grouping_names, name));
}

/* Below this, a trace's ranges are not its model's layers. */
static const double min_share_in_layers = 0.9;
/* Of the time that the GPU works to the latency. Work left over from the last step explains less.
 */
static const double max_busy_ratio = 1.5;

static bool is_summed(const struct ks_run_head *head, enum ks_metric metric)
{
    return ks_is_whole_capture(head) && (metric == KS_KERNEL || head->layer_ns == KS_NULL);
}

/* Its steps may be those of a program that never reached the GPU, or of a profiler that did not. */
static bool lacks_kernels(const struct ks_run_head *head, const struct ks_run_head *other)
{
    return head->capture == KS_CAPTURE_EMPTY && ks_text_is(head->source, "import") &&
           other->launches > 0;
}

static enum ks_obstacle obstacle_to_programs(const struct ks_run_head *base,
                                             const struct ks_run_head *test, enum ks_metric metric)
{
    bool names_differ = base->iteration_range && test->iteration_range &&
                        !ks_text_is(base->iteration_range, test->iteration_range);
    bool differ = metric <= KS_THROUGHPUT
                      ? !ks_text_is(base->latency_method, test->latency_method) ||
                            (names_differ && ks_text_is(base->latency_method, "nvtx_range"))
                      : names_differ || ks_is_whole_capture(base) != ks_is_whole_capture(test);
    return differ ? KS_ITERATIONS_DIFFER : KS_NO_OBSTACLE;
}

enum ks_obstacle ks_pair_obstacle(const struct ks_pair *pair, enum ks_metric metric)
{
    const struct ks_run_head *base = &pair->base->head, *test = &pair->test->head;
    if (!ks_run_has_metric(pair->base, metric) || !ks_run_has_metric(pair->test, metric))
        return KS_LACKS_METRIC;
    if (pair->question->metric < 0 && (lacks_kernels(base, test) || lacks_kernels(test, base)))
        return KS_NO_KERNELS;
    if (metric > KS_THROUGHPUT && is_summed(base, metric) && is_summed(test, metric) &&
        pair->balance.unequal)
        return KS_UNEQUAL_WORK;
    if (metric == KS_THROUGHPUT && ks_text_is(base->workload, test->workload) &&
        !json_object_get(base->figures, KS_ITEMS_FIGURE) !=
            !json_object_get(test->figures, KS_ITEMS_FIGURE))
        return KS_BATCH_UNKNOWN;
    if (metric == KS_LAYERS && (base->layer_ns == KS_NULL || test->layer_ns == KS_NULL) &&
        (pair->question->metric != KS_LAYERS || base->layer_ns != test->layer_ns) &&
        fmin(ks_run_share_in_layers(pair->base), ks_run_share_in_layers(pair->test)) <
            min_share_in_layers)
        return KS_LAYERS_INCOMPLETE;
    if (ks_is_program(base) && ks_is_program(test))
        return obstacle_to_programs(base, test, metric);
    /* A whole process's time says nothing about one inference's. */
    if (metric <= KS_THROUGHPUT &&
        (ks_is_driven(base) || ks_is_driven(test) || ks_runs_are_together(base, test)) &&
        ks_text_is(base->latency_method, "wall_time") !=
            ks_text_is(test->latency_method, "wall_time"))
        return KS_ITERATIONS_DIFFER;
    bool one_is_summed =
        metric > KS_THROUGHPUT && is_summed(base, metric) != is_summed(test, metric);
    return one_is_summed &&
                   (ks_text_is(base->source, "import") || ks_text_is(test->source, "import") ||
                    ks_min(base->iterations, test->iterations) == KS_NULL)
               ? KS_ITERATIONS_UNKNOWN
               : KS_NO_OBSTACLE;
}

/* A trace's steps that do not wait for the GPU show only the pace of the launches. */
static bool ends_early(const struct ks_run_head *head)
{
    double latency_ns = (double)ks_max(head->latency_ns.median, head->latency_ns.mean);
    double busy_ns = (double)ks_max(head->busy_ns, 0) - (double)ks_max(head->outside_ns, 0);
    return ks_text_is(head->source, "import") && head->iterations > 0 && latency_ns > 0 &&
           !json_object_get(head->notes, "devices") &&
           busy_ns / (double)head->iterations > max_busy_ratio * latency_ns;
}

/* Their latencies do not say which gets more done. */
static bool work_in_parallel(const struct ks_pair *pair)
{
    const struct ks_run_head *base = &pair->base->head, *test = &pair->test->head;
    return base->devices || test->devices ||
           (ks_pair_has_model(pair) && ks_max(ks_json_int(base->params, "requests"), 1) !=
                                           ks_max(ks_json_int(test->params, "requests"), 1));
}

/* The first without an obstacle; failing that, one that both have, so that the finding can say why
 * it will not do. */
static enum ks_metric choose_metric(const struct ks_pair *pair)
{
    if ((ends_early(&pair->base->head) || ends_early(&pair->test->head)) &&
        !ks_pair_obstacle(pair, KS_KERNEL))
        return KS_KERNEL;
    if (work_in_parallel(pair) && !ks_pair_obstacle(pair, KS_THROUGHPUT))
        return KS_THROUGHPUT;
    int held = -1;
    for (int metric = 0; metric < KS_METRICS; metric++) {
        enum ks_obstacle obstacle = ks_pair_obstacle(pair, (enum ks_metric)metric);
        if (!obstacle)
            return (enum ks_metric)metric;
        if (held < 0 && obstacle != KS_LACKS_METRIC)
            held = metric;
    }
    return held < 0 ? KS_LATENCY : (enum ks_metric)held;
}

struct ks_pair ks_pair_by_metric(const struct ks_pair *of, enum ks_metric metric)
{
    const struct ks_question *question = of->question;
    struct ks_pair pair = {of->base,
                           of->test,
                           question,
                           metric,
                           KS_INCOMPARABLE,
                           KS_INCOMPARABLE,
                           .threshold_percent = NAN,
                           .balance = of->balance};
    if (ks_pair_obstacle(&pair, metric)) {
        bool together = ks_runs_are_together(&of->base->head, &of->test->head);
        pair.estimate.evidence = together ? KS_PAIRED : KS_SINGLE;
        return pair;
    }
    pair.estimate = ks_estimate_runs(of->base, of->test, metric);
    pair.threshold_percent = isnan(question->threshold_percent)
                                 ? ks_default_threshold_percent(pair.estimate.evidence)
                                 : question->threshold_percent;
    pair.verdict = ks_verdict_of(&pair.estimate, KS_ALPHA, pair.threshold_percent);
    pair.family_verdict =
        ks_verdict_of(&pair.estimate, ks_family_alpha(question->family), pair.threshold_percent);
    return pair;
}

struct ks_pair ks_pair_judge(const struct ks_run *base, const struct ks_run *test,
                             const struct ks_question *question)
{
    struct ks_pair pair = {base, test, question, .balance = ks_balance_of(base, test)};
    return ks_pair_by_metric(&pair, question->metric >= 0 ? (enum ks_metric)question->metric
                                                          : choose_metric(&pair));
}

int64_t ks_pair_time_ns(const struct ks_pair *pair, int side)
{
    return ks_whole_ns(pair->estimate.base_ns / exp(side * pair->estimate.log_speedup));
}

static int add_difference(json_t *out, const struct ks_pair *pair, const char *key)
{
    char first[KS_SCALAR_SIZE], second[KS_SCALAR_SIZE];
    const char *base = ks_run_key(&pair->base->head, key, first);
    const char *test = ks_run_key(&pair->test->head, key, second);
    if (base == test || ks_text_is(base, test))
        return 0;
    return json_object_set_new(out, key, json_pack("{ss? ss?}", "base", base, "test", test));
}

json_t *ks_pair_differences(const struct ks_pair *pair)
{
    json_auto_t *out = json_object();
    json_t *params[] = {pair->base->head.params, pair->test->head.params}, *unused;
    const char *key;
    for (size_t side = 0; side < KS_COUNT(params); side++)
        json_object_foreach (params[side], key, unused)
            if (add_difference(out, pair, key))
                return NULL;
    for (int side = 0; side < 2; side++) {
        const struct ks_selector *selector = pair->question->selectors[side];
        for (size_t i = 0; selector && i < selector->term_count; i++)
            if (add_difference(out, pair, selector->terms[i].key))
                return NULL;
    }
    for (size_t i = 0; ks_setup_keys[i]; i++)
        if (add_difference(out, pair, ks_setup_keys[i]))
            return NULL;
    return json_incref(out);
}

bool ks_pair_has_model(const struct ks_pair *pair)
{
    return ks_is_driven(&pair->base->head) || ks_is_driven(&pair->test->head);
}

bool ks_pair_is_twins(const struct ks_pair *pair)
{
    const struct ks_run_head *base = &pair->base->head, *test = &pair->test->head;
    return ks_is_driven(base) && ks_runs_are_together(base, test) &&
           ks_text_is(base->workload, test->workload) &&
           ks_text_is(base->device_name, test->device_name) &&
           json_equal(base->params, test->params);
}

/* A whole program has thousands, which GET /runs/{id}/kernels lists. */
static json_t *largest_kernels(const struct ks_run *run)
{
    return ks_rows_to_json(&run->kernels, 0, MAX_SIDE_KERNELS);
}

static json_t *side(const struct ks_run *run)
{
    const struct ks_run_head *head = &run->head;
    return json_pack(
        "{ss ss? ss? sO? ss? so so so so so ss? so sO? sO? ss? ss?}", "status",
        ks_run_status_names[head->status], "reason", head->reason, "device", head->device, "params",
        head->params, "tactic", head->tactic, "rounds", ks_json_from_int(head->round_count),
        "iterations", ks_json_from_int(head->iterations), "tflops", ks_json_from_real(head->tflops),
        "gbps", ks_json_from_real(head->gbps), "kernels", largest_kernels(run), "latency_method",
        head->latency_method, "energy_j", ks_json_from_real(head->energy_j), "notes", head->notes,
        "figures", head->figures, "device_name", head->device_name, "files", head->files);
}

static json_t *measured(const struct ks_pair *pair)
{
    if (pair->verdict == KS_INCOMPARABLE)
        return json_pack("{sn sn sn sn}", "speedup", "base_ns", "test_ns", "delta_ns");
    const struct ks_estimate *estimate = &pair->estimate;
    double speedup = exp(estimate->log_speedup);
    double reach = exp(ks_estimate_radius(estimate, KS_ALPHA));
    json_int_t base_ns = ks_pair_time_ns(pair, 0), test_ns = ks_pair_time_ns(pair, 1);
    return json_pack("{s{so so so} sI sI sI}", "speedup", "value", ks_json_from_real(speedup),
                     "low", ks_json_from_real(isfinite(reach) ? speedup / reach : NAN), "high",
                     ks_json_from_real(speedup * reach), "base_ns", base_ns, "test_ns", test_ns,
                     "delta_ns", test_ns - base_ns);
}

json_t *ks_pair_to_json(const struct ks_pair *pair, const json_t *on)
{
    const struct ks_run_head *base = &pair->base->head, *test = &pair->test->head;
    json_auto_t *out = json_pack("{sI sI so sI ss ss ss so}", "base", (json_int_t)base->id, "test",
                                 (json_int_t)test->id, "key", ks_pairing_key(on, base), "arm",
                                 (json_int_t)(pair->question->by_arm ? test->arm : 1), "metric",
                                 ks_metric_names[pair->metric], "evidence",
                                 ks_evidence_names[pair->estimate.evidence], "verdict",
                                 ks_verdict_names[pair->verdict], "threshold",
                                 ks_json_from_real(pair->threshold_percent));
    if (json_object_update_new(out, measured(pair)) ||
        json_object_update_new(out, json_pack("{so s{so so}}", "differences",
                                              ks_pair_differences(pair), "sides", "base",
                                              side(pair->base), "test", side(pair->test))))
        return NULL;
    return json_incref(out);
}
