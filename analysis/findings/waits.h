/* How long a run's GPU waits for the host, and where the host is meanwhile. */
#ifndef KS_FINDINGS_WAITS_H
#define KS_FINDINGS_WAITS_H
#include "analysis/breakdown.h"

/* What shows it. */
enum ks_wait_basis {
    KS_WAIT_UNKNOWN,
    KS_WAIT_ITERATIONS, /* idling within iterations */
    KS_WAIT_CAPTURE,    /* idling in a whole capture, start-up and pauses included */
    KS_WAIT_CALL,       /* gaps between the kernels of one library call */
    KS_WAIT_EVENTS,     /* calls in a row take longer than their kernels */
    KS_WAIT_ENQUEUE,    /* TensorRT takes as long to enqueue as to compute */
};
extern const char *const ks_wait_basis_names[];

/* A host range or call, or with `before` the layer whose launches the GPU waited for. */
struct ks_wait_place {
    const char *name; /* NULL if none stands out */
    double share;     /* of the wait */
    bool before, loads_data;
};

/* Figures are an iteration's, or the whole capture's. NaN if unknown. */
struct ks_wait {
    enum ks_wait_basis basis;
    bool bound;         /* the wait holds the run back */
    bool short_kernels; /* so short that launching them does */
    double idle_ns, span_ns, share, launches, kernel_ns, enqueue_ns, devices;
    struct ks_wait_place place;
};

/* False if memory ran out. */
bool ks_wait_of(struct ks_wait *out, const struct ks_breakdown *of);
/* Where the run waits longer than `less`, which may be NULL. */
bool ks_wait_place_of(struct ks_wait_place *out, const struct ks_run *run,
                      const struct ks_run *less);

/* Whether the gaps are longer than those that a GPU leaves between kernels that are queued. */
bool ks_wait_is_for_host(const struct ks_wait *wait);
#endif
