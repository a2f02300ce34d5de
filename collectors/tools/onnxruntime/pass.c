#include "collectors/tools/onnxruntime/pass.h"

#include "analysis/stats.h"
#include "collectors/tools/onnxruntime/session.h"
#include "collectors/tools/tool.h"
#include "core/clock.h"
#include "core/frame.h"
#include "core/paths.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RESULT_FILE "result.json"
/* ONNX Runtime stops recording at a million events, and old versions have three for a node. */
enum { MIN_RUNS = 3, MAX_RUNS = 200, MAX_NODE_RUNS = 100000 };
enum { REPORT_S = 20 };

static int run_all(struct ks_ints *samples_ns, const struct ks_ort_session *session, bool repeats,
                   int64_t nodes, struct ks_error *err)
{
    int64_t most = repeats ? ks_clamp(MAX_NODE_RUNS / ks_max(nodes, 1), MIN_RUNS, MAX_RUNS) : 1;
    int64_t ns, sum_ns = 0;
    for (int64_t i = repeats ? -KS_ORT_PASS_WARMUP : 0; i < most && (i < MIN_RUNS || sum_ns < KS_S);
         i++) {
        ks_ort_mark_begin("iteration");
        int status = ks_ort_session_run(&ns, session, err);
        ks_ort_mark_end();
        if (status || (i >= 0 && ks_ints_push(samples_ns, ns, err)))
            return -1;
        sum_ns += i < 0 ? 0 : ns;
    }
    return 0;
}

/* TensorRT builds for minutes without a word, and a silent tool is taken to hang. */
static void *show_work(void *unused)
{
    for (clock_t before = clock();; before = clock()) {
        sleep(REPORT_S);
        if (clock() - before > CLOCKS_PER_SEC / 10)
            fputs("TensorRT is still at work\n", stderr);
    }
    return unused;
}

int ks_ort_pass_main(const char *path)
{
    json_error_t problem;
    json_auto_t *task = json_load_file(path, 0, &problem);
    const json_t *plan = json_object_get(task, "plan");
    if (!plan) {
        fprintf(stderr, "%s is no task from `kernscope serve`\n", path);
        return 2;
    }
    unsigned extras = (unsigned)ks_json_int(task, "extras");
    int64_t began_ns = ks_monotonic_ns();
    struct ks_ort_session session;
    struct ks_ints samples_ns = {0};
    struct ks_error err;
    pthread_t reporter;
    if (json_object_get(plan, "tensorrt") && !pthread_create(&reporter, NULL, show_work, NULL))
        pthread_detach(reporter);
    fprintf(stderr, "loading %s\n", ks_json_text(plan, "model"));
    bool failed = ks_ort_session_open(&session, plan, extras, &err);
    if (!failed)
        fprintf(stderr, "running it in ONNX Runtime %s\n", session.version);
    failed = failed ||
             run_all(&samples_ns, &session, json_is_true(json_object_get(task, "repeats")),
                     ks_json_int(plan, "nodes"), &err) ||
             (extras & KS_ORT_PROFILES && ks_ort_session_end_profile(&session, &err));
    json_auto_t *result = failed ? ks_frame_from_error(&err)
                                 : json_pack("{sI sI}", "median_ns",
                                             (json_int_t)ks_latency_summary(&samples_ns).median,
                                             "wall_ns", (json_int_t)(ks_monotonic_ns() - began_ns));
    failed |= json_dump_file(result, RESULT_FILE, 0) != 0;
    ks_ints_free(&samples_ns);
    ks_ort_session_close(&session);
    return failed;
}

int ks_ort_own_command(json_t **out, const char *command, const json_t *content,
                       struct ks_error *err)
{
    static const char name[] = "onnxruntime.json";
    char worker[PATH_MAX];
    unsetenv("NVIDIA_TF32_OVERRIDE"); /* only the plan may set it */
    if (ks_path_of_sibling(worker, "kernscope-worker", err))
        return -1;
    if (json_dump_file(content, name, JSON_COMPACT))
        return ks_fail(err, KS_E_FAILED, "cannot write to the scratch folder: %s", strerror(errno));
    *out = json_pack("[sso]", worker, command, ks_path_absolute(name));
    return *out ? 0 : ks_fail_memory(err);
}

/* A status says more than the log. But TensorRT's own errors reach only the log. */
static int explain(const json_t *result, const json_t *plan, struct ks_error *err)
{
    struct ks_error own;
    if (!result || !ks_frame_check(result, &own))
        return -1;
    const char *logged = strstr(err->message, "  ERROR] ");
    bool adds = logged && json_object_get(plan, "tensorrt");
    bool no_memory = adds && (strstr(logged, "OutOfMemory") || strstr(logged, "out of memory"));
    return adds ? ks_fail(err, no_memory ? KS_E_NO_MEMORY : own.code,
                          "%.400s; TensorRT had said: %.*s", own.message,
                          (int)strcspn(logged + strlen("  ERROR] "), "|\033"),
                          logged + strlen("  ERROR] "))
                : ks_fail(err, own.code, "%s", own.message);
}

int ks_ort_pass_run(json_t **out, struct ks_drive *drive, const json_t *plan,
                    struct ks_ort_pass pass, struct ks_error *err)
{
    static const char path[] = KS_TOOL_FOLDER "/" RESULT_FILE;
    json_auto_t *argv = NULL, *task = json_pack("{sO si sb}", "plan", plan, "extras",
                                                (int)pass.extras, "repeats", pass.repeats);
    unlink(path);
    if (ks_ort_own_command(&argv, "onnxruntime", task, err))
        return -1;
    int status =
        ks_tool_run(drive,
                    (struct ks_invocation){"ONNX Runtime", argv, json_object_get(plan, "env"),
                                           .observed = pass.observed, .iteration = "^iteration$",
                                           .warmup = KS_ORT_PASS_WARMUP},
                    err);
    json_auto_t *result = json_load_file(path, 0, NULL);
    if (status)
        return explain(result, plan, err);
    if (!result)
        return ks_fail(err, KS_E_FAILED, "ONNX Runtime ended its process before it was done");
    *out = json_incref(result);
    return 0;
}
