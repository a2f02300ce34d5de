/* The workload "tensorrt". docs/tools/tensorrt.md says which flags each version gets. */
#include "collectors/tools/tensorrt/trtexec.h"

static const struct ks_component_info component = {
    "trtexec", "the workload tensorrt",
    "install TensorRT 8.6 or later with its trtexec (the package libnvinfer-bin, or the archive), "
    "and "
    "name the program in the trtexec setting; library_path names the folders of its libraries"};

static int survey(struct ks_survey *survey, struct ks_error *err)
{
    json_auto_t *trtexec = NULL;
    struct ks_error problem;
    char path[PATH_MAX];
    if (ks_trtexec_find(path, survey->settings, &problem) ||
        ks_trtexec_open(&trtexec, path, survey->settings, &problem))
        return ks_json_put(survey->facts, "problem", json_string(problem.message), err) ||
                       ks_probe_note(&survey->probe, &component, NULL, NULL, &problem, err)
                   ? -1
                   : 0;
    for (size_t i = 0; i < survey->probe.devices.count; i++) {
        struct ks_device *device = ks_list_at(&survey->probe.devices, i);
        if (device->kind == KS_DEVICE_GPU && device->libraries &&
            ks_json_put(device->libraries, "trtexec", json_string(path), err))
            return -1;
    }
    return ks_json_put(survey->facts, "trtexec", json_incref(trtexec), err) ||
                   ks_probe_note(&survey->probe, &component, path, ks_json_text(trtexec, "version"),
                                 NULL, err)
               ? -1
               : 0;
}

static bool supports(json_t *unsupported, const struct ks_survey *survey,
                     const struct ks_device *device, struct ks_error *why)
{
    const json_t *trtexec = json_object_get(survey->facts, "trtexec");
    if (!trtexec)
        ks_error_set(why, KS_E_UNSUPPORTED, "%s", ks_json_text(survey->facts, "problem"));
    return trtexec && !ks_trtexec_limits(unsupported, trtexec, device, why);
}

const struct ks_driver ks_tensorrt_driver = {
    .workload = "tensorrt",
    .survey = survey,
    .supports = supports,
    .prepare = ks_trtexec_prepare,
    .profile = ks_trtexec_profile,
    .time = ks_trtexec_time,
};
