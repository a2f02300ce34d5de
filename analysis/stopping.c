#include "analysis/stopping.h"

#include "analysis/verdict.h"

double ks_family_alpha(size_t family)
{
    return KS_ALPHA / (double)(family ? family : 1);
}

/* Ending early on a difference takes this many times the evidence that reporting one does. Nearly
 * all false verdicts are a first few rounds that happen to agree, and more rounds undo them; a real
 * difference pays a round or two. */
enum { EARLY_STOP_MARGIN = 5 };

static bool is_decided(const struct ks_stopping *rule, const struct ks_estimate *estimate)
{
    double strict = ks_family_alpha(rule->family) / EARLY_STOP_MARGIN;
    return ks_verdict_of(estimate, KS_ALPHA, rule->threshold_percent) == KS_SAME ||
           ks_verdict_of(estimate, strict, rule->threshold_percent) != KS_UNDECIDED;
}

bool ks_should_stop(const struct ks_stopping *rule, const struct ks_list *const *arms,
                    size_t arm_count, int64_t elapsed_ns, enum ks_stop *why)
{
    size_t alive = 0, rounds = 0;
    for (size_t i = 0; i < arm_count; i++) {
        if (arms[i]) {
            alive++;
            rounds = arms[i]->count;
        }
    }
    if (!rounds || rounds < rule->min_rounds)
        return false;

    /* With nothing to compare, an arm is done when its own latency is known to the threshold. */
    enum ks_metric metric = rule->by_throughput ? KS_THROUGHPUT : KS_LATENCY;
    bool comparing = arms[0] && alive > 1, decided = true;
    for (size_t i = comparing; i < arm_count && decided; i++) {
        if (!arms[i])
            continue;
        struct ks_estimate estimate = comparing ? ks_estimate_paired(arms[0], arms[i], metric)
                                                : ks_estimate_alone(arms[i], metric);
        decided = is_decided(rule, &estimate);
    }
    bool no_time_for_another = elapsed_ns + elapsed_ns / (int64_t)rounds > rule->budget_ns;
    *why = decided ? KS_STOP_DECIDED : no_time_for_another ? KS_STOP_BUDGET : KS_STOP_MAX_ROUNDS;
    return decided || no_time_for_another || rounds >= rule->max_rounds;
}
