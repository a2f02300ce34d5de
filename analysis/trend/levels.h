/* What the stages of the search for change points share: levels.c cleans a series and proposes too
 * many cuts, cuts.c keeps those that the noise cannot explain, and changes.c describes them. */
#ifndef KS_TREND_LEVELS_H
#define KS_TREND_LEVELS_H
#include "analysis/trend/changes.h"

/* Equal values show a coarse clock, not the absence of noise. */
#define KS_LEAST_NOISE 1e-4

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

/* Needs 2 * KS_CHANGE_LEAST_POINTS valid values. */
int ks_levels_propose(struct ks_levels *out, const double *values, size_t count,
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

struct ks_noise {
    double variance, correlation, freedom;
    double seen_correlation; /* before any allowance for doubt */
};
/* From the summed squares of the points' deviations, and the products of neighbouring ones. */
struct ks_noise ks_noise_of(double squares, double products, size_t points, size_t levels);
/* Twice the log likelihood ratio of an effect of that many squared standard errors. */
double ks_noise_evidence(const struct ks_noise *noise, double t_squared);

/* Drops the cuts that noise explains, then those whose step is smaller than `least_step`. */
struct ks_noise ks_levels_prune(struct ks_levels *levels, double least_step);

/* `cut` points at the middle one of three: from, the cut, and to. */
double ks_levels_step(const struct ks_levels *levels, const size_t *cut);
double ks_levels_step_variance(const struct ks_levels *levels, const struct ks_noise *noise,
                               const size_t *cut);
#endif
