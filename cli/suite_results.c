#include "cli/suite_results.h"

#include "cli/follow.h"
#include "cli/verdicts.h"
#include "core/selector.h"
#include "core/text.h"
#include "daemon/settings.h"

enum { MAX_EXAMINED_RUNS = 64 };

static bool some_run_has(const json_t *runs, const char *key)
{
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        if (json_object_get(json_object_get(run, "params"), key) ||
            json_object_get(json_object_get(run, "labels"), key))
            return true;
    }
    return ks_selector_key_is_reserved(key);
}

/* Sets an axis to those of the listed keys that the runs have and no axis has yet. */
static int set_axis(json_t *query, json_t *used, const char *axis, const char *keys,
                    const json_t *runs, struct ks_error *err)
{
    char key[KS_ITEM_SIZE];
    struct ks_buf kept = KS_REPORT_BUFFER;
    int status = 0;
    while (!status && ks_settings_next_item(&keys, key)) {
        if (json_object_get(used, key) || !some_run_has(runs, key))
            continue;
        ks_buf_join(&kept, ",", key);
        status = ks_json_put(used, key, json_true(), err);
    }
    status = status ? status : ks_json_put(query, axis, json_string(ks_buf_text(&kept)), err);
    ks_buf_free(&kept);
    return status;
}

static bool of_speedups(const json_t *asked)
{
    return ks_text_is(ks_json_text(asked, "value"), "speedup") || json_object_get(asked, "base");
}

/* Speed-ups are averaged over the keys that a table leaves out, but figures cannot be: so any key
 * that the job sweeps goes on the rows. `spec` is the job's, or NULL for several jobs. */
static int add_table(json_t *tables, const json_t *asked, const json_t *spec, const char *where,
                     const json_t *runs, const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *query = json_deep_copy(asked), *used = json_object(), *table = NULL;
    const char *rows = ks_json_text(asked, "rows"), *own = ks_json_text(asked, "where"), *key;
    bool averages = of_speedups(asked) || json_object_get(asked, "aggregate");
    struct ks_buf keys = KS_REPORT_BUFFER;
    json_t *values;
    ks_buf_puts(&keys, rows ? rows : "");
    json_object_foreach (averages ? NULL : json_object_get(spec, "sweep"), key, values)
        ks_buf_join(&keys, ",", key);
    bool failed = set_axis(query, used, "columns", ks_json_text(asked, "columns"), runs, err) ||
                  set_axis(query, used, "rows", ks_buf_text(&keys), runs, err);
    ks_buf_free(&keys);
    if (failed ||
        (where && ks_json_put(query, "where",
                              json_sprintf("%s%s%s", where, own ? "," : "", own ? own : ""), err)))
        return -1;
    if (!ks_client_call(&table, command, (struct ks_call){"/table", .query = query}, err))
        return ks_json_push(tables, json_incref(table), err);
    /* Overrides may leave no run for a table's own selector. */
    return own && err->code == KS_E_NOT_FOUND ? 0 : -1;
}

int ks_suite_tables(json_t *tables, const json_t *specs, const char *where, const json_t *runs,
                    const struct ks_command *command, struct ks_error *err)
{
    for (size_t i = 0; i < json_array_size(specs); i++)
        if (add_table(tables, json_array_get(specs, i), NULL, where, runs, command, err))
            return -1;
    return 0;
}

/* A column for each arm, headed by what the arms set if that tells them apart. */
static json_t *usual_tables(const json_t *spec)
{
    const json_t *arms = json_object_get(spec, "compare");
    json_auto_t *keys = json_object();
    bool by_number = false;
    for (size_t i = 0; i < json_array_size(arms); i++) {
        json_object_update(keys, json_array_get(arms, i));
        for (size_t earlier = 0; earlier < i; earlier++)
            by_number |= json_equal(json_array_get(arms, i), json_array_get(arms, earlier));
    }
    by_number |= json_object_get(keys, "device") || json_object_get(keys, "devices");
    struct ks_buf columns = KS_REPORT_BUFFER;
    const char *key;
    json_t *ignored;
    json_object_foreach (keys, key, ignored)
        ks_buf_join(&columns, ",", key);
    json_t *tables = json_pack("[{ss}]", "columns", by_number ? "run.arm" : ks_buf_text(&columns));
    ks_buf_free(&columns);
    return tables;
}

/* Ratios of medians have no interval, and may contradict the comparison that follows. So a table of
 * the arms' figures names no winner unless it asks for a baseline. */
static int gather_tables(json_t *result, const json_t *step, const struct ks_command *command,
                         struct ks_error *err)
{
    const json_t *job = json_object_get(result, "job"), *spec = json_object_get(job, "spec");
    json_t *tables = json_object_get(result, "tables");
    json_auto_t *specs = json_incref(json_object_get(step, "tables"));
    specs = specs ? specs : usual_tables(spec);
    for (size_t i = 0; i < json_array_size(specs); i++) {
        json_auto_t *asked = json_copy(json_array_get(specs, i));
        size_t position = json_array_size(tables);
        bool plain =
            ks_job_has_arms(job) && !of_speedups(asked) && !json_object_get(asked, "baseline");
        if ((plain && ks_json_put(asked, "baseline", json_string("none"), err)) ||
            ks_json_put(asked, "job", json_integer(ks_json_int(job, "id")), err) ||
            add_table(tables, asked, spec, NULL, json_object_get(result, "runs"), command, err))
            return -1;
        if (plain)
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
    if (gather_tables(result, step, command, err))
        return -1;
    if (!ks_job_has_arms(job))
        return gather_findings(result, command, err);
    const char *group = ks_json_text(step, "group");
    if (gather_comparison(result, "comparison", NULL, command, err))
        return -1;
    return group ? gather_comparison(result, "split", group, command, err) : 0;
}
