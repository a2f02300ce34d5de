/* The figures that a tool reports in each round, and what they come to for the run. */
#ifndef KS_REPORTED_H
#define KS_REPORTED_H
#include "core/run.h"

/* Both add to the lists in *reported, which is made if need be. `figures` may be NULL. */
int ks_reported_add_figures(json_t **reported, json_t *figures, struct ks_error *err);
/* With `latency`, also its summary of the iterations, as for a tool that gives no samples. */
int ks_reported_add_round(json_t **reported, const struct ks_run_head *head,
                          const struct ks_round *round, bool latency, struct ks_error *err);

/* Sets each figure to its median, and the least and greatest latency to their extremes. */
int ks_reported_conclude(json_t *reported, struct ks_run_head *head, struct ks_error *err);
#endif
