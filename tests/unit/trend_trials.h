/* Made-up series and fleets, put through the real detectors. The unit tests run a few seeded
 * trials of each kind, and tests/bench/trend_rates.c many. */
#ifndef KS_TEST_TREND_TRIALS_H
#define KS_TEST_TREND_TRIALS_H
#include "analysis/trend/changes.h"
#include "analysis/trend/outliers.h"

/* Heavy is Student's t with 3 degrees of freedom, scaled to the same deviation. */
enum noise_kind { NORMAL, HEAVY };

/* Sizes are fractions, and whatever is left 0 is absent. */
struct series_kind {
    const char *name;
    size_t points;
    double noise, correlation;
    enum noise_kind shape;
    double mode_share, mode_size; /* a slower mode that any point may be in */
    size_t spikes;                /* of 20 %, side by side, at a random place */
    double tick;                  /* values are rounded to this */
    double drift;                 /* over the whole series */
    struct {
        size_t at;
        double size;
    } steps[3];
};
enum { MOST_POINTS = 10000, FOUND_WITHIN = 10, NEAR = 3 };
void make_series(double *values, const struct series_kind *kind);

/* Counts of trials, but for the last three, which count changes. */
struct series_tally {
    int alarmed; /* at some point there was a change, where the series had no step so far */
    /* Each step was found by the time that it had FOUND_WITHIN points: anywhere, and NEAR it. */
    int found, near;
    int exact;                          /* in the end there were as many changes as steps */
    int gradual;                        /* in the end there were changes, and all were gradual */
    int changes, in_range, in_interval; /* of the exact trials */
};
/* Asks after every point. */
struct series_tally try_series(const struct series_kind *kind, int trials, uint64_t seed);

struct fleet_kind {
    const char *name;
    size_t gpus, slow;
    double slowdown, noise, spread;
    size_t least_runs, most_runs; /* 0 for 5 */
    size_t setups;                /* 0 for 1; the slow GPUs are slow in the first */
    enum noise_kind shape;
    double spike_share, tick; /* spikes are of 20 % */
    bool any_size;            /* no threshold to hide behind */
};
struct fleet_tally {
    int wrong;   /* trials that named a healthy GPU */
    int exact;   /* trials that named all the slow ones and no other */
    int cleared; /* trials that called a slow GPU healthy */
};
struct fleet_tally try_fleets(const struct fleet_kind *kind, int trials, uint64_t seed);
#endif
