/* Summaries of samples, and an interval that stays valid however often it is looked at. */
#ifndef KS_STATS_H
#define KS_STATS_H
#include "core/run.h"

/* The mean of the middle half. It ignores outliers like a median, but unlike one it is not stuck
 * to the clock's ticks, which are 1 % of a 3 us kernel. Both sort their input; count > 0. */
double ks_midmean(double *values, size_t count);
int64_t ks_midmean_ns(struct ks_ints *samples);

struct ks_latency ks_latency_summary(struct ks_ints *samples); /* sorts them; count > 0 */

struct ks_mean {
    size_t count;
    double value, squares; /* squares: summed squared deviations from the mean */
};
void ks_mean_add(struct ks_mean *mean, double sample);

/* Half the width of a confidence sequence for the mean: for normal samples, the chance that the
 * true mean is ever outside it, at any count, is at most alpha. Infinite for too few samples. */
double ks_mean_radius(const struct ks_mean *mean, double alpha);
#endif
