/* Composable Kernel's ckProfiler. Every execution times all instances. The least of many noisy
 * times is too low, so a round never reports one that was chosen for being the least. */
#include "collectors/tools/amd/amd.h"
#include "collectors/tools/ckprofiler/arguments.h"
#include "collectors/tools/tool.h"
#include "core/builtin.h"
#include "core/text.h"

static const char program[] = "ckProfiler", setting[] = "ckprofiler", log_path[] = "ckprofiler.log";
enum { MAX_LOG_BYTES = 64 << 20 };

static int survey(struct ks_survey *survey, struct ks_error *err)
{
    static const struct ks_component_info info = {
        setting, "the ckprofiler workload",
        "install ROCm's package composablekernel-ckprofiler, or build it and name it in the "
        "setting "
        "ckprofiler"};
    char path[PATH_MAX];
    struct ks_error why;
    if (!ks_amd_is_wanted(survey))
        return 0;
    bool missing = ks_amd_find(path, survey->settings, setting, program, &why);
    for (size_t i = 0; !missing && i < survey->probe.devices.count; i++) {
        struct ks_device *device = ks_list_at(&survey->probe.devices, i);
        if (device->kind == KS_DEVICE_AMD &&
            ks_json_put(device->libraries, setting, json_string(path), err))
            return -1;
    }
    return ks_probe_note(&survey->probe, &info, path, NULL, missing ? &why : NULL, err);
}

static bool supports(json_t *unsupported, const struct ks_survey *survey,
                     const struct ks_device *device, struct ks_error *why)
{
    char path[PATH_MAX];
    (void)device;
    return !ks_amd_find(path, survey->settings, setting, program, why) &&
           !ks_json_put(unsupported, "precision=tf32", json_string(KS_CK_NO_TF32), why);
}

/* What an execution printed, and how it ended. */
struct outcome {
    struct ks_buf output;
    bool failed;
    struct ks_error failure;
};

/* Fails only if nothing can be learned from the output: even the usage comes with status 1. */
static int execute(struct outcome *outcome, struct ks_drive *drive, json_t *arguments,
                   struct ks_error *err)
{
    static const char *const refusals[] = {"is not implemented", "cannot find operation"};
    char path[PATH_MAX];
    if (ks_amd_find(path, drive->settings, setting, program, err))
        return -1;
    json_auto_t *argv = json_pack("[s]", path);
    if (json_array_extend(argv, arguments))
        return ks_fail_memory(err);
    struct ks_invocation invocation = {program, argv, .log = log_path,
                                       .quiet = json_array_size(arguments) == 1};
    outcome->failed = ks_tool_run(drive, invocation, &outcome->failure);
    if (outcome->failed && outcome->failure.code != KS_E_FAILED) {
        *err = outcome->failure;
        return -1;
    }
    if (ks_buf_read_file(&outcome->output, log_path, err))
        return -1;
    for (size_t i = 0; outcome->failed && i < KS_COUNT(refusals); i++)
        if (strstr(ks_buf_text(&outcome->output), refusals[i]))
            return ks_fail(err, KS_E_UNSUPPORTED, "%s", outcome->failure.message);
    return 0;
}

static int ask_usage(struct ks_drive *drive, struct ks_error *err)
{
    struct outcome outcome = {.output = KS_BUF(MAX_LOG_BYTES)};
    json_auto_t *arguments = json_pack("[s]", ks_ck_operation(drive->params));
    int status = execute(&outcome, drive, arguments, err);
    if (!status)
        status = ks_json_put(drive->state, "usage",
                             json_sprintf("%s", ks_buf_text(&outcome.output)), err);
    ks_buf_free(&outcome.output);
    return status;
}

/* The instance whose line comes before a complaint is the one that is wrong. */
static int check_results(const char *output, struct ks_error *err)
{
    const char *wrong = strstr(output, "Error: Incorrect"), *name = NULL;
    for (const char *at = output; wrong && (at = strstr(at, "GB/s, ")) && at < wrong; at++)
        name = at + strlen("GB/s, ");
    if (!wrong)
        return 0;
    name = name ? name : "an instance";
    return ks_fail(err, KS_E_FAILED, "ckProfiler found that %.*s is wrong: %.*s",
                   (int)ks_min((int64_t)strcspn(name, "\n"), KS_MAX_TACTIC_NAME), name,
                   (int)strcspn(wrong, "\n"), wrong);
}

/* With no instance for the problem a GEMM names no best, and with none at all it crashes. */
static bool all_refused(const struct ks_run *found)
{
    int64_t refused = 0;
    for (size_t i = 0; i < found->tactics.count; i++)
        refused +=
            ((const struct ks_tactic *)ks_list_at(&found->tactics, i))->status == KS_TACTIC_REFUSED;
    return found->head.status == KS_RUN_UNSUPPORTED ||
           refused == ks_json_int(found->head.figures, "instances");
}

static bool times_best_again(const struct ks_drive *drive)
{
    return ks_ck_times_best_again(drive->params, ks_json_text(drive->state, "usage"));
}

/* Up to ROCm 6.0, a GEMM that went well exits with 1. */
static bool ended_well(const struct outcome *outcome, const struct ks_drive *drive)
{
    return !outcome->failed ||
           (ks_text_is(ks_json_text(drive->params, "op"), "gemm") && !times_best_again(drive) &&
            ks_text_starts(outcome->failure.message, "ckProfiler exited with status 1;"));
}

static int judge(struct ks_run *found, const struct outcome *outcome, const struct ks_drive *drive,
                 bool verify, struct ks_error *err)
{
    const char *output = ks_buf_text(&outcome->output);
    struct ks_error unread;
    if (check_results(output, err))
        return -1;
    bool read = !ks_tool_read(found, (const char *[]){log_path, NULL}, &unread);
    if (read && all_refused(found))
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "each of ckProfiler's %zu instances \"does not support this problem\"; most "
                       "need sizes that are multiples of 8",
                       found->tactics.count);
    if (read && ended_well(outcome, drive) && found->head.status == KS_RUN_OK &&
        (verify || found->head.latency_ns.mean != KS_NULL))
        return 0;
    if (outcome->failed || !read)
        *err = outcome->failed ? outcome->failure : unread;
    else
        ks_error_set(err, KS_E_FAILED,
                     "ckProfiler timed no instance; build it with CK_TIME_KERNEL");
    return -1;
}

static int profile_instances(struct ks_run *found, struct ks_drive *drive, bool verify,
                             struct ks_error *err)
{
    struct outcome outcome = {.output = KS_BUF(MAX_LOG_BYTES)};
    json_auto_t *arguments = json_array();
    ks_run_clear(found);
    ks_run_init(found);
    bool failed = ks_ck_arguments(arguments, drive->params, ks_json_text(drive->state, "usage"),
                                  verify, err) ||
                  execute(&outcome, drive, arguments, err) ||
                  judge(found, &outcome, drive, verify, err);
    ks_buf_free(&outcome.output);
    return failed ? -1 : 0;
}

static int note_method(struct ks_drive *drive, struct ks_error *err)
{
    struct ks_run_head *head = &drive->run->head;
    bool nchw = ks_text_is(ks_json_text(drive->params, "layout"), "nchw");
    bool narrow = ks_precision_input_bytes(ks_precision_from_params(drive->params)) == 1;
    const char *const notes[][2] = {
        {"latency", times_best_again(drive)
                        ? "Each round searches anew, and is ckProfiler's second timing of its best "
                          "instance; tactics are those of a first search."
                        : "Each round is the time of the instance that a first search chose, whose "
                          "own time among the tactics may be too low by luck."},
        {"cache", "Launches follow each other on the same operands, so caches are warm."},
        {"layout", nchw ? "Instances for nchw may change the layout, which is timed." : NULL},
        {"precision", narrow ? "The result has the 8-bit type of the inputs." : NULL},
    };
    for (size_t i = 0; i < KS_COUNT(notes); i++)
        if (notes[i][1] && ks_run_note(head, notes[i][0], err, "%s", notes[i][1]))
            return -1;
    return 0;
}

static int prepare(struct ks_drive *drive, struct ks_error *err)
{
    struct ks_run found;
    ks_run_init(&found);
    bool verify = json_is_true(json_object_get(drive->params, "verify"));
    bool failed = ask_usage(drive, err) ||
                  (verify && profile_instances(&found, drive, true, err)) ||
                  profile_instances(&found, drive, false, err) ||
                  ks_json_put(drive->state, "chosen",
                              json_string(found.head.tactic ? found.head.tactic : ""), err) ||
                  ks_tool_keep(drive, &found, err) || note_method(drive, err);
    ks_run_clear(&found);
    return failed ? -1 : 0;
}

/* Makes it the run's result. Tactics come fastest first, and a few may have one name. */
static int replay_choice(struct ks_run *found, const char *chosen, struct ks_error *err)
{
    for (size_t i = 0; i < found->tactics.count; i++) {
        const struct ks_tactic *tactic = ks_list_at(&found->tactics, i);
        if (tactic->time_ns != KS_NULL && ks_text_is(tactic->name, chosen)) {
            found->head.latency_ns.mean = tactic->time_ns;
            found->head.tflops = tactic->tflops;
            found->head.gbps = tactic->gbps;
            return 0;
        }
    }
    return ks_fail(err, KS_E_FAILED, "ckProfiler no longer times %.400s", chosen);
}

static int time_round(struct ks_drive *drive, struct ks_error *err)
{
    enum { SECOND_TIMING_LAUNCHES = 200 };
    struct ks_run_head *head = &drive->run->head;
    struct ks_round *round = NULL;
    struct ks_run found;
    ks_run_init(&found);
    const char *chosen = ks_json_text(drive->state, "chosen");
    bool again = times_best_again(drive);
    bool failed = profile_instances(&found, drive, false, err) ||
                  (!again && *chosen && replay_choice(&found, chosen, err)) ||
                  ks_text_set(&head->latency_method, found.head.latency_method, err) ||
                  !(round = ks_list_add(&drive->run->rounds, err));
    if (!failed) {
        round->latency_ns = head->latency_ns.median = head->latency_ns.mean =
            found.head.latency_ns.mean;
        round->iterations = again ? SECOND_TIMING_LAUNCHES : found.head.iterations;
        head->tflops = found.head.tflops;
        head->gbps = found.head.gbps;
    }
    ks_run_clear(&found);
    return failed ? -1 : 0;
}

const struct ks_driver ks_ckprofiler_driver = {
    .workload = "ckprofiler",
    .survey = survey,
    .supports = supports,
    .prepare = prepare,
    .time = time_round,
};
