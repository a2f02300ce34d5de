/* The CUDA driver API, opened at run time, and what the GPU engines share. */
#ifndef KS_CUDA_DRIVER_H
#define KS_CUDA_DRIVER_H
#include "collectors/loader.h"
#include "collectors/probe.h"
#include "core/builtin.h"

#include <cuda.h>
#include <library_types.h>

#define KS_CUDA_FUNCTIONS(X) \
    X(cuInit) \
    X(cuDriverGetVersion) \
    X(cuGetErrorName) \
    X(cuDeviceGetCount) \
    X(cuDeviceGet) \
    X(cuDeviceGetName) \
    X(cuDeviceTotalMem) \
    X(cuDeviceGetAttribute) \
    X(cuDevicePrimaryCtxRetain) \
    X(cuDevicePrimaryCtxRelease) \
    X(cuCtxSetCurrent) \
    X(cuCtxSynchronize) \
    X(cuStreamCreate) \
    X(cuStreamDestroy) \
    X(cuMemAlloc) \
    X(cuMemFree) \
    X(cuMemGetInfo) \
    X(cuMemcpyHtoD) \
    X(cuMemcpyDtoH) \
    X(cuMemAllocHost) \
    X(cuMemFreeHost) \
    X(cuMemcpyHtoDAsync) \
    X(cuMemcpyDtoHAsync) \
    X(cuMemcpyDtoDAsync) \
    X(cuMemsetD8Async) \
    X(cuEventCreate) \
    X(cuEventDestroy) \
    X(cuEventRecord)

extern struct ks_cuda {
    KS_CUDA_FUNCTIONS(KS_FUNCTION_POINTER)
    /* These two have different symbols in different versions. */
    CUresult (*device_uuid)(CUuuid *uuid, CUdevice device);
    CUresult (*elapsed_ms)(float *ms, CUevent start, CUevent end);
    int version;             /* the CUDA version that the driver supports, as 13000 */
    char driver_version[64]; /* as 580.65.06, or empty */
    CUstream stream;         /* on which all work is launched, once the backend is open */
} ks_cuda;

/* Binds the library and calls cuInit, which is when the driver loads the tracer. */
int ks_cuda_start(const struct ks_library *library, struct ks_error *err);

int ks_cuda_check(CUresult result, const char *call, struct ks_error *err);
#define KS_CUDA(err, function, ...) ks_cuda_check(ks_cuda.function(__VA_ARGS__), #function, err)

enum { KS_GPU_UUID_SIZE = 48 };
/* As CUDA_VISIBLE_DEVICES and nvidia-smi spell it. */
int ks_cuda_uuid(char out[KS_GPU_UUID_SIZE], CUdevice device, struct ks_error *err);

/* Adds "driver", "cuda", "compute_capability" and "sms". The second output may be NULL. */
int ks_cuda_describe(json_t *environment, int64_t *compute_capability, CUdevice device,
                     struct ks_error *err);

enum { KS_VERSION_SIZE = 48 };
/* Reads "major.minor.patch" from a library's GetProperty function, which needs no handle. */
int ks_cuda_library_version(char out[KS_VERSION_SIZE], const struct ks_library *library,
                            const char *get_property, struct ks_error *err);

/* The types of a precision's inputs and result, as in core/builtin.h. */
cudaDataType ks_cuda_input_type(enum ks_precision precision);
cudaDataType ks_cuda_output_type(enum ks_precision precision);
/* Fails as unsupported on a GPU older than `capability`; `what` needs it. */
int ks_cuda_need_capability(const struct ks_device *device, int capability, const char *what,
                            struct ks_error *err);
int ks_cuda_need_precision(const struct ks_device *device, enum ks_precision precision,
                           struct ks_error *err);
/* `key` is the library's among the device's. */
int ks_cuda_need_library(const struct ks_device *device, const char *key, const char *what,
                         struct ks_error *err);

/* For a library that compiles kernels at run time, before it is opened. */
void ks_cuda_preload_nvrtc(const struct ks_device *device, const char *key);

int ks_gpu_probe(struct ks_probe *probe, struct ks_error *err);
#endif
