/* The table of functions, statuses and options. */
#include "onnxruntime/options.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *ort_failure(const char *format, ...)
{
    char *text = si_alloc(TEXT_SIZE);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, TEXT_SIZE, format, arguments);
    va_end(arguments);
    return text;
}

int GetErrorCode(const void *status)
{
    return status != NULL;
}

const char *GetErrorMessage(const void *status)
{
    return status;
}

static void *note(void *options, const char *key, const char *value)
{
    char *text = ((struct options *)options)->text;
    snprintf(text + strlen(text), TEXT_SIZE - strlen(text), " %s=%s", key, value);
    return NULL;
}

static void *note_number(void *options, const char *key, long long value)
{
    char text[32];
    snprintf(text, sizeof text, "%lld", value);
    return note(options, key, text);
}

#define CREATE(name) \
    void *name(void **out) \
    { \
        *out = si_alloc(sizeof(struct options)); \
        return NULL; \
    }
CREATE(CreateSessionOptions)
CREATE(CreateRunOptions)
CREATE(CreateCUDAProviderOptions)
CREATE(CreateTensorRTProviderOptions)

#define RELEASE(name) \
    void name(void *object) \
    { \
        free(object); \
    }
RELEASE(ReleaseEnv)
RELEASE(ReleaseStatus)
RELEASE(ReleaseMemoryInfo)
RELEASE(ReleaseValue)
RELEASE(ReleaseIoBinding)
RELEASE(ReleaseRunOptions)
RELEASE(ReleaseSessionOptions)
RELEASE(ReleaseCUDAProviderOptions)
RELEASE(ReleaseTensorRTProviderOptions)

void *SetOptimizedModelFilePath(void *options, const char *path)
{
    ((struct options *)options)->saves = *path;
    return NULL;
}

void *EnableProfiling(void *options, const char *prefix)
{
    ((struct options *)options)->profiles = *prefix;
    return NULL;
}

void *SetSessionGraphOptimizationLevel(void *options, int level)
{
    return (level < 0 || level > 2) && level != 99
               ? ort_failure("graph_optimization_level is not valid")
               : note_number(options, "level", level);
}

void *SetIntraOpNumThreads(void *options, int threads)
{
    return note_number(options, "threads", threads);
}

void *AddFreeDimensionOverrideByName(void *options, const char *name, int64_t size)
{
    return note_number(options, name, size);
}

void *AddSessionConfigEntry(void *options, const char *key, const char *value)
{
    return strstr(key, "optimized_model") ? NULL : note(options, key, value);
}

/* Those that the client has a use for, with the release that brought each. */
static const struct {
    const char *key;
    long minor;
    bool is_flag;
} known[] = {
    {"device_id", 0, true},
    {"use_tf32", 18, true},
    {"trt_fp16_enable", 0, true},
    {"trt_bf16_enable", 23, true},
    {"trt_int8_enable", 0, true},
    {"trt_sparsity_enable", 15, true},
    {"trt_engine_cache_enable", 0, true},
    {"trt_engine_cache_path", 0, false},
    {"trt_profile_min_shapes", 15, false},
    {"trt_profile_opt_shapes", 15, false},
    {"trt_profile_max_shapes", 15, false},
};

static void *load_provider(void)
{
    return SETTING("wheels", 0) && !dlopen("libcurand.so.999", RTLD_NOW)
               ? ort_failure(
                     "/onnxruntime_src/onnxruntime/core/session/provider_bridge_ort.cc:1695 "
                     "onnxruntime::Provider& onnxruntime::ProviderLibrary::Get() "
                     "[ONNXRuntimeError] : 1 : FAIL : Failed to load library "
                     "libonnxruntime_providers_cuda.so with error: %s\n",
                     dlerror())
               : NULL;
}

static void *update(struct options *provider, bool tensorrt, const char *const *keys,
                    const char *const *values, size_t count)
{
    *provider = (struct options){0};
    SI_TRY(load_provider());
    for (size_t i = 0; i < count; i++) {
        size_t k = 0;
        while (k < SI_COUNT(known) && strcmp(known[k].key, keys[i]) != 0)
            k++;
        if (!values[i] || !*values[i])
            return ort_failure("key/value cannot be empty");
        if (k == SI_COUNT(known) || known[k].minor > SETTING("minor", 22) ||
            (k && tensorrt != !strncmp(keys[i], "trt_", 4)))
            return ort_failure("Unknown provider option: \"%s\".", keys[i]);
        if (known[k].is_flag && strcmp(values[i], "0") != 0 && strcmp(values[i], "1") != 0)
            return ort_failure("Failed to parse provider option \"%s\"", keys[i]);
        if (!strcmp(keys[i], "trt_engine_cache_path"))
            snprintf(provider->engines, sizeof provider->engines, "%s", values[i]);
        else
            note(provider, keys[i], values[i]);
    }
    return NULL;
}

void *UpdateCUDAProviderOptions(void *provider, const char *const *keys, const char *const *values,
                                size_t count)
{
    return update(provider, false, keys, values, count);
}

void *UpdateTensorRTProviderOptions(void *provider, const char *const *keys,
                                    const char *const *values, size_t count)
{
    return update(provider, true, keys, values, count);
}

static void *append(struct options *options, const struct options *provider, const char *name)
{
    note(options, name, "1");
    size_t size = strlen(options->text);
    snprintf(options->text + size, TEXT_SIZE - size, "%s", provider->text);
    return NULL;
}

void *SessionOptionsAppendExecutionProvider_CUDA_V2(void *options, const void *provider)
{
    ((struct options *)options)->cuda = true;
    return append(options, provider, "cuda");
}

void *SessionOptionsAppendExecutionProvider_TensorRT_V2(void *options, const void *provider)
{
    struct options *session = options;
    if (session->cuda)
        si_violation("onnxruntime: CUDA's provider comes first, and leaves TensorRT's no node");
    session->tensorrt = true;
    memcpy(session->engines, ((const struct options *)provider)->engines, PATH_MAX);
    return append(options, provider, "tensorrt");
}

void *GetAvailableProviders(char ***names, int *count)
{
    static char *all[] = {"TensorrtExecutionProvider", "CUDAExecutionProvider",
                          "CPUExecutionProvider"};
    *count = (int)SETTING("providers", 3);
    *names = memcpy(si_alloc(sizeof all), all + 3 - *count, (size_t)*count * sizeof *all);
    return NULL;
}

void *ReleaseAvailableProviders(char **names, int count)
{
    (void)count;
    free(names);
    return NULL;
}

static const void *get_api(uint32_t version)
{
#define ENTRY(position, result, name, parameters) [position] = (void (*)(void))(name),
    static void (*const table[])(void) = {KS_ORT_FUNCTIONS(ENTRY)};
    return version <= SETTING("minor", 22) ? table : NULL;
}

static const char *get_version(void)
{
    static char text[32];
    snprintf(text, sizeof text, "1.%ld.0", SETTING("minor", 22));
    return text;
}

const struct ks_ort_base *OrtGetApiBase(void)
{
    static const struct ks_ort_base base = {get_api, get_version};
    return &base;
}
