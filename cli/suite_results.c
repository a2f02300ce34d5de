#include "cli/suite_results.h"

#include "cli/follow.h"
#include "cli/verdicts.h"
#include "daemon/suite_tables.h"

enum { MAX_EXAMINED_RUNS = 64 };

static int add_table(json_t *tables, json_t *query, const json_t *asked,
                     const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *table = NULL;
    if (!ks_client_call(&table, command, (struct ks_call){"/table", .query = query}, err))
        return ks_json_push(tables, json_incref(table), err);
    /* Overrides may leave no run for a table's own selector. */
    return ks_json_text(asked, "where") && err->code == KS_E_NOT_FOUND ? 0 : -1;
}

int ks_suite_tables(json_t *tables, const json_t *specs, const char *where, const json_t *runs,
                    const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *queries = json_array();
    if (ks_suite_overview_queries(queries, specs, where, runs, err))
        return -1;
    for (size_t i = 0; i < json_array_size(queries); i++)
        if (add_table(tables, json_array_get(queries, i), json_array_get(specs, i), command, err))
            return -1;
    return 0;
}

static int gather_tables(json_t *result, const json_t *step, const struct ks_command *command,
                         struct ks_error *err)
{
    const json_t *job = json_object_get(result, "job"), *spec = json_object_get(job, "spec");
    json_t *tables = json_object_get(result, "tables");
    json_auto_t *queries = json_array();
    if (ks_suite_job_queries(queries, step, spec, json_object_get(result, "runs"), err))
        return -1;
    for (size_t i = 0; i < json_array_size(queries); i++) {
        json_t *query = json_array_get(queries, i);
        const json_t *asked = json_array_get(json_object_get(step, "tables"), i);
        size_t position = json_array_size(tables);
        if (ks_json_put(query, "job", json_integer(ks_json_int(job, "id")), err) ||
            add_table(tables, query, asked, command, err))
            return -1;
        if (ks_suite_table_is_plain(asked, spec))
            json_array_clear(json_object_get(json_array_get(tables, position), "crossovers"));
    }
    return 0;
}

/* Each kind of finding once, from the first run that has it, with the ids of all that do. */
static int gather_findings(json_t *result, const struct ks_command *command, struct ks_error *err)
{
    const json_t *runs = json_object_get(result, "runs");
    json_auto_t *by_code = json_object();
    json_t *all = json_array();
    if (ks_json_put(result, "findings", all, err))
        return -1;
    for (size_t i = 0; i < json_array_size(runs) && i < MAX_EXAMINED_RUNS; i++) {
        json_auto_t *run = NULL;
        int64_t id = ks_json_int(json_array_get(runs, i), "id");
        if (ks_client_call(&run, command, ks_call_of("runs", id, ""), err))
            return -1;
        const json_t *findings = json_object_get(run, "findings");
        for (size_t f = 0; f < json_array_size(findings); f++) {
            json_t *finding = json_array_get(findings, f);
            const char *code = ks_json_text(finding, "code");
            if (!json_object_get(by_code, code) &&
                (ks_json_put(finding, "runs", json_array(), err) ||
                 ks_json_put(by_code, code, json_incref(finding), err) ||
                 ks_json_push(all, json_incref(finding), err)))
                return -1;
            if (ks_json_push(json_object_get(json_object_get(by_code, code), "runs"),
                             json_integer(id), err))
                return -1;
        }
    }
    return 0;
}

static int gather_comparison(json_t *result, const char *member, const char *group,
                             const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *comparison = NULL, *options = json_copy(command->options);
    struct ks_command asking = {options, command->words, command->json};
    int64_t job = ks_json_int(json_object_get(result, "job"), "id");
    json_object_del(options, "group");
    if ((group && ks_json_put(options, "group", json_string(group), err)) ||
        ks_verdict_fetch(&comparison, &asking, ks_call_of("jobs", job, "/comparison"), err))
        return -1;
    return ks_json_put(result, member, json_incref(comparison), err);
}

int ks_suite_gather(json_t *result, const json_t *step, const struct ks_command *command,
                    struct ks_error *err)
{
    const json_t *job = json_object_get(result, "job");
    json_auto_t *runs = NULL;
    if (ks_job_runs(&runs, command, job, err) ||
        ks_json_put(result, "runs", json_incref(runs), err) ||
        ks_json_put(result, "tables", json_array(), err))
        return -1;
    if (!json_array_size(runs))
        return 0;
    /* A cell has one value, so it could not show several devices. */
    bool each = json_is_true(json_object_get(json_object_get(job, "spec"), "each"));
    if (!each && gather_tables(result, step, command, err))
        return -1;
    if (!ks_job_has_arms(job))
        return gather_findings(result, command, err);
    const char *group = ks_json_text(step, "group");
    if (gather_comparison(result, "comparison", NULL, command, err))
        return -1;
    return group ? gather_comparison(result, "split", group, command, err) : 0;
}
