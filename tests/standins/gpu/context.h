/* The GPUs that this process can see, each with its primary context. */
#ifndef SI_CONTEXT_H
#define SI_CONTEXT_H
#include <cuda.h>

#include "gpu/ledger.h"
#include "gpu/support.h"

enum { SI_SM_COUNT = 132, SI_L2_BYTES = 50 << 20 };

struct si_context {
    int ordinal; /* after CUDA_VISIBLE_DEVICES */
    int gpu;     /* before it */
    int retained;
    struct si_ledger ledger;
    struct si_allocation *allocations;
    struct si_stream *streams, *legacy;
    uint64_t last_seq; /* submissions are numbered from 1 */
    bool doomed;       /* the next synchronisation will fail */
    CUresult sticky_error;
};

extern _Thread_local struct si_context *si_current;

/* Finds the visible GPUs; may be repeated. */
CUresult si_driver_start(void);
/* Checks that CUDA may be called here and now. */
CUresult si_require_driver(void);
/* The same, and that si_current is retained and has not failed. */
CUresult si_require_context(void);

int si_device_count(void);
/* The primary context of a device, retained or not. */
CUresult si_device_get(struct si_context **out, CUdevice device);
CUuuid si_gpu_uuid(int gpu);

CUresult si_context_retain(struct si_context *context);
CUresult si_context_release(struct si_context *context);
CUresult si_context_set_current(CUcontext handle);
#endif
