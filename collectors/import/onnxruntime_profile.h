/* The sums over an ONNX Runtime profile's events, and the run that they make. */
#ifndef KS_ONNXRUNTIME_PROFILE_H
#define KS_ONNXRUNTIME_PROFILE_H
#include "collectors/import/batch.h"
#include "core/set.h"

/* The executions of the node whose layer has the same position. */
struct ks_ort_node {
    int64_t calls, total_ns;
    int64_t late_ns; /* the part that came after `runs_before` runs of the model had ended */
    size_t runs_before;
    uint64_t inputs; /* a hash of the first one's types and shapes */
    bool reshaped;   /* a later one had others */
    struct ks_ints samples_ns;
    const struct ks_kernel *longest;
};

struct ks_ort_profile {
    struct ks_batch *batch;
    struct ks_run *run;
    struct ks_set nodes;   /* by name */
    struct ks_set kernels; /* 1 + the position of each one's row */
    struct ks_ints runs;   /* the duration of each model_run */
    int64_t threads, copy_ns;
};

/* Adds the run. Free the profile after a failure too. */
int ks_ort_profile_begin(struct ks_ort_profile *profile, struct ks_batch *batch,
                         struct ks_error *err);
int ks_ort_profile_end(struct ks_ort_profile *profile, struct ks_error *err);
void ks_ort_profile_free(struct ks_ort_profile *profile);
#endif
