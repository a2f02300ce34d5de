/* Where a series of measurements moved to another level. Pure and deterministic, and meant to be
 * asked again after every new point. docs/trends.md has the method and its error rates. */
#ifndef KS_TREND_CHANGES_H
#define KS_TREND_CHANGES_H
#include "core/error.h"

/* The usual smallest change that matters. Idle GPUs' clocks and temperatures move results by less.
 */
#define KS_CHANGE_LEAST_PERCENT 2.0
/* A level holds for this many points; fewer are spikes. So twice as many are needed for a change.
 */
enum { KS_CHANGE_LEAST_POINTS = 4 };

struct ks_level_change {
    size_t index;            /* the first point of the new level; above 0 */
    size_t earliest, latest; /* where `index` may truly lie, both included; above 0 */
    size_t from, to;         /* the old level is of points [from, index), the new of [index, to) */
    double before, after;    /* geometric means without spikes, in the values' unit */
    double ratio, low, high; /* after / before, and its 95 % interval */
    bool gradual;            /* a slope fits as well as a step, so it may lie anywhere */
};

struct ks_level_changes {
    struct ks_level_change *items; /* in order of index */
    size_t count;
    double noise_percent; /* a point's standard deviation around its level; NaN if too few */
    double correlation;   /* of neighbouring points' noise, 0 to 1; NaN if too few */
};

/* `values` are in order, finite and above 0; any other is KS_E_INVALID. Changes of less than
 * `least_percent`, which may be 0, are left out. Too few values is no error, and gives no change.
 * More points can move a change within its range, or withdraw it. */
int ks_level_changes_find(struct ks_level_changes *out, const double *values, size_t count,
                          double least_percent, struct ks_error *err);
void ks_level_changes_free(struct ks_level_changes *changes);
#endif
