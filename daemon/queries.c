#include "daemon/queries.h"

#include "analysis/findings.h"
#include "core/program.h"
#include "core/recipe.h"
#include "storage/jobs.h"
#include "storage/runs.h"

/* Takes over `items`. A cursor is a string, so that its form can change. */
static int make_page(json_t **out, json_t *items, int64_t next, struct ks_error *err)
{
    *out = json_pack("{so so}", "items", items, "next",
                     next == KS_NULL ? json_null() : json_sprintf("%lld", (long long)next));
    return *out ? 0 : ks_fail_memory(err);
}

/* For a list that is held whole; the cursor is a position. Takes over `all`. */
static int page_by_position(json_t **out, json_t *all, struct ks_page page, struct ks_error *err)
{
    json_auto_t *whole = all, *items = whole ? json_array() : NULL;
    int64_t first = ks_max(page.cursor, 0), size = (int64_t)json_array_size(whole);
    int64_t end = ks_min(first + page.limit, size);
    for (int64_t i = first; i < end; i++)
        if (json_array_append(items, json_array_get(whole, (size_t)i)))
            return ks_fail_memory(err);
    return make_page(out, json_incref(items), end < size ? end : KS_NULL, err);
}

/* For rows that were read with a limit one above the page's; the cursor is the last one's id. Takes
 * over `items`. */
static int page_by_id(json_t **out, json_t *items, struct ks_page page, struct ks_error *err)
{
    int64_t next = KS_NULL;
    if (json_array_remove(items, (size_t)page.limit) == 0)
        next = ks_json_int(json_array_get(items, (size_t)page.limit - 1), "id");
    return make_page(out, items, next, err);
}

int ks_query_devices(json_t **out, struct ks_service *service, struct ks_page page,
                     struct ks_error *err)
{
    const struct ks_inventory *inventory = ks_service_hold_inventory(service);
    bool failed = page_by_position(out, ks_list_to_json(&inventory->devices), page, err) ||
                  ks_json_put(*out, "components", ks_list_to_json(&inventory->components), err);
    ks_service_release_inventory(service);
    return failed ? -1 : 0;
}

/* Why the settings rule a workload out, or NULL. */
static const char *forbidden(const struct ks_workload *workload, const struct ks_settings *settings)
{
    if (workload == &ks_command_workload && !settings->allow_commands)
        return "the setting allow_commands is off";
    if (workload == &ks_recipe_workload && !json_object_size(settings->recipes))
        return "the setting recipes names no file of them";
    return NULL;
}

static json_t *describe_workload(const struct ks_workload *workload, const struct ks_list *devices,
                                 const struct ks_settings *settings)
{
    const char *refusal = forbidden(workload, settings);
    json_auto_t *params = json_array(), *support = json_array();
    for (const struct ks_param *param = workload->params; param->name; param++) {
        json_t *entry = json_pack("{ss}", "name", param->name);
        if (json_array_append_new(params, entry) ||
            json_object_update_new(entry, ks_param_json_schema(param)))
            return NULL;
    }
    bool anywhere = false;
    for (size_t i = 0; i < devices->count; i++) {
        const struct ks_device *device = ks_list_at(devices, i);
        const json_t *found = json_object_get(device->workloads, workload->name);
        bool available =
            device->available && !refusal && json_is_true(json_object_get(found, "available"));
        const json_t *unsupported = json_object_get(found, "unsupported");
        anywhere |= available;
        if (json_array_append_new(
                support,
                json_pack("{ss sb ss? so}", "name", device->name, "available", available, "reason",
                          device->reason ? device->reason
                          : refusal      ? refusal
                                         : ks_json_text(found, "reason"),
                          "unsupported",
                          unsupported ? json_deep_copy(unsupported) : json_object())))
            return NULL;
    }
    return json_pack(
        "{ss ss sb sO sO so}", "name", workload->name, "summary", workload->summary, "available",
        anywhere, "params", params, "devices", support, "recipes",
        ks_recipes_describe(workload == &ks_recipe_workload ? settings->recipes : NULL));
}

int ks_query_workloads(json_t **out, struct ks_service *service, struct ks_page page,
                       struct ks_error *err)
{
    json_auto_t *all = json_array();
    const struct ks_list *devices = &ks_service_hold_inventory(service)->devices;
    int status = 0;
    for (size_t i = 0; ks_workloads[i] && !status; i++)
        status = ks_json_push(
            all, describe_workload(ks_workloads[i], devices, ks_service_settings(service)), err);
    ks_service_release_inventory(service);
    return status ? -1 : page_by_position(out, json_incref(all), page, err);
}

int ks_query_job(json_t **out, struct ks_service *service, int64_t id, struct ks_error *err)
{
    struct ks_job job;
    struct ks_ints runs = {0};
    ks_record_init(&ks_job_schema, &job);
    int status = ks_jobs_get(&job, &runs, ks_service_store(service), id, err);
    if (!status) {
        *out = ks_record_to_json(&ks_job_schema, &job);
        status = ks_json_put(*out, "runs", ks_ints_to_json(&runs), err);
    }
    ks_record_clear(&ks_job_schema, &job);
    ks_ints_free(&runs);
    return status;
}

int ks_query_jobs(json_t **out, struct ks_service *service, int64_t state, struct ks_page page,
                  struct ks_error *err)
{
    struct ks_ints ids = {0};
    json_auto_t *items = json_array();
    int status =
        ks_jobs_list(&ids, ks_service_store(service), state, page.cursor, page.limit + 1, err);
    for (size_t i = 0; i < ids.count && !status; i++) {
        json_auto_t *job = NULL;
        if (ks_query_job(&job, service, ids.items[i], err) ||
            ks_json_push(items, json_incref(job), err))
            status = -1;
    }
    ks_ints_free(&ids);
    return status ? -1 : page_by_id(out, json_incref(items), page, err);
}

int ks_query_log(json_t **out, struct ks_service *service, int64_t id, struct ks_page page,
                 struct ks_error *err)
{
    struct ks_list lines = KS_LIST(ks_log_line_schema);
    json_auto_t *job = NULL;
    bool failed =
        ks_query_job(&job, service, id, err) ||
        ks_jobs_log(&lines, ks_service_store(service), id, page.cursor, page.limit + 1, err) ||
        page_by_id(out, ks_list_to_json(&lines), page, err);
    ks_list_free(&lines);
    return failed ? -1 : 0;
}

int ks_query_run(json_t **out, struct ks_service *service, int64_t id, struct ks_error *err)
{
    struct ks_run run;
    ks_run_init(&run);
    int status = ks_runs_get(&run, ks_service_store(service), id, KS_ALL_BUT_TIMELINE, err);
    if (!status) {
        *out = ks_record_to_json(&ks_run_schema, &run.head);
        status = ks_json_put(*out, "findings", ks_run_findings(&run), err);
    }
    ks_run_clear(&run);
    return status;
}

int ks_query_runs(json_t **out, struct ks_service *service, const char *where, struct ks_page page,
                  struct ks_error *err)
{
    struct ks_selector selector;
    struct ks_list heads = KS_LIST(ks_run_schema);
    bool failed = ks_selector_parse(&selector, where, "where", err) ||
                  ks_runs_select(&heads, ks_service_store(service), &selector, NULL, page.cursor,
                                 page.limit + 1, err) ||
                  page_by_id(out, ks_list_to_json(&heads), page, err);
    ks_list_free(&heads);
    return failed ? -1 : 0;
}

int ks_query_run_part(json_t **out, struct ks_service *service, int64_t id, enum ks_part part,
                      struct ks_page page, struct ks_error *err)
{
    struct ks_run run;
    ks_run_init(&run);
    const struct ks_list *rows = ks_run_list(&run, part);
    int64_t first = ks_max(page.cursor, 0), end = first + page.limit;
    bool failed = ks_runs_get(&run, ks_service_store(service), id, KS_WITH(part), err) ||
                  make_page(out, ks_rows_to_json(rows, (size_t)first, (size_t)page.limit),
                            end < (int64_t)rows->count ? end : KS_NULL, err);
    ks_run_clear(&run);
    return failed ? -1 : 0;
}
