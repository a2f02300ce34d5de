#include "api/routes.h"

#include "analysis/names.h"
#include "analysis/report/comparison.h"
#include "analysis/verdict.h"
#include "api/pivot.h"
#include "core/job.h"
#include "core/runfile.h"
#include "core/selector.h"
#include "core/text.h"
#include "daemon/compare.h"
#include "daemon/models_catalog.h"
#include "daemon/queries.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

enum { MAX_KEY_BYTES = 255 };

#define PAGE_PARAMS \
    {"limit", KS_P_INT, "100", "Items in the page", .min = 1, .max = 1000}, \
    { \
        "cursor", KS_P_TEXT, NULL, "The previous page's \"next\"", .max = 64 \
    }
#define SELECTOR(name, help, needed) \
    { \
        name, KS_P_TEXT, NULL, help, .min = (needed), .max = KS_MAX_SELECTOR_BYTES, \
                                     .required = (needed) \
    }
#define VERDICT_PARAMS \
    {"metric", KS_P_CHOICE, NULL, "By default the first that both runs have", \
     .choices = ks_metric_names}, \
        {"threshold", KS_P_REAL, NULL, "The smallest change that matters, in percent", \
         .max = 100}, \
        {"group", KS_P_CHOICE, NULL, "What to roll the rows up by", .choices = ks_grouping_names}, \
        {"rows",   KS_P_INT,  NULL, "The most rows of a pair; the last then holds the rest", \
         .min = 1, .max = 1e6}, \
        {"part", KS_P_CHOICE, NULL, "What a CSV lists; by default pairs, or with group its rows", \
         .choices = ks_report_part_names}, \
        KS_GUARD_PARAM, \
    { \
        "format", KS_P_CHOICE, "json", "The form of the reply", .choices = formats \
    }

static const char *const formats[] = {"json", "csv", "md", NULL};
static const char *const decimal_marks[] = {"point", "comma", NULL};

static const struct ks_param page_query[] = {PAGE_PARAMS, {0}};
static const struct ks_param jobs_query[] = {
    {"state", KS_P_CHOICE, NULL, "Only jobs in this state", .choices = ks_job_state_names},
    PAGE_PARAMS,
    {0}};
static const struct ks_param job_query[] = {
    {"wait", KS_P_REAL, "0", "Seconds to wait for the job to end", .max = 86400}, {0}};
static const struct ks_param runs_query[] = {
    SELECTOR("where", "A selector", false), PAGE_PARAMS, {0}};
static const struct ks_param comparison_query[] = {VERDICT_PARAMS, {0}};
static const struct ks_param compare_query[] = {
    SELECTOR("base", "A run id or a selector for the baseline, such as precision=fp32", true),
    SELECTOR("test", "A run id or a selector for the other side, such as precision=fp16", true),
    SELECTOR("where", "A selector that both sides must also match", false),
    SELECTOR("on", "The keys to pair on, separated by commas", false),
    VERDICT_PARAMS,
    {0}};
const struct ks_param ks_import_query[] = {
    {"label.KEY", KS_P_TEXT, NULL, "A label for the runs", .max = 1024},
    {"param.KEY", KS_P_TEXT, NULL, "A parameter of the runs", .max = 1024},
    {"env.KEY", KS_P_TEXT, NULL, "A part of the runs' environment", .max = 1024},
    {"name", KS_P_TEXT, NULL, "The file's name, if the body is one file", .min = 1, .max = 4096},
    {"device", KS_P_TEXT, NULL, "The GPU's model, for files that name none", .min = 1, .max = 256},
    {"iterations", KS_P_INT, NULL, "How many a capture without iteration marks holds", .min = 1,
     .max = 1e12},
    {"columns", KS_P_TEXT, NULL, "Of a wide table: the key whose values head its columns", .min = 1,
     .max = 1024},
    {"value", KS_P_TEXT, NULL, "Of a wide table: what its cells hold, such as latency_ms", .min = 1,
     .max = 1024},
    {"rows", KS_P_TEXT, NULL, "Of a wide table: the keys that its leading columns hold", .min = 1,
     .max = 1024},
    {"decimal", KS_P_CHOICE, NULL, "The decimal mark, where a table's numbers leave it open",
     .choices = decimal_marks},
    {0}};
static const struct ks_param model_query[] = {
    {"name", KS_P_TEXT, NULL, "What jobs may call it; .onnx is added if it lacks that", .min = 1,
     .max = 127},
    {"file", KS_P_TEXT, NULL, "The file's name, for lists and messages, if the body is one file",
     .min = 1, .max = 255},
    {0}};
static const struct ks_param classify_query[] = {{"name", KS_P_TEXT, NULL,
                                                  "A kernel's or a tactic's name, mangled or not",
                                                  .min = 1, .max = 65536, .required = true},
                                                 {0}};
static const struct ks_param trace_query[] = {
    {"from_ns", KS_P_INT, "0", "The window's start, from the timeline's", .max = 9e15},
    {"to_ns", KS_P_INT, NULL, "Its end. Events that reach into it are given whole", .max = 9e15},
    {0}};

#define HANDLER(name) \
    static int name(struct ks_reply *reply, const struct ks_request *request, struct ks_error *err)

/* The server has already checked the cursor. */
static struct ks_page page_of(const struct ks_request *request)
{
    struct ks_page page = {.limit = ks_json_int(request->query, "limit")};
    if (!ks_text_int(ks_json_text(request->query, "cursor"), &page.cursor))
        page.cursor = KS_NULL;
    return page;
}

static int made(struct ks_reply *reply, json_t *json, struct ks_error *err)
{
    reply->json = json;
    return json ? 0 : ks_fail_memory(err);
}

HANDLER(get_index)
{
    (void)request;
    return made(reply,
                json_pack("{ss ss ss}", "name", "kernscope", "version", KS_VERSION, "openapi",
                          KS_API "/openapi.json"),
                err);
}

HANDLER(get_health)
{
    (void)request;
    return made(reply, json_pack("{ss}", "status", "ok"), err);
}

HANDLER(get_openapi)
{
    (void)request;
    return made(reply, ks_openapi(), err);
}

HANDLER(get_devices)
{
    return ks_query_devices(&reply->json, request->service, page_of(request), err);
}

HANDLER(get_workloads)
{
    return ks_query_workloads(&reply->json, request->service, page_of(request), err);
}

HANDLER(post_job)
{
    const char *key = request->idempotency_key;
    if (key && (!*key || strlen(key) > MAX_KEY_BYTES || !ks_text_is_utf8(key)))
        return ks_fail(err, KS_E_INVALID, "Idempotency-Key must be 1 to %d bytes of UTF-8",
                       MAX_KEY_BYTES);
    json_auto_t *job = NULL;
    int64_t id;
    if (ks_json_parse(&job, ks_buf_text(request->body), request->body->size, "the body", err) ||
        ks_service_submit(&id, &reply->replayed, request->service, job, &request->caller, key, err))
        return -1;
    snprintf(reply->location, sizeof reply->location, KS_API "/jobs/%lld", (long long)id);
    return ks_query_job(&reply->json, request->service, id, err);
}

HANDLER(get_jobs)
{
    int state = ks_text_index(ks_job_state_names, ks_json_text(request->query, "state"));
    return ks_query_jobs(&reply->json, request->service, state < 0 ? KS_NULL : state,
                         page_of(request), err);
}

static bool client_is_gone(void *request)
{
    struct pollfd peer = {((const struct ks_request *)request)->socket, POLLRDHUP, 0};
    return poll(&peer, 1, 0) > 0;
}

HANDLER(get_job)
{
    int64_t wait_ns = (int64_t)(ks_json_real(request->query, "wait") * (double)KS_S);
    if (wait_ns && ks_service_wait(request->service, request->id, wait_ns, client_is_gone,
                                   (void *)request, err))
        return -1;
    return ks_query_job(&reply->json, request->service, request->id, err);
}

HANDLER(post_cancel)
{
    if (ks_service_cancel(request->service, request->id, &request->caller, err))
        return -1;
    return ks_query_job(&reply->json, request->service, request->id, err);
}

HANDLER(get_log)
{
    return ks_query_log(&reply->json, request->service, request->id, page_of(request), err);
}

HANDLER(get_runs)
{
    return ks_query_runs(&reply->json, request->service, ks_json_text(request->query, "where"),
                         page_of(request), err);
}

HANDLER(get_run)
{
    return ks_query_run(&reply->json, request->service, request->id, err);
}

#define RUN_PART(name, part) \
    HANDLER(name) \
    { \
        return ks_query_run_part(&reply->json, request->service, request->id, part, \
                                 page_of(request), err); \
    }
RUN_PART(get_kernels, KS_PART_KERNELS)
RUN_PART(get_tactics, KS_PART_TACTICS)
RUN_PART(get_rounds, KS_PART_ROUNDS)
RUN_PART(get_layers, KS_PART_LAYERS)
RUN_PART(get_telemetry, KS_PART_TELEMETRY)

HANDLER(get_classify)
{
    return made(reply, ks_name_to_json(ks_json_text(request->query, "name")), err);
}

HANDLER(post_import)
{
    char scratch[KS_SCALAR_SIZE]; /* the worker takes only texts */
    const char *count = ks_json_scalar(json_object_get(request->query, "iterations"), scratch);
    if (count && ks_json_put(request->query, "iterations", json_string(count), err))
        return -1;
    return ks_upload_finish(&reply->json, request->upload, err);
}

HANDLER(post_model)
{
    bool created;
    if (ks_upload_finish_model(&reply->json, &created, request->upload, err))
        return -1;
    reply->status = created ? 201 : 200;
    snprintf(reply->location, sizeof reply->location, KS_API "/models/%s",
             ks_json_text(reply->json, "id"));
    return 0;
}

HANDLER(get_models)
{
    return ks_models_list(&reply->json, ks_service_settings(request->service), page_of(request),
                          err);
}

HANDLER(get_model)
{
    return ks_models_get(&reply->json, ks_service_settings(request->service), request->model, err);
}

HANDLER(delete_model)
{
    return ks_models_delete(&reply->json, request->service, request->model, err);
}

HANDLER(get_export)
{
    reply->content_type = KS_RUNFILE_MEDIA_TYPE;
    return ks_stream_export(&reply->stream, request->service, request->id, err);
}

HANDLER(get_trace)
{
    int64_t to_ns = ks_json_int(request->query, "to_ns");
    reply->content_type = "application/json";
    return ks_stream_trace(&reply->stream, request->service, request->id,
                           ks_json_int(request->query, "from_ns"),
                           to_ns == KS_NULL ? INT64_MAX : to_ns, err);
}

/* Serves both a job's comparison, which has an id, and that of two selections. */
HANDLER(get_comparison)
{
    const json_t *query = request->query;
    const char *format = ks_json_text(query, "format");
    bool json = ks_text_is(format, "json"), csv = ks_text_is(format, "csv");
    const struct ks_report_options options =
        ks_report_options_of(csv ? KS_FORMAT_CSV : KS_FORMAT_MARKDOWN, query);
    const struct ks_compare_request asked = {
        ks_json_text(query, "base"),
        ks_json_text(query, "test"),
        ks_json_text(query, "where"),
        ks_json_text(query, "on"),
        ks_text_index(ks_metric_names, ks_json_text(query, "metric")),
        ks_json_real(query, "threshold"),
        ks_grouping_of(ks_json_text(query, "group")),
        json ? options.rows : ks_report_rows_needed(options)};
    if (request->id == KS_NULL
            ? ks_compare_selections(&reply->text, request->service, &asked, err)
            : ks_compare_job(&reply->text, request->service, request->id, &asked, err))
        return -1;
    reply->content_type = json  ? "application/json"
                          : csv ? "text/csv; charset=utf-8"
                                : "text/markdown; charset=utf-8";
    if (json)
        return 0;
    if (ks_json_parse(&reply->json, reply->text.data, reply->text.size, "the comparison", err))
        return -1;
    ks_buf_free(&reply->text);
    ks_report_comparison(&reply->text, options, reply->json);
    return 0;
}

const struct ks_route ks_routes[] = {
    {"GET", "/", "getIndex", "The version, and where the API is described", KS_PUBLIC, get_index,
     .schema = "Object"},
    {"GET", "/healthz", "getHealth", "Whether the daemon answers", KS_PUBLIC, get_health,
     .schema = "Object"},
    {"GET", KS_API "/openapi.json", "getOpenApi", "This description", KS_PUBLIC, get_openapi,
     .schema = "Object"},
    {"GET", KS_API "/devices", "listDevices", "The devices, and under components what they need",
     KS_SCOPE_READ, get_devices, "Device", page_query, .paged = true},
    {"GET", KS_API "/workloads", "listWorkloads", "What can run here, and why the rest cannot",
     KS_SCOPE_READ, get_workloads, "Workload", page_query, .paged = true},
    {"POST", KS_API "/jobs", "submitJob", "Queue a job", KS_SCOPE_SUBMIT, post_job, "Job",
     .takes_job = true, .status = 202},
    {"GET", KS_API "/jobs", "listJobs", "Jobs, newest first", KS_SCOPE_READ, get_jobs, "Job",
     jobs_query, .paged = true},
    {"GET", KS_API "/jobs/{id}", "getJob", "A job, now or once it has ended", KS_SCOPE_READ,
     get_job, "Job", .query = job_query},
    {"POST", KS_API "/jobs/{id}/cancel", "cancelJob", "Stop a job; its finished points stay",
     KS_SCOPE_SUBMIT, post_cancel, .schema = "Job"},
    {"GET", KS_API "/jobs/{id}/log", "getJobLog", "A job's log, oldest first", KS_SCOPE_READ,
     get_log, "LogLine", page_query, .paged = true},
    {"GET", KS_API "/jobs/{id}/comparison", "getJobComparison", "Each arm against the first",
     KS_SCOPE_READ, get_comparison, "Comparison", .query = comparison_query},
    {"GET", KS_API "/runs", "listRuns", "Runs, newest first", KS_SCOPE_READ, get_runs, "Run",
     runs_query, .paged = true},
    {"GET", KS_API "/runs/{id}", "getRun", "A run", KS_SCOPE_READ, get_run,
     .schema = "RunWithFindings"},
    {"GET", KS_API "/runs/{id}/kernels", "listKernels", "A run's kernels, largest first",
     KS_SCOPE_READ, get_kernels, "Kernel", page_query, .paged = true},
    {"GET", KS_API "/runs/{id}/tactics", "listTactics", "A run's candidate tactics, fastest first",
     KS_SCOPE_READ, get_tactics, "Tactic", page_query, .paged = true},
    {"GET", KS_API "/runs/{id}/rounds", "listRounds", "A run's rounds and their samples",
     KS_SCOPE_READ, get_rounds, "Round", page_query, .paged = true},
    {"GET", KS_API "/runs/{id}/layers", "listLayers",
     "A run's layers or NVTX ranges, largest first", KS_SCOPE_READ, get_layers, "Layer", page_query,
     .paged = true},
    {"GET", KS_API "/runs/{id}/telemetry", "listTelemetry",
     "The device's state during a run, oldest first", KS_SCOPE_READ, get_telemetry, "Sample",
     page_query, .paged = true},
    {"GET", KS_API "/runs/{id}/trace", "getTrace",
     "A run's timeline, or a window of it, as a Chrome trace for Perfetto", KS_SCOPE_READ,
     get_trace, "Trace", .query = trace_query},
    {"GET", KS_API "/runs/{id}/export", "exportRun", "A whole run, as a file that can be imported",
     KS_SCOPE_READ, get_export, .media_type = KS_RUNFILE_MEDIA_TYPE},
    {"POST", KS_API "/imports", "importRuns", "Store the runs of a file, all or none",
     KS_SCOPE_SUBMIT, post_import, "Import", ks_import_query, .takes_file = true, .status = 201},
    {"POST", KS_API "/models", "addModel", "Store an ONNX file by its hash", KS_SCOPE_SUBMIT,
     post_model, "Model", model_query, .takes_file = true, .of_models = true, .status = 201},
    {"GET", KS_API "/models", "listModels", "Stored models by id, then those in the model folders",
     KS_SCOPE_READ, get_models, "Model", page_query, .paged = true},
    {"GET", KS_API "/models/{id}", "getModel", "A model", KS_SCOPE_READ, get_model, "Model",
     .of_models = true},
    {"DELETE", KS_API "/models/{id}", "removeModel",
     "Remove a stored model that no waiting or running job needs", KS_SCOPE_ADMIN, delete_model,
     "RemovedModel", .of_models = true},
    {"GET", KS_API "/classify", "classify", "What a kernel's name tells", KS_SCOPE_READ,
     get_classify, "Traits", .query = classify_query},
    {"GET", KS_API "/compare", "compare", "Pair two selections of runs and judge each pair",
     KS_SCOPE_READ, get_comparison, "Comparison", .query = compare_query},
    {"GET", KS_API "/table", "getTable", "A metric or a speed-up, laid out over runs' keys",
     KS_SCOPE_READ, ks_get_table, "Table", .query = ks_table_query},
    {0},
};
