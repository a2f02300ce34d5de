#include "collectors/tools/visible.h"

#include "collectors/tools/amd/amd.h"

int ks_visible_variables(json_t *variables, const struct ks_device *device, struct ks_error *err)
{
    char id[KS_AMD_ID_SIZE];
    bool amd = device->kind == KS_DEVICE_AMD;
    /* HIP and OpenCL count among the GPUs that ROCr leaves, and HIP's own variable stops it from
     * reading CUDA's. */
    const char *const settings[][2] = {
        {"CUDA_VISIBLE_DEVICES", device->kind == KS_DEVICE_GPU ? device->uuid : ""},
        {"ROCR_VISIBLE_DEVICES", amd ? ks_amd_runtime_id(id, device) : ""},
        {"HIP_VISIBLE_DEVICES", amd ? "0" : NULL},
        {"GPU_DEVICE_ORDINAL", amd ? "0" : NULL},
    };
    for (size_t i = 0; i < KS_COUNT(settings); i++)
        if (settings[i][1] &&
            ks_json_put(variables, settings[i][0], json_string(settings[i][1]), err))
            return -1;
    return 0;
}
