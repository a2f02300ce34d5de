#include "analysis/trend/levels.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST = KS_CHANGE_LEAST_POINTS, WINDOW = 2 * LEAST - 1 };
/* Normal noise is this many deviations from its neighbours' median once in some thousand points. */
static const double spike_deviations = 4;
/* Differences beyond this many deviations are steps or spikes. A second mode that holds more than
 * about 6 % of the points is never so far out, and so counts as noise. */
static const double jitter_deviations = 3;
enum { JITTER_PASSES = 8 };
/* A cut is proposed at this many deviations, well below what it needs to be kept. */
static const double proposal_deviations = 3.8;

static double jitter_of(const double *logs, size_t count)
{
    double limit = INFINITY, variance = 0;
    size_t kept_before = 0;
    for (int pass = 0; pass < JITTER_PASSES; pass++) {
        double sum = 0;
        size_t kept = 0;
        for (size_t i = 1; i < count; i++) {
            double square = (logs[i] - logs[i - 1]) * (logs[i] - logs[i - 1]);
            sum += square <= limit ? square : 0;
            kept += square <= limit;
        }
        if (kept == kept_before)
            break;
        kept_before = kept;
        variance = sum / (double)kept;
        limit = jitter_deviations * jitter_deviations * variance;
    }
    return sqrt(variance / 2);
}

/* The mean of the points near the median. Beside three spikes, the median itself would be the
 * highest of the other four. */
static double usual_value(const double *window, double reach)
{
    double sorted[WINDOW];
    for (size_t i = 0; i < WINDOW; i++) {
        size_t at = i;
        for (; at > 0 && sorted[at - 1] > window[i]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = window[i];
    }
    double sum = 0, count = 0;
    for (size_t i = 0; i < WINDOW; i++)
        if (fabs(sorted[i] - sorted[WINDOW / 2]) <= reach) {
            sum += sorted[i];
            count++;
        }
    return sum / count;
}

/* A running median keeps the edges of every level, and removes whatever is shorter than one. */
static void replace_spikes(struct ks_levels *levels)
{
    double reach = spike_deviations * levels->jitter;
    for (size_t i = 0; i < levels->count; i++) {
        const double *window =
            levels->raw + ks_clamp((int64_t)i - WINDOW / 2, 0, (int64_t)levels->count - WINDOW);
        double value = levels->raw[i];
        int below = 0, above = 0;
        for (size_t j = 0; j < WINDOW; j++) {
            below += window[j] < value - reach;
            above += window[j] > value + reach;
        }
        levels->clean[i] = below >= LEAST || above >= LEAST ? usual_value(window, reach) : value;
    }
}

static void add_up(struct ks_levels *levels)
{
    struct ks_level_sums sums = levels->sums[0] = (struct ks_level_sums){0};
    for (size_t i = 0; i < levels->count; i++) {
        double value = levels->clean[i];
        sums.values += value;
        sums.squares += value * value;
        sums.neighbours += i ? value * levels->clean[i - 1] : 0;
        sums.moments += value * (double)i;
        levels->sums[i + 1] = sums;
    }
}

size_t ks_levels_best_cut(const struct ks_levels *levels, size_t from, size_t to)
{
    size_t best = from + LEAST;
    double most = 0;
    for (size_t cut = from + LEAST; cut + LEAST <= to; cut++) {
        double gain = ks_levels_gain(levels, from, cut, to);
        if (gain > most) {
            most = gain;
            best = cut;
        }
    }
    return best;
}

/* A cut of [from, to) that is worth proposing, or 0. A step and its revert cancel in a long
 * stretch, so ever shorter windows that overlap by half are tried too. */
static size_t find_cut(const struct ks_levels *levels, size_t from, size_t to)
{
    double most = proposal_deviations * proposal_deviations * levels->jitter * levels->jitter;
    size_t best = 0;
    for (size_t width = to - from; width >= 2 * (size_t)LEAST && !best; width /= 3)
        for (size_t start = from, end = 0; end < to; start += width / 2) {
            end = start + width < to ? start + width : to;
            size_t cut = ks_levels_best_cut(levels, end - width, end);
            double gain = ks_levels_gain(levels, end - width, cut, end);
            if (gain > most) {
                most = gain;
                best = cut;
            }
        }
    return best;
}

/* Splits from the left. The ends of the stretches that wait lie at the back of `cuts`. */
static void propose(struct ks_levels *levels, size_t room)
{
    size_t *cuts = levels->cuts, waiting = room;
    cuts[0] = 0;
    cuts[--waiting] = levels->count;
    while (waiting < room) {
        size_t cut = find_cut(levels, cuts[levels->levels], cuts[waiting]);
        if (cut)
            cuts[--waiting] = cut;
        else
            cuts[++levels->levels] = cuts[waiting++];
    }
}

int ks_levels_propose(struct ks_levels *out, const double *values, size_t count,
                      struct ks_error *err)
{
    size_t room = count / LEAST + 2;
    *out = (struct ks_levels){
        .count = count,
        .origin = log(values[0]),
        .raw = calloc(2 * count, sizeof *out->raw),
        .sums = calloc(count + 1, sizeof *out->sums),
        .cuts = calloc(room, sizeof *out->cuts),
    };
    if (!out->raw || !out->sums || !out->cuts) {
        ks_levels_free(out);
        return ks_fail_memory(err);
    }
    out->clean = out->raw + count;
    for (size_t i = 0; i < count; i++)
        out->raw[i] = log(values[i]) - out->origin;
    out->jitter = fmax(jitter_of(out->raw, count), KS_LEAST_NOISE);
    replace_spikes(out);
    add_up(out);
    propose(out, room);
    return 0;
}

void ks_levels_free(struct ks_levels *levels)
{
    free(levels->raw);
    free(levels->sums);
    free(levels->cuts);
    *levels = (struct ks_levels){0};
}
