/* A session, its binding and its profile. */
#include "onnxruntime/options.h"

#include <cuda.h>
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SOME_NODES = 1, ALL_NODES };
enum { NO_MEMORY = 1, HANG, CRASH, BUILD_FAILS };
enum { FP32 = 1, INT64 = 7, FP16 = 10 };
#define PROFILE "profile_2001-01-01_00-00-00.json"

struct session {
    struct options options;
    FILE *profile;
    long now_us, fallback, fault;
    CUcontext context;
    CUmodule module;
    CUfunction conv, relu;
    bool tf32;
};

struct binding {
    struct session *session;
    bool copying, has_output;
};

static char allocator;

#define CUDA(call) SI_TRY((call) ? ort_failure("CUDA failure: %s", #call) : NULL)

void *CreateEnv(int log_level, const char *name, void **out)
{
    (void)log_level;
    if (!getenv("ORT_DISABLE_TELEMETRY"))
        si_violation("onnxruntime: telemetry is on as the environment is made");
    *out = strdup(name);
    return NULL;
}

void *DisableTelemetryEvents(const void *env)
{
    return env ? NULL : ort_failure("there is no environment");
}

void *GetAllocatorWithDefaultOptions(void **out)
{
    *out = &allocator;
    return NULL;
}

void *AllocatorFree(void *from, void *memory)
{
    free(memory);
    return from == &allocator ? NULL : ort_failure("that is no allocator");
}

void *CreateTensorAsOrtValue(void *from, const int64_t *shape, size_t rank, int type, void **out)
{
    size_t bytes = type == INT64 ? 8 : type == FP32 ? 4 : type == FP16 ? 2 : 0;
    while (rank--)
        bytes *= (size_t)shape[rank];
    if (from != &allocator || !bytes)
        return ort_failure("the tensor is not modelled");
    *out = si_alloc(bytes);
    return NULL;
}

void *GetTensorMutableData(void *value, void **out)
{
    *out = value;
    return NULL;
}

void *CreateMemoryInfo(const char *name, int kind, int device, int memory, void **out)
{
    if ((strcmp(name, "Cpu") != 0 && strcmp(name, "Cuda") != 0) || kind || device || memory)
        return ort_failure("Specified device is not supported.");
    *out = strdup(name);
    return NULL;
}

static void add_event(struct session *session, const char *category, const char *name, long from_us,
                      const char *arguments)
{
    if (session->profile)
        fprintf(
            session->profile,
            "%s{\"cat\":\"%s\",\"ph\":\"X\",\"name\":\"%s\",\"ts\":%ld,\"dur\":%ld,\"args\":{%s}}",
            ftell(session->profile) ? ",\n" : "[\n", category, name, from_us,
            session->now_us - from_us, arguments);
}

static void add_node(struct session *session, const char *name, const char *op, bool on_cpu,
                     const char *input, long us)
{
    char event[128], arguments[256];
    snprintf(event, sizeof event, "%s_kernel_time", name);
    snprintf(arguments, sizeof arguments,
             "\"op_name\":\"%s\",\"provider\":\"%sExecutionProvider\",\"input_type_shape\":[{%s}]",
             op,
             on_cpu || !session->context ? "CPU"
             : strstr(op, "TRTKernel")   ? "Tensorrt"
                                         : "CUDA",
             input);
    long from_us = ++session->now_us;
    session->now_us += us;
    add_event(session, "Node", event, from_us, arguments);
}

/* The real one names an engine after the model and the precision alone. */
static void *get_engine(const struct session *session, const char *built_with, bool *built)
{
    char path[PATH_MAX + 32], held[2 * TEXT_SIZE] = "";
    snprintf(path, sizeof path, "%s/model.engine", session->options.engines);
    FILE *file = fopen(path, "re");
    *built = !file;
    if (file && (!fgets(held, sizeof held, file) || strcmp(held, built_with) != 0))
        si_violation("onnxruntime: the cached engine was built with%s", held);
    if (!file && session->fault == BUILD_FAILS) {
        fputs("\033[1;31m2001-01-01 00:00:00.1 [E:onnxruntime:Default, "
              "tensorrt_execution_provider.h:88 log] [2001-01-01 00:00:00   ERROR] Error Code 10: "
              "Could not find any implementation for node conv.\033[m\n",
              stderr);
        return ort_failure("TensorRT EP failed to create engine from network for fused node: 0");
    }
    if (!file && (file = fopen(path, "we")))
        fputs(built_with, file);
    if (file)
        fclose(file);
    return NULL;
}

static void *open_session(struct session *session)
{
    const struct options *options = &session->options;
    const char *override = getenv("NVIDIA_TF32_OVERRIDE");
    char settings[2 * TEXT_SIZE];
    bool built = false;
    snprintf(settings, sizeof settings, "%s tf32_override=%s", options->text,
             override ? override : "");
    if (!strstr(settings, " session.intra_op.allow_spinning=0"))
        si_violation("onnxruntime: idle threads spin");
    if (options->tensorrt && !options->cuda)
        si_violation("onnxruntime: what TensorRT leaves would go to the CPU");
    if (options->tensorrt && options->saves)
        return ort_failure("Unable to serialize model as it contains compiled nodes.");
    if (options->tensorrt)
        SI_TRY(get_engine(session, settings, &built));
    int log = si_open("onnxruntime.log", O_WRONLY | O_CREAT | O_APPEND);
    dprintf(log, "built=%d%s\n", built, settings);
    close(log);
    session->profile = options->profiles ? fopen(PROFILE, "we") : NULL;
    session->now_us = 100;
    add_event(session, "Session", "model_loading_uri", 0, "");
    session->now_us = 400;
    add_event(session, "Session", "session_initialization", 100, "");
    if (!options->cuda)
        return NULL;
    session->tf32 = !(override && !strcmp(override, "0")) &&
                    (options->tensorrt || !strstr(settings, "use_tf32=0"));
    CUDA(cuInit(0));
    CUDA(cuDevicePrimaryCtxRetain(&session->context, 0));
    CUDA(cuCtxSetCurrent(session->context));
    CUDA(cuModuleLoadData(&session->module, ".version 7.0"));
    CUDA(cuModuleGetFunction(&session->conv, session->module,
                             session->tf32 ? "sm80_xmma_fprop_implicit_gemm_tf32f32_tf32f32_f32"
                                           : "implicit_convolve_sgemm"));
    CUDA(cuModuleGetFunction(&session->relu, session->module, "relu_kernel"));
    return NULL;
}

void *CreateSession(const void *env, const char *path, const void *options, void **out)
{
    if (!env || access(path, R_OK))
        return ort_failure("Load model from %s failed", path);
    struct session *session = si_alloc(sizeof *session);
    *session = (struct session){*(const struct options *)options,
                                .fallback = SETTING("fallback", 0), .fault = SETTING("fault", 0)};
    void *status = open_session(session);
    if (status)
        ReleaseSession(session);
    *out = status ? NULL : session;
    return status;
}

void ReleaseSession(void *object)
{
    struct session *session = object;
    if (session->profile)
        fclose(session->profile);
    if (session->module)
        cuModuleUnload(session->module);
    if (session->context)
        cuDevicePrimaryCtxRelease(0);
    free(session);
}

void *SessionEndProfiling(void *object, void *from, char **path)
{
    struct session *session = object;
    if (from != &allocator || !session->profile)
        return ort_failure("there is no profile");
    fputs("\n]\n", session->profile);
    fflush(session->profile);
    *path = strdup(PROFILE);
    return NULL;
}

void *CreateIoBinding(void *session, void **out)
{
    struct binding *binding = *out = si_alloc(sizeof *binding);
    binding->session = session;
    return NULL;
}

void *BindInput(void *binding, const char *name, const void *value)
{
    ((struct binding *)binding)->copying = true;
    return *name && value ? NULL : ort_failure("Invalid input name");
}

void *SynchronizeBoundInputs(void *binding)
{
    ((struct binding *)binding)->copying = false;
    return NULL;
}

void *BindOutputToDevice(void *object, const char *name, const void *info)
{
    struct binding *binding = object;
    if (strcmp(info, binding->session->context ? "Cuda" : "Cpu") != 0)
        si_violation("onnxruntime: %s is copied to %s in every run", name, (const char *)info);
    binding->has_output = true;
    return NULL;
}

void *SynchronizeBoundOutputs(void *binding)
{
    if (((struct binding *)binding)->session->context)
        CUDA(cuCtxSynchronize());
    return NULL;
}

static void *launch(const struct session *session)
{
    if (session->options.tensorrt)
        nvtxRangePushA("conv + bias");
    nvtxRangeId_t inner = session->options.tensorrt ? nvtxRangeStartA("myelinGraphExecute") : 0;
    CUDA(cuLaunchKernel(session->conv, 512, 1, session->tf32 ? 2 : 4, 128, 1, 1, 0, NULL, NULL,
                        NULL));
    if (session->options.tensorrt) {
        nvtxRangeEnd(inner);
        nvtxRangePop();
    }
    CUDA(cuLaunchKernel(session->relu, 512, 1, 1, 128, 1, 1, 0, NULL, NULL, NULL));
    return NULL;
}

void *RunWithBinding(void *object, const void *options, const void *bound)
{
    static const char image[] = "\"float\":[1,8,32,32]";
    struct session *session = object;
    const struct binding *binding = bound;
    bool all_on_cpu = session->fallback == ALL_NODES;
    if (!options || !binding->has_output)
        return ort_failure("At least one output should be requested.");
    if (binding->copying)
        si_violation("onnxruntime: a run starts before its inputs have arrived");
    if (session->fault == NO_MEMORY)
        return ort_failure(
            "Non-zero status code returned while running Conv node. Name:'conv' Status Message: "
            "/onnxruntime_src/onnxruntime/core/framework/bfc_arena.cc:376 void* "
            "onnxruntime::BFCArena::AllocateRawInternal(size_t, bool, onnxruntime::Stream*, bool, "
            "onnxruntime::WaitNotificationFn) Failed to allocate memory for requested buffer of "
            "size 99000000000\n");
    if (session->fault == CRASH) {
        fputs("terminate called after throwing an instance of 'std::runtime_error'\n", stderr);
        abort();
    }
    while (session->fault == HANG)
        pause();
    if (session->context && !all_on_cpu)
        SI_TRY(launch(session));
    long from_us = ++session->now_us, cold = from_us < 1000 ? 10 : 1;
    if (session->options.tensorrt && !all_on_cpu) {
        add_node(session, "TRTKernel_graph_0", "TRTKernel_graph_0", false, image, 12 * cold);
    } else {
        add_node(session, "conv", "Conv", all_on_cpu, image, 9 * cold);
        add_node(session, "relu", "Relu", all_on_cpu, image, 3);
    }
    add_node(session, "size", "Gather", true, "\"int64\":[4]", 2);
    if (session->fallback == SOME_NODES) {
        add_node(session, "Memcpy", "MemcpyToHost", false, image, 400);
        add_node(session, "nms", "NonMaxSuppression", true, image, 150 * cold);
    }
    session->now_us = SI_MAX(session->now_us + 1, 1000);
    add_event(session, "Session", "model_run", from_us, "");
    return NULL;
}
