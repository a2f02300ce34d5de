/* The most that a run's GPU can compute and read in a second. docs/roofs.md has the method. */
#ifndef KS_ROOFS_H
#define KS_ROOFS_H
#include "analysis/names.h"

/* Whatever is not known is NaN. Rates are dense, in TFLOP/s and GB/s. */
struct ks_roofs {
    /* As published, where all the cards that the run may have had agree. */
    double vector_tflops[KS_OPERANDS], tensor_tflops[KS_OPERANDS], gbps;
    double sms, mhz, shared_bytes; /* the last is a multiprocessor's */
    bool sparse;                   /* 2:4 doubles the tensor rates */
    /* What none of those cards can pass, on any unit and at its highest clock. FP32 may be TF32,
     * and an unknown precision any. */
    struct {
        double tflops[KS_OPERANDS], gbps, on_chip_gbps, cache_bytes;
    } limit;
};

struct ks_roofs ks_roofs_of(const struct ks_run *run);

/* The published rate for such work. It is the tensor cores' unless they are known not to run. */
double ks_roof_tflops(const struct ks_roofs *roofs, enum ks_operand precision, int64_t tensor_core,
                      bool sparse);

/* The run's device, or else what a table's column calls the GPU; NULL if neither. Borrowed. */
const char *ks_card_name(const struct ks_run_head *head);
#endif
