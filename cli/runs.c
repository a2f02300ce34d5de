#include "cli/client.h"
#include "cli/views.h"

static const struct ks_param options[] = {
    {"limit", KS_P_INT, "20", "How many to list", .min = 1, .max = 1e6},
    {0},
};

static int list(const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *query = json_pack("{ss*}", "where", ks_command_word(command, 0)), *page = NULL;
    if (ks_params_complete(command->options, options, err) ||
        ks_client_list(&page, command, (struct ks_call){"/runs", .query = query},
                       ks_json_int(command->options, "limit"), err))
        return -1;
    return ks_print_page(command, page, ks_run_columns, err);
}

static const struct ks_column run_lines[] = {
    {"run", "id", KS_CELL_PLAIN},
    {"job", "job", KS_CELL_PLAIN},
    {"status", "status", KS_CELL_PLAIN},
    {"reason", "reason", KS_CELL_PLAIN},
    {"measured", "measured_at", KS_CELL_DATE},
    {"workload", "workload", KS_CELL_PLAIN},
    {"parameters", "params", KS_CELL_OBJECT},
    {"labels", "labels", KS_CELL_OBJECT},
    {"device", "device", KS_CELL_PLAIN},
    {"environment", "environment", KS_CELL_OBJECT},
    {"capture", "capture", KS_CELL_PLAIN},
    {"method", "latency_method", KS_CELL_PLAIN},
    {"schedule", "schedule", KS_CELL_PLAIN},
    {"rounds", "round_count", KS_CELL_PLAIN},
    {"iterations", "iterations", KS_CELL_PLAIN},
    {"median", "latency_ns.median", KS_CELL_DURATION},
    {"5th percentile", "latency_ns.p05", KS_CELL_DURATION},
    {"95th percentile", "latency_ns.p95", KS_CELL_DURATION},
    {"TFLOP/s", "tflops", KS_CELL_NUMBER},
    {"GB/s", "gbps", KS_CELL_NUMBER},
    {0},
};

static const struct {
    const char *name, *path;
    struct ks_column columns[10];
} parts[] = {
    {"kernels",
     "/kernels",
     {{"launches", "launches", KS_CELL_PLAIN},
      {"total", "total_ns", KS_CELL_DURATION},
      {"grid", "grid", KS_CELL_SHAPE},
      {"block", "block", KS_CELL_SHAPE},
      {"registers", "registers", KS_CELL_PLAIN},
      {"shared bytes", "shared_bytes", KS_CELL_PLAIN},
      {"tensor cores", "tensor_core", KS_CELL_FLAG},
      {"kernel", "name", KS_CELL_PLAIN}}},
    {"tactics",
     "/tactics",
     {{"time", "time_ns", KS_CELL_DURATION},
      {"ran", "chosen", KS_CELL_MARK},
      {"default", "default", KS_CELL_MARK},
      {"tensor cores", "tensor_core", KS_CELL_FLAG},
      {"tactic", "name", KS_CELL_PLAIN},
      {"reason", "reason", KS_CELL_PLAIN}}},
};

static int show(const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *run = NULL;
    int64_t id;
    if (ks_command_id(&id, command, 0, "run", err) ||
        ks_client_call(&run, command, ks_call_of("runs", id, ""), err))
        return -1;
    for (size_t i = 0; i < KS_COUNT(parts); i++) {
        json_auto_t *page = NULL;
        if (ks_client_list(&page, command, ks_call_of("runs", id, parts[i].path), INT64_MAX, err) ||
            ks_json_put(run, parts[i].name, json_incref(json_object_get(page, "items")), err))
            return -1;
    }
    if (command->json)
        return ks_print_json(run, err);
    struct ks_buf out = KS_REPORT_BUFFER;
    ks_view_record(&out, run, run_lines);
    for (size_t i = 0; i < KS_COUNT(parts); i++) {
        const json_t *items = json_object_get(run, parts[i].name);
        if (json_array_size(items)) {
            ks_buf_puts(&out, "\n");
            ks_view_table(&out, KS_FORMAT_TEXT, items, parts[i].columns);
        }
    }
    return ks_print(&out, err);
}

const struct ks_verb ks_runs_verb = {
    "runs", "[SELECTOR] [OPTION...]", "List runs, newest first", {options, ks_client_options}, 0, 1,
    list};
const struct ks_verb ks_show_verb = {
    "show", "RUN", "Show a run with its kernels and tactics", {ks_client_options}, 1, 1, show};
