/* A point from its first pass to its last, whatever its arms run. A failure of an arm is that arm's
 * status, so these fail only when the whole job must end. */
#ifndef KS_ROUNDS_H
#define KS_ROUNDS_H
#include "daemon/turns.h"

/* Whether every arm stays loaded, on one device. Such arms take turns, and points share workers.
 * Otherwise whole processes alternate. */
bool ks_rounds_take_turns(const struct ks_jobspec *spec);

int ks_rounds_begin(struct ks_point *point, struct ks_crew *crew, struct ks_error *err);
int ks_rounds_add(struct ks_point *point, struct ks_crew *crew, struct ks_error *err);
int ks_rounds_end(struct ks_point *point, struct ks_error *err); /* with no worker alive */
#endif
