#include "core/bandwidth.h"

#include "core/text.h"

#include <math.h>

static const char *const directions[] = {"device", "host_to_device", "device_to_host", NULL};
static const char *const host_memories[] = {"pinned", "pageable", NULL};

static const struct ks_param params[] = {
    {"bytes", KS_P_INT, "67108864", "Size of the copy", .min = 1, .max = 0x1p46},
    {"direction", KS_P_CHOICE, "device", "Within the device's own memory, or across its link",
     .choices = directions},
    {"host_memory", KS_P_CHOICE, "pinned", "The host's end of a copy across the link",
     .choices = host_memories},
    KS_TACTIC_PARAM,
    KS_CACHE_PARAM,
    {0},
};

struct ks_bandwidth ks_bandwidth_from_params(const json_t *given)
{
    return (struct ks_bandwidth){
        .bytes = (size_t)ks_json_int(given, "bytes"),
        .direction = ks_builtin_choice(given, "direction", directions),
        .pinned = ks_text_is(ks_json_text(given, "host_memory"), "pinned"),
    };
}

static int check(const json_t *given, struct ks_error *err)
{
    (void)given;
    (void)err;
    return 0;
}

/* Within a device, the same memory carries each byte twice: once read and once written. */
static struct ks_work work(const json_t *given)
{
    struct ks_bandwidth b = ks_bandwidth_from_params(given);
    return (struct ks_work){
        .items = 1,
        .flops = NAN,
        .bytes = (double)b.bytes * (b.direction == KS_WITHIN_DEVICE ? 2 : 1),
    };
}

const struct ks_workload ks_bandwidth_workload = {
    .name = "bandwidth",
    .summary = "Copy within a GPU, to it or from it, or within the host's memory (CPU)",
    .params = params,
    .devices = KS_ON_CPU | KS_ON_GPU,
    .check = check,
    .work = work,
};
