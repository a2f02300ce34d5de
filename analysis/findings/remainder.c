/* Why the rows' changes do not add up to the pair's: kernels overlap, or time lies outside them. */
#include "analysis/findings/changes.h"

#include "core/text.h"

#include <math.h>

/* The least that a verdict on single captures needs, as a share of the kernel time. */
static const double least_overlap_change = 0.05;
/* Rows are means and a latency is a median, which alone leaves up to a tenth or so. */
static const double least_unexplained_share = 0.2;
static const double least_share_of_time = 0.01; /* as any verdict needs */
static const double coverage_margin = 0.1;
enum { MAX_REASONS = 2 };

static bool knows_overlap(const struct ks_breakdown *side)
{
    return side->kind == KS_ITEMS_KERNELS && side->count && side->items->kernel->net_ns >= 0;
}

void ks_find_overlap(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_breakdown *side = of->side;
    if (!of->rows_compare || of->profiles.doubted || !knows_overlap(&side[0]) ||
        !knows_overlap(&side[1]))
        return;
    struct ks_changes changes = ks_changes_of(of);
    double hidden[2] = {1 - side[0].net_ns / side[0].ns, 1 - side[1].net_ns / side[1].ns};
    double by_sums = side[0].ns / side[1].ns, by_busy = side[0].net_ns / side[1].net_ns;
    double change_ns = of->cause_ns[KS_CAUSE_OVERLAP], fall = hidden[0] - hidden[1];
    if (fall * change_ns > 0 && ks_is_material(&changes, change_ns) &&
        (fabs(fall) >= least_overlap_change || ks_decides_verdict(of, change_ns))) {
        ks_buf_printf(&out->message,
                      "Kernels overlap %s: %s of test's kernel time runs alongside other kernels, "
                      "against %s of base's. That %s %s.",
                      fall > 0 ? "less" : "more", ks_say_share(hidden[1]).text,
                      ks_say_share(hidden[0]).text, fall > 0 ? "costs" : "saves",
                      ks_say_ns(change_ns).text);
        ks_buf_puts(&out->next, "Look in both timelines for a change of streams, or a "
                                "synchronisation that only one has.");
        ks_claim(out, of, KS_CAUSE_OVERLAP, change_ns);
    } else if (of->pair->metric > KS_THROUGHPUT && of->pair->verdict != KS_INCOMPARABLE &&
               by_busy > 0 && isfinite(by_busy) &&
               fabs(log(by_busy / by_sums)) >= log1p(least_overlap_change)) {
        ks_buf_printf(&out->message,
                      "Summed kernel time counts concurrent kernels twice: %s of base's and %s of "
                      "test's overlaps. By the time that the GPU was busy the speed-up is %.3gx, "
                      "not %.3gx.",
                      ks_say_share(hidden[0]).text, ks_say_share(hidden[1]).text, by_busy, by_sums);
    } else {
        return;
    }
    out->evidence =
        json_pack("{so so so so so so}", "base_ns", ks_json_from_ns(side[0].ns), "test_ns",
                  ks_json_from_ns(side[1].ns), "base_busy_ns", ks_json_from_ns(side[0].net_ns),
                  "test_busy_ns", ks_json_from_ns(side[1].net_ns), "speedup_by_sums",
                  ks_json_from_real(by_sums), "speedup_by_busy", ks_json_from_real(by_busy));
}

/* What either run shows. `covered` is its rows' time over its latency. */
struct signs {
    double requests, overhead_percent, most_covered, least_covered;
    bool partial, lacks_waiting, truncated, ends_early, skewed;
};

static struct signs signs_of(const struct ks_explanation *of)
{
    struct signs signs = {NAN, NAN, NAN, NAN, .partial = false};
    for (const struct ks_breakdown *side = of->side; side < of->side + 2; side++) {
        const struct ks_run_head *head = &side->run->head;
        double latency_ns = ks_run_cost_ns(head, KS_LATENCY);
        double covered = latency_ns > 0 ? side->net_ns / side->devices / latency_ns : NAN;
        signs.requests = fmax(signs.requests, ks_json_real(head->params, "requests"));
        if (side->kind == KS_ITEMS_KERNELS || !ks_is_driven(head))
            signs.overhead_percent = fmax(signs.overhead_percent, head->tracing.overhead_percent);
        /* An imported timeline's kernels are those of the very iterations that were timed. */
        bool timeline = side->kind == KS_ITEMS_KERNELS && head->busy_ns > 0 &&
                        ks_text_is(head->source, "import");
        double skew = head->latency_ns.mean > 0 ? (double)head->latency_ns.mean / latency_ns : 1;
        signs.ends_early |= timeline && covered > (1 + coverage_margin) * fmax(skew, 1);
        signs.skewed |= side->kind == KS_ITEMS_KERNELS && fabs(skew - 1) > coverage_margin / 2;
        signs.most_covered = fmax(signs.most_covered, timeline ? NAN : covered);
        signs.least_covered = fmin(signs.least_covered, covered);
        signs.partial |= ks_breakdown_is_partial(side);
        signs.lacks_waiting |= isnan(side->idle_ns);
        signs.truncated |= head->capture == KS_CAPTURE_TRUNCATED;
    }
    return signs;
}

static void say_reasons(struct ks_finding *out, const struct ks_explanation *of)
{
    struct signs signs = signs_of(of);
    bool timed = of->rows_compare, by_latency = of->pair->metric <= KS_THROUGHPUT;
    bool whole = timed && by_latency && of->side[0].whole_capture;
    bool within = timed && by_latency && !whole;
    bool queued = signs.requests > 1 && ks_pair_has_model(of->pair);
    const struct {
        bool holds;
        const char *key, *words, *next, *next_for_model; /* or NULL for the same */
    } reasons[] = {
        {signs.truncated, "truncated", "a capture is truncated", "Capture fewer iterations.",
         "Trust the latency, which is untraced."},
        {!timed && !signs.truncated, "untimed", "neither run has times for its layers",
         "Time the layers on both sides (trtexec --dumpProfile, benchmark_app -pc).",
         "See in the runs' notes why their layers have none."},
        {whole && !of->accounting_ns[KS_CAUSE_IDLE], "whole_captures",
         "the kernel times are of whole captures, not of an iteration",
         "Mark the iterations with an NVTX range, or import with iterations=.",
         "Trust the latency, which is untraced."},
        {timed && signs.partial, "partial_layers", "only a part of the layers may be listed",
         "Import the counters of all the layers.",
         "Trust the latency, and read the rows only as shares."},
        {within && signs.requests > 1, "parallel_requests",
         queued && of->pair->metric == KS_THROUGHPUT
             ? "parallel requests overlap, which one inference's rows do not show"
             : "parallel requests wait behind each other",
         "Measure again with one request at a time (benchmark_app -nireq 1, trtexec --streams=1).",
         "Compare with requests=1 on both sides."},
        {within && signs.overhead_percent >= 100 * coverage_margin, "tracing_overhead",
         "tracing slowed the execution that the kernels' times come from",
         "Trust the latency, which is untraced.", NULL},
        {within && signs.ends_early, "ends_early", "the timing ends before the GPU's work does",
         "Wait for the GPU at the end of each iteration, or compare with metric=kernel.", NULL},
        {within && signs.most_covered > 1 + coverage_margin, "inflated",
         "the profiled times add up to more than the latency, so profiling inflates them",
         "Trust the latency, and read the rows only as shares.", NULL},
        {within && !queued && !signs.partial && signs.lacks_waiting &&
             signs.least_covered < 1 - coverage_margin,
         "time_outside", "part of the latency is spent outside them, in the host or in copies",
         "Trace both programs, to see copies and idling too.",
         "Raise the batch, to see whether that is a fixed cost of each inference."},
        {within && signs.skewed, "uneven_iterations",
         "uneven iterations set the rows' means apart from the typical latency",
         "Capture more iterations, after a longer warm-up.",
         "Run the job again when the machine is quiet."},
    };
    json_t *keys = json_array();
    for (size_t i = 0; i < KS_COUNT(reasons); i++) {
        if (!reasons[i].holds)
            continue;
        size_t said = json_array_size(keys);
        if (said < MAX_REASONS)
            ks_buf_printf(&out->message, "%s%s",
                          said    ? ", and "
                          : timed ? " Likely because "
                                  : " That is because ",
                          reasons[i].words);
        if (!said)
            ks_buf_puts(&out->next, reasons[i].next_for_model && ks_pair_has_model(of->pair)
                                        ? reasons[i].next_for_model
                                        : reasons[i].next);
        json_array_append_new(keys, json_string(reasons[i].key));
    }
    ks_buf_puts(&out->message, json_array_size(keys) ? "." : "");
    ks_add_evidence(out, json_pack("{so}", "reasons", keys));
}

void ks_find_unexplained(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_pair *pair = of->pair;
    const struct ks_breakdown *side = of->side;
    if ((pair->verdict != KS_FASTER && pair->verdict != KS_SLOWER) || !of->work.count ||
        !of->delta_ns || ks_pair_is_twins(pair))
        return;
    /* One library call has no time outside it; its mean and its typical time merely differ. */
    if (of->work.rows->matched_by == KS_BY_CALL && of->rows_compare)
        return;
    /* Otherwise rows_not_comparable says why. */
    if (!of->rows_compare && (side[0].timed || side[1].timed) && !signs_of(of).truncated)
        return;
    double delta_ns = (double)of->delta_ns,
           left_ns = (double)of->accounting_ns[KS_CAUSE_UNEXPLAINED];
    double share = left_ns / delta_ns, found_ns = delta_ns - left_ns;
    if (fabs(share) < least_unexplained_share ||
        fabs(left_ns) < least_share_of_time * pair->estimate.base_ns)
        return;
    struct ks_phrase rows = ks_say_count(fmax((double)side[0].count, (double)side[1].count),
                                         ks_item_noun(&side[0])),
                     delta = ks_say_ns(delta_ns), found = ks_say_ns(found_ns);
    bool waits = of->accounting_ns[KS_CAUSE_IDLE] || of->accounting_ns[KS_CAUSE_COPIES];
    const char *beside = waits ? ", copies and idling" : "";
    if (found_ns == 0)
        ks_buf_printf(&out->message, "All of the %s difference is unexplained.", delta.text);
    else if (share > 1)
        ks_buf_printf(&out->message,
                      "All of the %s difference is unexplained: the %s%s moved %s the other way.",
                      delta.text, rows.text, beside, found.text);
    else if (share > 0)
        ks_buf_printf(&out->message,
                      "%s of the %s difference is unexplained: the %s%s account%s for only %s.",
                      ks_say_share(share).text, delta.text, rows.text, beside,
                      waits || side[0].count > 1 || side[1].count > 1 ? "" : "s", found.text);
    else
        ks_buf_printf(&out->message,
                      "The %s%s changed by %s, but only %s of that shows in the result.", rows.text,
                      beside, found.text, delta.text);
    ks_add_evidence(out, json_pack("{so so so sf}", "delta_ns", ks_json_from_ns(delta_ns),
                                   "explained_ns", ks_json_from_ns(found_ns), "unexplained_ns",
                                   ks_json_from_ns(left_ns), "share", share));
    say_reasons(out, of);
    out->at_stake_ns = fabs(left_ns);
}

static bool has_doubted_row(const struct ks_explanation *of)
{
    struct ks_changes changes = ks_changes_of(of);
    for (size_t i = 0; i < of->work.count; i++) {
        const struct ks_work_row *row = &of->work.rows[i];
        if (row->verdict == KS_UNDECIDED && ks_is_clear_ratio(row->speedup) &&
            ks_is_material(&changes, (row->side[1].ns - row->side[0].ns) * of->scale[0]))
            return true;
    }
    return false;
}

void ks_find_profile_noise(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_profiles *profiles = &of->profiles;
    const double *factor = profiles->factor;
    bool decided = of->pair->verdict == KS_FASTER || of->pair->verdict == KS_SLOWER;
    if (!profiles->doubted || of->pair->verdict == KS_INCOMPARABLE ||
        !(decided || profiles->by_medians || factor[0] != 1 || factor[1] != 1 ||
          has_doubted_row(of)))
        return;
    ks_buf_printf(
        &out->message, "The rows come from one profile a side, %s.",
        profiles->sign
            ? "on a machine that was not quiet, so only changes that bear on the verdict are named"
        : ks_pair_is_twins(of->pair)
            ? "and the arms are identical, so changes in them are noise"
            : "and the rounds prove no difference, so changes in them may be noise");
    for (int s = 0; s < 2; s++)
        if (factor[s] != 1)
            ks_buf_printf(&out->message,
                          " %s's profile ran %s than its rounds, so its rows are scaled by %.2f.",
                          s ? "Test" : "Base", factor[s] < 1 ? "slower" : "faster", factor[s]);
    if (profiles->by_medians)
        ks_buf_puts(&out->message,
                    " Some layers were interrupted, so the time is shared out by their medians.");
    out->evidence = json_pack("{sf sf sb}", "base_scale", factor[0], "test_scale", factor[1],
                              "noisy", profiles->noisy);
}
