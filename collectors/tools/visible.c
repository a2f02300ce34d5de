#include "collectors/tools/visible.h"

int ks_visible_variables(json_t *variables, const struct ks_device *device, struct ks_error *err)
{
    return ks_json_put(variables, "CUDA_VISIBLE_DEVICES",
                       json_string(device->kind == KS_DEVICE_GPU ? device->uuid : ""), err);
}
