/* Puts together a run from what several passes measured. */
#ifndef KS_ABSORB_H
#define KS_ABSORB_H
#include "core/run.h"

void ks_run_swap_part(struct ks_run *a, struct ks_run *b, enum ks_part part);

/* Takes `from`'s kernels and timeline, with the totals that belong to them. */
void ks_run_take_capture(struct ks_run *run, struct ks_run *from);
/* Adds or replaces the members of an object, which is made if need be. `from` may be NULL. */
int ks_run_update(json_t **object, json_t *from, struct ks_error *err);

/* Takes the capture, layers and tactics that `from` has and the run lacks; an engine's layers also
 * replace a trace's ranges. Adds its counts of sparse layers, tactic, notes and environment. */
int ks_run_absorb(struct ks_run *run, struct ks_run *from, struct ks_error *err);
#endif
