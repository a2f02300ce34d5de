/* Finds AMD's GPUs with rocminfo, and the profiler that traces them. */
#include "collectors/tools/amd/amd.h"

#include "collectors/tools/amd/agents.h"
#include "collectors/tools/tool.h"
#include "core/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char default_folder[] = "/opt/rocm", id_prefix[] = "AMD-", pci_prefix[] = "AMD-pci-";
enum { MAX_OUTPUT_BYTES = 4 << 20, MAX_VERSION_BYTES = 256 };

static const struct ks_component_info
    rocm_info = {"ROCm", "AMD's GPUs",
                 "install ROCm with rocminfo, name its folder in the setting rocm, and put the "
                 "user in the group that owns /dev/kfd, usually render"},
    profiler_info = {"rocprofv3", "kernels and layers on AMD's GPUs",
                     "install rocprofiler-sdk, of ROCm 6.2 or later, or name the program in the "
                     "setting rocprofv3"};

static const char *folder_of(const json_t *settings)
{
    const char *given = ks_json_text(settings, "rocm");
    return given ? given : default_folder;
}

int ks_amd_find(char out[PATH_MAX], const json_t *settings, const char *setting, const char *name,
                struct ks_error *err)
{
    if (!ks_json_text(settings, setting) &&
        snprintf(out, PATH_MAX, "%s/bin/%s", folder_of(settings), name) < PATH_MAX &&
        !access(out, X_OK))
        return 0;
    return ks_tool_find(out, settings, setting, name, NULL, err);
}

bool ks_amd_is_wanted(const struct ks_survey *survey)
{
    for (size_t i = 0; i < survey->probe.devices.count; i++)
        if (((const struct ks_device *)ks_list_at(&survey->probe.devices, i))->kind ==
            KS_DEVICE_AMD)
            return true;
    return ks_json_text(survey->settings, "rocm");
}

const char *ks_amd_runtime_id(char out[KS_AMD_ID_SIZE], const struct ks_device *device)
{
    const char *index = device->name ? strchr(device->name, ':') : NULL;
    if (ks_text_starts(device->uuid, id_prefix) && !ks_text_starts(device->uuid, pci_prefix))
        snprintf(out, KS_AMD_ID_SIZE, "GPU-%s", device->uuid + strlen(id_prefix));
    else
        snprintf(out, KS_AMD_ID_SIZE, "%s", index ? index + 1 : "");
    return out;
}

/* Of the installation that holds the program. A distribution's packages have no such file. */
static json_t *version_beside(const char *program)
{
    struct ks_buf file = KS_BUF(MAX_VERSION_BYTES);
    struct ks_error absent;
    char real[PATH_MAX], path[PATH_MAX + 32];
    json_t *version = NULL;
    if (!realpath(program, real))
        return NULL;
    snprintf(path, sizeof path, "%.*s/../.info/version", (int)(strrchr(real, '/') - real), real);
    if (!ks_buf_read_file(&file, path, &absent)) {
        size_t size = strspn(ks_buf_text(&file), "0123456789.");
        version = size ? json_stringn(file.data, size) : NULL;
    }
    ks_buf_free(&file);
    return version;
}

/* Narrows and reorders `chosen` as a runtime does by a list of positions and starts of ids. The
 * list ends at the first item that selects nothing. */
static size_t choose(size_t *chosen, size_t count, const struct ks_amd_agents *agents,
                     const char *list)
{
    size_t before[KS_AMD_MAX_GPUS], kept = 0;
    memcpy(before, chosen, count * sizeof *chosen);
    while (*list && kept < count) {
        char item[KS_AMD_TEXT_SIZE];
        int size = (int)strcspn(list, ",");
        snprintf(item, sizeof item, "%.*s", size, list);
        list += size + (list[size] == ',');
        const char *word = ks_text_trim(item);
        int64_t found = -1;
        for (size_t i = 0; i < count && ks_text_begins(word, "GPU-"); i++)
            found = ks_text_begins(agents->gpus[before[i]].id, word) ? (int64_t)i : found;
        if ((found < 0 && !ks_text_int(word, &found)) || found < 0 || found >= (int64_t)count)
            break;
        chosen[kept++] = before[found];
    }
    return kept;
}

/* Whether the variables that kernscope was started with leave the GPU to it. */
static bool is_ours(const struct ks_amd_agents *agents, size_t index, const char *rocr)
{
    const char *hip = getenv("HIP_VISIBLE_DEVICES");
    size_t chosen[KS_AMD_MAX_GPUS], count = agents->count;
    for (size_t i = 0; i < count; i++)
        chosen[i] = i;
    if (rocr)
        count = choose(chosen, count, agents, rocr);
    if (hip && *hip)
        count = choose(chosen, count, agents, hip);
    while (count && chosen[count - 1] != index)
        count--;
    return count;
}

/* One without an id of its own is known by its place on the bus. */
static void name_uuid(char out[KS_AMD_ID_SIZE], const struct ks_amd_agents *agents, size_t index)
{
    const struct ks_amd_gpu *gpu = &agents->gpus[index];
    size_t earlier = 0;
    for (size_t i = 0; i < index; i++)
        earlier += agents->gpus[i].pci == gpu->pci;
    if (*gpu->id)
        snprintf(out, KS_AMD_ID_SIZE, "%s%.16s", id_prefix, gpu->id + strlen("GPU-"));
    else
        snprintf(out, KS_AMD_ID_SIZE, "%s%04" PRIx64 "-%zu", pci_prefix,
                 (uint64_t)ks_max(gpu->pci, 0), earlier);
}

struct rocm {
    struct ks_amd_agents agents;
    char rocminfo[PATH_MAX], profiler[PATH_MAX];
    json_t *version;
    json_t *visible; /* ROCR_VISIBLE_DEVICES, or NULL */
};

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

static int add_device(struct ks_list *devices, const struct rocm *rocm, size_t index,
                      struct ks_error *err)
{
    const struct ks_amd_gpu *gpu = &rocm->agents.gpus[index];
    char name[KS_AMD_ID_SIZE], uuid[KS_AMD_ID_SIZE];
    snprintf(name, sizeof name, "amd:%zu", index);
    name_uuid(uuid, &rocm->agents, index);
    struct ks_device *device = ks_list_add(devices, err);
    if (!device || ks_text_set(&device->name, name, err) || ks_text_set(&device->uuid, uuid, err) ||
        ks_text_set(&device->model, *gpu->model ? gpu->model : gpu->target, err))
        return -1;
    device->kind = KS_DEVICE_AMD;
    device->memory_bytes = gpu->memory_bytes;
    device->environment =
        json_pack("{sO* ss* ss* so*}", "rocm", rocm->version, "driver",
                  or_null(rocm->agents.driver), "architecture", or_null(gpu->target), "sms",
                  gpu->units > 0 ? json_integer(gpu->units) : NULL);
    device->libraries = json_pack("{ss*}", "rocprofv3", or_null(rocm->profiler));
    return device->environment && device->libraries ? 0 : ks_fail_memory(err);
}

/* Its complaint is the first of them, and advice follows. */
static void quote_red_line(struct ks_error *why, const char *output)
{
    static const char red[] = "[31m", escapes[] = "\033\n";
    const char *line = strstr(output, red);
    if (line)
        ks_error_set(why, why->code, "rocminfo says: %.*s",
                     (int)strcspn(line + strlen(red), escapes), line + strlen(red));
}

/* rocminfo is shown every GPU, so that the positions are those which a program can be given. */
static int list_agents(struct rocm *rocm, const json_t *settings, struct ks_error *why)
{
    if (ks_amd_find(rocm->rocminfo, settings, "rocminfo", "rocminfo", why))
        return ks_fail(why, KS_E_UNSUPPORTED, "rocminfo is neither in %.300s/bin nor in PATH",
                       folder_of(settings));
    rocm->version = version_beside(rocm->rocminfo);
    rocm->visible = json_string(getenv("ROCR_VISIBLE_DEVICES"));
    unsetenv("ROCR_VISIBLE_DEVICES");
    struct ks_buf output = KS_BUF(MAX_OUTPUT_BYTES);
    json_auto_t *argv = json_pack("[s]", rocm->rocminfo);
    int status = ks_tool_ask(&output, "rocminfo", argv, NULL, why);
    if (status)
        quote_red_line(why, ks_buf_text(&output));
    else
        ks_amd_agents_read(&rocm->agents, output.data);
    ks_buf_free(&output);
    if (!status && !rocm->agents.count)
        return ks_fail(why, KS_E_UNSUPPORTED, "rocminfo lists no GPU");
    return status;
}

static int note_profiler(struct rocm *rocm, struct ks_survey *survey, struct ks_error *err)
{
    struct ks_error why;
    bool missing = ks_amd_find(rocm->profiler, survey->settings, "rocprofv3", "rocprofv3", &why);
    if (missing)
        *rocm->profiler = '\0';
    json_auto_t *version = missing ? NULL : version_beside(rocm->profiler);
    return ks_probe_note(&survey->probe, &profiler_info, rocm->profiler, json_string_value(version),
                         missing ? &why : NULL, err);
}

int ks_amd_survey(struct ks_survey *survey, struct ks_error *err)
{
    struct rocm *rocm = calloc(1, sizeof *rocm);
    if (!rocm)
        return ks_fail_memory(err);
    struct ks_error why;
    bool missing = list_agents(rocm, survey->settings, &why);
    bool failed = ks_probe_note(&survey->probe, &rocm_info, rocm->rocminfo,
                                json_string_value(rocm->version), missing ? &why : NULL, err) ||
                  (!missing && note_profiler(rocm, survey, err));
    for (size_t i = 0; !failed && i < rocm->agents.count; i++)
        failed = is_ours(&rocm->agents, i, json_string_value(rocm->visible)) &&
                 add_device(&survey->probe.devices, rocm, i, err);
    json_decref(rocm->version);
    json_decref(rocm->visible);
    free(rocm);
    return failed ? -1 : 0;
}
