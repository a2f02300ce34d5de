#include "analysis/summary.h"

#include <math.h>

void ks_summary_add(struct ks_summary *summary, const struct ks_pair *pair)
{
    summary->counts[pair->verdict]++;
    summary->family_counts[pair->family_verdict]++;
    if (pair->verdict == KS_INCOMPARABLE)
        return;
    struct ks_worst entry = {pair->base->head.id, pair->test->head.id, pair->estimate.log_speedup};
    for (size_t i = 0; i < KS_WORST_PAIRS && i <= summary->log_speedup.count; i++) {
        if (i == summary->log_speedup.count || entry.log_speedup < summary->worst[i].log_speedup) {
            struct ks_worst displaced = summary->worst[i];
            summary->worst[i] = entry;
            entry = displaced;
        }
    }
    ks_mean_add(&summary->log_speedup, pair->estimate.log_speedup);
}

bool ks_summary_is_mixed(const struct ks_summary *summary)
{
    return summary->family_counts[KS_FASTER] && summary->family_counts[KS_SLOWER];
}

enum ks_verdict ks_summary_verdict(const struct ks_summary *summary)
{
    const struct ks_mean *overall = &summary->log_speedup;
    if (!overall->count)
        return KS_INCOMPARABLE;
    if (ks_summary_is_mixed(summary))
        return KS_UNDECIDED;
    if (summary->family_counts[KS_FASTER] && overall->value > 0)
        return KS_FASTER;
    if (summary->family_counts[KS_SLOWER] && overall->value < 0)
        return KS_SLOWER;
    /* "All are the same" is wrong only if one of them is, so it needs no stricter level. */
    return summary->counts[KS_SAME] == overall->count ? KS_SAME : KS_UNDECIDED;
}

json_t *ks_summary_to_json(const struct ks_summary *summary)
{
    const struct ks_mean *overall = &summary->log_speedup;
    json_auto_t *counts = json_object(), *worst = json_array();
    for (int i = 0; i < KS_VERDICTS; i++)
        if (json_object_set_new(counts, ks_verdict_names[i],
                                json_integer((json_int_t)summary->counts[i])))
            return NULL;
    for (size_t i = 0; i < KS_WORST_PAIRS && i < overall->count; i++) {
        const struct ks_worst *entry = &summary->worst[i];
        if (json_array_append_new(worst, json_pack("{sI sI sf}", "base", (json_int_t)entry->base,
                                                   "test", (json_int_t)entry->test, "speedup",
                                                   exp(entry->log_speedup))))
            return NULL;
    }
    return json_pack("{ss so sb sO sO}", "verdict", ks_verdict_names[ks_summary_verdict(summary)],
                     "geomean_speedup",
                     ks_json_from_real(overall->count ? exp(overall->value) : NAN), "mixed",
                     ks_summary_is_mixed(summary), "counts", counts, "worst", worst);
}
