#include "analysis/series.h"
#include "support.h"

#include <math.h>

enum noise { NORMAL, LOG_NORMAL, HEAVY_TAILED, WANDERING, NOISES };
enum { TRIALS = 300 };
static const size_t lengths[] = {6, 12, 30, 100, 256};

static void fill(double *times, size_t count, enum noise noise)
{
    double level = random_normal();
    for (size_t i = 0; i < count; i++) {
        double normal = random_normal();
        level = 0.9 * level + sqrt(1 - 0.9 * 0.9) * normal;
        const double draws[NOISES] = {
            [NORMAL] = 1 + 0.02 * normal,
            [LOG_NORMAL] = exp(0.3 * normal),
            [HEAVY_TAILED] = 1 + 0.03 * fabs(normal) / sqrt(-log(fmax(random_uniform(), 1e-12))),
            [WANDERING] = exp(0.08 * level),
        };
        times[i] = draws[noise];
    }
}

TEST(stationary_noise_raises_about_one_alarm_in_a_hundred_at_most)
{
    seed_random(1);
    for (int noise = 0; noise < NOISES; noise++) {
        size_t leads = 0, modes = 0, drifts = 0;
        for (size_t trial = 0; trial < TRIALS * KS_COUNT(lengths); trial++) {
            double times[KS_MAX_SERIES];
            size_t count = lengths[trial % KS_COUNT(lengths)];
            fill(times, count, noise);
            leads += ks_series_lead(&(struct ks_lead){0}, times, count, false);
            drifts += ks_series_drift(&(struct ks_drift){0}, times, count);
            modes += ks_series_modes(&(struct ks_modes){0}, times, count);
        }
        assert_in_range(leads, 0, TRIALS * KS_COUNT(lengths) * 15 / 1000);
        assert_in_range(drifts, 0, TRIALS * KS_COUNT(lengths) * 5 / 1000);
        assert_in_range(modes, 0, TRIALS * KS_COUNT(lengths) * 5 / 1000);
    }
}

TEST(planted_modes_are_found_where_they_are)
{
    seed_random(2);
    size_t found = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        double times[100];
        struct ks_modes modes;
        fill(times, 100, NORMAL);
        for (size_t i = 0; i < 100; i += 4)
            times[i] *= 1.3;
        times[1] = 50;
        if (!ks_series_modes(&modes, times, 100))
            continue;
        found++;
        assert_near(modes.fast, 1, 0.02);
        assert_near(modes.slow, 1.3, 0.03);
        assert_int_equal(modes.slow_count, 26);
    }
    assert_in_range(found, TRIALS * 98 / 100, TRIALS);
}

TEST(a_planted_lead_is_found_with_its_length)
{
    seed_random(3);
    size_t found = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        double times[100];
        struct ks_lead lead;
        fill(times, 100, NORMAL);
        for (size_t i = 0; i < 10; i++)
            times[i] *= 1.3;
        if (!ks_series_lead(&lead, times, 100, false))
            continue;
        found++;
        assert_in_range(lead.count, 10, 14);
        assert_near(lead.steady, 1, 0.02);
    }
    assert_in_range(found, TRIALS * 98 / 100, TRIALS);
}

TEST(equal_times_and_short_series_show_nothing)
{
    double same[] = {5, 5, 5, 5, 5, 5}, few[] = {9, 1, 1};
    assert_false(ks_series_lead(&(struct ks_lead){0}, same, 6, true));
    assert_false(ks_series_modes(&(struct ks_modes){0}, same, 6));
    assert_false(ks_series_lead(&(struct ks_lead){0}, few, 3, true));
    assert_false(ks_series_modes(&(struct ks_modes){0}, few, 3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stationary_noise_raises_about_one_alarm_in_a_hundred_at_most),
        cmocka_unit_test(planted_modes_are_found_where_they_are),
        cmocka_unit_test(a_planted_lead_is_found_with_its_length),
        cmocka_unit_test(equal_times_and_short_series_show_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
