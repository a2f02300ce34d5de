#include "analysis/report/pivot.h"
#include "api/routes/tables.h"
#include "cli/follow.h"
#include "cli/job_flags.h"
#include "cli/suite_folder.h"
#include "cli/suite_queue.h"
#include "cli/suite_results.h"
#include "cli/verdicts.h"
#include "cli/views.h"
#include "core/jobspec.h"
#include "core/text.h"
#include "daemon/log.h"
#include "daemon/suite_plan.h"

#include <limits.h>

static const char *const formats[] = {"text", "md", NULL};

static const struct ks_param options[] = {
    {"quick", KS_P_BOOL, .help = "Run the suite's small form, which takes minutes"},
    {"workload", KS_P_TEXT, NULL, "Run the jobs on this engine", .min = 1, .max = 64},
    {"format", KS_P_CHOICE, "text", "How to print the results", .choices = formats},
    {"rows", KS_P_INT, NULL, "The most rows of a pair", .min = 1, .max = 1e6},
    {"print", KS_P_BOOL, .help = "Print the jobs, with the overrides, and run nothing"},
    {"write", KS_P_TEXT, NULL, "Copy the suite's files into this folder, and run nothing", .min = 1,
     .max = PATH_MAX},
    {0},
};

static bool given(const struct ks_command *command, const char *option)
{
    return json_is_true(json_object_get(command->options, option));
}

static int list(const struct ks_command *command, struct ks_error *err)
{
    static const struct ks_column columns[] = {
        {"suite", "name", KS_CELL_PLAIN}, {"asks", "summary", KS_CELL_PLAIN}, {0}};
    json_auto_t *page = json_pack("{s[] sn}", "items", "next");
    if (ks_suite_list(json_object_get(page, "items"), KS_TABLE_OPTIONS, err))
        return -1;
    return ks_print_page(command, page, columns, err);
}

static int read_wishes(json_t **out, const char *workload, const void *context,
                       struct ks_error *err)
{
    const struct ks_command *command = context;
    json_auto_t *words = json_copy(command->words);
    struct ks_command as_submit = {command->options, words, false};
    if (json_array_set_new(words, 0,
                           json_string(ks_workload_named(workload) ? workload : "recipe")))
        return ks_fail_memory(err);
    return ks_job_from_command(out, &as_submit, err) ? -1 : json_object_del(*out, "workload");
}

static int plan(json_t *steps, const struct ks_command *command, const json_t *devices,
                struct ks_error *err)
{
    struct ks_suite_wishes user = {ks_json_text(command->options, "workload"), read_wishes,
                                   command};
    return ks_suite_plan(steps, &user, devices, err);
}

static int print_jobs(const json_t *steps, struct ks_error *err)
{
    json_auto_t *jobs = json_object();
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        const char *name = ks_json_text(step, "name"), *skipped = ks_json_text(step, "skipped");
        for (size_t n = 0; n < ks_pivot_count(step, "notes"); n++)
            ks_log("%s: %s", name, json_string_value(ks_pivot_item(step, "notes", n)));
        if (skipped)
            ks_log("%s: %s", name, skipped);
        else if (ks_json_put(jobs, name, json_incref(json_object_get(step, "request")), err))
            return -1;
    }
    return ks_print_json(jobs, err);
}

static int print(const struct ks_command *command, struct ks_buf *out, struct ks_error *err)
{
    if (command->json)
        ks_buf_free(out);
    return ks_print(out, err);
}

/* Before anything runs: what differs from the files. Jobs with the same news share a line. */
static int print_plan(const json_t *report, const struct ks_command *command, struct ks_error *err)
{
    enum ks_format format = ks_verdict_format(command);
    struct ks_buf out = KS_REPORT_BUFFER, text = KS_REPORT_BUFFER;
    json_auto_t *news = json_object();
    ks_buf_printf(&text, "Suite %s%s. %s", ks_json_text(report, "suite"),
                  given(command, "quick") ? ", quick" : "", ks_pivot_text(report, "summary"));
    ks_pivot_line(&out, format, format == KS_FORMAT_MARKDOWN ? "# " : "", &text);
    for (size_t i = 0; i < ks_pivot_count(report, "jobs"); i++) {
        const json_t *result = ks_pivot_item(report, "jobs", i);
        for (size_t n = 0; n <= ks_pivot_count(result, "notes"); n++) {
            json_auto_t *line = json_incref(json_array_get(json_object_get(result, "notes"), n));
            if (!line && ks_json_text(result, "skipped"))
                line = json_sprintf("Not run. %s", ks_json_text(result, "skipped"));
            const char *key = json_string_value(line), *names = ks_json_text(news, key);
            out.no_memory |= key && json_object_set_new(news, key,
                                                        json_sprintf("%s%s%s", names ? names : "",
                                                                     names ? ", " : "",
                                                                     ks_json_text(result, "name")));
        }
    }
    const char *line;
    json_t *names;
    json_object_foreach (news, line, names) {
        ks_buf_printf(&text, "%s: %s", json_string_value(names), line);
        ks_pivot_line(&out, format, "\n", &text);
    }
    return print(command, &out, err);
}

static int follow(json_t *result, const json_t *step, const struct ks_command *command,
                  struct ks_error *err)
{
    enum ks_format format = ks_verdict_format(command);
    struct ks_buf out = KS_REPORT_BUFFER;
    json_auto_t *job = json_incref(json_object_get(result, "job"));
    ks_suite_view_heading(&out, format, ks_json_text(step, "name"), ks_json_text(step, "title"));
    if (print(command, &out, err) || ks_job_follow(&job, command, err) ||
        ks_json_put(result, "job", json_incref(job), err))
        return -1;
    ks_suite_queue_advance();
    if (ks_suite_gather(result, step, command, err))
        return -1;
    ks_suite_view(&out, result, step, command);
    ks_suite_view_line(&out, format, "Incomplete: ", ks_job_shortfall(job));
    return print(command, &out, err);
}

static int print_overview(json_t *report, const struct ks_suite *suite, const json_t *runs,
                          const struct ks_command *command, struct ks_error *err)
{
    enum ks_format format = ks_verdict_format(command);
    struct ks_buf out = KS_REPORT_BUFFER;
    const char *selector = ks_json_text(report, "selector");
    json_t *tables = json_object_get(report, "tables");
    if (!json_array_size(runs))
        return 0;
    if (ks_suite_tables(tables, json_object_get(suite->index, "overview"), selector, runs, command,
                        err))
        return -1;
    if (json_array_size(tables))
        ks_suite_view_heading(&out, format, "Overview", NULL);
    ks_suite_view(&out, report, NULL, command);
    ks_suite_view_line(&out, format, format ? "These runs are " : "\nThese runs are ", selector);
    return print(command, &out, err);
}

/* Out of memory and unsupported are results, as is a job that this machine cannot run. */
static int judge(const json_t *report, const json_t *runs)
{
    size_t measured = 0, failed = 0, incomplete = 0;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const char *status = ks_json_text(json_array_get(runs, i), "status");
        measured += ks_text_is(status, "ok");
        failed += ks_text_is(status, "failed");
    }
    for (size_t i = 0; i < ks_pivot_count(report, "jobs"); i++) {
        const json_t *job = json_object_get(ks_pivot_item(report, "jobs", i), "job");
        incomplete += json_is_object(job) && ks_job_shortfall(job);
    }
    if (measured && !failed && !incomplete)
        return KS_EXIT_OK;
    if (measured)
        ks_log("the suite is incomplete: failed runs: %zu, unfinished jobs: %zu", failed,
               incomplete);
    else
        ks_log("the suite measured nothing");
    return KS_EXIT_FAILED;
}

static int list_devices(json_t **out, const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *query = json_pack("{ss*}", "target", ks_json_text(command->options, "target"));
    struct ks_call call = {"/devices", .query = query};
    if (ks_client_call(out, command, call, err))
        return -1;
    if (!ks_json_text(*out, "next")) /* as from any daemon that does not know "distinct" */
        return 0;
    json_decref(*out);
    *out = NULL;
    return ks_json_put(query, "distinct", json_string("true"), err)
               ? -1
               : ks_client_call(out, command, call, err);
}

static int measure(const struct ks_suite *suite, json_t *steps, const struct ks_command *command,
                   struct ks_error *err)
{
    json_auto_t *devices = NULL, *runs = json_array();
    json_auto_t *report =
        json_pack("{ss ss? sb sn s[] s[]}", "suite", ks_json_text(suite->index, "name"), "summary",
                  ks_json_text(suite->index, "summary"), "quick", given(command, "quick"),
                  "selector", "jobs", "tables");
    if (list_devices(&devices, command, err) ||
        plan(steps, command, json_object_get(devices, "items"), err) ||
        ks_suite_queue(report, steps, command, err))
        return -1;
    int status = print_plan(report, command, err);
    for (size_t i = 0; !status && i < json_array_size(steps); i++) {
        json_t *result = json_array_get(json_object_get(report, "jobs"), i);
        if (ks_json_text(result, "skipped"))
            continue;
        status = follow(result, json_array_get(steps, i), command, err);
        if (!status && json_array_extend(runs, json_object_get(result, "runs")))
            status = ks_fail_memory(err);
    }
    ks_suite_queue_leave();
    if (status || (!given(command, "each") && print_overview(report, suite, runs, command, err)) ||
        (command->json && ks_print_json(report, err)))
        return -1;
    return judge(report, runs);
}

static int use(const struct ks_suite *suite, const struct ks_command *command, struct ks_error *err)
{
    const char *folder = ks_json_text(command->options, "write");
    json_auto_t *steps = json_array();
    if (folder) {
        json_auto_t *reply = json_pack("{ss}", "folder", folder);
        return ks_suite_write(suite, folder, err) ? -1
               : command->json                    ? ks_print_json(reply, err)
                                                  : 0;
    }
    if (ks_suite_steps(steps, suite, given(command, "quick"), err))
        return -1;
    if (given(command, "print"))
        return plan(steps, command, NULL, err) ? -1 : print_jobs(steps, err);
    return measure(suite, steps, command, err);
}

/* What would be left out of a copy is refused. */
static int check_write(const struct ks_command *command, struct ks_error *err)
{
    size_t others =
        json_object_size(command->options) - 1 - given(command, "quick") - command->json;
    for (const struct ks_param *option = ks_client_options; option->name; option++)
        others -= json_object_get(command->options, option->name) != NULL;
    if (!others && json_array_size(command->words) == 1)
        return 0;
    return ks_fail(err, KS_E_INVALID,
                   "--write copies one suite's files as they are; --print shows the overrides");
}

static int run(const struct ks_command *command, struct ks_error *err)
{
    const char *name = ks_command_word(command, 0);
    if (json_object_get(command->options, "write") && check_write(command, err))
        return -1;
    if (!name && (given(command, "quick") || given(command, "print")))
        return ks_fail(err, KS_E_INVALID, "name a suite; `kernscope suite` lists them");
    if (!name)
        return list(command, err);
    struct ks_suite suite;
    int status = ks_suite_open(&suite, name, err) ? -1 : use(&suite, command, err);
    ks_suite_clear(&suite);
    return status;
}

const struct ks_verb ks_suite_verb = {"suite",
                                      "[NAME|FOLDER] [KEY=VALUE...] [OPTION...]",
                                      "Run a set of ready jobs, and print the tables and findings",
                                      {options, ks_job_options, ks_job_scalars, ks_client_options},
                                      0,
                                      SIZE_MAX,
                                      run};
