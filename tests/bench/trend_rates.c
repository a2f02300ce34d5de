/* The error rates of change points and outliers, as lines of JSON for trends.py.
 *
 *   trend-rates series|fleets SEED TRIALS [NAME]  the tallies of each kind, or of those so named
 *   trend-rates values SEED TRIALS NAME           the very series that were tallied
 *   trend-rates speed */
#include "core/text.h"
#include "tests/unit/support.h"
#include "tests/unit/trend_trials.h"

#include <stdio.h>
#include <time.h>

#define FLAT 200, .noise = 0.02
#define STEP(before, size) (before) + 30, .steps = {{before, size}}
static const struct series_kind series[] = {
    {"flat", FLAT},
    {"one spike", FLAT, .spikes = 1},
    {"three spikes in a row", FLAT, .spikes = 3},
    {"flat, AR(1) 0.3", FLAT, .correlation = 0.3},
    {"flat, AR(1) 0.5", FLAT, .correlation = 0.5},
    {"flat, AR(1) 0.8", FLAT, .correlation = 0.8},
    {"flat, heavy tails", FLAT, .shape = HEAVY},
    {"flat, 5 % in a slow mode", FLAT, .mode_share = 0.05, .mode_size = 0.2},
    {"flat, 20 % in a slow mode", FLAT, .mode_share = 0.2, .mode_size = 0.2},
    {"flat, 50 % in a slow mode", FLAT, .mode_share = 0.5, .mode_size = 0.2},
    {"flat, ticks of 3 %", 200, 0.007, .tick = 0.03},
    {"flat, 10 % noise", 200, .noise = 0.1},
    {"flat, 20 points", 20, .noise = 0.02},
    {"quiet, shifts of 1 %", 200, 0.001, .steps = {{60, 0.01}, {120, -0.01}}},
    {"drift of 10 %", FLAT, .drift = 0.1},
    {"quiet, drift of 10 %", 200, 0.001, .drift = 0.1},
    {"5 % after 50", STEP(50, 0.05), .noise = 0.02},
    {"-5 % after 50", STEP(50, -0.05), .noise = 0.02},
    {"5 % after 80", STEP(80, 0.05), .noise = 0.02},
    {"5 % after 150", STEP(150, 0.05), .noise = 0.02},
    {"5 % after 20", STEP(20, 0.05), .noise = 0.02},
    {"20 % after 8", STEP(8, 0.2), .noise = 0.02},
    {"5 % after 50, one spike", STEP(50, 0.05), .noise = 0.02, .spikes = 1},
    {"5 % after 50, heavy tails", STEP(50, 0.05), .noise = 0.02, .shape = HEAVY},
    {"5 % after 50, AR(1) 0.3", STEP(50, 0.05), .noise = 0.02, .correlation = 0.3},
    {"5 % after 50, AR(1) 0.5", STEP(50, 0.05), .noise = 0.02, .correlation = 0.5},
    {"5 % after 50, AR(1) 0.8", STEP(50, 0.05), .noise = 0.02, .correlation = 0.8},
    {"20 % after 50, AR(1) 0.8", STEP(50, 0.2), .noise = 0.02, .correlation = 0.8},
    {"quiet, 3 % after 50", STEP(50, 0.03), .noise = 0.001},
    {"three steps", FLAT, .steps = {{50, 0.05}, {100, 0.08}, {150, -0.06}}},
    {"10 % for 10 points", 120, 0.02, .steps = {{60, 0.1}, {70, 1 / 1.1 - 1}}},
};

#define USUAL .noise = 0.02, .spread = 0.01
#define BARE USUAL, .any_size = true
static const struct fleet_kind fleets[] = {
    {"64 healthy", 64, USUAL},
    {"64 healthy, no threshold", 64, BARE},
    {"4 healthy, no threshold", 4, BARE},
    {"8 healthy, no threshold", 8, BARE},
    {"1,000 healthy, no threshold", 1000, BARE},
    {"10,000 healthy, no threshold", 10000, BARE},
    {"4 healthy, 5 % spread", 4, .noise = 0.01, .spread = 0.05, .any_size = true},
    {"8 healthy, 5 % spread", 8, .noise = 0.01, .spread = 0.05, .any_size = true},
    {"16 healthy, 5 % spread", 16, .noise = 0.01, .spread = 0.05, .any_size = true},
    {"64 healthy, 5 % spread", 64, .noise = 0.01, .spread = 0.05, .any_size = true},
    {"64 healthy, 1 to 30 runs, no threshold", 64, BARE, .least_runs = 1, .most_runs = 30},
    {"64 healthy, 12 set-ups, no threshold", 64, BARE, .setups = 12},
    {"64 healthy, heavy tails", 64, USUAL, .shape = HEAVY},
    {"64 healthy, 5 % of runs spike", 64, USUAL, .spike_share = 0.05},
    {"1,000 healthy, 5 % of runs spike", 1000, USUAL, .spike_share = 0.05},
    {"64 healthy, ticks of 3 %", 64, .noise = 0.005, .spread = 0.005, .tick = 0.03},
    {"1 of 64 by 8 %", 64, 1, 0.08, USUAL},
    {"1 of 64 by 8 %, 3 set-ups", 64, 1, 0.08, USUAL, .setups = 3},
    {"1 of 64 by 8 %, 3 to 10 runs", 64, 1, 0.08, USUAL, .least_runs = 3, .most_runs = 10},
    {"1 of 64 by 8 %, 5 % of runs spike", 64, 1, 0.08, USUAL, .spike_share = 0.05},
    {"4 of 64 by 8 %", 64, 4, 0.08, USUAL},
    {"16 of 64 by 15 %", 64, 16, 0.15, USUAL},
    {"1 of 4 by 8 %", 4, 1, 0.08, USUAL},
    {"1 of 4 by 40 %", 4, 1, 0.4, USUAL},
    {"1 of 8 by 8 %", 8, 1, 0.08, USUAL},
    {"1 of 8 by 15 %", 8, 1, 0.15, USUAL},
    {"2 of 8 by 30 %", 8, 2, 0.3, USUAL},
    {"1 of 1,000 by 8 %", 1000, 1, 0.08, USUAL},
    {"1 of 10,000 by 10 %", 10000, 1, 0.1, USUAL},
};

static double values[MOST_POINTS];

static void print_series(const struct series_kind *kind, int trials, uint64_t seed)
{
    struct series_tally t = try_series(kind, trials, seed);
    printf("{\"name\": \"%s\", \"step\": %zu, \"trials\": %d, \"alarmed\": %d, \"found\": %d, "
           "\"near\": %d, \"exact\": %d, \"gradual\": %d, \"changes\": %d, \"in_range\": %d, "
           "\"in_interval\": %d}\n",
           kind->name, kind->steps[0].at, trials, t.alarmed, t.found, t.near, t.exact, t.gradual,
           t.changes, t.in_range, t.in_interval);
}

static void print_values(const struct series_kind *kind, int trials, uint64_t seed)
{
    seed_random(seed);
    for (int trial = 0; trial < trials; trial++) {
        make_series(values, kind);
        for (size_t i = 0; i < kind->points; i++)
            printf("%s%.17g", i ? ", " : "[", values[i]);
        puts("]");
    }
}

static void print_fleets(const struct fleet_kind *kind, int trials, uint64_t seed)
{
    /* Large fleets get fewer trials. */
    trials = (int)ks_clamp(trials * INT64_C(256) / (int64_t)kind->gpus, 1, trials);
    struct fleet_tally t = try_fleets(kind, trials, seed);
    printf("{\"name\": \"%s\", \"slow\": %zu, \"trials\": %d, \"wrong\": %d, \"exact\": %d, "
           "\"cleared\": %d}\n",
           kind->name, kind->slow, trials, t.wrong, t.exact, t.cleared);
}

static void print_speed(const struct series_kind *kind, int count)
{
    double ms = 0;
    seed_random(1);
    for (int i = 0; i < count; i++) {
        struct ks_level_changes changes;
        struct timespec began, ended;
        make_series(values, kind);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &began);
        assert_ok(
            ks_level_changes_find(&changes, values, kind->points, KS_CHANGE_LEAST_PERCENT, &err));
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ended);
        ms += 1e3 * (double)(ended.tv_sec - began.tv_sec) +
              1e-6 * (double)(ended.tv_nsec - began.tv_nsec);
        ks_level_changes_free(&changes);
    }
    printf("{\"name\": \"%s\", \"ms\": %.2f}\n", kind->name, ms);
}

int main(int argc, char **argv)
{
    int64_t seed, trials;
    if (argc == 2 && ks_text_is(argv[1], "speed")) {
        print_speed(&(struct series_kind){"3,000 series of 90", 90, 0.02, .steps = {{50, 0.05}}},
                    3000);
        print_speed(&(struct series_kind){"10,000 points", 10000, 0.02, .steps = {{7000, 0.05}}},
                    1);
        print_speed(&(struct series_kind){"10,000 points, AR(1) 0.8", 10000, .noise = 0.02, 0.8},
                    1);
        return 0;
    }
    if (argc < 4 || !ks_text_int(argv[2], &seed) || !ks_text_int(argv[3], &trials)) {
        fputs("usage: trend-rates speed | series|values|fleets SEED TRIALS [NAME]\n", stderr);
        return 2;
    }
    bool of_fleets = ks_text_is(argv[1], "fleets");
    for (size_t i = 0; i < (of_fleets ? KS_COUNT(fleets) : KS_COUNT(series)); i++) {
        if (argv[4] && !ks_text_is(argv[4], of_fleets ? fleets[i].name : series[i].name))
            continue;
        if (of_fleets)
            print_fleets(&fleets[i], (int)trials, (uint64_t)seed);
        else if (ks_text_is(argv[1], "values"))
            print_values(&series[i], (int)trials, (uint64_t)seed);
        else
            print_series(&series[i], (int)trials, (uint64_t)seed);
    }
    return 0;
}
