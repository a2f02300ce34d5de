#include "analysis/verdict.h"
#include "cli/client.h"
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

static int run(const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *query = json_object(), *comparison = NULL;
    struct ks_call call = {.path = "/compare"};
    int64_t job;
    if (ks_verdict_check_options(command, err))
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
    for (const struct ks_param *param = options; param->name; param++) {
        json_t *value = json_object_get(command->options, param->name);
        if (value && ks_json_put(query, param->name, json_incref(value), err))
            return -1;
    }
    call.query = query;
    if (ks_client_call(&comparison, command, call, err) ||
        (command->json ? ks_print_json(comparison, err)
                       : ks_verdict_print(command, comparison, err)))
        return -1;
    return (int)ks_verdict_exit(command, comparison);
}

const struct ks_verb ks_compare_verb = {"compare",
                                        "BASE TEST | JOB",
                                        "Compare two run ids or selectors, or a job's arms",
                                        {options, ks_verdict_options, ks_client_options},
                                        1,
                                        2,
                                        run};
