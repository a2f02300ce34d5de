#include "core/device.h"

const char *const ks_device_kind_names[] = {"cpu", "gpu", "amd", "intel", NULL};

int ks_device_rank(int64_t kind, unsigned kinds)
{
    static const int ranks[KS_DEVICE_KINDS] = {
        [KS_DEVICE_CPU] = 1, [KS_DEVICE_INTEL] = 2, [KS_DEVICE_AMD] = 3, [KS_DEVICE_GPU] = 4};
    return kind == KS_DEVICE_CPU || (kind > 0 && kind < KS_DEVICE_KINDS && kinds & 1U << kind)
               ? ranks[kind]
               : 0;
}

#define KS_RECORD struct ks_device
static const struct ks_field device_fields[] = {
    KS_FIELD(name, KS_F_TEXT,
             .help = "\"cpu\", \"gpu:N\", \"amd:N\" or \"intel:N\", as a job names it"),
    KS_FIELD(kind, KS_F_ENUM, .help = "Class of device; \"gpu\" is NVIDIA's",
             .names = ks_device_kind_names),
    KS_FIELD(uuid, KS_F_TEXT, .help = "A name that survives renumbering"),
    KS_FIELD(model, KS_F_TEXT, .help = "The maker's name for it"),
    KS_FIELD(host, KS_F_TEXT, .help = "The machine's name"),
    KS_FIELD(available, KS_F_FLAG, .help = "Whether it takes jobs"),
    KS_FIELD(reason, KS_F_TEXT, .help = "Why it does not"),
    KS_FIELD(memory_bytes, KS_F_INT, .help = "Total memory"),
    KS_FIELD(compute_capability, KS_F_INT, .help = "Major * 10 + minor, as in sm_90"),
    KS_FIELD(environment, KS_F_OBJECT, .help = "Facts that every run on it records"),
    KS_FIELD(libraries, KS_F_OBJECT, .help = "The path of each library or tool that it will load"),
    KS_FIELD(workloads, KS_F_OBJECT,
             .help = "For each workload: available, reason, and unsupported, which maps "
                     "\"parameter=value\" to the reason"),
};
const struct ks_schema ks_device_schema = KS_SCHEMA("Device", KS_RECORD, device_fields);
#undef KS_RECORD

#define KS_RECORD struct ks_component
static const struct ks_field component_fields[] = {
    KS_FIELD(name, KS_F_TEXT, .help = "A driver, library or part of the build"),
    KS_FIELD(found, KS_F_FLAG, .help = "Whether it is there and usable"),
    KS_FIELD(path, KS_F_TEXT, .help = "The file that was loaded"),
    KS_FIELD(version, KS_F_TEXT, .help = "Its version"),
    KS_FIELD(needed_for, KS_F_TEXT, .help = "What depends on it"),
    KS_FIELD(problem, KS_F_TEXT, .help = "What is wrong"),
    KS_FIELD(remedy, KS_F_TEXT, .help = "How to get it"),
};
const struct ks_schema ks_component_schema = KS_SCHEMA("Component", KS_RECORD, component_fields);
