#include "tests/unit/support.h"

#include "analysis/comparison.h"
#include "core/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ks_error err;

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}

void assert_near(double value, double expected, double within)
{
    if (!(fabs(value - expected) <= within))
        fail_msg("%.9g is not within %g of %.9g", value, within, expected);
}

json_t *parse(const char *text)
{
    char copy[4096];
    snprintf(copy, sizeof copy, "%s", text);
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *value = json_loads(copy, JSON_DECODE_ANY, NULL);
    assert_non_null(value);
    return value;
}

void assert_json(json_t *value, const char *expected)
{
    json_auto_t *owned = value, *wanted = parse(expected);
    if (!json_equal(owned, wanted))
        fail_msg("%s is not %s", owned ? json_dumps(owned, JSON_ENCODE_ANY) : "NULL", expected);
}

static unsigned short random_state[3];

void seed_random(uint64_t seed)
{
    seed *= UINT64_C(0x9E3779B97F4A7C15);
    memcpy(random_state, &seed, sizeof random_state);
}

double random_uniform(void)
{
    return erand48(random_state);
}

double random_normal(void)
{
    double radius = sqrt(-2 * log(1 - random_uniform()));
    return radius * cos(2 * M_PI * random_uniform());
}

void add_round(struct ks_list *rounds, double latency_ns)
{
    struct ks_round *round = ks_list_add(rounds, &err);
    round->latency_ns = round->kernel_ns = llround(latency_ns);
    round->iterations = 1;
}

struct ks_run make_run(int64_t id, const char *params, const char *pairing, const double *rounds_ns,
                       size_t round_count)
{
    struct ks_run run;
    struct ks_run_head *head = &run.head;
    char uuid[32];
    ks_run_init(&run);
    snprintf(uuid, sizeof uuid, "run-%lld", (long long)id);
    assert_ok(ks_text_set(&head->uuid, uuid, &err) || ks_text_set(&head->pairing, pairing, &err) ||
              ks_text_set(&head->source, "job", &err) ||
              ks_text_set(&head->workload, "gemm", &err));
    head->id = head->measured_at = id;
    head->status = KS_RUN_OK;
    head->capture = KS_CAPTURE_COMPLETE;
    head->params = parse(params);
    head->labels = json_object();
    head->environment = json_object();
    head->latency_ns.median = round_count ? llround(rounds_ns[0]) : KS_NULL;
    for (size_t i = 0; i < round_count; i++)
        add_round(&run.rounds, rounds_ns[i]);
    return run;
}

json_t *compared(const struct ks_run *base, const struct ks_run *test, struct ks_question question)
{
    json_auto_t *none = json_array(), *comparison = NULL;
    struct ks_pairing pairing = {.count = 1, .on = none, .unpaired = none, .superseded = none};
    struct ks_comparison builder = {.question = &question, .pairing = &pairing};
    assert_ok(ks_comparison_add(&builder, base, test, &err) ||
              ks_comparison_to_json(&comparison, &builder, &err));
    ks_comparison_clear(&builder);
    return json_incref(json_array_get(json_object_get(comparison, "pairs"), 0));
}
