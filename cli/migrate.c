#include "cli/views.h"
#include "core/clock.h"
#include "core/text.h"
#include "daemon/migration.h"

#include <limits.h>
#include <stdio.h>

enum { SHOWN_RANGES = 8 };
static const int64_t progress_every_ns = 2 * KS_S;
static const char *const policies[] = {
    [KS_TOKENS_AUTO] = "auto", [KS_TOKENS_KEEP] = "keep", [KS_TOKENS_REVOKE] = "revoke", NULL};

static const struct ks_param options[] = {
    {"data", KS_P_TEXT, NULL, "The data folder to copy, which is not changed", .min = 1,
     .max = PATH_MAX - 64},
    {"store", KS_P_TEXT, NULL, "The fleet's database, as postgresql://...", .min = 1, .max = 4096},
    {"config", KS_P_TEXT, NULL, "Or an INI file that names them", .min = 1, .max = PATH_MAX - 1},
    {"scratch", KS_P_TEXT, NULL,
     "Where a snapshot of the database goes; by default $TMPDIR or /tmp", .min = 1,
     .max = PATH_MAX - 64},
    {"tokens", KS_P_CHOICE, "auto",
     "Whether the store's tokens work in the fleet; with auto, only if the fleet was empty",
     .choices = policies},
    {"verify", KS_P_BOOL, "false", .help = "Copy nothing, and only compare the two"},
    {0},
};

static void show_progress(const char *doing, const char *table, int64_t done, int64_t all)
{
    static int64_t shown_ns;
    if (done < all && ks_monotonic_ns() - shown_ns < progress_every_ns)
        return;
    shown_ns = ks_monotonic_ns();
    fprintf(stderr, "kernscope: %s %s: %lld of %lld\n", doing, table, (long long)done,
            (long long)all);
}

static void add_lines(struct ks_buf *out, const char *start, const json_t *lines)
{
    for (size_t i = 0; i < json_array_size(lines); i++) {
        ks_buf_puts(out, start);
        ks_report_text(out, KS_FORMAT_TEXT, json_string_value(json_array_get(lines, i)));
        ks_buf_puts(out, "\n");
    }
}

static void add_new_ids(struct ks_buf *out, const char *table, const json_t *ranges)
{
    size_t count = json_array_size(ranges);
    for (size_t i = 0; i < count && i < SHOWN_RANGES; i++) {
        const json_t *range = json_array_get(ranges, i);
        long long from = ks_json_int(range, "from"), to = ks_json_int(range, "to"),
                  more = ks_json_int(range, "count") - 1;
        ks_buf_printf(out, "%s%s", i ? "" : table, i ? ", " : " have new ids: ");
        if (more)
            ks_buf_printf(out, "%lld-%lld are %lld-%lld", from, from + more, to, to + more);
        else
            ks_buf_printf(out, "%lld is %lld", from, to);
    }
    if (count)
        ks_buf_puts(out, count > SHOWN_RANGES ? ", and more that --json lists\n" : "\n");
}

static int summarise(const json_t *report, struct ks_error *err)
{
    static const char *const titles[] = {"table", "rows",   "copied",  "updated", "verified",
                                         "found", "edited", "removed", "wrong",   NULL};
    struct ks_buf out = KS_REPORT_BUFFER;
    struct ks_table table = {0};
    json_t *tables = json_object_get(report, "tables"), *entry;
    const char *name;
    ks_table_row(&table);
    ks_table_cells(&table, titles);
    json_object_foreach (tables, name, entry) {
        if (!ks_json_int(entry, "rows"))
            continue;
        ks_table_row(&table);
        ks_table_cell(&table, "%s", name);
        for (const char *const *title = titles + 1; *title; title++)
            ks_table_value(&table, json_object_get(entry, *title));
    }
    ks_table_finish(&table, KS_FORMAT_TEXT, &out);
    json_object_foreach (tables, name, entry)
        add_new_ids(&out, name, json_object_get(entry, "new_ids"));
    add_lines(&out, "", json_object_get(report, "notes"));
    add_lines(&out, "Not kernscope's, and not copied: ", json_object_get(report, "unknown_tables"));
    add_lines(&out, "Wrong: ", json_object_get(report, "problems"));
    if (ks_json_int(report, "lines_left_out"))
        ks_buf_printf(&out, "%lld more such lines are left out.\n",
                      (long long)ks_json_int(report, "lines_left_out"));
    ks_buf_puts(&out, json_is_true(json_object_get(report, "verified"))
                          ? "Verified: the fleet has what this store has, but for the above.\n"
                          : "Not verified: keep the data folder.\n");
    return ks_print(&out, err);
}

static int run(const struct ks_command *command, struct ks_error *err)
{
    if (ks_params_complete(command->options, options, err))
        return -1;
    struct ks_copy copy = {.tokens = (enum ks_token_policy)ks_text_index(
                               policies, ks_json_text(command->options, "tokens")),
                           .only_verify = json_is_true(json_object_get(command->options, "verify")),
                           .progress = show_progress};
    struct ks_settings settings;
    bool failed = ks_settings_load(&settings, command->options, err) ||
                  ks_migration_run(&copy, &settings, err);
    json_auto_t *report = copy.report;
    ks_settings_clear(&settings);
    if (failed && err->code == KS_E_UNAVAILABLE)
        return ks_fail(err, KS_E_UNREACHABLE, "%s; run this again to go on", err->message);
    if (failed || (command->json ? ks_print_json(report, err) : summarise(report, err)))
        return -1;
    return json_is_true(json_object_get(report, "verified")) ? KS_EXIT_OK : KS_EXIT_VERDICT;
}

const struct ks_verb ks_migrate_verb = {"migrate",
                                        "--data DIR --store URL [OPTION...]",
                                        "Copy one machine's store into a fleet's, and verify it",
                                        {options},
                                        .run = run};
