/* Finds the devices of one kind and what can run on them. */
#ifndef KS_PROBE_H
#define KS_PROBE_H
#include "core/device.h"

struct ks_probe {
    const char *library_path;
    int64_t cpu_threads;
    struct ks_list devices, components;
};

/* Records a component as found (path and version may be NULL), or as missing if `problem` is
 * given. */
struct ks_component_info {
    const char *name, *needed_for, *remedy;
};
int ks_probe_note(struct ks_probe *probe, const struct ks_component_info *info, const char *path,
                  const char *version, const struct ks_error *problem, struct ks_error *err);

/* Answers a "probe" request. */
int ks_probe_answer(json_t **reply, const json_t *request, struct ks_error *err);
#endif
