/* The stopping rule on made-up samples: seeded, so every count below is fixed. */
#include "analysis/stopping.h"
#include "analysis/verdict.h"
#include "tests/unit/support.h"

#include <math.h>

struct outcome {
    enum ks_verdict verdict, family_verdict;
    enum ks_stop why;
    size_t rounds;
    bool covers_truth;
};

/* The machine's speed wanders by 20 % from round to round, for both arms alike. */
static struct outcome simulate(const struct ks_stopping *rule, double slowdown,
                               double (*noise)(void), double noise_size)
{
    struct ks_list base = KS_LIST(ks_round_schema), test = KS_LIST(ks_round_schema);
    const struct ks_list *arms[] = {&base, &test};
    struct outcome outcome = {0};
    while (!ks_should_stop(rule, arms, 2, 0, &outcome.why)) {
        double machine_ns = 1e7 * exp(0.2 * random_normal());
        add_round(&base, machine_ns * exp(noise_size * noise()));
        add_round(&test, machine_ns * slowdown * exp(noise_size * noise()));
    }
    struct ks_estimate estimate = ks_estimate_paired(&base, &test, KS_LATENCY);
    outcome.verdict = ks_verdict_of(&estimate, KS_ALPHA, rule->threshold_percent);
    outcome.family_verdict =
        ks_verdict_of(&estimate, ks_family_alpha(rule->family), rule->threshold_percent);
    outcome.rounds = base.count;
    outcome.covers_truth =
        fabs(estimate.log_speedup + log(slowdown)) <= ks_estimate_radius(&estimate, KS_ALPHA);
    ks_list_free(&base);
    ks_list_free(&test);
    return outcome;
}

/* One round in ten is disturbed, and only ever towards slower. */
static double spiky(void)
{
    return random_normal() + (random_uniform() < 0.1 ? 15 * random_uniform() : 0);
}

static bool differs(enum ks_verdict verdict)
{
    return verdict == KS_FASTER || verdict == KS_SLOWER;
}

/* With no threshold to hide behind, and a look after each of 100 rounds. */
TEST(equal_arms_are_seldom_called_different_however_long_it_looks)
{
    const struct ks_stopping rule = {0, 1, 3, 100, .budget_ns = INT64_MAX};
    double (*const noises[])(void) = {random_normal, spiky};
    for (size_t kind = 0; kind < KS_COUNT(noises); kind++) {
        int wrong = 0;
        seed_random(1);
        for (int trial = 0; trial < 1000; trial++)
            wrong += differs(simulate(&rule, 1, noises[kind], 0.05).verdict);
        assert_in_range(wrong, 1, 20);
    }
}

TEST(a_true_difference_is_found_early_and_its_interval_holds)
{
    const struct ks_stopping rule = {1, 1, 5, 100, .budget_ns = INT64_MAX};
    size_t found = 0, covered = 0, rounds = 0;
    seed_random(2);
    for (int trial = 0; trial < 1000; trial++) {
        struct outcome outcome = simulate(&rule, 1.125, random_normal, 0.03);
        found += outcome.verdict == KS_SLOWER && outcome.why == KS_STOP_DECIDED;
        covered += outcome.covers_truth;
        rounds += outcome.rounds;
    }
    assert_int_equal(found, 1000);
    assert_in_range(covered, 950, 1000);
    assert_in_range(rounds, 5000, 8000);
}

TEST(a_change_just_over_the_threshold_is_seldom_called_the_same)
{
    const struct ks_stopping rule = {1, 1, 3, 100, .budget_ns = INT64_MAX};
    int over = 0, none = 0;
    seed_random(3);
    for (int trial = 0; trial < 1000; trial++) {
        over += simulate(&rule, 1.011, random_normal, 0.005).verdict == KS_SAME;
        none += simulate(&rule, 1, random_normal, 0.005).verdict == KS_SAME;
    }
    assert_in_range(over, 0, 50);
    assert_in_range(none, 980, 1000);
}

TEST(a_sweep_of_equal_arms_shares_one_error_rate)
{
    const struct ks_stopping rule = {0, 20, 3, 25, .budget_ns = INT64_MAX};
    int wrong_sweeps = 0;
    seed_random(4);
    for (int trial = 0; trial < 400; trial++) {
        bool any = false;
        for (size_t point = 0; point < rule.family; point++)
            any |= differs(simulate(&rule, 1, random_normal, 0.05).family_verdict);
        wrong_sweeps += any;
    }
    assert_in_range(wrong_sweeps, 1, 20);
}

TEST(limits_end_an_undecided_point)
{
    struct ks_list base = KS_LIST(ks_round_schema), test = KS_LIST(ks_round_schema);
    const struct ks_list *arms[] = {&base, &test}, *alone[] = {NULL, &base};
    for (int i = 0; i < 4; i++) {
        add_round(&base, 1000);
        add_round(&test, i % 2 ? 1500 : 700);
    }
    enum ks_stop why;
    assert_false(
        ks_should_stop(&(struct ks_stopping){1, 1, 5, 9, .budget_ns = 0}, arms, 2, 4000, &why));
    assert_false(
        ks_should_stop(&(struct ks_stopping){1, 1, 3, 9, .budget_ns = 5000}, arms, 2, 4000, &why));
    assert_true(
        ks_should_stop(&(struct ks_stopping){1, 1, 3, 9, .budget_ns = 4999}, arms, 2, 4000, &why));
    assert_int_equal(why, KS_STOP_BUDGET);
    assert_true(
        ks_should_stop(&(struct ks_stopping){1, 1, 3, 4, .budget_ns = 5000}, arms, 2, 4000, &why));
    assert_int_equal(why, KS_STOP_MAX_ROUNDS);
    assert_true(
        ks_should_stop(&(struct ks_stopping){1, 1, 3, 9, .budget_ns = 5000}, alone, 2, 4000, &why));
    assert_int_equal(why, KS_STOP_DECIDED);
    ks_list_free(&base);
    ks_list_free(&test);
}

/* Integrates the mixture of likelihood ratios numerically, as a check of the closed form. */
TEST(the_radius_is_where_the_evidence_reaches_one_over_alpha)
{
    const double samples[] = {0.3, -0.1, 0.25, 0.05, 0.4, 0.1}, n = 6, precision = 0.1;
    struct ks_mean mean = {0};
    for (size_t i = 0; i < KS_COUNT(samples); i++)
        ks_mean_add(&mean, samples[i]);
    double edge = mean.value - ks_mean_radius(&mean, 0.05), sum = 0, squares = 0, with = 0,
           without = 0;
    for (size_t i = 0; i < KS_COUNT(samples); i++) {
        sum += samples[i] - edge;
        squares += (samples[i] - edge) * (samples[i] - edge);
    }
    for (int s = 1; s < 3000; s++) {
        double inverse_scale = s * 0.01;
        double null = pow(inverse_scale, n - 1) * exp(-squares * inverse_scale * inverse_scale / 2);
        without += null;
        for (int e = -300; e < 300 && null > 1e-200; e++) {
            double effect = e * 0.05;
            with += null * 0.05 * sqrt(precision / (2 * M_PI)) *
                    exp(effect * sum * inverse_scale - (n + precision) * effect * effect / 2);
        }
    }
    assert_near(with / without, 20, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_arms_are_seldom_called_different_however_long_it_looks),
        cmocka_unit_test(a_true_difference_is_found_early_and_its_interval_holds),
        cmocka_unit_test(a_change_just_over_the_threshold_is_seldom_called_the_same),
        cmocka_unit_test(a_sweep_of_equal_arms_shares_one_error_rate),
        cmocka_unit_test(limits_end_an_undecided_point),
        cmocka_unit_test(the_radius_is_where_the_evidence_reaches_one_over_alpha),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
