/* An NVIDIA GPU as a device: its context and its memory. gpu_timer.c is its clock. */
#include "collectors/bench/backend.h"
#include "collectors/bench/cuda_driver.h"
#include "collectors/bench/gpu_timer.h"
#include "collectors/cupti/profiler.h"
#include "core/text.h"

#include <stdlib.h>

/* With less free, contexts, libraries and CUPTI fail in ways that do not name memory. */
enum { LOW_MEMORY_BYTES = 64 << 20 };

static struct {
    CUdevice device;
    CUcontext context;
} gpu;

static int open_context(const struct ks_device *device, struct ks_error *err)
{
    char uuid[KS_GPU_UUID_SIZE];
    if (KS_CUDA(err, cuDeviceGet, &gpu.device, 0) || ks_cuda_uuid(uuid, gpu.device, err))
        return -1;
    if (!ks_text_is(uuid, device->uuid))
        return ks_fail(err, KS_E_FAILED, "asked for %s but the driver gave %s", device->uuid, uuid);
    /* The primary context is the one that the libraries' runtimes use. The stream is a blocking
     * one, which orders it with the plain copies. */
    CUcontext context;
    if (KS_CUDA(err, cuDevicePrimaryCtxRetain, &context, gpu.device))
        return -1;
    gpu.context = context;
    if (KS_CUDA(err, cuCtxSetCurrent, context))
        return -1;
    return KS_CUDA(err, cuStreamCreate, &ks_cuda.stream, CU_STREAM_DEFAULT);
}

static int allocate(void **out, size_t bytes, struct ks_error *err)
{
    CUdeviceptr address;
    size_t free_bytes, total_bytes;
    if (!KS_CUDA(err, cuMemAlloc, &address, bytes ? bytes : 1)) {
        *out = (void *)(uintptr_t)address;
        return 0;
    }
    if (err->code == KS_E_NO_MEMORY && !ks_cuda.cuMemGetInfo(&free_bytes, &total_bytes))
        ks_error_set(err, KS_E_NO_MEMORY,
                     "out of memory: a buffer needs %.1f MiB and the GPU has %.1f of %.1f MiB free",
                     (double)bytes / 0x1p20, (double)free_bytes / 0x1p20,
                     (double)total_bytes / 0x1p20);
    return -1;
}

static int open_driver(const struct ks_device *device, json_t *environment, struct ks_error *err)
{
    struct ks_library driver;
    if (setenv("CUDA_VISIBLE_DEVICES", device->uuid, 1))
        return ks_fail_memory(err);
    if (ks_library_open(&driver, ks_json_text(device->libraries, "driver"), "the driver", err) ||
        ks_cuda_start(&driver, err) || open_context(device, err))
        return -1;
    return ks_cuda_describe(environment, NULL, gpu.device, err);
}

static int open_device(const struct ks_device *device, json_t *environment, struct ks_error *err)
{
    if (ks_gpu_timer_inject(device, err) || open_driver(device, environment, err))
        return -1;
    return ks_gpu_timer_open(device, gpu.device, environment, err);
}

static int open_counting(const struct ks_device *device, json_t *environment, struct ks_error *err)
{
    if (open_driver(device, environment, err))
        return -1;
    return ks_profiler_open(ks_json_text(device->libraries, "cupti"), gpu.device, gpu.context, err);
}

static void release(void *memory)
{
    if (memory)
        ks_cuda.cuMemFree((CUdeviceptr)(uintptr_t)memory);
}

static int write_memory(void *to, const void *from, size_t bytes, struct ks_error *err)
{
    return KS_CUDA(err, cuMemcpyHtoD, (CUdeviceptr)(uintptr_t)to, from, bytes);
}

static int read_memory(void *to, const void *from, size_t bytes, struct ks_error *err)
{
    return KS_CUDA(err, cuMemcpyDtoH, to, (CUdeviceptr)(uintptr_t)from, bytes);
}

static int fill(void *to, unsigned char value, size_t bytes, struct ks_error *err)
{
    return KS_CUDA(err, cuMemsetD8Async, (CUdeviceptr)(uintptr_t)to, value, bytes, ks_cuda.stream);
}

/* The cache is flushed as for a timed call, by overwriting twice its size. */
static int count(struct ks_list *kernels, const struct ks_turn *turn, struct ks_error *err)
{
    for (size_t i = 0; i < turn->warmup; i++)
        if (turn->launch(turn->state, err))
            return -1;
    int l2_bytes;
    void *flush = NULL;
    bool failed = turn->cold && (KS_CUDA(err, cuDeviceGetAttribute, &l2_bytes,
                                         CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, gpu.device) ||
                                 allocate(&flush, 2 * (size_t)l2_bytes, err) ||
                                 fill(flush, 0, 2 * (size_t)l2_bytes, err));
    failed = failed || ks_cuda_check(ks_cuda.cuCtxSynchronize(), "cuCtxSynchronize", err) ||
             ks_profiler_count(kernels, turn, err);
    release(flush);
    return failed ? -1 : 0;
}

static void diagnose(struct ks_error *failure)
{
    size_t free_bytes, total_bytes;
    if (gpu.context && (failure->code == KS_E_FAILED || failure->code == KS_E_TRUNCATED) &&
        !ks_cuda.cuMemGetInfo(&free_bytes, &total_bytes) && free_bytes < LOW_MEMORY_BYTES)
        ks_error_set(failure, KS_E_NO_MEMORY, "out of memory: with %.1f MiB free on the GPU, %s",
                     (double)free_bytes / 0x1p20, failure->message);
}

static void close_device(void)
{
    if (!gpu.context)
        return;
    ks_cuda.cuCtxSynchronize();
    ks_gpu_timer_close();
    ks_profiler_close();
    if (ks_cuda.stream)
        ks_cuda.cuStreamDestroy(ks_cuda.stream);
    ks_cuda.cuDevicePrimaryCtxRelease(gpu.device);
}

const struct ks_backend ks_gpu_backend = {
    .latency_method = "cupti_span",
    .probe = ks_gpu_probe,
    .open = open_device,
    .open_counting = open_counting,
    .allocate = allocate,
    .release = release,
    .write = write_memory,
    .read = read_memory,
    .fill = fill,
    .time = ks_gpu_timer_time,
    .count = count,
    .diagnose = diagnose,
    .close = close_device,
};
