#include "collectors/probe.h"

#include "collectors/bench/engine.h"
#include "core/text.h"
#include "core/workload.h"

#include <stdio.h>

int ks_probe_note(struct ks_probe *probe, const struct ks_component_info *info, const char *path,
                  const char *version, const struct ks_error *problem, struct ks_error *err)
{
    struct ks_component *component = ks_list_add(&probe->components, err);
    if (!component || ks_text_set(&component->name, info->name, err) ||
        ks_text_set(&component->needed_for, info->needed_for, err))
        return -1;
    component->found = !problem;
    if (problem)
        return ks_text_set(&component->problem, problem->message, err) ||
                       ks_text_set(&component->remedy, info->remedy, err)
                   ? -1
                   : 0;
    return ks_text_set(&component->path, path, err) ||
                   ks_text_set(&component->version, version, err)
               ? -1
               : 0;
}

static bool can_run(const struct ks_device *device, const char *workload, const json_t *params,
                    struct ks_error *why)
{
    const struct ks_engine *engine = ks_engine_find(workload, device, params, why);
    return engine && engine->supports(device, params, why) == 0;
}

/* A choice is unsupported if it cannot run whatever the precision: 2:4 is not, just because the
 * default precision has no sparse form. */
static bool can_choose(const struct ks_device *device, const struct ks_workload *workload,
                       json_t *params, const char *name, struct ks_error *why)
{
    if (can_run(device, workload->name, params, why))
        return true;
    const struct ks_param *precision = workload->params;
    while (precision->name && !ks_text_is(precision->name, "precision"))
        precision++;
    if (!precision->choices || ks_text_is(name, "precision"))
        return false;
    struct ks_error first = *why;
    for (const char *const *choice = precision->choices; *choice; choice++)
        if (!ks_param_set(params, precision, *choice, "precision", why) &&
            can_run(device, workload->name, params, why))
            return true;
    *why = first;
    return false;
}

static int describe_workload(struct ks_device *device, const struct ks_workload *workload,
                             struct ks_error *err)
{
    struct ks_error why;
    json_auto_t *defaults = json_object(), *unsupported = json_object();
    if (ks_params_complete(defaults, workload->params, err))
        return -1;
    bool available =
        workload->kind == KS_PROGRAM || can_run(device, workload->name, defaults, &why);
    if (ks_json_put(device->workloads, workload->name,
                    json_pack("{sb ss? sO}", "available", available, "reason",
                              available ? NULL : why.message, "unsupported", unsupported),
                    err) ||
        (!available && !device->reason && ks_text_set(&device->reason, why.message, err)))
        return -1;
    if (workload->kind == KS_PROGRAM)
        return 0;
    device->available |= available;
    for (const struct ks_param *param = workload->params; available && param->name; param++) {
        for (const char *const *choice = param->choices; choice && *choice; choice++) {
            char key[128];
            snprintf(key, sizeof key, "%s=%s", param->name, *choice);
            json_auto_t *params = json_copy(defaults);
            if (ks_param_set(params, param, *choice, key, err) ||
                (!can_choose(device, workload, params, param->name, &why) &&
                 ks_json_put(unsupported, key, json_string(why.message), err)))
                return -1;
        }
    }
    return 0;
}

/* A device that its backend found nothing against is available if any built-in workload runs on it.
 */
static int describe_device(struct ks_device *device, struct ks_error *err)
{
    device->workloads = json_object();
    device->available = false;
    if (device->reason)
        return 0;
    for (size_t i = 0; ks_workloads[i]; i++)
        if (!ks_workload_is_tool(ks_workloads[i]) &&
            describe_workload(device, ks_workloads[i], err))
            return -1;
    return device->available ? ks_text_set(&device->reason, NULL, err) : 0;
}

int ks_probe_answer(json_t **reply, const json_t *request, struct ks_error *err)
{
    int kind = ks_text_choose(ks_device_kind_names, ks_json_text(request, "kind"), "kind", err);
    if (kind < 0)
        return -1;
    struct ks_probe probe = {
        .library_path = ks_json_text(request, "library_path"),
        .cpu_threads = ks_max(ks_json_int(request, "cpu_threads"), 1),
        .devices = KS_LIST(ks_device_schema),
        .components = KS_LIST(ks_component_schema),
    };
    int status = ks_backends[kind]->probe(&probe, err);
    for (size_t i = 0; !status && i < probe.devices.count; i++)
        status = describe_device(ks_list_at(&probe.devices, i), err);
    if (!status)
        *reply = json_pack("{so so}", "devices", ks_list_to_json(&probe.devices), "components",
                           ks_list_to_json(&probe.components));
    ks_list_free(&probe.devices);
    ks_list_free(&probe.components);
    return status;
}
