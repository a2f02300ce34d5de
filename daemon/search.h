/* Times and checks every candidate tactic for one set of parameters. The runner drives it, so a
 * candidate that crashes, hangs or crawls costs only itself. */
#ifndef KS_SEARCH_H
#define KS_SEARCH_H
#include "daemon/arm.h"

/* Fills the run's tactics and adds to its environment. `cache` is an object that keeps outcomes, so
 * that parameters which differ only in "tactic" are searched once. Fails if no candidate works.
 * The worker is started if need be, and may be left running for the next search. */
int ks_search(struct ks_run *run, struct ks_arm *arm, struct ks_child *worker, json_t *cache,
              struct ks_error *err);

/* Marks and returns the tactic that the run's "tactic" parameter asks for, or NULL. */
const struct ks_tactic *ks_search_choose(struct ks_run *run, struct ks_error *err);
#endif
