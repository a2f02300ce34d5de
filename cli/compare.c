#include "analysis/verdict.h"
#include "cli/client.h"
#include "cli/file_comparison.h"
#include "cli/side.h"
#include "cli/verdicts.h"
#include "core/selector.h"

static const struct ks_param options[] = {
    {"where", KS_P_TEXT, NULL, "A selector that both sides must also match",
     .max = KS_MAX_SELECTOR_BYTES},
    {"on", KS_P_TEXT, NULL, "The keys to pair on, separated by commas",
     .max = KS_MAX_SELECTOR_BYTES},
    {"metric", KS_P_CHOICE, NULL, "What to compare", .choices = ks_metric_names},
    {"threshold", KS_P_REAL, NULL, "The smallest change that matters, in percent", .max = 100},
    {0},
};

static const struct ks_param file_options[] = {
    {"base", KS_P_TEXT, NULL, "A selector for the baseline among the runs of files", .min = 1,
     .max = KS_MAX_SELECTOR_BYTES},
    {"test", KS_P_TEXT, NULL, "The same for the other side", .min = 1,
     .max = KS_MAX_SELECTOR_BYTES},
    {0},
};

static int refuse(const struct ks_param *table, const json_t *given, struct ks_error *err)
{
    for (; table->name; table++)
        if (json_object_get(given, table->name))
            return ks_fail(err, KS_E_INVALID,
                           "the option \"%s\" is for files; write ./NAME for one whose name reads "
                           "as an id or a selector",
                           table->name);
    return 0;
}

static int ask_daemon(json_t **out, const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *query = json_object();
    struct ks_call call = {.path = "/compare"};
    int64_t job;
    if (refuse(file_options, command->options, err) ||
        refuse(ks_side_options, command->options, err))
        return -1;
    if (json_array_size(command->words) == 1) {
        if (json_object_get(command->options, "where") || json_object_get(command->options, "on"))
            return ks_fail(err, KS_E_INVALID, "--where and --on need two selectors, not a job");
        if (ks_command_id(&job, command, 0, "job", err))
            return -1;
        call = ks_call_of("jobs", job, "/comparison");
    } else if (ks_json_put(query, "base", json_string(ks_command_word(command, 0)), err) ||
               ks_json_put(query, "test", json_string(ks_command_word(command, 1)), err)) {
        return -1;
    }
    call.query = query;
    if (ks_params_copy(query, command->options, options, err))
        return -1;
    return ks_verdict_fetch(out, command, call, err);
}

static int run(const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *comparison = NULL;
    const char *first = ks_command_word(command, 0), *second = ks_command_word(command, 1);
    bool files = ks_word_is_path(first) || (second && ks_word_is_path(second));
    if (ks_verdict_check_options(command, err) ||
        (files ? ks_compare_files(&comparison, command, err)
               : ask_daemon(&comparison, command, err)) ||
        (command->json ? ks_print_json(comparison, err)
                       : ks_verdict_print(command, comparison, err)))
        return -1;
    return (int)ks_verdict_exit(command, comparison);
}

const struct ks_verb ks_compare_verb = {
    "compare",
    "BASE TEST | JOB | FILE --base SELECTOR --test SELECTOR",
    "Compare two files, run ids or selectors, or a job's arms",
    {options, ks_verdict_options, file_options, ks_side_options, ks_client_options},
    1,
    2,
    run};
