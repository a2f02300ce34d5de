#include "daemon/allocation.h"

#include "core/text.h"
#include "daemon/log.h"

#include <stdlib.h>

/* The probes have already kept to the first three, and a container sees only what the last names.
 */
static const char *const variables[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                        "HIP_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES"};
static const char *const nothing[] = {"", "-1", "NoDevFiles", "none", "void", NULL};

static bool was_given_gpus(void)
{
    for (size_t i = 0; i < KS_COUNT(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && ks_text_index(nothing, value) < 0)
            return true;
    }
    return false;
}

static int leave_out(struct ks_list *devices, bool cpu, const char *why, struct ks_error *err)
{
    for (size_t i = 0; i < devices->count; i++) {
        struct ks_device *device = ks_list_at(devices, i);
        if (!device->available || (device->kind == KS_DEVICE_CPU) != cpu)
            continue;
        device->available = false;
        if (ks_text_set(&device->reason, why, err))
            return -1;
    }
    return 0;
}

static bool has_available(const struct ks_list *devices, bool cpu_too)
{
    for (size_t i = 0; i < devices->count; i++) {
        const struct ks_device *device = ks_list_at(devices, i);
        if (device->available && (cpu_too || device->kind != KS_DEVICE_CPU))
            return true;
    }
    return false;
}

/* A cluster that does not confine its jobs shows every GPU to one that was given none. */
static int keep_allocated(struct ks_list *devices, struct ks_error *err)
{
    if (!was_given_gpus() && getenv("SLURM_JOB_ID"))
        return leave_out(devices, false,
                         "Slurm gave this allocation no GPU; ask for one, or name it in devices",
                         err);
    if (!was_given_gpus() && !has_available(devices, false))
        return 0;
    return leave_out(devices, true,
                     "until_idle keeps to the GPUs; name cpu in devices to use it too", err);
}

int ks_allocation_narrow(struct ks_inventory *inventory, const struct ks_settings *settings,
                         struct ks_error *err)
{
    if (!settings->until_idle)
        return 0;
    if (!settings->devices && keep_allocated(&inventory->devices, err))
        return -1;
    if (has_available(&inventory->devices, true))
        return 0;
    for (size_t i = 0; i < inventory->devices.count; i++) {
        const struct ks_device *device = ks_list_at(&inventory->devices, i);
        ks_log("%s is not available: %s", device->name, device->reason);
    }
    return ks_fail(err, KS_E_FAILED,
                   "until_idle finds none of the allocated devices usable; `kernscope doctor` says "
                   "why, and --devices cpu takes the CPU's jobs instead");
}
