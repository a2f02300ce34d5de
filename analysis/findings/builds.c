/* A builder that makes another engine of the same model each time. Rounds of one build say how fast
 * that engine is; only the builds say what the next one will be. */
#include "analysis/findings/changes.h"

#include <math.h>

/* Builds that list the same tactics may still differ within a compiled region. Their times must
 * then show it: so far apart, with every one of so many rounds. */
static const double least_hidden_ratio = 1.02;
enum { LEAST_HIDDEN_ROUNDS = 5 };

struct build {
    struct ks_mean log_ns, log_cost; /* of latency, and of what the metric compares */
    double least, most;              /* of the rounds' log_cost */
};

struct builds {
    struct build each[KS_MAX_BUILDS];
    const struct build *fastest, *slowest;
    size_t count, fewest_rounds;
    int64_t distinct, layers;
    bool vary;
};

static void add_round(struct builds *builds, const struct ks_round *round, enum ks_metric metric)
{
    if (round->build < 0 || round->build >= KS_MAX_BUILDS || round->latency_ns <= 0)
        return;
    struct build *build = &builds->each[round->build];
    double log_ns = log((double)round->latency_ns);
    double cost =
        metric == KS_THROUGHPUT && round->throughput > 0 ? -log(round->throughput) : log_ns;
    build->least = build->log_ns.count ? fmin(build->least, cost) : cost;
    build->most = build->log_ns.count ? fmax(build->most, cost) : cost;
    ks_mean_add(&build->log_ns, log_ns);
    ks_mean_add(&build->log_cost, cost);
}

static double log_spread(const struct builds *builds)
{
    return builds->count ? builds->slowest->log_cost.value - builds->fastest->log_cost.value : 0;
}

static void gather(struct builds *out, const struct ks_run *run, enum ks_metric metric)
{
    *out = (struct builds){.distinct = ks_json_int(run->head.figures, "distinct_builds"),
                           .layers = ks_json_int(run->head.figures, "layers_that_vary"),
                           .fewest_rounds = SIZE_MAX};
    for (size_t i = 0; i < run->rounds.count; i++)
        add_round(out, ks_list_at(&run->rounds, i), metric);
    for (const struct build *build = out->each; build < out->each + KS_MAX_BUILDS; build++) {
        if (!build->log_ns.count)
            continue;
        if (!out->count++)
            out->fastest = out->slowest = build;
        if (build->log_cost.value < out->fastest->log_cost.value)
            out->fastest = build;
        if (build->log_cost.value > out->slowest->log_cost.value)
            out->slowest = build;
        if (build->log_ns.count < out->fewest_rounds)
            out->fewest_rounds = build->log_ns.count;
    }
    out->vary =
        out->count > 1 && (out->distinct > 1 || (out->fewest_rounds >= LEAST_HIDDEN_ROUNDS &&
                                                 log_spread(out) >= log(least_hidden_ratio) &&
                                                 out->fastest->most < out->slowest->least));
}

static void describe(struct ks_buf *out, const struct builds *builds)
{
    ks_buf_printf(out, "%zu builds of the same model ", builds->count);
    if (builds->distinct > 1)
        ks_buf_printf(out, "gave %lld different engines", (long long)builds->distinct);
    else
        ks_buf_puts(out, "list no different tactics");
    if (builds->distinct > 1 && builds->layers > 0)
        ks_buf_printf(out, " (%lld layer%s)", (long long)builds->layers,
                      builds->layers == 1 ? " varies" : "s vary");
    ks_buf_printf(out, ", %s take from %s to %s: a spread of %s%s.",
                  builds->distinct > 1 ? "which" : "yet",
                  ks_say_ns(exp(builds->fastest->log_ns.value)).text,
                  ks_say_ns(exp(builds->slowest->log_ns.value)).text,
                  ks_say_share(expm1(log_spread(builds))).text,
                  builds->fewest_rounds > 1 ? "" : ", which includes the noise of single rounds");
}

static json_t *to_json(const struct builds *builds)
{
    json_t *list = json_array();
    for (const struct build *build = builds->each; build < builds->each + KS_MAX_BUILDS; build++)
        if (build->log_ns.count)
            json_array_append_new(list, json_pack("{sI so sI}", "build",
                                                  (json_int_t)(build - builds->each), "latency_ns",
                                                  ks_json_from_ns(exp(build->log_ns.value)),
                                                  "rounds", (json_int_t)build->log_ns.count));
    return json_pack("{so so so so}", "builds", list, "distinct_builds",
                     ks_json_from_int(builds->distinct), "layers_that_vary",
                     ks_json_from_int(builds->layers), "spread",
                     ks_json_from_real(builds->count > 1 ? expm1(log_spread(builds)) : NAN));
}

void ks_find_builder_varies(struct ks_finding *out, const struct ks_breakdown *of)
{
    struct builds builds;
    gather(&builds, of->run, KS_LATENCY);
    if (!builds.vary)
        return;
    describe(&out->message, &builds);
    ks_add_evidence(out, to_json(&builds));
}

void ks_find_builder_varies_pair(struct ks_finding *out, const struct ks_explanation *of)
{
    static const char *const leads[] = {"Base's ", "Test's "};
    const struct ks_pair *pair = of->pair;
    struct builds sides[2];
    gather(&sides[0], pair->base, pair->metric);
    gather(&sides[1], pair->test, pair->metric);
    if (!sides[0].vary && !sides[1].vary)
        return;
    double spread = 0;
    for (int side = 0; side < 2; side++)
        spread = fmax(spread, sides[side].vary ? log_spread(&sides[side]) : 0);
    bool compared = pair->verdict != KS_INCOMPARABLE;
    double difference = compared ? fabs(pair->estimate.log_speedup) : NAN;
    bool within = difference <= spread;
    if (compared)
        ks_buf_printf(&out->message, "The difference of %s is %s the spread between builds%s.",
                      ks_say_share(expm1(difference)).text, within ? "within" : "larger than",
                      within ? ", so one more build of each could show the opposite" : "");
    for (int side = 0; side < 2; side++) {
        ks_add_evidence(out, json_pack("{so}", ks_side_names[side], to_json(&sides[side])));
        if (!sides[side].vary)
            continue;
        ks_buf_join(&out->message, " ", leads[side]);
        describe(&out->message, &sides[side]);
    }
    if (of->work.count)
        ks_buf_puts(&out->message, " The rows and their causes are those of each side's build 0.");
    ks_add_evidence(out, json_pack("{so so}", "difference", ks_json_from_real(expm1(difference)),
                                   "within_spread", compared ? json_boolean(within) : json_null()));
    if (within)
        ks_buf_puts(&out->next,
                    "Raise builds, not the rounds; or compare the engines that you will ship.");
}
