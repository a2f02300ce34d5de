#include "analysis/findings.h"

#include "analysis/pairing.h"
#include "core/text.h"

#include <math.h>

enum { MAX_MESSAGE_BYTES = 1 << 16 };

json_t *ks_finding_new(const char *code, const char *message, json_t *evidence, const char *next)
{
    return json_pack("{ss ss so ss}", "code", code, "message", message, "evidence", evidence,
                     "next", next);
}

/* A rule that has something to say writes its message and returns its evidence. */
typedef json_t *finding_rule(const struct ks_pair *pair, struct ks_buf *message);

static json_t *not_comparable(const struct ks_pair *pair, struct ks_buf *message)
{
    if (pair->verdict != KS_INCOMPARABLE)
        return NULL;
    const struct ks_run *runs[] = {pair->base, pair->test};
    for (size_t i = 0; i < KS_COUNT(runs); i++) {
        const struct ks_run_head *head = &runs[i]->head;
        if (ks_run_has_metric(runs[i], pair->metric))
            continue;
        ks_buf_join(message, " ", i ? "The test run" : "The base run");
        if (head->status == KS_RUN_OK)
            ks_buf_printf(message, " has no %s metric.", ks_metric_names[pair->metric]);
        else
            ks_buf_printf(message, " is %s: %s.", ks_run_status_names[head->status],
                          head->reason ? head->reason : "no reason was recorded");
    }
    return json_pack("{ss ss}", "base_status", ks_run_status_names[pair->base->head.status],
                     "test_status", ks_run_status_names[pair->test->head.status]);
}

static json_t *same_run(const struct ks_pair *pair, struct ks_buf *message)
{
    if (pair->base->head.id != pair->test->head.id)
        return NULL;
    ks_buf_puts(message, "Both sides select the same run, so this says nothing.");
    return json_pack("{sI}", "run", (json_int_t)pair->base->head.id);
}

static bool asked_for(const struct ks_question *question, const char *key)
{
    for (int side = 0; side < 2; side++) {
        const struct ks_selector *selector = question->selectors[side];
        bool by_machine = ks_selector_names(selector, "device") ||
                          ks_selector_names(selector, "host") ||
                          ks_selector_names(selector, "device_uuid");
        bool implied = by_machine && (ks_text_is(key, "device_uuid") || ks_text_is(key, "host"));
        if (implied || ks_selector_names(selector, key))
            return true;
    }
    return false;
}

static json_t *settings_differ(const struct ks_pair *pair, struct ks_buf *message)
{
    const struct ks_question *question = pair->question;
    if (question->by_arm ||
        (question->selectors[0]->run_id != KS_NULL && question->selectors[1]->run_id != KS_NULL))
        return NULL;
    json_t *differences = ks_pair_differences(pair), *sides;
    const char *key;
    void *position;
    json_object_foreach_safe (differences, position, key, sides) {
        if (asked_for(question, key)) {
            json_object_del(differences, key);
            continue;
        }
        const char *base = ks_json_text(sides, "base"), *test = ks_json_text(sides, "test");
        ks_buf_printf(message, "%s%s (%s against %s)",
                      message->size ? ", " : "The runs also differ in ", key,
                      base ? base : "absent", test ? test : "absent");
    }
    if (message->size)
        ks_buf_puts(message, ".");
    return differences;
}

static json_t *metrics_disagree(const struct ks_pair *pair, struct ks_buf *message)
{
    if (pair->verdict == KS_INCOMPARABLE || pair->verdict == KS_UNDECIDED)
        return NULL;
    struct ks_question question = *pair->question;
    for (question.metric = 0; question.metric < KS_METRICS; question.metric++) {
        struct ks_pair other = ks_pair_judge(pair->base, pair->test, &question);
        if ((other.verdict != KS_FASTER && other.verdict != KS_SLOWER) ||
            other.verdict == pair->verdict)
            continue;
        double speedup = exp(other.estimate.log_speedup);
        ks_buf_printf(message, "By %s the verdict is %s, but by %s it is %s (%.3fx).",
                      ks_metric_names[pair->metric], ks_verdict_names[pair->verdict],
                      ks_metric_names[other.metric], ks_verdict_names[other.verdict], speedup);
        return json_pack("{ss sf}", "metric", ks_metric_names[other.metric], "speedup", speedup);
    }
    return NULL;
}

static json_t *undecided(const struct ks_pair *pair, struct ks_buf *message)
{
    if (pair->verdict != KS_UNDECIDED)
        return NULL;
    double reach_percent = 100 * expm1(ks_estimate_radius(&pair->estimate, KS_ALPHA));
    if (isfinite(reach_percent))
        ks_buf_printf(message,
                      "The speed-up is known to within %.2g %%, too loosely to tell a change of "
                      "%g %% from none.",
                      reach_percent, pair->threshold_percent);
    else
        ks_buf_puts(message, "There are too few rounds for an interval.");
    return json_pack("{so}", "reach_percent", ks_json_from_real(reach_percent));
}

static const struct {
    const char *code;
    finding_rule *rule;
    const char *next;
} rules[] = {
    {"not_comparable", not_comparable, "Remove the cause, or compare by a metric that both have."},
    {"same_run", same_run, "Name a key whose value differs between the sides."},
    {"settings_differ", settings_differ, "Fix those keys with where=, or pair on them with on=."},
    {"metrics_disagree", metrics_disagree, "Choose the one that matters to you with metric=."},
    {"undecided", undecided, "Run both as arms of one job with a larger budget_s or threshold."},
};

json_t *ks_pair_findings(const struct ks_pair *pair)
{
    json_auto_t *findings = json_array();
    for (size_t i = 0; i < KS_COUNT(rules); i++) {
        struct ks_buf message = KS_BUF(MAX_MESSAGE_BYTES);
        json_auto_t *evidence = rules[i].rule(pair, &message);
        bool failed = message.no_memory;
        if (message.size)
            failed |= json_array_append_new(
                findings,
                ks_finding_new(rules[i].code, message.data, json_incref(evidence), rules[i].next));
        ks_buf_free(&message);
        if (failed)
            return NULL;
    }
    return json_incref(findings);
}
