/* Reduces timelines to what a run stores: kernel rows, and busy, copy and idle time. */
#ifndef KS_REDUCE_H
#define KS_REDUCE_H
#include "collectors/timeline.h"
#include "core/run.h"

struct ks_reduction {
    struct ks_list kernels; /* struct ks_kernel, in order of first launch */
    int64_t busy_ns, copy_ns, idle_ns;
};
#define KS_REDUCTION ((struct ks_reduction){.kernels = KS_LIST(ks_kernel_schema)})

/* Adds the launches that belong to an iteration, and appends each iteration's latency: from its
 * first launch's start to its last one's end. A library's own memsets count, or a tactic that
 * needs one would get it for free. A kernel may start early and wait for the one before it, so an
 * iteration begins no sooner than all earlier work has ended. Iterations must not interleave. */
int ks_reduce(struct ks_reduction *reduction, struct ks_timeline *timeline,
              struct ks_ints *latencies_ns, struct ks_error *err);
#endif
