#include "collectors/import/rocprof/records.h"

#include "collectors/import/rocprof/dispatch.h"
#include "core/text.h"

int ks_rocprof_dispatch(struct ks_profile *profile, struct ks_form form, struct ks_when when,
                        struct ks_error *err)
{
    int kind = ks_dispatch_kind(form.name);
    if (kind == KS_DISPATCH_NO_WORK)
        return 0;
    form.kind = kind;
    return ks_profile_launch(profile, form, when, err);
}

const char *ks_rocprof_copy_name(const char *operation)
{
    static const struct {
        const char *spellings[2];
        int direction;
    } ways[] = {
        {{"HOST_TO_DEVICE", "HostToDevice"}, KS_COPY_IN},
        {{"DEVICE_TO_HOST", "DeviceToHost"}, KS_COPY_OUT},
        {{"DEVICE_TO_DEVICE", "DeviceToDevice"}, KS_COPY_WITHIN},
        {{"HOST_TO_HOST", "HostToHost"}, KS_COPY_ON_HOST},
    };
    int direction = 0;
    for (size_t i = 0; operation && i < KS_COUNT(ways); i++)
        if (strstr(operation, ways[i].spellings[0]) || strstr(operation, ways[i].spellings[1]))
            direction = ways[i].direction;
    return ks_copy_name(direction);
}

int ks_rocprof_copy(struct ks_profile *profile, const char *operation, struct ks_form form,
                    struct ks_when when, struct ks_error *err)
{
    form.kind = KS_LAUNCH_COPY;
    form.name = ks_profile_name(profile, ks_rocprof_copy_name(operation), err);
    return form.name ? ks_profile_launch(profile, form, when, err) : -1;
}

bool ks_rocprof_is_range(bool *started, const char *function, const char *label,
                         struct ks_when when)
{
    *started =
        ks_text_is(function, "roctxProcessRangeA") || ks_text_is(function, "roctxRangeStartA");
    return label && *label && !ks_text_starts(label, "roctx") && when.end_ns != when.start_ns &&
           !ks_text_is(function, "roctxMarkA");
}

int ks_rocprof_marker(struct ks_profile *profile, const char *function, const char *label,
                      struct ks_when when, struct ks_error *err)
{
    bool started;
    return ks_rocprof_is_range(&started, function, label, when)
               ? ks_profile_range(profile, label, started, when, err)
               : 0;
}

static int64_t count_of(const json_t *object, const char *key)
{
    double value = ks_json_real(object, key);
    return value > 0 && value < 0x1p53 ? (int64_t)value : KS_NULL;
}

int ks_rocprof_gpu(struct ks_profile *profile, struct ks_profile_gpu gpu, const json_t *agent,
                   struct ks_error *err)
{
    gpu.model = gpu.model ? gpu.model : ks_json_text(agent, "product_name");
    gpu.architecture = gpu.architecture ? gpu.architecture : ks_json_text(agent, "name");
    gpu.major = gpu.minor = KS_NULL;
    gpu.sms = count_of(agent, "cu_count");
    gpu.memory_bytes =
        count_of(json_array_get(json_object_get(agent, "mem_banks"), 0), "size_in_bytes");
    return ks_profile_gpu(profile, gpu, err);
}
