#include "collectors/bench/cuda_driver.h"

#include "collectors/bench/host.h"
#include "core/clock.h"
#include "core/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ks_cuda ks_cuda;
#define KS_API ks_cuda

int ks_cuda_check(CUresult result, const char *call, struct ks_error *err)
{
    if (result == CUDA_SUCCESS)
        return 0;
    const char *name = NULL;
    ks_cuda.cuGetErrorName(result, &name);
    enum ks_code code = result == CUDA_ERROR_OUT_OF_MEMORY        ? KS_E_NO_MEMORY
                        : result == CUDA_ERROR_DEVICE_UNAVAILABLE ? KS_E_BUSY
                                                                  : KS_E_FAILED;
    return ks_fail(err, code, "%s gave %s (%d)%s", call, name ? name : "an unknown error",
                   (int)result, code == KS_E_BUSY ? "; another process holds the GPU" : "");
}

/* The driver's file is libcuda.so.VERSION. Where it is not, as under WSL, ask the module. */
static void find_driver_version(const struct ks_library *library)
{
    char path[PATH_MAX];
    const char *suffix = realpath(library->path, path) ? strstr(path, "libcuda.so.") : NULL;
    if (suffix && strspn(suffix += strlen("libcuda.so."), "0123456789") >= 3)
        snprintf(ks_cuda.driver_version, sizeof ks_cuda.driver_version, "%.60s", suffix);
    else
        ks_host_fact(ks_cuda.driver_version, sizeof ks_cuda.driver_version,
                     "/sys/module/nvidia/version", NULL);
}

int ks_cuda_start(const struct ks_library *library, struct ks_error *err)
{
    const struct ks_symbol symbols[] = {
        {"cuDeviceGetUuid_v2", &ks_cuda.device_uuid, false},
        {"cuEventElapsedTime", &ks_cuda.elapsed_ms, true},
        {"cuEventElapsedTime_v2", &ks_cuda.elapsed_ms, true}, /* from 12.8 */
        KS_CUDA_FUNCTIONS(KS_SYMBOL)};
    if (ks_library_bind(library, symbols, KS_COUNT(symbols), err) || KS_CUDA(err, cuInit, 0) ||
        KS_CUDA(err, cuDriverGetVersion, &ks_cuda.version))
        return -1;
    if (ks_cuda.version < 12000 || !ks_cuda.elapsed_ms)
        return ks_fail(err, KS_E_UNSUPPORTED, "the driver is for CUDA %d.%d, and 12.0 is needed",
                       ks_cuda.version / 1000, ks_cuda.version % 1000 / 10);
    find_driver_version(library);
    return 0;
}

int ks_cuda_uuid(char out[KS_GPU_UUID_SIZE], CUdevice device, struct ks_error *err)
{
    CUuuid uuid;
    char name[256] = "", text[KS_UUID_SIZE];
    if (KS_CUDA(err, device_uuid, &uuid, device) ||
        KS_CUDA(err, cuDeviceGetName, name, sizeof name - 1, device))
        return -1;
    ks_uuid_format(text, (const unsigned char *)uuid.bytes);
    snprintf(out, KS_GPU_UUID_SIZE, "%s-%s", strstr(name, " MIG ") ? "MIG" : "GPU", text);
    return 0;
}

int ks_cuda_describe(json_t *environment, int64_t *compute_capability, CUdevice device,
                     struct ks_error *err)
{
    int major, minor, sms;
    if (KS_CUDA(err, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                device) ||
        KS_CUDA(err, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                device) ||
        KS_CUDA(err, cuDeviceGetAttribute, &sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                device) ||
        ks_json_put(environment, "compute_capability", json_sprintf("%d.%d", major, minor), err) ||
        ks_json_put(environment, "sms", json_integer(sms), err))
        return -1;
    if (compute_capability)
        *compute_capability = major * 10 + minor;
    if (*ks_cuda.driver_version &&
        ks_json_put(environment, "driver", json_string(ks_cuda.driver_version), err))
        return -1;
    return ks_json_put(environment, "cuda",
                       json_sprintf("%d.%d", ks_cuda.version / 1000, ks_cuda.version % 1000 / 10),
                       err);
}

int ks_cuda_library_version(char out[KS_VERSION_SIZE], const struct ks_library *library,
                            const char *get_property, struct ks_error *err)
{
    int (*get)(libraryPropertyType, int *) = NULL;
    int major, minor, patch;
    if (ks_library_bind(library, &(struct ks_symbol){get_property, &get, false}, 1, err))
        return -1;
    if (!get || get(MAJOR_VERSION, &major) || get(MINOR_VERSION, &minor) ||
        get(PATCH_LEVEL, &patch))
        return ks_fail(err, KS_E_UNSUPPORTED, "%s does not tell its version", library->path);
    snprintf(out, KS_VERSION_SIZE, "%d.%d.%d", major, minor, patch);
    return 0;
}

static const struct {
    cudaDataType input, output;
    int capability;
} precisions[] = {
    [KS_FP32] = {CUDA_R_32F, CUDA_R_32F, 0},     [KS_TF32] = {CUDA_R_32F, CUDA_R_32F, 80},
    [KS_FP16] = {CUDA_R_16F, CUDA_R_16F, 53},    [KS_BF16] = {CUDA_R_16BF, CUDA_R_16BF, 80},
    [KS_FP8] = {CUDA_R_8F_E4M3, CUDA_R_16F, 89}, [KS_INT8] = {CUDA_R_8I, CUDA_R_32I, 61},
};

cudaDataType ks_cuda_input_type(enum ks_precision precision)
{
    return precisions[precision].input;
}

cudaDataType ks_cuda_output_type(enum ks_precision precision)
{
    return precisions[precision].output;
}

int ks_cuda_need_capability(const struct ks_device *device, int capability, const char *what,
                            struct ks_error *err)
{
    if (device->compute_capability >= capability)
        return 0;
    return ks_fail(err, KS_E_UNSUPPORTED, "%s needs sm_%d or later, and the %s is sm_%d", what,
                   capability, device->model, (int)device->compute_capability);
}

int ks_cuda_need_precision(const struct ks_device *device, enum ks_precision precision,
                           struct ks_error *err)
{
    return ks_cuda_need_capability(device, precisions[precision].capability,
                                   ks_precision_names[precision], err);
}

int ks_cuda_need_library(const struct ks_device *device, const char *key, const char *what,
                         struct ks_error *err)
{
    return json_object_get(device->libraries, key) ? 0 : ks_library_missing(what, err);
}

#define NVRTC_FILES "{libnvrtc-builtins.so.1?.?,libnvrtc.so.1?}"

/* It wants the NVRTC of the CUDA that it was built for, which among wheels is a neighbour. */
void ks_cuda_preload_nvrtc(const struct ks_device *device, const char *key)
{
    ks_library_preload(ks_json_text(device->libraries, key), "../../*/lib/" NVRTC_FILES);
    ks_library_preload(ks_json_text(device->libraries, "nvrtc"), NVRTC_FILES);
}
