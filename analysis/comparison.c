#include "analysis/comparison.h"

#include "analysis/findings.h"

#include <stdio.h>

int ks_comparison_add(struct ks_comparison *comparison, const struct ks_run *base,
                      const struct ks_run *test, struct ks_error *err)
{
    struct ks_pair pair = ks_pair_judge(base, test, comparison->question);
    ks_summary_add(&comparison->all, &pair);
    if (comparison->arms && test->head.arm > 0 && test->head.arm < KS_MAX_ARMS)
        ks_summary_add(&comparison->by_arm[test->head.arm], &pair);
    comparison->not_paired +=
        pair.verdict != KS_INCOMPARABLE && pair.estimate.evidence != KS_PAIRED;

    if (!comparison->pairs)
        comparison->pairs = json_array();
    json_t *json = ks_pair_to_json(&pair, comparison->pairing->on);
    if (ks_json_push(comparison->pairs, json, err))
        return -1;
    return ks_json_put(json, "findings", ks_pair_findings(&pair), err);
}

static json_t *findings(const struct ks_comparison *comparison)
{
    const struct ks_summary *all = &comparison->all;
    const struct {
        const char *code, *what, *next;
        size_t count;
    } notes[] = {
        {"incomplete", "Pairs that the job has not measured", "Wait for the job, or run it again.",
         comparison->pairs_missing},
        {"not_comparable", "Pairs that cannot be compared and are left out of the summary",
         "Read those pairs' findings.", all->counts[KS_INCOMPARABLE]},
        {"mixed_results", "Pairs that are slower while others are faster",
         "Read the pairs one by one; no single verdict fits.",
         ks_summary_is_mixed(all) ? all->family_counts[KS_SLOWER] : 0},
        {"unpaired", "Runs with no counterpart",
         "Pair on fewer keys with on=, or measure the rest.",
         json_array_size(comparison->pairing->unpaired)},
        {"separate_jobs", "Pairs measured apart, whose intervals cannot show drift between jobs",
         "Run both sides as arms of one job.", comparison->not_paired},
    };
    json_auto_t *list = json_array();
    for (size_t i = 0; i < KS_COUNT(notes); i++) {
        if (!notes[i].count)
            continue;
        char message[160];
        snprintf(message, sizeof message, "%s: %zu.", notes[i].what, notes[i].count);
        json_t *evidence = json_pack("{sI}", "count", (json_int_t)notes[i].count);
        if (json_array_append_new(list,
                                  ks_finding_new(notes[i].code, message, evidence, notes[i].next)))
            return NULL;
    }
    return json_incref(list);
}

/* What a job has yet to measure could overturn any verdict on the whole. */
static json_t *summary(const struct ks_comparison *comparison, const struct ks_summary *of)
{
    json_auto_t *json = ks_summary_to_json(of);
    if (comparison->pairs_missing &&
        json_object_set_new(json, "verdict", json_string(ks_verdict_names[KS_UNDECIDED])))
        return NULL;
    return json_incref(json);
}

static json_t *arm_summaries(const struct ks_comparison *comparison)
{
    json_auto_t *list = json_array();
    for (size_t arm = 1; arm < json_array_size(comparison->arms); arm++) {
        json_t *entry = json_pack("{sI sO}", "arm", (json_int_t)arm, "params",
                                  json_array_get(comparison->arms, arm));
        if (json_array_append_new(list, entry) ||
            json_object_update_new(entry, summary(comparison, &comparison->by_arm[arm])))
            return NULL;
    }
    return json_incref(list);
}

int ks_comparison_to_json(json_t **out, const struct ks_comparison *comparison,
                          struct ks_error *err)
{
    const struct ks_pairing *pairing = comparison->pairing;
    json_auto_t *overall = summary(comparison, &comparison->all);
    if (ks_json_put(overall, "arms", arm_summaries(comparison), err))
        return -1;
    *out = json_pack("{so sO sO sO sO so}", "pairs",
                     comparison->pairs ? json_incref(comparison->pairs) : json_array(), "on",
                     pairing->on, "unpaired", pairing->unpaired, "superseded", pairing->superseded,
                     "summary", overall, "findings", findings(comparison));
    return *out ? 0 : ks_fail_memory(err);
}

void ks_comparison_clear(struct ks_comparison *comparison)
{
    json_decref(comparison->pairs);
    comparison->pairs = NULL;
}
