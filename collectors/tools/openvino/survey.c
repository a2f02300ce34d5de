/* Finds benchmark_app, and the Intel GPUs that it can use. */
#include "collectors/tools/openvino/openvino.h"
#include "core/builtin.h"
#include "core/set.h"
#include "core/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_HELP_BYTES = 1 << 20, MAX_GPUS = 64, UUID_DIGITS = 32, FIRST_YEAR = 2023 };

static const struct ks_component_info component = {
    "OpenVINO", "the openvino workload, and Intel's GPUs",
    "pip install openvino, and set python to that environment's Python; or set benchmark_app to "
    "the program's path"};

json_t *ks_openvino_variables(void)
{
    /* Its Python package reports each import to Intel, except in what it takes for a CI job. */
    return json_pack("{ss ss}", "CI", "true", "PYTHONUNBUFFERED", "1");
}

int ks_openvino_ask_help(struct ks_buf *help, const char *tool, struct ks_error *err)
{
    json_auto_t *argv = json_pack("[ss]", tool, "-h"), *env = ks_openvino_variables();
    *help = KS_BUF(MAX_HELP_BYTES);
    return argv && env ? ks_tool_ask(help, KS_OPENVINO_TOOL, argv, env, err) : ks_fail_memory(err);
}

/* The help ends with "Available target devices:  CPU  GPU.0  GPU.1". A GPU of several tiles is
 * listed whole and then as GPU.0.0 and so on. */
static int list_gpus(json_t *gpus, const char *tool, struct ks_error *err)
{
    static const char heading[] = "Available target devices:";
    struct ks_buf help;
    int status = ks_openvino_ask_help(&help, tool, err);
    char *rest = help.data ? strstr(help.data, heading) : NULL;
    status = rest ? 0 : status;
    for (char *word; !status && (word = strsep(&rest, " \t\r\n:,"));) {
        int64_t number;
        if (json_array_size(gpus) < MAX_GPUS &&
            (ks_text_is(word, "GPU") ||
             (ks_text_starts(word, "GPU.") && ks_text_int(word + strlen("GPU."), &number))))
            status = ks_json_push(gpus, json_string(word), err);
    }
    ks_buf_free(&help);
    return status;
}

/* Intel's own is made of the model and the place on the bus, so it recurs on other machines. */
static int set_uuid(struct ks_device *device, const char *own, const char *target,
                    struct ks_error *err)
{
    char host[HOST_NAME_MAX + 1] = "", uuid[128];
    gethostname(host, sizeof host - 1);
    bool known = own && strspn(own, "0123456789abcdef") == UUID_DIGITS && own[strspn(own, "0")];
    snprintf(uuid, sizeof uuid, "INTEL-%08" PRIx32 "-%.32s", (uint32_t)ks_hash(host, strlen(host)),
             known ? own : target);
    return ks_text_set(&device->uuid, uuid, err);
}

static int64_t number_of(const json_t *properties, const char *key)
{
    const char *text = ks_json_text(properties, key);
    int64_t number;
    return text && ks_text_int(text, &number) && number > 0 ? number : KS_NULL;
}

static int add_gpu(struct ks_probe *probe, size_t index, const char *target,
                   const json_t *properties, const char *doubt, struct ks_error *err)
{
    const char *model = ks_json_text(properties, "FULL_DEVICE_NAME");
    const char *architecture = ks_json_text(properties, "DEVICE_ARCHITECTURE");
    int64_t units = number_of(properties, "GPU_EXECUTION_UNITS_COUNT");
    architecture = architecture ? strstr(architecture, "arch=") : NULL;
    char name[32];
    snprintf(name, sizeof name, "intel:%zu", index);
    struct ks_device *device = ks_list_add(&probe->devices, err);
    if (!device || ks_text_set(&device->name, name, err) ||
        ks_text_set(&device->model, model ? model : "Intel GPU", err) ||
        ks_text_set(&device->reason, doubt, err) ||
        set_uuid(device, ks_json_text(properties, "DEVICE_UUID"), target, err))
        return -1;
    device->kind = KS_DEVICE_INTEL;
    device->memory_bytes = number_of(properties, "GPU_DEVICE_TOTAL_MEM_SIZE");
    device->libraries = json_object();
    device->environment = json_pack("{ss ss* so*}", KS_OPENVINO_TARGET, target, "architecture",
                                    architecture ? architecture + strlen("arch=") : NULL,
                                    "execution_units", units > 0 ? json_integer(units) : NULL);
    return device->environment && device->libraries ? 0 : ks_fail_memory(err);
}

/* The plugin lists every GPU that has an OpenCL driver. KS_NULL if its maker is not known. */
static int64_t is_intel(const json_t *properties)
{
    const char *architecture = ks_json_text(properties, "DEVICE_ARCHITECTURE");
    const char *model = ks_json_text(properties, "FULL_DEVICE_NAME");
    if (architecture && strstr(architecture, "vendor=0x"))
        return strstr(architecture, "vendor=0x8086") != NULL;
    return model ? strcasestr(model, "intel") != NULL : KS_NULL;
}

static int add_gpus(struct ks_probe *probe, const json_t *gpus, const json_t *found,
                    struct ks_error *err)
{
    const char *doubt = NULL;
    for (size_t i = 0; i < probe->devices.count; i++)
        if (((struct ks_device *)ks_list_at(&probe->devices, i))->kind != KS_DEVICE_CPU)
            doubt = "OpenVINO lists this GPU, but it may be another maker's; put the folder of "
                    "libopenvino_c.so in the setting library_path, so that it can be asked";
    for (size_t i = 0, count = 0; i < json_array_size(gpus); i++) {
        const char *target = json_string_value(json_array_get(gpus, i));
        const json_t *properties = json_object_get(found, target);
        int64_t intel = is_intel(properties);
        if (intel && add_gpu(probe, count++, target, properties, intel == 1 ? NULL : doubt, err))
            return -1;
    }
    return 0;
}

static int check_version(const char *version, struct ks_error *err)
{
    char year[sizeof "2023"];
    int64_t number;
    snprintf(year, sizeof year, "%.4s", version ? version : "");
    if (ks_text_int(year, &number) && number < FIRST_YEAR)
        return ks_fail(err, KS_E_UNSUPPORTED, "OpenVINO %.40s is too old; %d or later is needed",
                       version, FIRST_YEAR);
    return 0;
}

int ks_openvino_survey(struct ks_survey *survey, struct ks_error *err)
{
    struct ks_probe *probe = &survey->probe;
    char tool[PATH_MAX];
    struct ks_error problem;
    json_auto_t *gpus = json_array(), *found = NULL;
    bool works =
        !ks_tool_find(tool, survey->settings, KS_OPENVINO_TOOL, KS_OPENVINO_TOOL, NULL, &problem) &&
        !list_gpus(gpus, tool, &problem);
    if (works)
        found = ks_openvino_properties(tool, gpus, probe->library_path);
    const char *version = ks_json_text(found, "version");
    if (!works || check_version(version, &problem))
        return ks_json_put(survey->facts, "problem", json_string(problem.message), err)
                   ? -1
                   : ks_probe_note(probe, &component, NULL, NULL, &problem, err);
    if (add_gpus(probe, gpus, found, err))
        return -1;
    for (size_t i = 0; i < probe->devices.count; i++) {
        struct ks_device *device = ks_list_at(&probe->devices, i);
        if (device->kind != KS_DEVICE_CPU && device->kind != KS_DEVICE_INTEL)
            continue;
        if (!device->libraries)
            device->libraries = json_object();
        if (ks_json_put(device->libraries, KS_OPENVINO_TOOL, json_string(tool), err))
            return -1;
    }
    return ks_probe_note(probe, &component, tool, version, NULL, err);
}

int ks_openvino_check_precision(const char *precision, int64_t kind, struct ks_error *err)
{
    if (ks_text_is(precision, "tf32") || ks_text_is(precision, "fp8"))
        return ks_fail(err, KS_E_UNSUPPORTED, "OpenVINO cannot be asked to run in %s", precision);
    if (kind != KS_DEVICE_CPU && ks_text_is(precision, "bf16"))
        return ks_fail(err, KS_E_UNSUPPORTED, "OpenVINO runs bf16 only on the CPU; use fp16");
    return 0;
}

bool ks_openvino_supports(json_t *unsupported, const struct ks_survey *survey,
                          const struct ks_device *device, struct ks_error *why)
{
    const char *problem = ks_json_text(survey->facts, "problem");
    if (problem) {
        ks_error_set(why, KS_E_UNSUPPORTED, "%s", problem);
        return false;
    }
    for (const char *const *precision = ks_precision_names; *precision; precision++) {
        char key[32];
        snprintf(key, sizeof key, "precision=%s", *precision);
        if (ks_openvino_check_precision(*precision, device->kind, why) &&
            ks_json_put(unsupported, key, json_string(why->message), why))
            return false;
    }
    return true;
}
