#include "analysis/sweep.h"
#include "core/set.h"
#include "core/text.h"
#include "tests/unit/support.h"

#include <math.h>

enum { KEYS = 5, ROUNDS = 8 };

/* A grid of 4 x 6 x 4 x 3 x 2 convolutions. */
enum { BATCH, CHANNELS, SIZE, KERNEL, STRIDE, GRID = 576 };
static const char *const keys[] = {"batch", "channels", "size", "kernel", "stride"};
static const int values[KEYS][7] = {
    {1, 8, 32, 128}, {32, 64, 128, 256, 512, 1024}, {7, 14, 28, 56}, {1, 3, 5}, {1, 2}};

struct trial {
    double (*speedup)(const int *at);
    size_t points;  /* the first so many of the grid */
    double flipped; /* the share of points whose sides are swapped */
    double noise;   /* the deviation of each log time */
    bool paired, backwards;
};

static void locate(int at[KEYS], size_t point)
{
    for (size_t key = 0; key < KEYS; key++) {
        size_t count = 1;
        while (values[key][count])
            count++;
        at[key] = values[key][point % count];
        point /= count;
    }
}

static struct ks_run run_of(int64_t id, const int *at, double ns, const struct trial *trial)
{
    double rounds[ROUNDS];
    size_t count = trial->paired ? ROUNDS : 1;
    for (size_t i = 0; i < count; i++)
        rounds[i] = ns * exp(trial->noise * random_normal());
    struct ks_run run = make_run(id, "{}", trial->paired ? "together" : NULL, rounds, count);
    for (size_t key = 0; key < KEYS; key++)
        assert_ok(ks_json_put(run.head.params, keys[key], json_integer(at[key]), &err));
    return run;
}

static json_t *report(struct trial trial, uint64_t seed)
{
    size_t points = trial.points ? trial.points : GRID;
    struct ks_question question = {.metric = -1, .threshold_percent = NAN, .family = points};
    struct ks_sweep sweep = {0};
    json_auto_t *on = parse("['batch','channels','size','kernel','stride']");
    for (size_t i = 0; i < points; i++) {
        size_t point = trial.backwards ? points - 1 - i : i;
        int at[KEYS];
        locate(at, point);
        uint64_t parts[] = {seed, point};
        seed_random(ks_hash(parts, sizeof parts));
        double ns = 1e4 * at[BATCH] * at[CHANNELS], speedup = trial.speedup(at);
        speedup = random_uniform() < trial.flipped ? 1 / speedup : speedup;
        struct ks_run base = run_of(2 * (int64_t)point + 1, at, ns, &trial);
        struct ks_run test = run_of(2 * (int64_t)point + 2, at, ns / speedup, &trial);
        struct ks_pair pair = ks_pair_judge(&base, &test, &question);
        assert_ok(ks_sweep_add(&sweep, &pair, on, &err));
        ks_run_clear(&base);
        ks_run_clear(&test);
    }
    json_t *comparison = parse("{'findings':[]}");
    assert_ok(ks_sweep_report(comparison, &sweep, &err));
    ks_sweep_clear(&sweep);
    return comparison;
}

static const char *rule_text(const json_t *comparison)
{
    return ks_json_text(json_object_get(comparison, "rule"), "text");
}

static double wins_if(bool condition)
{
    return pow(1.2 + random_uniform(), condition ? 1 : -1);
}

#define PLANTED(name, condition) \
    static double name(const int *at) \
    { \
        return wins_if(condition); \
    }
PLANTED(one_term, at[SIZE] >= 28)
PLANTED(both, at[CHANNELS] >= 256 && at[KERNEL] <= 3)
PLANTED(corner, at[BATCH] >= 32 && at[CHANNELS] >= 256 && at[KERNEL] <= 3 && at[STRIDE] == 1)
PLANTED(band, at[CHANNELS] >= 128 && at[CHANNELS] <= 256)
PLANTED(hole, at[KERNEL] != 3)
PLANTED(any, at[BATCH] >= 128 || at[CHANNELS] <= 32 || at[SIZE] >= 56)
PLANTED(two_boxes, (at[BATCH] >= 32 && at[SIZE] >= 28) || (at[CHANNELS] >= 512 && at[STRIDE] == 2))
PLANTED(shared_term, at[BATCH] >= 8 && (at[CHANNELS] >= 64 || at[SIZE] >= 14))
PLANTED(diagonal, (at[BATCH] >= 32) == (at[STRIDE] == 2))

static const struct {
    double (*speedup)(const int *at);
    const char *text;
} planted[] = {
    {one_term, "size >= 28"},
    {both, "channels >= 256 and kernel <= 3"},
    {corner, "batch >= 32 and channels >= 256 and kernel <= 3 and stride <= 1"},
    {band, "channels >= 128 and channels <= 256"},
    {hole, "kernel != 3"},
    {any, "batch >= 128 or channels <= 32 or size >= 56"},
    {two_boxes, "(batch >= 32 and size >= 28) or (channels >= 512 and stride >= 2)"},
    {shared_term, "(batch >= 8 and channels >= 64) or (batch >= 8 and size >= 14)"},
    {diagonal, "(batch <= 8 and stride <= 1) or (batch >= 32 and stride >= 2)"},
};

TEST(a_planted_rule_is_recovered_exactly)
{
    for (size_t i = 0; i < KS_COUNT(planted); i++) {
        json_auto_t *got = report((struct trial){.speedup = planted[i].speedup}, i);
        const json_t *rule = json_object_get(got, "rule");
        assert_string_equal(rule_text(got), planted[i].text);
        assert_near(ks_json_real(rule, "accuracy"), 1, 0);
        assert_int_equal(ks_json_int(rule, "lost_ns"), 0);
    }
}

TEST(and_nearly_always_when_a_tenth_of_the_points_is_wrong)
{
    enum { SEEDS = 5 };
    size_t exact = 0;
    for (size_t i = 0; i < SEEDS * KS_COUNT(planted); i++) {
        size_t which = i % KS_COUNT(planted);
        json_auto_t *got = report((struct trial){planted[which].speedup, .flipped = 0.1}, i);
        exact += ks_text_is(rule_text(got), planted[which].text);
        assert_near(ks_json_real(json_object_get(got, "rule"), "accuracy"), 0.89, 0.05);
    }
    assert_in_range(exact, SEEDS * KS_COUNT(planted) * 9 / 10, SEEDS * KS_COUNT(planted));
}

TEST(the_order_of_the_pairs_changes_nothing)
{
    json_auto_t *forwards = report((struct trial){two_boxes, .flipped = 0.2, .paired = true}, 1);
    json_auto_t *backwards =
        report((struct trial){two_boxes, .flipped = 0.2, .paired = true, .backwards = true}, 1);
    assert_true(json_equal(forwards, backwards));
    assert_int_equal(json_array_size(json_object_get(forwards, "findings")), 5);
}

/* From size 28 on, test loses a little three times in four, and otherwise wins tenfold. */
static double lottery(const int *at)
{
    return at[SIZE] < 28 ? 0.8 : random_uniform() < 0.25 ? 10 : 0.93;
}

static double wins_or_ties(const int *at)
{
    return at[CHANNELS] >= 256 && at[KERNEL] <= 3 ? 1.5 : 1;
}

static double one_outlier(const int *at)
{
    return at[BATCH] == 8 && at[CHANNELS] == 64 && at[SIZE] == 7 && at[KERNEL] + at[STRIDE] == 2
               ? 0.05
               : 1.1;
}

TEST(time_decides_what_a_rule_says_and_counts_how_long_it_is)
{
    json_auto_t *costly = report((struct trial){.speedup = lottery}, 1);
    const json_t *rule = json_object_get(costly, "rule");
    assert_string_equal(rule_text(costly), "size >= 28");
    assert_true(ks_json_real(rule, "accuracy") < ks_json_real(rule, "baseline_accuracy"));
    assert_true(ks_json_real(rule, "lost_percent") <
                ks_json_real(json_object_get(rule, "always_base"), "lost_percent") / 2);

    json_auto_t *tied = report((struct trial){wins_or_ties, .noise = 0.005}, 1);
    assert_string_equal(rule_text(tied), "channels >= 256 and kernel <= 3");
    assert_int_equal(ks_json_int(json_object_get(tied, "rule"), "decided"), GRID / 3);

    json_auto_t *stray = report((struct trial){.speedup = one_outlier}, 1);
    assert_string_equal(rule_text(stray), "always");
    assert_int_equal(ks_json_int(json_object_get(stray, "rule"), "wrong"), 1);
}

static double coin(__attribute__((unused)) const int *at)
{
    return wins_if(random_uniform() < 0.5);
}

static double level(__attribute__((unused)) const int *at)
{
    return 1;
}

enum { TRIALS = 100 };

TEST(coin_tosses_seldom_give_a_rule)
{
    static const size_t sizes[] = {12, 24, 96};
    for (size_t s = 0; s < KS_COUNT(sizes); s++) {
        size_t rules = 0;
        for (uint64_t seed = 0; seed < TRIALS; seed++) {
            json_auto_t *got = report((struct trial){coin, .points = sizes[s]}, seed);
            rules += !ks_text_is(rule_text(got), "always") && !ks_text_is(rule_text(got), "never");
        }
        assert_in_range(rules, 0, TRIALS / 20);
    }
}

TEST(identical_arms_give_no_rule_and_no_reversal)
{
    static const struct trial trials[] = {{level, 24, .noise = 0.1, .paired = true},
                                          {level, 96, .noise = 0.02, .paired = true},
                                          {level, 24, .noise = 0.03},
                                          {level, 96, .noise = 0.04}};
    for (size_t t = 0; t < KS_COUNT(trials); t++) {
        size_t alarms = 0;
        for (uint64_t seed = 0; seed < TRIALS; seed++) {
            json_auto_t *got = report(trials[t], seed);
            bool constant = ks_text_is(rule_text(got), "never") ||
                            (!trials[t].paired && ks_text_is(rule_text(got), "always"));
            alarms += !constant || json_array_size(json_object_get(got, "findings"));
        }
        assert_in_range(alarms, 0, TRIALS / 20);
    }
}

static double crossing(const int *at)
{
    return at[CHANNELS] >= 256 ? 1.25 : 0.8;
}

TEST(a_crossover_in_noise_is_found_and_summed_up)
{
    for (int paired = 0; paired < 2; paired++) {
        json_auto_t *got = report((struct trial){crossing, .noise = 0.01, .paired = paired}, 1);
        const json_t *findings = json_object_get(got, "findings"),
                     *finding = json_array_get(findings, 0);
        assert_int_equal(json_array_size(findings), 1);
        assert_contains(ks_json_text(finding, "message"),
                        "along channels in 96 places, all between 128 and 256");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_planted_rule_is_recovered_exactly),
        cmocka_unit_test(and_nearly_always_when_a_tenth_of_the_points_is_wrong),
        cmocka_unit_test(the_order_of_the_pairs_changes_nothing),
        cmocka_unit_test(time_decides_what_a_rule_says_and_counts_how_long_it_is),
        cmocka_unit_test(coin_tosses_seldom_give_a_rule),
        cmocka_unit_test(identical_arms_give_no_rule_and_no_reversal),
        cmocka_unit_test(a_crossover_in_noise_is_found_and_summed_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
