/* What a runner asks of the worker of an arm that stays loaded: a built-in one, or KS_RESIDENT. */
#ifndef KS_STEPS_H
#define KS_STEPS_H
#include "daemon/arm.h"

/* A round, in order. */
typedef int ks_step(struct ks_arm *arm, struct ks_error *err);
int ks_step_open(struct ks_arm *arm, struct ks_error *err); /* does not wait for the reply */
int ks_step_prepare(struct ks_arm *arm, struct ks_error *err);
int ks_step_warm(struct ks_arm *arm, struct ks_error *err); /* a turn that is discarded */
int ks_step_turn(struct ks_arm *arm, struct ks_error *err);
int ks_step_burn(struct ks_arm *arm, struct ks_error *err); /* measures energy */
int ks_step_finish(struct ks_arm *arm, struct ks_error *err);

/* In place of turns: one long stretch, which the first only begins. The second also finishes. */
int ks_step_begin_stretch(struct ks_arm *arm, struct ks_error *err);
int ks_step_end_stretch(struct ks_arm *arm, struct ks_error *err);

/* For the search. The first starts the worker if need be, and does not wait for the reply. */
int ks_builtin_open(struct ks_arm *arm, struct ks_child *child, json_t *params,
                    struct ks_error *err);
int ks_builtin_prepare(json_t **reply, struct ks_child *child, const char *tactic, int64_t limit_ns,
                       struct ks_error *err);
/* Runs one turn of a tactic whose iterations take about `iteration_ns`, and appends its samples.
 * Without a list for them, the turn is discarded. */
int ks_take_turn(struct ks_ints *samples_ns, struct ks_arm *arm, struct ks_child *child,
                 int64_t iteration_ns, struct ks_error *err);
#endif
