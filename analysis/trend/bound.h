/* Which of a GPU's resources limits a run, so that its slowness says something about that one. */
#ifndef KS_TREND_BOUND_H
#define KS_TREND_BOUND_H
#include "core/run.h"

enum ks_bound { KS_BOUND_COMPUTE, KS_BOUND_MEMORY, KS_BOUND_LINK, KS_BOUND_UNKNOWN };
extern const char *const ks_bound_names[]; /* NULL for the last */

/* The run needs its kernels, its layers and its first tactic. */
int ks_bound_of(enum ks_bound *out, const struct ks_run *run, struct ks_error *err);
#endif
