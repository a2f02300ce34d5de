/* Which tools a machine has, and which workloads each of its devices can therefore run. */
#include "collectors/tools/amd/amd.h"
#include "collectors/tools/driver.h"
#include "core/workload.h"

static void name_its_devices(struct ks_error *why, const struct ks_workload *workload)
{
    static const char *const kinds[KS_DEVICE_KINDS] = {"the CPU", "NVIDIA's GPUs", "AMD's GPUs",
                                                       "Intel's GPUs"};
    ks_error_set(why, KS_E_UNSUPPORTED, "%s runs only on", workload->name);
    for (unsigned kind = 0, left = workload->devices; left; kind++, left >>= 1)
        if (left & 1)
            ks_error_set(why, KS_E_UNSUPPORTED, "%s %s%s", why->message, kinds[kind],
                         left == 1                       ? ""
                         : __builtin_popcount(left) == 2 ? " and"
                                                         : ",");
}

static int describe(struct ks_device *device, const struct ks_workload *workload,
                    const struct ks_survey *survey, struct ks_error *err)
{
    const struct ks_driver *driver = ks_driver_of(workload->name);
    json_auto_t *unsupported = json_object();
    struct ks_error why;
    bool available = workload->devices & 1U << device->kind;
    if (!available)
        name_its_devices(&why, workload);
    else if (driver)
        available = driver->supports(unsupported, survey, device, &why);
    return ks_json_put(device->workloads, workload->name,
                       json_pack("{sb ss? sO}", "available", available, "reason",
                                 available ? NULL : why.message, "unsupported", unsupported),
                       err);
}

/* What the backends have said about their own devices stands. Without facts, tools are left out. */
static int describe_all(struct ks_survey *survey, const json_t *facts, struct ks_error *err)
{
    for (size_t d = 0; d < survey->probe.devices.count; d++) {
        struct ks_device *device = ks_list_at(&survey->probe.devices, d);
        if (!device->workloads) {
            device->workloads = json_object();
            device->available = !device->reason;
        }
        for (size_t i = 0; device->available && ks_workloads[i]; i++) {
            survey->facts = json_object_get(facts, ks_workloads[i]->name);
            if ((facts || !ks_workload_is_tool(ks_workloads[i])) &&
                !json_object_get(device->workloads, ks_workloads[i]->name) &&
                describe(device, ks_workloads[i], survey, err))
                return -1;
        }
    }
    return 0;
}

static int ask_drivers(struct ks_survey *survey, json_t *facts, struct ks_error *err)
{
    for (size_t i = 0; ks_drivers[i]; i++) {
        survey->facts = json_object();
        if (ks_json_put(facts, ks_drivers[i]->workload, survey->facts, err) ||
            ks_drivers[i]->survey(survey, err))
            return -1;
    }
    return 0;
}

int ks_drivers_survey(json_t **reply, const json_t *request, struct ks_error *err)
{
    json_auto_t *facts = json_object(), *unused = json_object();
    const json_t *settings = json_object_get(request, "settings");
    struct ks_survey survey = {{ks_json_text(settings, "library_path"),
                                ks_max(ks_json_int(settings, "cpu_threads"), 1),
                                KS_LIST(ks_device_schema), KS_LIST(ks_component_schema)},
                               settings,
                               unused};
    struct ks_probe *probe = &survey.probe;
    bool tools = !json_is_true(json_object_get(request, "programs_only"));
    bool failed = ks_list_from_json(&probe->devices, json_object_get(request, "devices"), err) ||
                  ks_amd_survey(&survey, err) || (tools && ask_drivers(&survey, facts, err)) ||
                  describe_all(&survey, tools ? facts : NULL, err);
    if (!failed)
        *reply = json_pack("{so so}", "devices", ks_list_to_json(&probe->devices), "components",
                           ks_list_to_json(&probe->components));
    ks_list_free(&probe->devices);
    ks_list_free(&probe->components);
    return failed ? -1 : 0;
}
