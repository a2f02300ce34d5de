#include "collectors/cupti/profiler.h"

#include "collectors/cupti/profiler_host.h"

#ifdef KS_HAVE_PROFILER
#include "collectors/bench/cuda_driver.h"
#include "collectors/demangle.h"
#include "core/text.h"

#include <cupti_driver_cbid.h>

/* Of one call. CUPTI refuses a few thousand. */
enum { MAX_RANGES = 512 };

static struct {
    CUcontext context;
    bool initialised;
    CUpti_SubscriberHandle subscriber;
    struct ks_counter_plan plan;
} profiler;

/* CUPTI only numbers its ranges, so the driver calls that made them are noted on the way. */
struct call {
    struct ks_list launches; /* kernel rows; one without a grid is a memset or a copy */
    size_t kernels;
    bool failed;
    struct ks_error error;
};
static _Thread_local struct call *watched;

/* The first parameters of cuLaunchKernel and cuLaunchCooperativeKernel. The header that declares
 * them compiles only with the cuda.h of its own release. */
struct plain_launch {
    CUfunction function;
    unsigned grid[3], block[3];
};

static bool read_launch(struct plain_launch *out, CUpti_CallbackId id, const void *params)
{
    switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz:
        memcpy(out, params, sizeof *out);
        return true;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz: {
        const CUlaunchConfig *config = *(const CUlaunchConfig *const *)params;
        *out = (struct plain_launch){
            .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
            .block = {config->blockDimX, config->blockDimY, config->blockDimZ}};
        return true;
    }
    default:
        return false;
    }
}

static int note_launch(struct call *call, CUpti_CallbackId id, const CUpti_CallbackData *data,
                       struct ks_error *err)
{
    struct plain_launch launch;
    bool is_kernel = read_launch(&launch, id, data->functionParams);
    if (!is_kernel && !ks_text_starts(data->functionName, "cuMemset") &&
        !ks_text_starts(data->functionName, "cuMemcpy"))
        return 0;
    if (call->launches.count == MAX_RANGES)
        return ks_fail(err, KS_E_TOO_LARGE, "one call makes more than %d launches", MAX_RANGES);
    struct ks_kernel *row = ks_list_add(&call->launches, err);
    if (!row || !is_kernel)
        return row ? 0 : -1;
    call->kernels++;
    for (int axis = 0; axis < 3; axis++)
        if (ks_ints_push(&row->grid, launch.grid[axis], err) ||
            ks_ints_push(&row->block, launch.block[axis], err))
            return -1;
    return ks_demangle(&row->name, data->symbolName, err);
}

static void CUPTIAPI on_driver_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                    const void *argument)
{
    (void)unused;
    const CUpti_CallbackData *data = argument;
    if (watched && !watched->failed && domain == CUPTI_CB_DOMAIN_DRIVER_API &&
        data->callbackSite == CUPTI_API_ENTER)
        watched->failed = note_launch(watched, id, data, &watched->error);
}

static int check_support(CUdevice device, struct ks_error *err)
{
    CUpti_Profiler_DeviceSupported_Params support = KS_PARAMS(
        Profiler_DeviceSupported, .cuDevice = device, .api = CUPTI_PROFILER_RANGE_PROFILING);
    if (KS_CUPTI(err, cuptiProfilerDeviceSupported, &support))
        return -1;
    if (support.isSupported == CUPTI_PROFILER_CONFIGURATION_SUPPORTED)
        return 0;
    const struct {
        CUpti_Profiler_Support_Level level;
        const char *where;
    } obstacles[] = {
        {support.architecture, "on this GPU's architecture"},
        {support.sli, "with SLI"},
        {support.vGpu, "on this virtual GPU"},
        {support.confidentialCompute, "under confidential computing"},
        {support.cmp, "on a mining GPU"},
        {support.wsl, "under this WSL"},
    };
    const char *where = "on this GPU";
    for (size_t i = KS_COUNT(obstacles); i--;)
        if (obstacles[i].level == CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED ||
            obstacles[i].level == CUPTI_PROFILER_CONFIGURATION_DISABLED)
            where = obstacles[i].where;
    return ks_fail(err, KS_E_UNSUPPORTED, "CUPTI cannot read them %s", where);
}

static int make_plan(CUdevice device, struct ks_error *err)
{
    CUpti_Device_GetChipName_Params chip =
        KS_PARAMS(Device_GetChipName, .deviceIndex = (size_t)device);
    CUpti_Profiler_GetCounterAvailability_Params query =
        KS_PARAMS(Profiler_GetCounterAvailability, .ctx = profiler.context);
    struct ks_bytes available;
    if (KS_CUPTI(err, cuptiDeviceGetChipName, &chip) ||
        KS_CUPTI(err, cuptiProfilerGetCounterAvailability, &query) ||
        ks_cupti_image_new(&available, query.counterAvailabilityImageSize, err))
        return -1;
    query.pCounterAvailabilityImage = available.data;
    bool failed =
        KS_CUPTI(err, cuptiProfilerGetCounterAvailability, &query) ||
        ks_counter_plan_make(&profiler.plan, chip.pChipName, available.data, ks_counter_names, err);
    ks_bytes_free(&available);
    return failed ? -1 : 0;
}

int ks_profiler_open(const char *cupti_path, CUdevice device, CUcontext context,
                     struct ks_error *err)
{
    CUpti_SubscriberHandle subscriber;
    profiler.context = context;
    if (ks_cupti_load(cupti_path, err) ||
        KS_CUPTI(err, cuptiSubscribe, &subscriber, on_driver_call, NULL))
        return -1;
    profiler.subscriber = subscriber;
    if (KS_CUPTI(err, cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API) ||
        KS_CUPTI(err, cuptiProfilerInitialize, &KS_PARAMS(Profiler_Initialize)))
        return -1;
    profiler.initialised = true;
    return check_support(device, err) ? -1 : make_plan(device, err);
}

static int configure(struct ks_bytes *image, CUpti_RangeProfiler_Object *object,
                     struct ks_error *err)
{
    CUpti_RangeProfiler_GetCounterDataSize_Params size =
        KS_PARAMS(RangeProfiler_GetCounterDataSize, .pRangeProfilerObject = object,
                  .pMetricNames = ks_counter_names, .numMetrics = KS_COUNTERS,
                  .maxNumOfRanges = MAX_RANGES, .maxNumRangeTreeNodes = MAX_RANGES);
    if (KS_CUPTI(err, cuptiRangeProfilerGetCounterDataSize, &size) ||
        ks_cupti_image_new(image, size.counterDataSize, err) ||
        KS_CUPTI(err, cuptiRangeProfilerCounterDataImageInitialize,
                 &KS_PARAMS(RangeProfiler_CounterDataImage_Initialize,
                            .pRangeProfilerObject = object, .counterDataSize = image->size,
                            .pCounterData = image->data)))
        return -1;
    const struct ks_bytes *config = &profiler.plan.config;
    return KS_CUPTI(err, cuptiRangeProfilerSetConfig,
                    &KS_PARAMS(RangeProfiler_SetConfig, .pRangeProfilerObject = object,
                               .configSize = config->size, .pConfig = config->data,
                               .counterDataImageSize = image->size,
                               .pCounterDataImage = image->data, .range = CUPTI_AutoRange,
                               .replayMode = CUPTI_KernelReplay, .maxRangesPerPass = MAX_RANGES,
                               .numNestingLevels = 1, .minNestingLevel = 1,
                               .targetNestingLevel = 1));
}

/* Automatic ranges are documented as needing no pushed range, but NVIDIA's sample pushes one, and
 * users report getting none without it. So it is tried, and a refusal is no failure. */
static int collect(struct call *call, CUpti_RangeProfiler_Object *object,
                   const struct ks_turn *turn, struct ks_error *err)
{
    if (KS_CUPTI(err, cuptiRangeProfilerStart,
                 &KS_PARAMS(RangeProfiler_Start, .pRangeProfilerObject = object)))
        return -1;
    bool pushed = !ks_cupti.cuptiRangeProfilerPushRange(
        &KS_PARAMS(RangeProfiler_PushRange, .pRangeProfilerObject = object, .pRangeName = "call"));
    watched = call;
    int status = turn->launch(turn->state, err);
    watched = NULL;
    if (pushed)
        ks_cupti.cuptiRangeProfilerPopRange(
            &KS_PARAMS(RangeProfiler_PopRange, .pRangeProfilerObject = object));
    CUpti_RangeProfiler_Stop_Params stop =
        KS_PARAMS(RangeProfiler_Stop, .pRangeProfilerObject = object);
    CUptiResult stopped = ks_cupti.cuptiRangeProfilerStop(&stop);
    if (status || ks_cuda_check(ks_cuda.cuCtxSynchronize(), "cuCtxSynchronize", err) ||
        ks_cupti_check(stopped, "cuptiRangeProfilerStop", err))
        return -1;
    if (call->failed) {
        *err = call->error;
        return -1;
    }
    CUpti_RangeProfiler_DecodeData_Params decode =
        KS_PARAMS(RangeProfiler_DecodeData, .pRangeProfilerObject = object);
    if (!stop.isAllPassSubmitted)
        return ks_fail(err, KS_E_TRUNCATED, "CUPTI did not finish its %zu passes over the kernels",
                       profiler.plan.passes);
    if (KS_CUPTI(err, cuptiRangeProfilerDecodeData, &decode))
        return -1;
    if (decode.numOfRangeDropped)
        return ks_fail(err, KS_E_TRUNCATED, "CUPTI dropped the readings of %zu launches",
                       decode.numOfRangeDropped);
    return 0;
}

/* Ranges are in launch order. Their number shows whether memsets and copies are among them. */
static int read_ranges(struct ks_list *kernels, struct call *call, const struct ks_bytes *image,
                       struct ks_error *err)
{
    CUpti_RangeProfiler_GetCounterDataInfo_Params info =
        KS_PARAMS(RangeProfiler_GetCounterDataInfo, .pCounterDataImage = image->data,
                  .counterDataImageSize = image->size);
    if (KS_CUPTI(err, cuptiRangeProfilerGetCounterDataInfo, &info))
        return -1;
    bool with_transfers = info.numTotalRanges == call->launches.count;
    if (!with_transfers && info.numTotalRanges != call->kernels)
        return ks_fail(err, KS_E_TRUNCATED,
                       "CUPTI's %zu readings cannot be matched to the call's %zu kernels and %zu "
                       "memsets or copies",
                       info.numTotalRanges, call->kernels, call->launches.count - call->kernels);
    for (size_t i = 0, seen = 0; i < call->launches.count; i++) {
        struct ks_kernel *launch = ks_list_at(&call->launches, i);
        if (!launch->grid.count)
            continue;
        struct ks_kernel *row = ks_list_add(kernels, err);
        if (!row)
            return -1;
        *row = *launch;
        ks_record_init(&ks_kernel_schema, launch);
        if (ks_counter_plan_read(row, &profiler.plan, image, with_transfers ? i : seen++, err))
            return -1;
    }
    return 0;
}

int ks_profiler_count(struct ks_list *kernels, const struct ks_turn *turn, struct ks_error *err)
{
    CUpti_RangeProfiler_Enable_Params enable =
        KS_PARAMS(RangeProfiler_Enable, .ctx = profiler.context);
    if (KS_CUPTI(err, cuptiRangeProfilerEnable, &enable))
        return -1;
    CUpti_RangeProfiler_Object *object = enable.pRangeProfilerObject;
    struct call call = {.launches = KS_LIST(ks_kernel_schema)};
    struct ks_bytes image = {0};
    bool failed = configure(&image, object, err) || collect(&call, object, turn, err) ||
                  read_ranges(kernels, &call, &image, err);
    ks_cupti.cuptiRangeProfilerDisable(
        &KS_PARAMS(RangeProfiler_Disable, .pRangeProfilerObject = object));
    ks_bytes_free(&image);
    ks_list_free(&call.launches);
    return failed ? -1 : 0;
}

void ks_profiler_close(void)
{
    ks_counter_plan_free(&profiler.plan);
    if (profiler.initialised)
        ks_cupti.cuptiProfilerDeInitialize(&KS_PARAMS(Profiler_DeInitialize));
    if (profiler.subscriber)
        ks_cupti.cuptiUnsubscribe(profiler.subscriber);
}

#else
static int lacking(struct ks_error *err)
{
    return ks_fail(err, KS_E_UNSUPPORTED,
                   "this build's CUPTI headers lack the Range Profiler; build with CUDA 12.6 "
                   "update 2 or later");
}

int ks_profiler_open(const char *cupti_path, CUdevice device, CUcontext context,
                     struct ks_error *err)
{
    (void)cupti_path, (void)device, (void)context;
    return lacking(err);
}

int ks_profiler_count(struct ks_list *kernels, const struct ks_turn *turn, struct ks_error *err)
{
    (void)kernels, (void)turn;
    return lacking(err);
}

void ks_profiler_close(void)
{
}
#endif
