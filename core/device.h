/* What a probe finds on a machine: devices, and the components that they depend on. */
#ifndef KS_DEVICE_H
#define KS_DEVICE_H
#include "core/record.h"

/* "gpu" is NVIDIA's. Only it and the CPU have a backend for the built-in workloads. */
enum ks_device_kind {
    KS_DEVICE_CPU,
    KS_DEVICE_GPU,
    KS_DEVICE_AMD,
    KS_DEVICE_INTEL,
    KS_DEVICE_KINDS
};
extern const char *const ks_device_kind_names[];

/* How much "auto" prefers that kind for a workload of `kinds`, a set as in struct ks_workload; 0
 * for not at all. One without a device of its own goes to the CPU, where its runs say what it
 * needs. */
int ks_device_rank(int64_t kind, unsigned kinds);

struct ks_device {
    char *name, *uuid, *model, *host;
    int64_t kind, available;
    char *reason;
    int64_t memory_bytes, compute_capability;
    json_t *environment, *libraries, *workloads;
};

/* A driver, library or part of the build. */
struct ks_component {
    char *name;
    int64_t found;
    char *path, *version, *needed_for, *problem, *remedy;
};

extern const struct ks_schema ks_device_schema, ks_component_schema;
#endif
