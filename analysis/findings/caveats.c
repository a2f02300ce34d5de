/* What bears on how to read a verdict. */
#include "analysis/findings/rule.h"

#include "core/text.h"

#include <math.h>

static const double tail_margin = 0.1; /* twice what separate jobs need for a verdict */

const char *ks_latency_method_of(const struct ks_run *run)
{
    return run->head.latency_method ? run->head.latency_method : "no method";
}

void ks_find_undecided(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_pair *pair = of->pair;
    if (pair->verdict != KS_UNDECIDED)
        return;
    double reach_percent = 100 * expm1(ks_estimate_radius(&pair->estimate, KS_ALPHA));
    if (isfinite(reach_percent))
        ks_buf_printf(&out->message,
                      "The speed-up is known to within %.2g %%, too loosely to tell a change of "
                      "%g %% from none.",
                      reach_percent, pair->threshold_percent);
    else
        ks_buf_puts(&out->message, "There are too few rounds for an interval.");
    out->evidence = json_pack("{so}", "reach_percent", ks_json_from_real(reach_percent));
}

/* Quotes a note of either run, once if both have the same. */
static json_t *quote_notes(const struct ks_pair *pair, const char *topic, struct ks_buf *message)
{
    const char *base = ks_json_text(pair->base->head.notes, topic),
               *test = ks_json_text(pair->test->head.notes, topic);
    if (ks_text_is(base, test))
        ks_buf_puts(message, base);
    else
        ks_buf_printf(message, "%s%s%s%s%s", base ? "Base: " : "", base ? base : "",
                      base && test ? " " : "", test ? "Test: " : "", test ? test : "");
    return json_pack("{sb sb}", "base", base != NULL, "test", test != NULL);
}

void ks_find_device_shared(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_pair *pair = of->pair;
    bool shared = pair->base->head.device_shared == 1 || pair->test->head.device_shared == 1;
    out->evidence = shared && pair->verdict != KS_INCOMPARABLE
                        ? quote_notes(pair, "shared", &out->message)
                        : NULL;
}

static bool has_import(const struct ks_pair *pair)
{
    return ks_text_is(pair->base->head.source, "import") ||
           ks_text_is(pair->test->head.source, "import");
}

static json_t *quote_latency_notes(const struct ks_pair *pair, bool of_ranges,
                                   struct ks_buf *message)
{
    return pair->verdict != KS_INCOMPARABLE && pair->metric <= KS_THROUGHPUT && !has_import(pair) &&
                   ks_text_is(ks_latency_method_of(pair->base), "nvtx_range") == of_ranges
               ? quote_notes(pair, "latency", message)
               : NULL;
}

void ks_find_wall_time(struct ks_finding *out, const struct ks_explanation *of)
{
    out->evidence = quote_latency_notes(of->pair, false, &out->message);
}

void ks_find_doubtful_ranges(struct ks_finding *out, const struct ks_explanation *of)
{
    out->evidence = quote_latency_notes(of->pair, true, &out->message);
}

void ks_find_imported_latency(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_pair *pair = of->pair;
    const struct ks_run_head *base = &pair->base->head, *test = &pair->test->head;
    if (pair->verdict == KS_INCOMPARABLE || pair->metric != KS_LATENCY || !has_import(pair))
        return;
    json_t *evidence = quote_notes(pair, "latency", &out->message);
    if (!ks_text_is(ks_latency_method_of(pair->base), ks_latency_method_of(pair->test)))
        ks_buf_printf(&out->message, "%sLatency is by %s for base and by %s for test.",
                      out->message.size ? " " : "", ks_latency_method_of(pair->base),
                      ks_latency_method_of(pair->test));
    if (ks_min(base->latency_ns.median, test->latency_ns.median) == KS_NULL &&
        ks_min(base->latency_ns.mean, test->latency_ns.mean) == KS_NULL)
        ks_buf_join(&out->message, " ", "One side gives only a median, and the other only a mean.");
    out->evidence = evidence;
}

void ks_find_whole_captures(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_pair *pair = of->pair;
    json_int_t base = pair->base->head.launches, test = pair->test->head.launches;
    if (pair->verdict == KS_INCOMPARABLE || pair->metric != KS_KERNEL || !has_import(pair) ||
        !ks_is_whole_capture(&pair->base->head) || ks_min(base, test) == KS_NULL)
        return;
    ks_buf_printf(&out->message,
                  "Neither capture marks its iterations, so their totals are compared. That is "
                  "right only if they hold the same work: base has %lld launches and test %lld.",
                  base, test);
    out->evidence = json_pack("{sI sI}", "base_launches", base, "test_launches", test);
}

void ks_find_iterations_unclear(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_pair *pair = of->pair;
    out->evidence = pair->verdict != KS_INCOMPARABLE && !has_import(pair)
                        ? quote_notes(pair, "iterations", &out->message)
                        : NULL;
}

static json_t *quote_topics(const struct ks_pair *pair, const char *const *topics,
                            struct ks_buf *message)
{
    json_t *evidence = json_object();
    for (; *topics && pair->verdict != KS_INCOMPARABLE; topics++) {
        if (!json_object_get(pair->base->head.notes, *topics) &&
            !json_object_get(pair->test->head.notes, *topics))
            continue;
        ks_buf_puts(message, message->size ? " " : "");
        json_object_set_new(evidence, *topics, quote_notes(pair, *topics, message));
    }
    return evidence;
}

void ks_find_import_notes(struct ks_finding *out, const struct ks_explanation *of)
{
    static const char *const topics[] = {"iterations", "processes", "devices", NULL};
    out->evidence = has_import(of->pair) ? quote_topics(of->pair, topics, &out->message) : NULL;
}

/* Those that say that something else ran than the parameters suggest. */
void ks_find_tool_notes(struct ks_finding *out, const struct ks_explanation *of)
{
    static const char *const topics[] = {"precision", "sparsity", "shape", "backend",
                                         "threads",   "profile",  NULL};
    if (ks_is_driven(&of->pair->base->head) || ks_is_driven(&of->pair->test->head))
        out->evidence = quote_topics(of->pair, topics, &out->message);
}

void ks_find_several_devices(struct ks_finding *out, const struct ks_explanation *of)
{
    static const char *const topics[] = {"members", NULL};
    out->evidence = quote_topics(of->pair, topics, &out->message);
}

void ks_find_partial_capture(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_pair *pair = of->pair;
    bool partial = pair->base->head.capture == KS_CAPTURE_TRUNCATED ||
                   pair->test->head.capture == KS_CAPTURE_TRUNCATED;
    out->evidence = partial && pair->verdict != KS_INCOMPARABLE
                        ? quote_notes(pair, "capture", &out->message)
                        : NULL;
}

/* The verdict is about the typical iteration. A program's rare slow ones may be its real work. */
void ks_find_tail_differs(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_pair *pair = of->pair;
    const struct ks_run_head *base = &pair->base->head, *test = &pair->test->head;
    if (pair->verdict == KS_INCOMPARABLE || pair->metric != KS_LATENCY ||
        !(base->command || has_import(pair)) || base->latency_ns.mean <= 0 ||
        test->latency_ns.mean <= 0)
        return;
    double by_means = (double)base->latency_ns.mean / (double)test->latency_ns.mean;
    if (fabs(log(by_means) - pair->estimate.log_speedup) < tail_margin)
        return;
    ks_buf_printf(&out->message,
                  "The verdict is about the typical iteration. By the mean, which counts rare slow "
                  "ones, the speed-up is %.3fx.",
                  by_means);
    out->evidence = json_pack("{sf}", "speedup", by_means);
}

void ks_find_few_digits(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_pair *pair = of->pair;
    double percent = 100 * expm1(pair->estimate.rounding);
    if (pair->verdict != KS_UNDECIDED || percent <= pair->threshold_percent / 2)
        return;
    ks_buf_printf(&out->message,
                  "The latencies are printed with so few digits that rounding alone may move the "
                  "speed-up by %.2g %%.",
                  percent);
    out->evidence = json_pack("{sf}", "percent", percent);
}

void ks_find_metrics_disagree(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_pair *pair = of->pair;
    if (pair->verdict == KS_INCOMPARABLE || pair->verdict == KS_UNDECIDED)
        return;
    for (int metric = 0; metric < KS_METRICS && !out->message.size; metric++) {
        struct ks_pair other = ks_pair_by_metric(pair, (enum ks_metric)metric);
        if ((other.verdict != KS_FASTER && other.verdict != KS_SLOWER) ||
            other.verdict == pair->verdict)
            continue;
        double speedup = exp(other.estimate.log_speedup);
        ks_buf_printf(&out->message, "By %s the verdict is %s, but by %s it is %s (%.3fx).",
                      ks_metric_names[pair->metric], ks_verdict_names[pair->verdict],
                      ks_metric_names[other.metric], ks_verdict_names[other.verdict], speedup);
        out->evidence =
            json_pack("{ss sf}", "metric", ks_metric_names[other.metric], "speedup", speedup);
    }
}
