/* Starts runner/__main__.py, which says what the two exchange. */
#include "collectors/tools/cache.h"
#include "collectors/tools/pytorch/pytorch.h"
#include "collectors/tools/tool.h"
#include "core/absorb.h"
#include "core/conv.h"
#include "core/frame.h"
#include "core/paths.h"
#include "core/text.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define REPORT KS_TOOL_FOLDER "/report.json"
enum { MAX_REPORT_BYTES = 32 << 20 };

/* glibc moves these two limits with what a process has freed, up to these values, and below them
 * each large tensor costs its page faults anew. So one point would speed up the next. */
static const char *const fixed_variables[][2] = {{"MALLOC_MMAP_THRESHOLD_", "33554432"},
                                                 {"MALLOC_TRIM_THRESHOLD_", "67108864"},
                                                 {"OMP_WAIT_POLICY", "passive"},
                                                 {"KMP_BLOCKTIME", "0"}};

static int command(json_t **argv, json_t **env, const struct ks_drive *drive, const char *verb,
                   struct ks_error *err)
{
    char runner[PATH_MAX];
    const char *python = ks_json_text(drive->device.libraries, "python");
    if (!python)
        return ks_fail(err, KS_E_UNSUPPORTED, "no Python was found; see kernscope doctor");
    if (ks_path_of_sibling(runner, KS_PYTORCH_RUNNER, err))
        return -1;
    json_auto_t *request =
        json_pack("{sO sO sO?}", "params", drive->params, "state", drive->state, "max_memory_bytes",
                  json_object_get(drive->request, "max_memory_bytes"));
    struct ks_buf text = KS_FRAME_BUFFER;
    ks_json_write(&text, request, JSON_COMPACT);
    *argv = json_pack("[sssss]", python, "-B", runner, verb, ks_buf_text(&text));
    *env = ks_pytorch_variables(&drive->device);
    int status = request && *argv ? ks_buf_check(&text, "the request", err) : ks_fail_memory(err);
    ks_buf_free(&text);
    for (size_t i = 0; !status && i < KS_COUNT(fixed_variables); i++)
        status = ks_json_put(*env, fixed_variables[i][0], json_string(fixed_variables[i][1]), err);
    return status;
}

static int read_json(json_t **out, const char *path, struct ks_error *err)
{
    struct ks_buf text = KS_BUF(MAX_REPORT_BYTES);
    bool failed = ks_buf_read_file(&text, path, err) ||
                  ks_json_parse(out, text.data, text.size, "the runner's report", err);
    ks_buf_free(&text);
    return failed ? -1 : 0;
}

/* The runner's own account of a failure is better than its last lines. */
static int execute(json_t **report, struct ks_drive *drive, const char *verb, bool observed,
                   struct ks_error *err)
{
    json_auto_t *argv = NULL, *env = NULL;
    if (command(&argv, &env, drive, verb, err))
        return -1;
    struct ks_invocation invocation = {
        "PyTorch", argv, env, .observed = observed, .iteration = "^\\(iteration\\)$", .warmup = 1};
    int status = ks_tool_run(drive, invocation, err);
    if (status && access(REPORT, F_OK))
        return -1;
    return read_json(report, REPORT, err) || ks_frame_check(*report, err) ? -1 : status;
}

/* The trace has the ranges' times, and the report says what they are. */
static int describe_ranges(struct ks_list *ranges, const json_t *layers, struct ks_error *err)
{
    json_auto_t *by_name = json_object();
    size_t at;
    json_t *layer;
    json_array_foreach (layers, at, layer) {
        const char *name = ks_json_text(layer, "name");
        if (name && (ks_json_put(layer, "order", json_integer((json_int_t)at), err) ||
                     ks_json_put(by_name, name, json_incref(layer), err)))
            return -1;
    }
    for (size_t i = 0; i < ranges->count; i++) {
        struct ks_layer *range = ks_list_at(ranges, i);
        if (!(layer = json_object_get(by_name, range->name)))
            continue;
        json_auto_t *whole = ks_record_to_json(&ks_layer_schema, range);
        if (json_object_update(whole, layer))
            return ks_fail_memory(err);
        ks_record_clear(&ks_layer_schema, range);
        if (ks_record_from_json(&ks_layer_schema, range, whole, err))
            return -1;
    }
    return 0;
}

static int keep(struct ks_drive *drive, const json_t *report, struct ks_error *err)
{
    struct ks_run found;
    ks_run_init(&found);
    const json_t *layers = json_object_get(report, "layers");
    bool failed = ks_record_from_json(&ks_run_schema, &found.head, report, err);
    if (!failed && layers)
        failed = found.head.layer_ns == KS_NULL ? describe_ranges(&drive->run->layers, layers, err)
                                                : ks_list_from_json(&found.layers, layers, err);
    drive->run->head.latency_ns = found.head.latency_ns;
    failed = failed || ks_tool_keep(drive, &found, err);
    ks_run_clear(&found);
    return failed ? -1 : 0;
}

/* The compilers' caches hold absolute paths, so the entry is made empty and filled in place. */
static int make_nothing(const char *folder, void *context, struct ks_error *err)
{
    (void)folder, (void)context, (void)err;
    return 0;
}

static int open_cache(char folder[PATH_MAX], bool *made, struct ks_drive *drive,
                      struct ks_error *err)
{
    const char *torch = ks_json_text(drive->device.libraries, "torch");
    struct stat installed;
    if (!torch || stat(torch, &installed))
        return ks_fail(err, KS_E_UNSUPPORTED, "PyTorch is gone; restart the daemon to find it");
    json_t *params = json_copy(drive->params);
    json_object_del(params, "limit_s");
    json_t *key = json_pack("{ss so ss? sI sI}", "torch", torch, "params", params, "device",
                            drive->device.model, "threads", (json_int_t)drive->threads, "installed",
                            (json_int_t)installed.st_ctime);
    return ks_cache_get(folder, made, drive, key, make_nothing, NULL, err)
               ? -1
               : ks_json_put(drive->state, "cache", json_string(folder), err);
}

/* Only the first compilation starts from nothing, so later ones report its time. */
static int compile(struct ks_drive *drive, const char *folder, bool first, struct ks_error *err)
{
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/figures.json", folder);
    json_auto_t *report = NULL, *figures = NULL;
    struct ks_error unread;
    if (execute(&report, drive, "prepare", false, err))
        return -1;
    if (first)
        (void)json_dump_file(json_object_get(report, "figures"), path, 0);
    else if (read_json(&figures, path, &unread) || json_object_set(report, "figures", figures))
        json_object_del(report, "figures");
    return keep(drive, report, err);
}

static int put_conv(json_t *state, const json_t *params, struct ks_error *err)
{
    struct ks_conv c = ks_conv_from_params(params);
#define SIZE(member) #member, (json_int_t)c.member
    return ks_json_put(state, "conv",
                       json_pack("{sI sI sI sI sI sI sI sI sI}", SIZE(channels), SIZE(out_channels),
                                 SIZE(size), SIZE(out_size), SIZE(kernel), SIZE(stride),
                                 SIZE(groups), SIZE(padding), SIZE(dilation)),
                       err);
}

/* An eager model has nothing to prepare, and starting PyTorch takes seconds. */
static int prepare(struct ks_drive *drive, struct ks_error *err)
{
    char folder[PATH_MAX];
    bool compiled = json_is_true(json_object_get(drive->params, "compile")), made = false;
    if (ks_json_put(drive->state, "gpu", json_boolean(drive->device.kind != KS_DEVICE_CPU), err) ||
        ks_json_put(drive->state, "threads", json_integer(drive->threads), err) ||
        (ks_text_is(ks_json_text(drive->params, "model"), "conv") &&
         put_conv(drive->state, drive->params, err)))
        return -1;
    /* MIOpen compiles its kernels when they are first used. */
    if ((compiled || drive->device.kind == KS_DEVICE_AMD) && open_cache(folder, &made, drive, err))
        return -1;
    return compiled ? compile(drive, folder, made, err) : 0;
}

static int profile(struct ks_drive *drive, struct ks_error *err)
{
    json_auto_t *report = NULL;
    return execute(&report, drive, "profile", drive->device.kind != KS_DEVICE_CPU, err)
               ? -1
               : keep(drive, report, err);
}

static int load(json_t **reply, struct ks_drive *drive, struct ks_error *err)
{
    (void)reply;
    json_auto_t *argv = NULL, *env = NULL;
    return command(&argv, &env, drive, "load", err) ? -1 : ks_tool_become(drive, argv, env, err);
}

const struct ks_driver ks_pytorch_driver = {
    .workload = "pytorch",
    .survey = ks_pytorch_survey,
    .supports = ks_pytorch_supports,
    .prepare = prepare,
    .profile = profile,
    .load = load,
};
