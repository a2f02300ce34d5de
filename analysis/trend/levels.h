/* What the two halves of the search for change points share: levels.c cleans a series and proposes
 * too many cuts, and changes.c keeps those that the noise cannot explain. */
#ifndef KS_TREND_LEVELS_H
#define KS_TREND_LEVELS_H
#include "analysis/trend/changes.h"

/* Sums over the points before one. */
struct ks_level_sums {
    double values, squares, neighbours; /* neighbours: each point times the one before it */
    double moments;                     /* each point times its index */
};

struct ks_levels {
    size_t count;
    double origin;              /* the logarithm of the first value */
    double *raw, *clean;        /* logarithms less the origin; in `clean`, spikes are replaced */
    struct ks_level_sums *sums; /* of `clean`; count + 1 of them */
    double jitter;              /* the noise's deviation, as neighbours' differences show it */
    size_t *cuts, levels;       /* level i is of points [cuts[i], cuts[i + 1]) */
};

/* Needs 2 * KS_CHANGE_LEAST_POINTS valid values. No noise is taken to be below `least_noise`. */
int ks_levels_propose(struct ks_levels *out, const double *values, size_t count, double least_noise,
                      struct ks_error *err);
void ks_levels_free(struct ks_levels *levels);

static inline double ks_levels_mean(const struct ks_levels *levels, size_t from, size_t to)
{
    return (levels->sums[to].values - levels->sums[from].values) / (double)(to - from);
}

/* By how much a cut lowers the squared deviations of points [from, to). */
static inline double ks_levels_gain(const struct ks_levels *levels, size_t from, size_t cut,
                                    size_t to)
{
    const struct ks_level_sums *sums = levels->sums;
    double left = (double)(int64_t)(cut - from), right = (double)(int64_t)(to - cut);
    double contrast = (sums[to].values - sums[cut].values) * left -
                      (sums[cut].values - sums[from].values) * right;
    return contrast * contrast / (left * right * (left + right));
}

/* The cut of most gain that leaves two levels; to - from is 2 * KS_CHANGE_LEAST_POINTS or more. */
size_t ks_levels_best_cut(const struct ks_levels *levels, size_t from, size_t to);
#endif
