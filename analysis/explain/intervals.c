/* Gives each row a speed-up and a verdict. Among thousands of rows, 5 % would differ by chance, so
 * the level is that of the Benjamini-Hochberg procedure. The intervals come from e-values, for
 * which that procedure holds however the rows depend on each other. */
#include "analysis/explain/rows.h"

#include <math.h>
#include <stdlib.h>

/* The search for the level ends in a few steps; should it not, Bonferroni's is always safe. */
enum { MAX_STEPS = 30 };

static bool has_kernel_rounds(const struct ks_breakdown *side)
{
    return side->kind == KS_ITEMS_KERNELS && ks_run_has_rounds(side->run, KS_KERNEL);
}

/* Minus infinity for a round that did not run it. */
static double log_time(const struct ks_row_side *side, const struct ks_run *run, size_t round)
{
    double ns = 0;
    for (size_t i = 0; i < side->count; i++) {
        const struct ks_ints *round_ns = &side->items[i]->kernel->round_ns;
        ns += round < round_ns->count ? (double)ks_max(round_ns->items[round], 0) : 0;
    }
    return log(ns / (double)((const struct ks_round *)ks_list_at(&run->rounds, round))->iterations);
}

static struct ks_estimate estimate_row(const struct ks_work_row *row, const struct ks_pair *pair,
                                       enum ks_evidence evidence)
{
    const struct ks_run *runs[] = {pair->base, pair->test};
    struct ks_estimate estimate = {evidence, .log_speedup = log(row->side[0].ns / row->side[1].ns)};
    for (size_t i = 0; evidence == KS_PAIRED && i < runs[0]->rounds.count; i++)
        ks_mean_add(&estimate.spread[0],
                    log_time(&row->side[0], runs[0], i) - log_time(&row->side[1], runs[1], i));
    for (int s = 0; evidence == KS_REPEATED && s < 2; s++)
        for (size_t i = 0; i < runs[s]->rounds.count; i++)
            ks_mean_add(&estimate.spread[s], log_time(&row->side[s], runs[s], i));
    double by_rounds = estimate.spread[0].value - estimate.spread[1].value;
    if (!isfinite(by_rounds)) /* which leaves it undecided */
        estimate.spread[0] = estimate.spread[1] = (struct ks_mean){0};
    else if (evidence != KS_SINGLE)
        estimate.log_speedup = by_rounds;
    return estimate;
}

/* The level alpha k / m for the largest k at which at least k of the m rows differ. */
static double level_of(const struct ks_estimate *estimates, size_t count)
{
    size_t found = count;
    for (int step = 0; step < MAX_STEPS && found; step++) {
        double alpha = KS_ALPHA * (double)found / (double)count;
        size_t differing = 0;
        for (size_t i = 0; i < count; i++)
            differing += fabs(estimates[i].log_speedup) > ks_estimate_radius(&estimates[i], alpha);
        if (differing >= found)
            return alpha;
        found = differing;
    }
    return KS_ALPHA / (double)(count ? count : 1);
}

static bool has_both_times(const struct ks_work_row *row)
{
    return row->side[0].ns > 0 && row->side[1].ns > 0;
}

int ks_rows_judge(struct ks_work_rows *rows, const struct ks_explanation *explanation,
                  struct ks_error *err)
{
    const struct ks_pair *pair = explanation->pair;
    if (!explanation->rows_compare)
        return 0;
    struct ks_estimate *estimates = calloc(rows->count + 1, sizeof *estimates);
    if (!estimates)
        return ks_fail_memory(err);
    enum ks_evidence evidence =
        !has_kernel_rounds(&explanation->side[0]) || !has_kernel_rounds(&explanation->side[1])
            ? KS_SINGLE
        : ks_runs_are_paired(pair->base, pair->test) ? KS_PAIRED
                                                     : KS_REPEATED;
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (has_both_times(&rows->rows[i]))
            estimates[count++] = estimate_row(&rows->rows[i], pair, evidence);
    double alpha = level_of(estimates, count), threshold = pair->question->threshold_percent;
    if (isnan(threshold) || evidence == KS_SINGLE)
        threshold = fmax(threshold, ks_default_threshold_percent(evidence));
    const struct ks_estimate *estimate = estimates;
    for (struct ks_work_row *row = rows->rows; row < rows->rows + rows->count; row++) {
        if (!has_both_times(row))
            continue;
        double reach = exp(ks_estimate_radius(estimate, alpha));
        row->speedup = exp(estimate->log_speedup);
        row->reach = isfinite(reach) ? reach : NAN;
        row->verdict = ks_verdict_of(estimate++, alpha, threshold);
        double change_ns =
            row->side[1].ns * explanation->scale[1] - row->side[0].ns * explanation->scale[0];
        if (explanation->profiles.doubted && row->verdict != KS_SAME &&
            explanation->profiles.sign * change_ns <= 0)
            row->verdict = KS_UNDECIDED;
    }
    free(estimates);
    return 0;
}
