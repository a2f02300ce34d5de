#include "cli/import_view.h"

#include "cli/views.h"

#include <string.h>

enum { MAX_SHOWN_RUNS = 20 };

static const struct ks_column columns[] = {
    {"  run", "shown_id", KS_CELL_PLAIN},
    {"tool", "workload", KS_CELL_PLAIN},
    {"device", "device", KS_CELL_PLAIN},
    {"status", "status", KS_CELL_PLAIN},
    {"median", "latency_ns.median", KS_CELL_DURATION},
    {"mean", "latency_ns.mean", KS_CELL_DURATION},
    {"throughput", "throughput", KS_CELL_NUMBER},
    {"launches", "launches", KS_CELL_PLAIN},
    {"kernel time", "kernel_ns", KS_CELL_DURATION},
    {"layer time", "layer_ns", KS_CELL_DURATION},
    {"files", "shown_files", KS_CELL_PLAIN},
    {"differs in", "shown_params", KS_CELL_OBJECT},
    {"reason", "reason", KS_CELL_PLAIN},
    {0},
};

/* The first so many, or those up to the first that cannot be had: the import has succeeded. The
 * list gives a run's head without reading its rows for findings. */
static json_t *fetch_runs(const struct ks_command *command, const json_t *ids, size_t most)
{
    json_t *runs = json_array();
    struct ks_error unread;
    for (size_t i = 0; i < json_array_size(ids) && i < most; i++) {
        json_t *id = json_sprintf("%lld", json_integer_value(json_array_get(ids, i)));
        json_auto_t *query = json_pack("{so}", "where", id), *page = NULL;
        if (!query ||
            ks_client_call(&page, command, (struct ks_call){"/runs", .query = query}, &unread) ||
            json_array_append(runs, json_array_get(json_object_get(page, "items"), 0)))
            break;
    }
    return runs;
}

/* Notes the run under those of its files that were sent, and gives it their names on one line. */
static int index_files(json_t *ids_by_file, json_t *others, json_t *run, struct ks_error *err)
{
    struct ks_buf shown = KS_REPORT_BUFFER;
    json_t *id = json_object_get(run, "id");
    bool failed = false, found = false;
    for (const char *at = ks_json_text(run, "files"); at && *at && !failed;) {
        size_t length = strcspn(at, "\n");
        json_auto_t *name = json_stringn(at, length);
        json_t *ids = json_object_get(ids_by_file, json_string_value(name));
        ks_buf_join(&shown, ", ", name ? json_string_value(name) : "");
        failed = ids && ks_json_push(ids, json_incref(id), err);
        found = found || ids;
        at += length + (at[length] == '\n');
    }
    failed = failed || (!found && ks_json_push(others, json_incref(id), err)) ||
             ks_json_put(run, "shown_files", json_string(ks_buf_text(&shown)), err);
    ks_buf_free(&shown);
    return failed ? -1 : 0;
}

static void add_ids(struct ks_buf *out, const json_t *ids)
{
    size_t count = json_array_size(ids);
    ks_buf_puts(out, !count ? ": no run" : count == 1 ? ": run" : ": runs");
    for (size_t i = 0; i < count; i++)
        ks_buf_printf(out, " %lld", json_integer_value(json_array_get(ids, i)));
    ks_buf_puts(out, "\n");
}

/* Runs that were not read, or were stored before under other names, share a line with the files
 * that no run names. */
static int add_lines(struct ks_buf *out, const struct ks_outgoing *files, size_t count,
                     const json_t *ids, const json_t *runs, struct ks_error *err)
{
    json_auto_t *ids_by_file = json_object(), *others = json_array();
    bool known = json_array_size(runs) == json_array_size(ids);
    for (size_t i = 0; i < count && count > 1 && known; i++)
        if (ks_json_put(ids_by_file, files[i].name, json_array(), err))
            return -1;
    for (size_t i = 0; i < json_array_size(runs); i++)
        if (index_files(ids_by_file, others, json_array_get(runs, i), err))
            return -1;
    for (size_t i = 0; i < count && known; i++) {
        /* A file that was once sent alone has its base name, which may now be another's. */
        const char *base = strrchr(files[i].name, '/');
        known = !base || json_array_size(json_object_get(ids_by_file, files[i].name)) ||
                !json_object_get(ids_by_file, base + 1);
    }
    struct ks_buf rest = KS_REPORT_BUFFER;
    for (size_t i = 0; i < count; i++) {
        const json_t *own = json_object_get(ids_by_file, files[i].name);
        if (!known || !json_array_size(own)) {
            ks_buf_join(&rest, ", ", files[i].path);
            continue;
        }
        ks_report_text(out, KS_FORMAT_TEXT, files[i].path);
        add_ids(out, own);
    }
    if (rest.size) {
        ks_report_text(out, KS_FORMAT_TEXT, rest.data);
        add_ids(out, known ? others : ids);
    }
    ks_buf_free(&rest);
    return 0;
}

/* The parameters that tell the run from the others of its file. */
static json_t *own_params(const json_t *runs, const json_t *run)
{
    json_t *own = json_object(), *value;
    const char *key;
    json_object_foreach (json_object_get(run, "params"), key, value)
        for (size_t i = 0; i < json_array_size(runs); i++) {
            const json_t *other = json_array_get(runs, i);
            if (json_equal(json_object_get(other, "files"), json_object_get(run, "files")) &&
                !json_equal(value, json_object_get(json_object_get(other, "params"), key)))
                json_object_set(own, key, value);
        }
    return own;
}

static int add_table(struct ks_buf *out, json_t *runs, size_t total, struct ks_error *err)
{
    while (json_array_size(runs) > MAX_SHOWN_RUNS)
        json_array_remove(runs, json_array_size(runs) - 1);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        json_t *run = json_array_get(runs, i);
        long long id = ks_json_int(run, "id");
        if (ks_json_put(run, "shown_id", json_sprintf("  %lld", id), err) ||
            ks_json_put(run, "shown_params", own_params(runs, run), err))
            return -1;
    }
    ks_view_table(out, KS_FORMAT_TEXT, runs, columns);
    if (total > json_array_size(runs))
        ks_buf_printf(out, "  and %zu more, which `kernscope runs` lists\n",
                      total - json_array_size(runs));
    return 0;
}

int ks_import_report(const struct ks_command *command, const struct ks_outgoing *files,
                     size_t count, const json_t *reply, struct ks_error *err)
{
    const json_t *ids = json_object_get(reply, "runs"),
                 *warnings = json_object_get(reply, "warnings");
    struct ks_buf out = KS_REPORT_BUFFER;
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        ks_report_text(&out, KS_FORMAT_TEXT, json_string_value(json_array_get(warnings, i)));
        fprintf(stderr, "kernscope: warning: %s\n", ks_buf_text(&out));
        ks_buf_free(&out);
    }
    size_t wanted = files->own ? 0 : count > 1 ? SIZE_MAX : MAX_SHOWN_RUNS;
    json_auto_t *runs = fetch_runs(command, ids, wanted);
    if (add_lines(&out, files, count, ids, runs, err) ||
        (json_array_size(runs) && add_table(&out, runs, json_array_size(ids), err))) {
        ks_buf_free(&out);
        return -1;
    }
    return ks_print(&out, err);
}
