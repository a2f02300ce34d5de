/* The rule for when test wins: what it is learnt from, and how well it does on unseen points. */
#include "analysis/sweep/predicate.h"
#include "analysis/words.h"
#include "core/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    MIN_POINTS = 8, /* with fewer, over one in ten sweeps of coin tosses has a perfect threshold */
    /* Holding out a fifth would starve a small sweep; in a large one it halves the work. */
    MAX_FOLDS = 10,
    LARGE_FOLDS = 5,
    LARGE_SWEEP = 256,
    MAX_VALUE_BYTES = 200, /* a longer text makes no short rule */
    MAX_MISTAKES = 5,
    MAX_LISTED_VALUES = 16,
    WEIGHT_SCALE = 1 << 16, /* whole weights add up alike in any order */
    /* A tie counts against test as this fraction of a typical decided point: enough to end the rule
     * where the wins end, too little to give up many wins for. */
    TIE_FRACTION = 8,
};
/* A side that cannot run is taken as this much slower, and no side as more. */
static const double worst_ratio = 32;

static const char unexplained[] = "Each side wins somewhere, but no condition on the keys is shown "
                                  "to predict where; more points may show one. ";
static const char note[] = "It says nothing outside the ranges measured, and goes stale with other "
                           "hardware or a new version of a library or driver.";

/* How a way of picking sides does. */
struct score {
    size_t right, decided, timed, cannot_run;
    double lost_ns, best_ns, lost_log;
    int64_t gain;
};

/* A text that seldom repeats names a point, and says nothing of others. */
static bool is_usable(const struct ks_axis *axis, size_t points)
{
    for (size_t i = axis->numbers; i < axis->count; i++)
        if (json_string_length(axis->levels[i]->value) > MAX_VALUE_BYTES)
            return false;
    return axis->count > 1 && 2 * (axis->count - axis->numbers) <= points &&
           !ks_text_is(axis->key, "device_uuid");
}

static void weigh(int64_t *weights, const struct ks_space *space)
{
    int64_t total = 0, decided = 0;
    for (size_t i = 0; i < space->count; i++) {
        const struct ks_spot *spot = &space->spots[i];
        double stake = fmin(fabs(spot->log_speedup), log(worst_ratio));
        weights[i] = spot->winner * ks_max(llround(stake * WEIGHT_SCALE), 1);
        bool timed = spot->winner && !isnan(spot->log_speedup);
        total += timed ? llabs(weights[i]) : 0;
        decided += timed;
    }
    int64_t tie = ks_max(total / ks_max(decided, 1) / TIE_FRACTION, 1);
    for (size_t i = 0; i < space->count; i++)
        if (!space->spots[i].winner && space->spots[i].log_speedup <= space->spots[i].threshold)
            weights[i] = -tie;
}

static double lost_ns(const struct ks_spot *spot, bool picks_test)
{
    double lost = spot->sides[picks_test].ns - spot->sides[!picks_test].ns;
    return lost < 0 ? 0 : lost;
}

static bool is_mistake(const struct ks_spot *spot, bool picks_test)
{
    return spot->winner == (picks_test ? KS_BASE_WINS : KS_TEST_WINS);
}

/* Each point is put to the predicate of its fold. */
static struct score score_of(const struct ks_predicate *predicates, size_t folds,
                             const struct ks_lesson *lesson)
{
    struct score score = {0};
    for (size_t i = 0; i < lesson->space->count; i++) {
        const struct ks_spot *spot = &lesson->space->spots[i];
        bool picks_test = ks_predicate_holds(&predicates[i % folds], lesson->space, i);
        score.gain += picks_test * lesson->weights[i];
        score.decided += spot->winner != 0;
        score.right += is_mistake(spot, !picks_test);
        if (isnan(spot->log_speedup)) {
            score.cannot_run += is_mistake(spot, picks_test);
            continue;
        }
        score.timed++;
        score.lost_ns += lost_ns(spot, picks_test);
        score.best_ns += fmin(spot->sides[0].ns, spot->sides[1].ns);
        score.lost_log += fmax(picks_test ? -spot->log_speedup : spot->log_speedup, 0);
    }
    return score;
}

static json_t *accuracy(const struct score *score)
{
    return ks_json_from_real(score->decided ? (double)score->right / (double)score->decided : NAN);
}

static json_t *score_to_json(const struct score *score)
{
    double lost = score->timed ? score->lost_ns : NAN;
    double mean = score->timed ? expm1(score->lost_log / (double)score->timed) : NAN;
    return json_pack("{so so so so sI}", "accuracy", accuracy(score), "lost_ns",
                     ks_json_from_ns(lost), "lost_percent",
                     ks_json_from_real(100 * lost / score->best_ns), "mean_lost_percent",
                     ks_json_from_real(100 * mean), "cannot_run", (json_int_t)score->cannot_run);
}

static json_t *mistakes(const struct ks_predicate *rule, const struct ks_lesson *lesson)
{
    const struct ks_space *space = lesson->space;
    size_t worst[MAX_MISTAKES + 1], wrong = 0;
    for (size_t i = 0; i < space->count; i++) {
        if (!is_mistake(&space->spots[i], ks_predicate_holds(rule, space, i)))
            continue;
        size_t place = wrong < MAX_MISTAKES ? wrong : MAX_MISTAKES;
        for (; place && llabs(lesson->weights[i]) > llabs(lesson->weights[worst[place - 1]]);
             place--)
            worst[place] = worst[place - 1];
        worst[place] = i;
        wrong++;
    }
    json_auto_t *list = json_array();
    for (size_t i = 0; i < wrong && i < MAX_MISTAKES; i++) {
        const struct ks_spot *spot = &space->spots[worst[i]];
        bool picks_test = spot->winner == KS_BASE_WINS;
        json_t *entry = json_pack(
            "{so sI sI ss so so}", "key", ks_spot_key(space, spot, NULL), "base",
            (json_int_t)spot->sides[0].run, "test", (json_int_t)spot->sides[1].run, "picked",
            picks_test ? "test" : "base", "speedup", ks_json_from_real(exp(spot->log_speedup)),
            "lost_ns", ks_json_from_ns(lost_ns(spot, picks_test)));
        if (json_array_append_new(list, entry))
            return NULL;
    }
    return json_pack("{sI sO}", "wrong", (json_int_t)wrong, "mistakes", list);
}

static json_t *range_of(const struct ks_axis *axis)
{
    json_auto_t *values = json_array();
    for (size_t i = 0; i < axis->count && i < MAX_LISTED_VALUES; i++)
        if (json_array_append(values, axis->levels[i]->value))
            return NULL;
    return json_pack("{sO? sO? sI sO}", "min", axis->numbers ? axis->levels[0]->value : NULL, "max",
                     axis->numbers ? axis->levels[axis->numbers - 1]->value : NULL, "count",
                     (json_int_t)axis->count, "values", values);
}

static json_t *ranges(const struct ks_space *space)
{
    json_auto_t *all = json_object();
    for (const struct ks_axis *axis = space->axes; axis < space->axes + space->axis_count; axis++)
        if (axis->levels[0]->text && json_object_set_new(all, axis->key, range_of(axis)))
            return NULL;
    return json_incref(all);
}

static int add_rule(json_t *rules, const struct ks_lesson *lesson, struct ks_error *err)
{
    static const struct ks_predicate constants[] = {{.count = 0}, {.count = 1}};
    const struct ks_space *space = lesson->space;
    struct ks_predicate learnt[MAX_FOLDS + 1];
    if (ks_predicates_learn(learnt, lesson, err))
        return -1;
    const struct ks_predicate *rule = &learnt[lesson->folds];
    struct score score = score_of(learnt, lesson->folds, lesson),
                 always[] = {score_of(&constants[0], 1, lesson),
                             score_of(&constants[1], 1, lesson)};
    bool prefers_test = always[1].gain > 0;
    if (score.gain <= always[prefers_test].gain) {
        rule = &constants[prefers_test];
        score = always[prefers_test];
    }
    bool mixed = !ks_predicate_terms(rule) && always[0].right && always[1].right;
    json_t *json = json_pack("{sI}", "arm", (json_int_t)space->arm);
    if (ks_json_push(rules, json, err))
        return -1;
    bool failed = json_object_update_new(json, ks_predicate_to_json(rule, space)) ||
                  json_object_update_new(
                      json, json_pack("{sI sI sI so}", "points", (json_int_t)space->count,
                                      "decided", (json_int_t)score.decided, "folds",
                                      (json_int_t)lesson->folds, "baseline_accuracy",
                                      accuracy(&always[always[1].right > always[0].right]))) ||
                  json_object_update_new(json, score_to_json(&score)) ||
                  json_object_update_new(json, mistakes(rule, lesson)) ||
                  json_object_update_new(
                      json, json_pack("{so so so ss+}", "always_base", score_to_json(&always[0]),
                                      "always_test", score_to_json(&always[1]), "ranges",
                                      ranges(space), "note", mixed ? unexplained : "", note));
    return failed ? ks_fail_memory(err) : 0;
}

int ks_space_rule(json_t *rules, const struct ks_space *space, struct ks_error *err)
{
    if (space->count < MIN_POINTS)
        return 0;
    int64_t *weights = calloc(space->count, sizeof *weights);
    bool *usable = calloc(space->axis_count + 1, sizeof *usable), any = false;
    int status = weights && usable ? 0 : ks_fail_memory(err);
    for (size_t i = 0; i < space->axis_count && !status; i++)
        any |= usable[i] = is_usable(&space->axes[i], space->count);
    if (any) {
        int64_t folds =
            space->count < LARGE_SWEEP ? ks_min((int64_t)space->count, MAX_FOLDS) : LARGE_FOLDS;
        weigh(weights, space);
        status = add_rule(rules, &(struct ks_lesson){space, weights, usable, (size_t)folds}, err);
    }
    free(weights);
    free(usable);
    return status;
}
