/* An NVIDIA GPU as a device. The worker has the driver inject the same tracer that any program
 * gets, and reads its own trace after each turn. */
#include "collectors/bench/backend.h"
#include "collectors/bench/cuda_driver.h"
#include "collectors/cupti/reader.h"
#include "core/text.h"

#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* Makes the flush a size that no library's own memset has. */
    FLUSH_SIGNATURE_BYTES = 768,
    /* With less free, contexts, libraries and CUPTI fail in ways that do not name memory. */
    LOW_MEMORY_BYTES = 64 << 20,
};
/* GPU times are interpolated onto the host's clock, to far better than this. */
static const int64_t clock_slack_ns = KS_S;

static struct {
    CUdevice device;
    CUcontext context;
    CUevent began, ended;
    void (*sync_trace)(void);
    struct ks_trace_reader trace;
    void *flush;
    size_t flush_bytes;
    size_t kernels_each; /* of the prepared tactic */
} gpu;

/* All of this is read by cuInit. The worker flushes between turns, so it wants no flushing
 * thread that could wake during one. */
static int set_environment(const struct ks_device *device, struct ks_error *err)
{
    char folder[PATH_MAX];
    const char *const settings[][2] = {
        {"CUDA_VISIBLE_DEVICES", device->uuid},
        {"CUDA_INJECTION64_PATH", ks_json_text(device->libraries, "tracer")},
        {KS_TRACE_ENV_CUPTI, ks_json_text(device->libraries, "cupti")},
        {KS_TRACE_ENV_DIR, getcwd(folder, sizeof folder)},
        {KS_TRACE_ENV_FLUSH_MS, "0"},
    };
    for (size_t i = 0; i < KS_COUNT(settings); i++)
        if (!settings[i][1] || setenv(settings[i][0], settings[i][1], 1))
            return ks_fail(err, KS_E_FAILED, "cannot set %s", settings[i][0]);
    return 0;
}

static int open_context(const struct ks_device *device, struct ks_error *err)
{
    char uuid[KS_GPU_UUID_SIZE];
    int l2_bytes;
    if (KS_CUDA(err, cuDeviceGet, &gpu.device, 0) || ks_cuda_uuid(uuid, gpu.device, err))
        return -1;
    if (!ks_text_is(uuid, device->uuid))
        return ks_fail(err, KS_E_FAILED, "asked for %s but the driver gave %s", device->uuid, uuid);
    /* The primary context is the one that the libraries' runtimes use. The stream is a blocking
     * one, which orders it with the plain copies. */
    CUcontext context;
    if (KS_CUDA(err, cuDeviceGetAttribute, &l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
                gpu.device) ||
        KS_CUDA(err, cuDevicePrimaryCtxRetain, &context, gpu.device))
        return -1;
    gpu.context = context;
    gpu.flush_bytes = 2 * (size_t)l2_bytes + FLUSH_SIGNATURE_BYTES;
    if (KS_CUDA(err, cuCtxSetCurrent, context) ||
        KS_CUDA(err, cuStreamCreate, &ks_cuda.stream, CU_STREAM_DEFAULT) ||
        KS_CUDA(err, cuEventCreate, &gpu.began, CU_EVENT_DEFAULT))
        return -1;
    return KS_CUDA(err, cuEventCreate, &gpu.ended, CU_EVENT_DEFAULT);
}

/* Waits for the GPU, then reads all that has run since the last call. */
static int collect(struct ks_timeline *timeline, struct ks_error *err)
{
    if (ks_cuda_check(ks_cuda.cuCtxSynchronize(), "cuCtxSynchronize", err))
        return -1;
    int64_t from_ns =
        (int64_t)ks_max((int64_t)gpu.trace.mark.time_ns, (int64_t)gpu.trace.hello.time_ns);
    gpu.trace.at_mark = false;
    gpu.sync_trace();
    if (ks_trace_read(&gpu.trace, timeline, err) || ks_trace_check(&gpu.trace, err))
        return -1;
    for (size_t i = 0; i < timeline->count; i++) {
        const struct ks_launch *launch = &timeline->launches[i];
        if (launch->start_ns < from_ns - clock_slack_ns ||
            launch->end_ns > (int64_t)gpu.trace.mark.time_ns + clock_slack_ns)
            return ks_fail(err, KS_E_TRUNCATED,
                           "the trace cannot be trusted: its times lie outside the turn that ran");
    }
    return 0;
}

static int discard(struct ks_error *err)
{
    struct ks_timeline timeline = {0};
    int status = collect(&timeline, err);
    ks_timeline_free(&timeline);
    return status;
}

static int open_trace(const struct ks_device *device, json_t *environment, struct ks_error *err)
{
    if (ks_trace_open(&gpu.trace, ".", (int)getpid(), err))
        return -1;
    const char *path = ks_json_text(device->libraries, "tracer");
    struct ks_library tracer = {dlopen(path, RTLD_NOW | RTLD_NOLOAD), path};
    const struct ks_symbol sync = {KS_TRACE_SYNC_SYMBOL, &gpu.sync_trace, false};
    if (!tracer.handle)
        return ks_fail(err, KS_E_UNTRACED, "the driver unloaded the tracer");
    if (ks_library_bind(&tracer, &sync, 1, err) || discard(err))
        return -1;
    char version[KS_VERSION_SIZE];
    ks_cupti_version_text(version, gpu.trace.hello.cupti_version);
    return ks_json_put(environment, "cupti", json_string(version), err);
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

static int open_device(const struct ks_device *device, json_t *environment, struct ks_error *err)
{
    struct ks_library driver;
    if (set_environment(device, err) ||
        ks_library_open(&driver, ks_json_text(device->libraries, "driver"), "the driver", err) ||
        ks_cuda_start(&driver, err) || ks_cuda_describe(environment, err) ||
        open_context(device, err) || open_trace(device, environment, err))
        return -1;
    /* Whatever the cache setting, so that a turn never runs out of memory. */
    return allocate(&gpu.flush, gpu.flush_bytes, err);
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

/* A tactic's very first call also loads its module, so it is discarded. The second shows how many
 * kernels a call launches, which every later turn must agree with. */
static int time_first(const struct ks_turn *turn, struct ks_timeline *timeline,
                      struct ks_error *err)
{
    if (turn->launch(turn->state, err) || discard(err) || turn->launch(turn->state, err) ||
        collect(timeline, err))
        return -1;
    gpu.kernels_each = ks_timeline_kernels(timeline);
    return ks_timeline_split(timeline, 0, 1, gpu.kernels_each, err);
}

/* The whole turn is queued without waiting, so the GPU never idles after its warm-up. */
static int time_turn(struct ks_turn *turn, struct ks_timeline *timeline, struct ks_error *err)
{
    turn->event_ns = KS_NULL;
    if (turn->first)
        return time_first(turn, timeline, err);
    size_t warmup = turn->warmup ? turn->warmup : 1;
    for (size_t i = 0; i < warmup + turn->iterations; i++)
        if ((i == warmup && KS_CUDA(err, cuEventRecord, gpu.began, ks_cuda.stream)) ||
            (turn->cold && fill(gpu.flush, 0, gpu.flush_bytes, err)) ||
            turn->launch(turn->state, err))
            return -1;
    float elapsed_ms;
    if (KS_CUDA(err, cuEventRecord, gpu.ended, ks_cuda.stream) || collect(timeline, err) ||
        KS_CUDA(err, elapsed_ms, &elapsed_ms, gpu.began, gpu.ended) ||
        ks_timeline_split(timeline, warmup, turn->iterations, gpu.kernels_each, err))
        return -1;
    for (size_t i = 0; i < timeline->count; i++) {
        struct ks_launch *launch = &timeline->launches[i];
        if (launch->kind == KS_LAUNCH_MEMSET && launch->bytes == (int64_t)gpu.flush_bytes)
            launch->iteration = KS_NULL;
    }
    if (!turn->cold) /* the events would include the flushes */
        turn->event_ns = llround((double)elapsed_ms * (double)KS_MS);
    return 0;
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
    ks_trace_close(&gpu.trace);
    if (!gpu.context)
        return;
    ks_cuda.cuCtxSynchronize();
    release(gpu.flush);
    if (gpu.began)
        ks_cuda.cuEventDestroy(gpu.began);
    if (gpu.ended)
        ks_cuda.cuEventDestroy(gpu.ended);
    if (ks_cuda.stream)
        ks_cuda.cuStreamDestroy(ks_cuda.stream);
    ks_cuda.cuDevicePrimaryCtxRelease(gpu.device);
}

const struct ks_backend ks_gpu_backend = {
    .latency_method = "cupti_span",
    .probe = ks_gpu_probe,
    .open = open_device,
    .allocate = allocate,
    .release = release,
    .write = write_memory,
    .read = read_memory,
    .fill = fill,
    .time = time_turn,
    .diagnose = diagnose,
    .close = close_device,
};
