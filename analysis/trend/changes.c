#include "analysis/trend/changes.h"

#include "analysis/trend/levels.h"

#include <math.h>
#include <stdlib.h>

#ifndef TUNE
#define TUNE static const
#endif
/* These were set on the tuning seeds of tests/bench/trends.py. */
/* Twice the log likelihood ratio that keeps a cut: about 4.4 deviations of well-known noise. */
TUNE double least_evidence = 19;
/* A short series cannot show that its noise is independent, so (this / points)² is added to its
 * correlation. Every cut but the first hides some more of it, as much as this many points would. */
TUNE double doubt_points = 12, points_a_cut = 6;
TUNE double most_correlation = 0.95;
/* A level has noise of its own if its variance is this many standard errors above the series'. */
TUNE double own_noise_errors = 4;
/* The evidence that a cut needs among spikes which look like its shorter level. */
TUNE double least_count_evidence = 24;
/* A step's place is 95 % sure at 7.35 with well-known noise (Siegmund 1988); this allows for more.
 */
TUNE double place_evidence = 10;
/* What choosing its place gains a step over a slope, where the slope is true. */
TUNE double step_advantage = 6;
/* Equal values show a coarse clock, not the absence of noise. */
static const double least_noise = 1e-4;

struct noise {
    double variance, correlation, freedom;
    double seen_correlation; /* before any allowance for doubt */
};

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

static struct noise noise_of(const struct ks_levels *levels)
{
    double squares = 0, products = 0;
    for (size_t i = 0; i < levels->levels; i++) {
        squares += squares_of(levels, levels->cuts[i], levels->cuts[i + 1]);
        products += products_of(levels, levels->cuts[i], levels->cuts[i + 1]);
    }
    double count = (double)levels->count, fitted = (double)levels->levels;
    double floor = least_noise * least_noise, seen = products / fmax(squares, floor * count);
    double doubt =
        doubt_points * doubt_points / (count * count) + points_a_cut * fmax(fitted - 2, 0) / count;
    double r = fmin(fmax(seen + doubt, 0), most_correlation);
    return (struct noise){.variance = fmax(squares / (count - fitted), floor),
                          .correlation = r,
                          .freedom = fmax((count - fitted) * (1 - r * r) / (1 + r * r), 5),
                          .seen_correlation = fmax(seen, 0)};
}

/* How many times the variance of a mean of `count` points exceeds that of independent ones. */
static double inflation(double r, double count)
{
    return (1 + r) / (1 - r) - 2 * r * (1 - pow(r, count)) / (count * (1 - r) * (1 - r));
}

static double point_variance(const struct ks_levels *levels, const struct noise *noise, size_t from,
                             size_t to)
{
    double freedom = (double)(to - from - 1), own = squares_of(levels, from, to) / freedom;
    bool noisier = own > noise->variance * (1 + own_noise_errors * sqrt(2 / freedom));
    return noisier ? own : noise->variance;
}

/* In what follows, `cut` points at one of levels->cuts, between two others. */
static double step_of(const struct ks_levels *levels, const size_t *cut)
{
    return ks_levels_mean(levels, cut[0], cut[1]) - ks_levels_mean(levels, cut[-1], cut[0]);
}

static double step_variance(const struct ks_levels *levels, const struct noise *noise,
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

/* Whether the shorter level may be only spikes that fell close together. Its points are counted on
 * each side of the midpoint, against the longer level's. */
static bool is_cluster(const struct ks_levels *levels, const size_t *cut)
{
    bool later = cut[1] - cut[0] <= cut[0] - cut[-1];
    double step = step_of(levels, cut), towards = later ? step : -step;
    double middle = ks_levels_mean(levels, cut[-1], cut[0]) + step / 2;
    double all[2] = {0}, beyond[2] = {0}, spikes = 0;
    for (size_t i = cut[-1]; i < cut[1]; i++) {
        bool shorter = (i >= cut[0]) == later, past = (levels->raw[i] - middle) * towards > 0;
        all[shorter]++;
        beyond[shorter] += past;
        spikes += !shorter && past && levels->raw[i] != levels->clean[i];
    }
    double evidence = 2 * (likelihood(beyond[0], all[0]) + likelihood(beyond[1], all[1]) -
                           likelihood(beyond[0] + beyond[1], all[0] + all[1]));
    return beyond[1] < KS_CHANGE_LEAST_POINTS || (spikes > 1 && evidence < least_count_evidence);
}

/* 1 or more for a cut that stays. With `least_step` above 0, its size must be that too. */
static double merit(const struct ks_levels *levels, const struct noise *noise, const size_t *cut,
                    double least_step)
{
    double step = step_of(levels, cut);
    if (least_step > 0)
        return fabs(step) / least_step;
    double t_squared = step * step / step_variance(levels, noise, cut);
    double share = noise->freedom * log1p(t_squared / noise->freedom) / least_evidence;
    return share >= 1 && is_cluster(levels, cut) ? share / (1 + share) : share;
}

/* Drops each failing cut that is weaker than both its neighbours, which may pass without it. */
static bool drop_weakest(struct ks_levels *levels, const struct noise *noise, double least_step)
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

/* By how much a straight line lowers the squared deviations of points [from, to). */
static double slope_gain(const struct ks_levels *levels, size_t from, size_t to)
{
    const struct ks_level_sums *first = levels->sums + from, *last = levels->sums + to;
    double count = (double)(to - from), centre = (double)(from + to - 1) / 2;
    double moment = last->moments - first->moments - centre * (last->values - first->values);
    return 12 * moment * moment / (count * (count * count - 1));
}

static struct ks_level_change describe(const struct ks_levels *levels, const struct noise *noise,
                                       const size_t *cut)
{
    size_t from = cut[-1], to = cut[1];
    double step = step_of(levels, cut), variance = step_variance(levels, noise, cut);
    /* Student's 97.5 % point, within 1 % from 5 degrees of freedom. */
    double radius = (1.96 + 2.4 / (noise->freedom - 1.1)) * sqrt(variance);
    double gain = ks_levels_gain(levels, from, *cut, to), unit = gain * variance / (step * step);
    struct ks_level_change change = {
        .index = *cut,
        .earliest = *cut,
        .latest = *cut,
        .from = from,
        .to = to,
        .before = exp(levels->origin + ks_levels_mean(levels, from, *cut)),
        .after = exp(levels->origin + ks_levels_mean(levels, *cut, to)),
        .ratio = exp(step),
        .low = exp(step - radius),
        .high = exp(step + radius),
    };
    double over_slope = gain - slope_gain(levels, from, to);
    change.gradual = over_slope < 0;
    bool anywhere = over_slope < step_advantage * noise->variance;
    for (size_t at = from + 1; at < to; at++)
        if (change.gradual ||
            ks_levels_gain(levels, from, at, to) >= gain - place_evidence * unit) {
            change.earliest = at < change.earliest ? at : change.earliest;
            change.latest = at > change.latest ? at : change.latest;
        }
    (void)anywhere;
    return change;
}

int ks_level_changes_find(struct ks_level_changes *out, const double *values, size_t count,
                          double least_percent, struct ks_error *err)
{
    *out = (struct ks_level_changes){.noise_percent = NAN, .correlation = NAN};
    for (size_t i = 0; i < count; i++)
        if (!(values[i] > 0 && isfinite(values[i])))
            return ks_fail(err, KS_E_INVALID, "point %zu of the series is %g; it must be above 0",
                           i + 1, values[i]);
    if (count < 2 * (size_t)KS_CHANGE_LEAST_POINTS)
        return 0;
    struct ks_levels levels;
    if (ks_levels_propose(&levels, values, count, least_noise, err))
        return -1;
    struct noise noise;
    do {
        settle(&levels);
        noise = noise_of(&levels);
    } while (levels.levels > 1 && drop_weakest(&levels, &noise, 0));
    /* Small changes go last, or they would count as noise. */
    double least_step = log1p(least_percent / 100);
    while (least_step > 0 && levels.levels > 1 && drop_weakest(&levels, &noise, least_step))
        settle(&levels);

    size_t found = levels.levels - 1;
    if (found && !(out->items = calloc(found, sizeof *out->items))) {
        ks_levels_free(&levels);
        return ks_fail_memory(err);
    }
    for (; out->count < found; out->count++)
        out->items[out->count] = describe(&levels, &noise, levels.cuts + out->count + 1);
    out->noise_percent = 100 * sqrt(noise.variance);
    out->correlation = noise.seen_correlation;
    ks_levels_free(&levels);
    return 0;
}

void ks_level_changes_free(struct ks_level_changes *changes)
{
    free(changes->items);
    changes->items = NULL;
    changes->count = 0;
}
