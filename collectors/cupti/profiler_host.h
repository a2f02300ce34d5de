/* CUPTI's profiling functions, and its host API, which turns metric names into a configuration of
 * the counters and their readings into figures. That part needs no driver. */
#ifndef KS_PROFILER_HOST_H
#define KS_PROFILER_HOST_H
#if __has_include(<cupti_range_profiler.h>) && __has_include(<cupti_profiler_host.h>)
#define KS_HAVE_PROFILER
#include "collectors/loader.h"
#include "core/run.h"

#include <cupti_callbacks.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#define KS_PROFILER_FUNCTIONS(X) \
    X(cuptiGetResultString) \
    X(cuptiSubscribe) \
    X(cuptiUnsubscribe) \
    X(cuptiEnableDomain) \
    X(cuptiDeviceGetChipName) \
    X(cuptiProfilerInitialize) \
    X(cuptiProfilerDeInitialize) \
    X(cuptiProfilerDeviceSupported) \
    X(cuptiProfilerGetCounterAvailability) \
    X(cuptiProfilerHostInitialize) \
    X(cuptiProfilerHostDeinitialize) \
    X(cuptiProfilerHostConfigAddMetrics) \
    X(cuptiProfilerHostGetConfigImageSize) \
    X(cuptiProfilerHostGetConfigImage) \
    X(cuptiProfilerHostGetNumOfPasses) \
    X(cuptiProfilerHostEvaluateToGpuValues) \
    X(cuptiRangeProfilerEnable) \
    X(cuptiRangeProfilerDisable) \
    X(cuptiRangeProfilerGetCounterDataSize) \
    X(cuptiRangeProfilerCounterDataImageInitialize) \
    X(cuptiRangeProfilerSetConfig) \
    X(cuptiRangeProfilerStart) \
    X(cuptiRangeProfilerStop) \
    X(cuptiRangeProfilerPushRange) \
    X(cuptiRangeProfilerPopRange) \
    X(cuptiRangeProfilerDecodeData) \
    X(cuptiRangeProfilerGetCounterDataInfo)

extern struct ks_cupti {
    KS_PROFILER_FUNCTIONS(KS_FUNCTION_POINTER)
} ks_cupti;

int ks_cupti_load(const char *path, struct ks_error *err);
int ks_cupti_check(CUptiResult result, const char *call, struct ks_error *err);
#define KS_CUPTI(err, function, ...) ks_cupti_check(ks_cupti.function(__VA_ARGS__), #function, err)
/* The parameters of a call: zero, but for their size and the members that are given. */
#define KS_PARAMS(type, ...) \
    ((CUpti_##type##_Params){.structSize = CUpti_##type##_Params_STRUCT_SIZE, __VA_ARGS__})

enum ks_counter {
    KS_COUNTER_DURATION,
    KS_COUNTER_TENSOR,
    KS_COUNTER_OCCUPANCY,
    KS_COUNTER_READ,
    KS_COUNTER_WRITTEN,
    KS_COUNTERS
};
extern const char *ks_counter_names[KS_COUNTERS];

struct ks_counter_plan {
    CUpti_Profiler_Host_Object *host;
    struct ks_bytes config;
    size_t passes;
};

/* `available` is the device's availability image, or NULL for all that the chip has. Free the plan
 * whatever the result. */
int ks_counter_plan_make(struct ks_counter_plan *plan, const char *chip, const uint8_t *available,
                         const char *names[KS_COUNTERS], struct ks_error *err);
void ks_counter_plan_free(struct ks_counter_plan *plan);

/* Sets the row's counters and total_ns from one range of a decoded image. What no GPU could have
 * measured stays null. */
int ks_counter_plan_read(struct ks_kernel *row, const struct ks_counter_plan *plan,
                         const struct ks_bytes *image, size_t range, struct ks_error *err);

/* Zeroed memory for one of CUPTI's images. */
int ks_cupti_image_new(struct ks_bytes *image, size_t size, struct ks_error *err);
#endif
#endif
