/* The search for a convolution that runs all three passes. Their combinations are too many to time,
 * so each pass is searched alone, and a combination's time is the sum of its passes'. */
#ifndef KS_PASSES_H
#define KS_PASSES_H
#include "daemon/search.h"

/* As ks_search, to which it leaves every other run. It lists each candidate of each pass beside the
 * fastest of the others, the library's picks, and any combination that the run asks for. */
int ks_passes_search(struct ks_run *run, struct ks_arm *arm, struct ks_child *worker, json_t *cache,
                     struct ks_error *err);
#endif
