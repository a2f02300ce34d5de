#include "collectors/tools/onnxruntime/session.h"

#include "collectors/bench/host.h"
#include "collectors/tools/onnxruntime/library.h"
#include "collectors/tools/values.h"
#include "core/clock.h"

#include <errno.h>
#include <stdio.h>

enum { MAX_OPTIONS = 16 };

struct provider {
    const char *key, *doing;
    void *(*create)(void **out);
    void *(*update)(void *provider, const char *const *keys, const char *const *values,
                    size_t count);
    void *(*append)(void *options, const void *provider);
    void (*release)(void *provider);
};

/* An update resets whatever it does not name, so there is only one. */
static int add_provider(void *options, const struct provider *provider, json_t *given,
                        struct ks_error *err)
{
    const char *keys[MAX_OPTIONS], *values[MAX_OPTIONS], *key;
    size_t count = 0;
    const json_t *value;
    json_object_foreach (given, key, value) {
        if (count == MAX_OPTIONS)
            return ks_fail(err, KS_E_INVALID, "a provider takes %d options at most", MAX_OPTIONS);
        keys[count] = key;
        values[count++] = json_string_value(value);
    }
    void *made = NULL;
    bool failed = ks_ort_check(provider->create(&made), provider->doing, err) ||
                  ks_ort_check(provider->update(made, keys, values, count), provider->doing, err) ||
                  ks_ort_check(provider->append(options, made), provider->doing, err);
    if (made)
        provider->release(made);
    if (failed && err->code == KS_E_FAILED)
        err->code = KS_E_UNSUPPORTED;
    return failed ? -1 : 0;
}

/* A node goes to the first provider that takes it. The CPU's is always the last. */
static int add_providers(void *options, const json_t *plan, struct ks_error *err)
{
    const struct provider providers[] = {
        {"tensorrt", "start its TensorRT provider", ks_ort.CreateTensorRTProviderOptions,
         ks_ort.UpdateTensorRTProviderOptions,
         ks_ort.SessionOptionsAppendExecutionProvider_TensorRT_V2,
         ks_ort.ReleaseTensorRTProviderOptions},
        {"cuda", "start its CUDA provider", ks_ort.CreateCUDAProviderOptions,
         ks_ort.UpdateCUDAProviderOptions, ks_ort.SessionOptionsAppendExecutionProvider_CUDA_V2,
         ks_ort.ReleaseCUDAProviderOptions},
    };
    for (size_t i = 0; i < KS_COUNT(providers); i++) {
        json_t *given = json_object_get(plan, providers[i].key);
        if (given && add_provider(options, &providers[i], given, err))
            return -1;
    }
    return 0;
}

#define SET(function, ...) \
    ks_ort_check(ks_ort.function(options, __VA_ARGS__), "take its options", err)

static int set_options(void *options, const json_t *plan, unsigned extras, struct ks_error *err)
{
    const char *name;
    const json_t *size;
    json_object_foreach (json_object_get(plan, "dimensions"), name, size)
        if (SET(AddFreeDimensionOverrideByName, name, json_integer_value(size)))
            return -1;
    /* The weights are saved apart, since one file of protobuf holds only 2 GB. */
    if (extras & KS_ORT_SAVES_GRAPH &&
        (SET(SetOptimizedModelFilePath, KS_ORT_GRAPH_FILE) ||
         SET(AddSessionConfigEntry, "session.optimized_model_external_initializers_file_name",
             KS_ORT_GRAPH_FILE ".data")))
        return -1;
    /* Threads that spin would take the cores from the other arm's turn. */
    return SET(AddSessionConfigEntry, "session.intra_op.allow_spinning", "0") ||
                   SET(SetIntraOpNumThreads, (int)ks_json_int(plan, "threads")) ||
                   SET(SetSessionGraphOptimizationLevel, (int)ks_json_int(plan, "level")) ||
                   (extras & KS_ORT_PROFILES && SET(EnableProfiling, "profile")) ||
                   add_providers(options, plan, err)
               ? -1
               : 0;
}

static int make_input(void **out, void *allocator, const json_t *plan, size_t index,
                      struct ks_error *err)
{
    const json_t *inputs = json_object_get(plan, "inputs");
    int64_t free_bytes = ks_host_memory_bytes("MemAvailable");
    struct ks_values values;
    struct ks_ints shape = {0};
    void *data;
    bool failed =
        ks_values_open(&values, inputs, index, NULL, json_is_true(json_object_get(plan, "by_name")),
                       err) ||
        (free_bytes > 0 && ks_host_need_memory((size_t)values.bytes, free_bytes, err)) ||
        ks_ints_from_json(&shape, json_object_get(json_array_get(inputs, index), "shape"), err) ||
        ks_ort_check(ks_ort.CreateTensorAsOrtValue(allocator, shape.items, shape.count,
                                                   values.onnx_type, out),
                     "allocate an input", err) ||
        ks_ort_check(ks_ort.GetTensorMutableData(*out, &data), "fill an input", err);
    if (!failed)
        ks_values_fill(data, &values, 0, values.elements);
    ks_ints_free(&shape);
    return failed ? -1 : 0;
}

/* Binding copies an input to the device of the nodes that read it, once. */
static int bind_inputs(const struct ks_ort_session *session, const json_t *plan,
                       struct ks_error *err)
{
    const json_t *inputs = json_object_get(plan, "inputs");
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const json_t *input = json_array_get(inputs, i);
        void *value = NULL;
        bool failed =
            make_input(&value, session->allocator, plan, i, err) ||
            ks_ort_check(ks_ort.BindInput(session->binding, ks_json_text(input, "name"), value),
                         "bind an input", err) ||
            ks_ort_check(ks_ort.SynchronizeBoundInputs(session->binding), "copy an input", err);
        if (value)
            ks_ort.ReleaseValue(value);
        if (failed)
            return -1;
    }
    return 0;
}

/* The first inference allocates them on the device, and the later ones write to the same memory. */
static int bind_outputs(const struct ks_ort_session *session, const json_t *plan,
                        struct ks_error *err)
{
    const json_t *outputs = json_object_get(plan, "outputs");
    void *memory = NULL;
    int status = ks_ort_check(
        ks_ort.CreateMemoryInfo(json_object_get(plan, "cuda") ? "Cuda" : "Cpu",
                                KS_ORT_DEVICE_ALLOCATOR, 0, KS_ORT_MEMORY_DEFAULT, &memory),
        "name the device's memory", err);
    for (size_t i = 0; !status && i < json_array_size(outputs); i++) {
        const char *name = ks_json_text(json_array_get(outputs, i), "name");
        status = ks_ort_check(ks_ort.BindOutputToDevice(session->binding, name, memory),
                              "bind an output", err);
    }
    if (memory)
        ks_ort.ReleaseMemoryInfo(memory);
    return status;
}

#define START(call) ks_ort_check(ks_ort.call, "start", err)

int ks_ort_session_open(struct ks_ort_session *out, const json_t *plan, unsigned extras,
                        struct ks_error *err)
{
    *out = (struct ks_ort_session){0};
    void *options = NULL;
    bool failed = ks_ort_open(&out->version, ks_json_text(plan, "library"), err) ||
                  START(CreateEnv(KS_ORT_LOG_ERROR, "kernscope", &out->env)) ||
                  START(DisableTelemetryEvents(out->env)) ||
                  START(GetAllocatorWithDefaultOptions(&out->allocator)) ||
                  START(CreateRunOptions(&out->run_options)) ||
                  START(CreateSessionOptions(&options)) ||
                  set_options(options, plan, extras, err) ||
                  ks_ort_check(ks_ort.CreateSession(out->env, ks_json_text(plan, "model"), options,
                                                    &out->session),
                               "load the model", err) ||
                  START(CreateIoBinding(out->session, &out->binding)) ||
                  bind_inputs(out, plan, err) || bind_outputs(out, plan, err);
    if (options)
        ks_ort.ReleaseSessionOptions(options);
    return failed ? -1 : 0;
}

int ks_ort_session_run(int64_t *ns, const struct ks_ort_session *session, struct ks_error *err)
{
    int64_t began_ns = ks_monotonic_ns();
    void *status = ks_ort.RunWithBinding(session->session, session->run_options, session->binding);
    if (!status)
        status = ks_ort.SynchronizeBoundOutputs(session->binding);
    *ns = ks_max(ks_monotonic_ns() - began_ns, 1);
    return ks_ort_check(status, "run the model", err);
}

int ks_ort_session_end_profile(const struct ks_ort_session *session, struct ks_error *err)
{
    char *path;
    if (ks_ort_check(ks_ort.SessionEndProfiling(session->session, session->allocator, &path),
                     "write its profile", err))
        return -1;
    int error = rename(path, KS_ORT_PROFILE_FILE) ? errno : 0;
    if (ks_ort_check(ks_ort.AllocatorFree(session->allocator, path), "write its profile", err))
        return -1;
    return error ? ks_fail(err, KS_E_FAILED, "ONNX Runtime left no profile: %s", strerror(error))
                 : 0;
}

void ks_ort_session_close(struct ks_ort_session *session)
{
    if (session->binding)
        ks_ort.ReleaseIoBinding(session->binding);
    if (session->session)
        ks_ort.ReleaseSession(session->session);
    if (session->run_options)
        ks_ort.ReleaseRunOptions(session->run_options);
    if (session->env)
        ks_ort.ReleaseEnv(session->env);
    *session = (struct ks_ort_session){0};
}
