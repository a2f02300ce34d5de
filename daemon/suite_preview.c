#include "daemon/suite_preview.h"

#include "core/text.h"
#include "daemon/device_queries.h"
#include "daemon/suite_plan.h"
#include "daemon/suite_tables.h"

static int read_wishes(json_t **out, const char *workload, const void *device, struct ks_error *err)
{
    (void)workload;
    *out = json_pack("{ss*}", "device", device);
    return *out ? 0 : ks_fail_memory(err);
}

/* A fleet's names are judged when a job is sent. */
static int list_devices(json_t **out, struct ks_service *service, const char *wanted,
                        struct ks_error *err)
{
    struct ks_error note;
    const char *target;
    json_auto_t *filter = json_pack("{sb}", "distinct", true), *page = NULL;
    if (ks_query_devices(&page, service, filter, (struct ks_page){KS_NULL, KS_MAX_DISTINCT_DEVICES},
                         err))
        return -1;
    *out = json_incref(json_object_get(page, "items"));
    const struct ks_inventory *inventory = ks_service_hold_inventory(service);
    bool alone = inventory->devices.count;
    for (size_t i = 0; i < json_array_size(*out); i++)
        alone &= ks_json_int(json_array_get(*out, i), "node") == inventory->node;
    bool refused =
        wanted && alone && ks_inventory_target(&target, &note, inventory, wanted, ~0U, err);
    ks_service_release_inventory(service);
    return refused ? -1 : 0;
}

/* Appends the parameters and labels of each run that the job will have. */
static int foresee(json_t *runs, const struct ks_jobspec *spec, json_t *labels,
                   struct ks_error *err)
{
    for (size_t i = 0; i < spec->point_count * spec->arm_count; i++) {
        const struct ks_workload *workload = spec->arm_specs[i % spec->arm_count].workload;
        json_t *params = ks_jobspec_params(spec, i / spec->arm_count, i % spec->arm_count);
        if (ks_json_push(runs, json_pack("{so sO}", "params", params, "labels", labels), err) ||
            (workload->complete && workload->complete(params, err)))
            return -1;
    }
    return 0;
}

static int add_runs_and_tables(json_t *job, json_t *all_runs, const json_t *step,
                               struct ks_error *err)
{
    struct ks_jobspec spec;
    json_auto_t *runs = json_array();
    bool failed =
        ks_jobspec_parse(&spec, json_object_get(step, "request"), err) ||
        foresee(runs, &spec, json_object_get(job, "labels"), err) ||
        ks_suite_job_queries(json_object_get(job, "tables"), step, spec.json, runs, err) ||
        ks_json_put(job, "runs", json_integer((json_int_t)json_array_size(runs)), err) ||
        (json_array_extend(all_runs, runs) && ks_fail_memory(err));
    ks_jobspec_clear(&spec);
    return failed ? -1 : 0;
}

static json_t *describe(const json_t *step, json_t *labels)
{
    return json_pack("{ss ss? sO ss? ss? sO so sn s[]}", "name", ks_json_text(step, "name"),
                     "title", ks_json_text(step, "title"), "notes", json_object_get(step, "notes"),
                     "skipped", ks_json_text(step, "skipped"), "group", ks_json_text(step, "group"),
                     "request", json_object_get(step, "request"), "labels", labels, "runs",
                     "tables");
}

int ks_suite_preview(json_t **out, struct ks_service *service, const struct ks_suite *suite,
                     struct ks_suite_request asked, struct ks_error *err)
{
    json_auto_t *devices = NULL, *steps = json_array(), *runs = json_array();
    json_auto_t *run_name = ks_suite_run_name();
    const struct ks_suite_wishes user = {asked.workload, read_wishes, asked.device};
    const char *name = ks_json_text(suite->index, "name");
    *out = json_pack("{ss ss? sb so s[] s[]}", "name", name, "summary",
                     ks_json_text(suite->index, "summary"), "quick", asked.quick, "selector",
                     ks_suite_selector(run_name), "jobs", "tables");
    if (!*out)
        return ks_fail_memory(err);
    if (list_devices(&devices, service, asked.device, err) ||
        ks_suite_steps(steps, suite, asked.quick, err) || ks_suite_plan(steps, &user, devices, err))
        return -1;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        json_t *job = describe(step, ks_suite_labels(name, asked.quick, step, run_name));
        if (ks_json_push(json_object_get(*out, "jobs"), job, err) ||
            (!json_object_get(step, "skipped") && add_runs_and_tables(job, runs, step, err)))
            return -1;
    }
    const json_t *overview =
        json_array_size(runs) ? json_object_get(suite->index, "overview") : NULL;
    return ks_suite_overview_queries(json_object_get(*out, "tables"), overview,
                                     ks_json_text(*out, "selector"), runs, err);
}
