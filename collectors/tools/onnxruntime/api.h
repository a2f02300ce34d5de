/* The part of ONNX Runtime's C API that is used here, so that the build needs none of its headers.
 * The API is a table of functions that only ever grows. tests/integration/onnxruntime_api_check.c
 * holds these declarations against the real header. */
#ifndef KS_ONNXRUNTIME_API_H
#define KS_ONNXRUNTIME_API_H
#include "core/base.h"

enum {
    KS_ORT_API_VERSION = 11, /* ONNX Runtime 1.11 */
    KS_ORT_LOG_ERROR = 3,
    KS_ORT_NOT_IMPLEMENTED = 9,
    KS_ORT_DEVICE_ALLOCATOR = 0,
    KS_ORT_MEMORY_DEFAULT = 0,
};
enum { KS_ORT_LEVEL_NONE, KS_ORT_LEVEL_BASIC, KS_ORT_LEVEL_EXTENDED, KS_ORT_LEVEL_ALL = 99 };

/* What OrtGetApiBase returns. */
struct ks_ort_base {
    const void *(*GetApi)(uint32_t version);
    const char *(*GetVersionString)(void);
};

/* Position in the table, result, name and parameters. Every object is a `void *`. So is a status,
 * which is NULL for success. */
/* clang-format off */
#define KS_ORT_FUNCTIONS(X) \
    X(1, int, GetErrorCode, (const void *status)) \
    X(2, const char *, GetErrorMessage, (const void *status)) \
    X(3, void *, CreateEnv, (int log_level, const char *name, void **out)) \
    X(6, void *, DisableTelemetryEvents, (const void *env)) \
    X(7, void *, CreateSession, (const void *env, const char *path, const void *options, void **out)) \
    X(10, void *, CreateSessionOptions, (void **out)) \
    X(11, void *, SetOptimizedModelFilePath, (void *options, const char *path)) \
    X(14, void *, EnableProfiling, (void *options, const char *prefix)) \
    X(23, void *, SetSessionGraphOptimizationLevel, (void *options, int level)) \
    X(24, void *, SetIntraOpNumThreads, (void *options, int threads)) \
    X(39, void *, CreateRunOptions, (void **out)) \
    X(48, void *, CreateTensorAsOrtValue, (void *allocator, const int64_t *shape, size_t rank, int type, void **out)) \
    X(51, void *, GetTensorMutableData, (void *value, void **out)) \
    X(68, void *, CreateMemoryInfo, (const char *name, int allocator, int device, int memory, void **out)) \
    X(76, void *, AllocatorFree, (void *allocator, void *memory)) \
    X(78, void *, GetAllocatorWithDefaultOptions, (void **out)) \
    X(92, void, ReleaseEnv, (void *env)) \
    X(93, void, ReleaseStatus, (void *status)) \
    X(94, void, ReleaseMemoryInfo, (void *info)) \
    X(95, void, ReleaseSession, (void *session)) \
    X(96, void, ReleaseValue, (void *value)) \
    X(97, void, ReleaseRunOptions, (void *options)) \
    X(100, void, ReleaseSessionOptions, (void *options)) \
    X(110, void *, SessionEndProfiling, (void *session, void *allocator, char **path)) \
    X(124, void *, AddFreeDimensionOverrideByName, (void *options, const char *name, int64_t size)) \
    X(125, void *, GetAvailableProviders, (char ***names, int *count)) \
    X(126, void *, ReleaseAvailableProviders, (char **names, int count)) \
    X(130, void *, AddSessionConfigEntry, (void *options, const char *key, const char *value)) \
    X(133, void *, RunWithBinding, (void *session, const void *options, const void *binding)) \
    X(134, void *, CreateIoBinding, (void *session, void **out)) \
    X(135, void, ReleaseIoBinding, (void *binding)) \
    X(136, void *, BindInput, (void *binding, const char *name, const void *value)) \
    X(138, void *, BindOutputToDevice, (void *binding, const char *name, const void *info)) \
    X(170, void *, SessionOptionsAppendExecutionProvider_TensorRT_V2, (void *options, const void *provider)) \
    X(171, void *, CreateTensorRTProviderOptions, (void **out)) \
    X(172, void *, UpdateTensorRTProviderOptions, (void *provider, const char *const *keys, const char *const *values, size_t count)) \
    X(174, void, ReleaseTensorRTProviderOptions, (void *provider)) \
    X(202, void *, SynchronizeBoundInputs, (void *binding)) \
    X(203, void *, SynchronizeBoundOutputs, (void *binding)) \
    X(204, void *, SessionOptionsAppendExecutionProvider_CUDA_V2, (void *options, const void *provider)) \
    X(205, void *, CreateCUDAProviderOptions, (void **out)) \
    X(206, void *, UpdateCUDAProviderOptions, (void *provider, const char *const *keys, const char *const *values, size_t count)) \
    X(208, void, ReleaseCUDAProviderOptions, (void *provider))
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define KS_ORT_POINTER(position, result, name, parameters) result(*name) parameters;
/* NOLINTEND(bugprone-macro-parentheses) */
struct ks_ort_api {
    KS_ORT_FUNCTIONS(KS_ORT_POINTER)
};
#endif
