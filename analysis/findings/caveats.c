/* What bears on how to read a verdict. */
#include "analysis/findings/changes.h"

#include "analysis/pairing.h"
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
    if (isfinite(reach_percent) && reach_percent >= 99.5)
        ks_buf_printf(
            &out->message,
            "The speed-up is known only to within a factor of %.*f, too loosely to tell a "
            "change of %g %% from none.",
            reach_percent < 900, fmin(1 + reach_percent / 100, 1e15), pair->threshold_percent);
    else if (isfinite(reach_percent))
        ks_buf_printf(&out->message,
                      "The speed-up is known to within %.2g %%, too loosely to tell a change of "
                      "%g %% from none.",
                      reach_percent, pair->threshold_percent);
    else
        ks_buf_puts(&out->message, "There are too few rounds for an interval.");
    if (ks_runs_are_paired(pair->base, pair->test))
        ks_buf_puts(&out->next,
                    "Run the job again with a larger budget_s, max_rounds or threshold, "
                    "or when the machine is quieter.");
    out->evidence = json_pack("{so}", "reach_percent", ks_json_from_real(reach_percent));
}

/* Quotes both runs' notes, or one that they share. Either may be NULL. */
static json_t *quote(const char *base, const char *test, struct ks_buf *message)
{
    ks_buf_puts(message, message->size && (base || test) ? " " : "");
    if (ks_text_is(base, test))
        ks_buf_puts(message, base);
    else
        ks_buf_printf(message, "%s%s%s%s%s", base ? "Base: " : "", base ? base : "",
                      base && test ? " " : "", test ? "Test: " : "", test ? test : "");
    return json_pack("{sb sb}", "base", base != NULL, "test", test != NULL);
}

static json_t *quote_notes(const struct ks_pair *pair, const char *topic, struct ks_buf *message)
{
    return quote(ks_json_text(pair->base->head.notes, topic),
                 ks_json_text(pair->test->head.notes, topic), message);
}

/* A tool's driver uses some topics for other matters than a program's run does. */
static const char *note_of(const struct ks_run *run, const char *topic, bool driven)
{
    return ks_is_driven(&run->head) == driven ? ks_json_text(run->head.notes, topic) : NULL;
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
    const struct ks_run *runs[] = {pair->base, pair->test};
    const char *notes[2] = {0};
    for (int s = 0; s < 2; s++)
        if (ks_text_is(runs[s]->head.latency_method, "nvtx_range") == of_ranges)
            notes[s] = note_of(runs[s], "latency", false);
    return pair->verdict != KS_INCOMPARABLE && pair->metric <= KS_THROUGHPUT && !has_import(pair)
               ? quote(notes[0], notes[1], message)
               : NULL;
}

void ks_find_wall_time(struct ks_finding *out, const struct ks_explanation *of)
{
    out->evidence = quote_latency_notes(of->pair, false, &out->message);
    if (ks_text_starts(of->pair->base->head.device_name, "amd") ||
        ks_text_starts(of->pair->test->head.device_name, "amd"))
        ks_buf_puts(&out->next,
                    "Have the program print each iteration's time, and declare a pattern.");
}

/* What a method times, where that is not all that the host waits for. */
static const char *region_of(const struct ks_run *run)
{
    static const char *const regions[][2] = {
        {"cupti_span", "on the GPU, from its first kernel to its last"},
        {"gpu_compute", "by events on the GPU"},
        {"kernel_events", "by events on the GPU"},
        {"output", "by the program itself"},
    };
    for (size_t i = 0; i < KS_COUNT(regions); i++)
        if (ks_text_is(run->head.latency_method, regions[i][0]))
            return regions[i][1];
    return "by the host's clock, launching and waiting included";
}

void ks_find_methods_differ(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_pair *pair = of->pair;
    const char *base = region_of(pair->base), *test = region_of(pair->test);
    if (pair->verdict == KS_INCOMPARABLE || pair->metric > KS_THROUGHPUT || has_import(pair) ||
        !(ks_pair_has_model(pair) || ks_runs_are_together(&pair->base->head, &pair->test->head)) ||
        ks_text_is(base, test))
        return;
    ks_buf_printf(
        &out->message,
        "Base is timed %s (%s), and test %s (%s). A part of the difference may lie in that.", base,
        ks_latency_method_of(pair->base), test, ks_latency_method_of(pair->test));
    out->evidence = json_pack("{ss ss}", "base", ks_latency_method_of(pair->base), "test",
                              ks_latency_method_of(pair->test));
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
                        ? quote(note_of(pair->base, "iterations", false),
                                note_of(pair->test, "iterations", false), &out->message)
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
        json_object_set_new(evidence, *topics, quote_notes(pair, *topics, message));
    }
    return evidence;
}

void ks_find_import_notes(struct ks_finding *out, const struct ks_explanation *of)
{
    static const char *const topics[] = {"iterations", "processes", "devices", NULL};
    out->evidence = has_import(of->pair) ? quote_topics(of->pair, topics, &out->message) : NULL;
}

/* Notes on how a run was made, such as "model" and "engine", and those that a finding of their own
 * covers, are left out. */
void ks_find_tool_notes(struct ks_finding *out, const struct ks_explanation *of)
{
    static const struct {
        const char *name;
        bool if_shared; /* it matters even where it holds of both sides alike */
    } topics[] = {{"precision", true}, {"sparsity", true},  {"shape", true},   {"provider", true},
                  {"cudnn", true},     {"layout", true},    {"compile", true}, {"threads", true},
                  {"streams", true},   {"output", true},    {"profile", true}, {"warmup", true},
                  {"latency", false},  {"requests", false}, {"sources", false}};
    const struct ks_pair *pair = of->pair;
    for (size_t i = 0; i < KS_COUNT(topics) && pair->verdict != KS_INCOMPARABLE; i++) {
        const char *base = note_of(pair->base, topics[i].name, true),
                   *test = note_of(pair->test, topics[i].name, true);
        if ((base || test) && (topics[i].if_shared || !ks_text_is(base, test)))
            ks_add_evidence(out,
                            json_pack("{so}", topics[i].name, quote(base, test, &out->message)));
    }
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
        !(ks_is_program(base) || has_import(pair)) || base->latency_ns.mean <= 0 ||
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
            other.verdict == pair->verdict ||
            (of->profiles.doubted && other.estimate.evidence == KS_SINGLE))
            continue;
        double speedup = exp(other.estimate.log_speedup);
        ks_buf_printf(&out->message, "By %s the verdict is %s, but by %s it is %s (%.3fx).",
                      ks_metric_names[pair->metric], ks_verdict_names[pair->verdict],
                      ks_metric_names[other.metric], ks_verdict_names[other.verdict], speedup);
        out->evidence =
            json_pack("{ss sf}", "metric", ks_metric_names[other.metric], "speedup", speedup);
    }
}
