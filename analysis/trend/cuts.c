#include "analysis/trend/levels.h"

#include <math.h>

/* These were set on seeds 1 to 9 of tests/bench/trend_rates.c, which reports on others. */
/* Twice the log likelihood ratio that keeps a cut: about 4.1 deviations of well-known noise. */
static const double least_evidence = 17.2;
/* Chance has the most tries at short levels. One of fewer points than this needs more evidence: the
 * factor times the difference of their reciprocals. */
static const double short_points = 10, short_evidence = 50;
/* It also has more in a long series, which makes up for that by knowing its level and noise better.
 * Beyond this many points the evidence grows, by this much in the end. */
static const double long_points = 60, long_evidence = 8;
/* A short series cannot show that its noise is independent, so (this / points)³ is added to its
 * correlation. Every cut but the first hides some more of it, as much as this many points would. */
static const double doubt_points = 21, points_a_cut = 12;
/* A correlation that shows is more than it seems, as the cuts were put where they hide most of it.
 * From this many standard errors on it is raised, at this rate, by up to this many. */
static const double showing_errors = 1.6, raising_rate = 3, most_raised_errors = 3.5;
static const double most_correlation = 0.9, least_freedom = 12;
/* A level has noise of its own if its variance is this many standard errors above the series'. */
static const double own_noise_errors = 4;
/* The evidence that a cut needs among spikes which look like its shorter level. */
static const double least_count_evidence = 24;

static double squares_of(const struct ks_levels *levels, size_t from, size_t to)
{
    double mean = ks_levels_mean(levels, from, to);
    return fmax(0, levels->sums[to].squares - levels->sums[from].squares -
                       mean * mean * (double)(to - from));
}

/* The summed products of neighbours' deviations from their level. */
static double products_of(const struct ks_levels *levels, size_t from, size_t to)
{
    double mean = ks_levels_mean(levels, from, to), count = (double)(to - from);
    return levels->sums[to].neighbours - levels->sums[from + 1].neighbours +
           mean * (levels->clean[from] + levels->clean[to - 1]) - (count + 1) * mean * mean;
}

struct ks_noise ks_noise_of(double squares, double products, size_t points, size_t levels)
{
    double count = (double)points, fitted = (double)levels, error = 1 / sqrt(count);
    double floor = KS_LEAST_NOISE * KS_LEAST_NOISE;
    double seen = fmin(fmax(products / fmax(squares, floor * count), -0.9), most_correlation);
    double raised = fmin(raising_rate * fmax(seen / error - showing_errors, 0), most_raised_errors);
    double doubt = pow(doubt_points / count, 3) + points_a_cut * fmax(fitted - 2, 0) / count;
    double r = fmin(fmax(tanh(atanh(seen) + raised * error + doubt), 0), most_correlation);
    return (struct ks_noise){
        .variance = fmax(squares / (count - fitted), floor),
        .correlation = r,
        .freedom = fmin(fmax(count * (1 - r * r) / (1 + r * r), least_freedom), count - fitted),
        .seen_correlation = fmax(seen, 0),
    };
}

static struct ks_noise noise_of(const struct ks_levels *levels)
{
    double squares = 0, products = 0;
    for (size_t i = 0; i < levels->levels; i++) {
        squares += squares_of(levels, levels->cuts[i], levels->cuts[i + 1]);
        products += products_of(levels, levels->cuts[i], levels->cuts[i + 1]);
    }
    return ks_noise_of(squares, products, levels->count, levels->levels);
}

double ks_noise_evidence(const struct ks_noise *noise, double t_squared)
{
    return noise->freedom * log1p(t_squared / noise->freedom);
}

/* How many times the variance of a mean of `count` points exceeds that of independent ones. */
static double inflation(double r, double count)
{
    return (1 + r) / (1 - r) - 2 * r * (1 - pow(r, count)) / (count * (1 - r) * (1 - r));
}

static double point_variance(const struct ks_levels *levels, const struct ks_noise *noise,
                             size_t from, size_t to)
{
    double freedom = (double)(to - from - 1), own = squares_of(levels, from, to) / freedom;
    bool noisier = own > noise->variance * (1 + own_noise_errors * sqrt(2 / freedom));
    return noisier ? own : noise->variance;
}

double ks_levels_step(const struct ks_levels *levels, const size_t *cut)
{
    return ks_levels_mean(levels, cut[0], cut[1]) - ks_levels_mean(levels, cut[-1], cut[0]);
}

double ks_levels_step_variance(const struct ks_levels *levels, const struct ks_noise *noise,
                               const size_t *cut)
{
    double sum = 0;
    for (const size_t *end = cut; end <= cut + 1; end++) {
        double count = (double)(end[0] - end[-1]);
        sum += point_variance(levels, noise, end[-1], end[0]) *
               inflation(noise->correlation, count) / count;
    }
    return sum;
}

/* The log likelihood of `some` of `all` at their own rate. */
static double likelihood(double some, double all)
{
    return some > 0 && some < all ? some * log(some / all) + (all - some) * log(1 - some / all) : 0;
}

/* Whether the shorter level may be only spikes, or a second mode's points, that fell close
 * together. Its points are counted on each side of the midpoint, against the longer level's. */
static bool is_cluster(const struct ks_levels *levels, const size_t *cut)
{
    bool later = cut[1] - cut[0] <= cut[0] - cut[-1];
    double step = ks_levels_step(levels, cut), before = ks_levels_mean(levels, cut[-1], cut[0]);
    double all[2] = {0}, beyond[2] = {0};
    size_t spikes = 0, alike = 0, between = 0; /* of the longer level's points */
    for (size_t i = cut[-1]; i < cut[1]; i++) {
        double share = (levels->raw[i] - before) / step, way = later ? share : 1 - share;
        bool shorter = (i >= cut[0]) == later, past = way > 0.5;
        all[shorter]++;
        beyond[shorter] += past;
        spikes += !shorter && past && levels->raw[i] != levels->clean[i];
        alike += !shorter && way > 0.75;
        between += !shorter && way > 0.25 && way <= 0.75;
    }
    bool has_mode = spikes > 1 || (alike > 1 && alike > between);
    double evidence = 2 * (likelihood(beyond[0], all[0]) + likelihood(beyond[1], all[1]) -
                           likelihood(beyond[0] + beyond[1], all[0] + all[1]));
    return beyond[1] < KS_CHANGE_LEAST_POINTS || (has_mode && evidence < least_count_evidence);
}

/* 1 or more for a cut that stays. With `least_step` above 0, its size must be that too. */
static double merit(const struct ks_levels *levels, const struct ks_noise *noise, const size_t *cut,
                    double least_step)
{
    double step = ks_levels_step(levels, cut);
    if (least_step > 0)
        return fabs(step) / least_step;
    double t_squared = step * step / ks_levels_step_variance(levels, noise, cut);
    double shorter = (double)ks_min((int64_t)(cut[0] - cut[-1]), (int64_t)(cut[1] - cut[0]));
    double needed = least_evidence + short_evidence * fmax(1 / shorter - 1 / short_points, 0) +
                    long_evidence * fmax(1 - long_points / (double)levels->count, 0);
    double share = ks_noise_evidence(noise, t_squared) / needed;
    return share >= 1 && is_cluster(levels, cut) ? share / (1 + share) : share;
}

/* Drops each failing cut that is weaker than both its neighbours, which may pass without it. */
static bool drop_weakest(struct ks_levels *levels, const struct ks_noise *noise, double least_step)
{
    size_t *cuts = levels->cuts, kept = 1, before = levels->levels;
    double left = INFINITY, here = merit(levels, noise, cuts + 1, least_step);
    for (size_t i = 1; i < before; i++) {
        double right = i + 1 < before ? merit(levels, noise, cuts + i + 1, least_step) : INFINITY;
        if (!(here < 1 && here < left && here <= right))
            cuts[kept++] = cuts[i];
        left = here;
        here = right;
    }
    cuts[kept] = levels->count;
    levels->levels = kept;
    return kept < before;
}

static void settle(struct ks_levels *levels)
{
    for (size_t *cut = levels->cuts + 1; cut < levels->cuts + levels->levels; cut++)
        *cut = ks_levels_best_cut(levels, cut[-1], cut[1]);
}

struct ks_noise ks_levels_prune(struct ks_levels *levels, double least_step)
{
    struct ks_noise noise;
    do {
        settle(levels);
        noise = noise_of(levels);
    } while (levels->levels > 1 && drop_weakest(levels, &noise, 0));
    /* Small changes go last, or they would count as noise. */
    while (least_step > 0 && levels->levels > 1 && drop_weakest(levels, &noise, least_step))
        settle(levels);
    return noise;
}
