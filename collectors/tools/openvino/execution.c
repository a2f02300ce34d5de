/* One execution of benchmark_app: its command line, its reports, and whether it did as told. */
#include "collectors/import/merge.h"
#include "collectors/tools/openvino/openvino.h"
#include "core/absorb.h"
#include "core/text.h"

#include <inttypes.h>
#include <unistd.h>

enum { MAX_SHAPES_BYTES = 1 << 16 };
static const char log_path[] = "benchmark_app.log";
static const char counters_path[] = KS_TOOL_FOLDER "/benchmark_average_counters_report.csv";
static const char json_path[] = KS_TOOL_FOLDER "/benchmark_report.json";

/* Times are printed in milliseconds with two decimals, and by new versions the smallest in
 * microseconds. Only the C++ tool's JSON report has more. */
static const int64_t coarse_ns = 10 * KS_US, fine_ns = 10;

static const char *target_of(const struct ks_drive *drive)
{
    const char *target = ks_json_text(drive->device.environment, KS_OPENVINO_TARGET);
    return target ? target : "CPU";
}

/* Of the layers that are not quantised. */
static const char *real_precision(const struct ks_drive *drive)
{
    const char *precision = ks_json_text(drive->params, "precision");
    return !ks_text_is(precision, "int8")        ? precision
           : drive->device.kind == KS_DEVICE_CPU ? "fp32"
                                                 : "fp16";
}

static int add_count(json_t *argv, const char *option, int64_t count, struct ks_error *err)
{
    return count > 0 ? ks_openvino_add(argv, option, json_sprintf("%" PRId64, count), err) : 0;
}

static int add_reports(json_t *argv, bool counters, bool json, struct ks_error *err)
{
    json_auto_t *more =
        counters ? json_pack("[ssssss]", "-report_type", "average_counters", "-report_folder", ".",
                             "-exec_graph_path", KS_OPENVINO_GRAPH)
        : json   ? json_pack("[sssss]", "-report_type", "no_counters", "-report_folder", ".",
                             "-json_stats")
                 : json_array();
    return json_array_extend(argv, more) ? ks_fail_memory(err) : 0;
}

static int make_command(json_t **out, const struct ks_drive *drive, struct ks_openvino_pass pass,
                        bool json, struct ks_error *err)
{
    const char *tool = ks_json_text(drive->device.libraries, KS_OPENVINO_TOOL);
    const char *precision = real_precision(drive);
    int64_t requests = ks_json_int(drive->params, "requests");
    bool cpu = drive->device.kind == KS_DEVICE_CPU;
    if (!tool)
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "benchmark_app was not found; `kernscope doctor` says how to get it");
    /* C++ takes a flag's value only after "=", and older Python then forgets the option before it.
     * Streams and threads may be set only without a hint, which also rules out automatic batching.
     */
    *out = json_pack("[ss ss ss ss ss ss]", tool, "-inference_only=true", "-m",
                     ks_json_text(json_object_get(drive->state, "model"), "path"), "-d",
                     target_of(drive), "-hint", "none", "-api", requests > 1 ? "async" : "sync",
                     "-infer_precision",
                     ks_text_is(precision, "fp32")   ? "f32"
                     : ks_text_is(precision, "fp16") ? "f16"
                                                     : precision);
    if (!*out)
        return ks_fail_memory(err);
    return add_count(*out, "-nireq", requests, err) ||
                   add_count(*out, "-nstreams", cpu ? ks_min(requests, drive->threads) : requests,
                             err) ||
                   add_count(*out, "-nthreads", cpu ? drive->threads : 0, err) ||
                   ks_openvino_add_shapes(*out, drive, err) ||
                   ks_openvino_add_values(*out, drive, err) ||
                   add_count(*out, "-niter", pass.iterations, err) ||
                   add_count(*out, "-t", pass.seconds, err) ||
                   add_reports(*out, pass.counters, json, err)
               ? -1
               : 0;
}

/* What a version or a device cannot do, rather than what went wrong. */
static bool is_refusal(const char *reason)
{
    static const char *const signs[] = {
        "available for async API only", /* 2023.0, of a dynamic model */
        "input filling in measurement loop only",
        "only in full mode",
        "could not broadcast input array", /* 2023.0, of a file that holds a batch */
        "INFERENCE_PRECISION_HINT",
        "Platform doesn't support",
        "No conversion rule found",
        "is not registered in the",
    };
    for (size_t i = 0; i < KS_COUNT(signs); i++)
        if (strstr(reason, signs[i]))
            return true;
    return false;
}

/* The last lines are mostly a Python's stack, and the log's own error says more. */
static int blame(const struct ks_run_head *head, struct ks_error *err)
{
    if (!head->reason || ks_text_starts(head->reason, KS_LOG_STOPS))
        return -1;
    enum ks_code code = head->status == KS_RUN_OUT_OF_MEMORY ? KS_E_NO_MEMORY
                        : is_refusal(head->reason)           ? KS_E_UNSUPPORTED
                                                             : KS_E_FAILED;
    return ks_fail(err, code, "benchmark_app says: %s", head->reason);
}

static int run_and_read(struct ks_run *out, struct ks_drive *drive, json_t *argv, bool quiet,
                        struct ks_error *err)
{
    json_auto_t *env = ks_openvino_variables();
    const char *paths[] = {log_path, NULL};
    struct ks_error unread;
    if (ks_tool_run(drive,
                    (struct ks_invocation){KS_OPENVINO_TOOL, argv, env, log_path, .quiet = quiet},
                    err))
        return err->code != KS_E_FAILED || ks_tool_read(out, paths, &unread)
                   ? -1
                   : blame(&out->head, err);
    if (ks_tool_read(out, paths, err))
        return -1;
    if (out->head.status == KS_RUN_OK && out->head.iterations > 0)
        return 0;
    ks_error_set(err, KS_E_FAILED, "benchmark_app ended without a result");
    return blame(&out->head, err);
}

/* Read with the log, counters that a cold start inflates would pass for those of another run. */
static int add_counters(struct ks_run *run, struct ks_error *err)
{
    struct ks_run counters;
    ks_run_init(&counters);
    bool failed = !access(counters_path, F_OK) &&
                  (ks_tool_read(&counters, (const char *[]){counters_path, NULL}, err) ||
                   ks_run_absorb(run, &counters, err));
    ks_run_clear(&counters);
    return failed ? -1 : 0;
}

static bool is_coarse(const struct ks_latency *latency)
{
    const int64_t times[] = {latency->median, latency->mean, latency->min, latency->max};
    for (size_t i = 0; i < KS_COUNT(times); i++)
        if (times[i] != KS_NULL && times[i] % coarse_ns)
            return false;
    return true;
}

static void refine(struct ks_run_head *head)
{
    struct ks_run report;
    struct ks_error unread;
    ks_run_init(&report);
    if (is_coarse(&head->latency_ns) && !access(json_path, F_OK) &&
        !ks_tool_read(&report, (const char *[]){json_path, NULL}, &unread) &&
        !is_coarse(&report.head.latency_ns))
        head->latency_ns = report.head.latency_ns;
    ks_run_clear(&report);
    head->resolution_ns = is_coarse(&head->latency_ns) ? coarse_ns : fine_ns;
}

/* The log's distinct shapes, as "1x128,2x8". */
static int check_shapes(const char *reported, const json_t *inputs, struct ks_error *err)
{
    struct ks_buf all = KS_BUF(MAX_SHAPES_BYTES), one = KS_BUF(MAX_SHAPES_BYTES);
    ks_buf_printf(&all, ",%s,", reported ? reported : "");
    int status = 0;
    for (size_t i = 0; reported && !status && i < json_array_size(inputs); i++) {
        const json_t *input = json_array_get(inputs, i), *shape = json_object_get(input, "shape");
        one.size = 0;
        ks_buf_puts(&one, ",");
        ks_openvino_write_dims(&one, shape, "x");
        ks_buf_puts(&one, ",");
        if (json_array_size(shape) && !strstr(ks_buf_text(&all), ks_buf_text(&one)))
            status = ks_fail(err, KS_E_UNSUPPORTED,
                             "benchmark_app ran inputs of %.300s, so \"%.100s\" did not have the "
                             "shape that was asked for",
                             reported, ks_json_text(input, "name"));
    }
    ks_buf_free(&all);
    ks_buf_free(&one);
    return status;
}

static int check_setup(const json_t *ran, const struct ks_drive *drive, struct ks_error *err)
{
    char requests[KS_SCALAR_SIZE], scratch[KS_SCALAR_SIZE];
    const char *target = target_of(drive), *device = ks_json_text(ran, "execution_device");
    bool alias = ks_text_is(target, "GPU") && ks_text_is(device, "GPU.0");
    const char *const asked[][3] = {
        {"inference_only", "true", "; the filling of inputs would be timed too"},
        {"shape", ks_json_text(drive->params, "shape"), ""},
        {"precision", real_precision(drive), ", which this device lacks"},
        {"requests", ks_json_scalar(json_object_get(drive->params, "requests"), requests), ""},
        {"execution_device", alias ? device : target, ""},
    };
    for (size_t i = 0; i < KS_COUNT(asked); i++) {
        const char *value = ks_json_scalar(json_object_get(ran, asked[i][0]), scratch);
        if (value && !ks_text_is(value, asked[i][1]))
            return ks_fail(err, KS_E_UNSUPPORTED, "benchmark_app ran with %s %.60s instead of %s%s",
                           asked[i][0], value, asked[i][1], asked[i][2]);
    }
    return check_shapes(ks_json_text(ran, "input"), ks_openvino_inputs(drive), err);
}

int ks_openvino_execute(struct ks_run *out, struct ks_drive *drive, struct ks_openvino_pass pass,
                        struct ks_error *err)
{
    /* Above this the last digit is less than a thousandth. */
    bool json = ks_json_int(drive->state, "latency_ns") < 1000 * coarse_ns;
    json_auto_t *argv = NULL;
    if (make_command(&argv, drive, pass, json, err) ||
        run_and_read(out, drive, argv, pass.quiet, err) ||
        check_setup(out->head.params, drive, err) || (pass.counters && add_counters(out, err)))
        return -1;
    refine(&out->head);
    return 0;
}
