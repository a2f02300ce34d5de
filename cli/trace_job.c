#include "cli/trace_job.h"

#include "core/jobspec.h"
#include "core/program.h"
#include "core/text.h"
#include "core/words.h"

#include <limits.h>
#include <string.h>

/* Alone, a program is run untraced only to give its latency and the tracer's overhead. */
enum { ALONE_MAX_ROUNDS = 5, ALONE_BUDGET_S = 10 };

const struct ks_param ks_trace_options[] = {
    {"base", KS_P_TEXT, NULL, "The baseline's command line, to compare two", .min = 1,
     .max = KS_MAX_COMMAND_BYTES},
    {"test", KS_P_TEXT, NULL, "The command line to compare with it", .min = 1,
     .max = KS_MAX_COMMAND_BYTES},
    {"device", KS_P_TEXT, "auto",
     "The one GPU that the program sees, \"all\" for every GPU, or \"cpu\"", .min = 1, .max = 64},
    {"rounds", KS_P_INT, NULL, "Exactly so many untraced executions; 0 only traces",
     .max = KS_MAX_ROUNDS},
    {"budget_s", KS_P_REAL, NULL, "Seconds for adding rounds", .max = KS_WEEK_S},
    {"timeout_s", KS_P_REAL, NULL, "Seconds after which everything is stopped", .min = 0.001,
     .max = KS_WEEK_S},
    {"threshold", KS_P_REAL, "1", "The smallest change that matters, in percent", .max = 100},
    {"logs", KS_P_BOOL, .help = "Add a pass that reads the tactics from the libraries' logs"},
    {"busy", KS_P_CHOICE, "wait", "What to do if someone else uses the GPU",
     .choices = ks_busy_names},
    {"label", KS_P_LIST, .help = "KEY=VALUE: a label for the runs"},
    {"output", KS_P_TEXT, NULL, "A file to keep the runs in, for `kernscope import`", .min = 1,
     .max = PATH_MAX - 16},
    {"top", KS_P_INT, "25", "Rows of each table", .min = 1, .max = 1e9},
    {0},
};

const struct ks_param ks_trace_settings[] = {
    {"library_path", KS_P_TEXT, NULL, "Absolute folders to search first for CUPTI and NVML",
     .max = 16384},
    {"scratch", KS_P_TEXT, NULL, "Where traces are kept meanwhile; by default $TMPDIR or /tmp",
     .min = 1, .max = PATH_MAX - 64},
    {"lock_dir", KS_P_TEXT, NULL,
     "Where the devices' locks are, if the daemon's setting moves them", .min = 1,
     .max = PATH_MAX - 128},
    {"rocm", KS_P_TEXT, NULL, "ROCm's folder; by default /opt/rocm", .min = 1,
     .max = PATH_MAX - 64},
    {0},
};

int ks_trace_load_settings(struct ks_settings *settings, const struct ks_command *command,
                           struct ks_error *err)
{
    json_auto_t *flags = json_pack("{ss}", "data", "/nonexistent"); /* there is no store */
    *settings = (struct ks_settings){0};
    if (ks_params_copy(flags, command->options, ks_trace_settings, err) ||
        ks_settings_load(settings, flags, err))
        return -1;
    settings->lock_clocks_mhz = KS_NULL; /* only a daemon can be sure to undo it */
    return 0;
}

/* The words of a line that holds none of a shell's syntax, or NULL. */
static json_t *plain_words(const char *line)
{
    static const char *const builtins[] = {"!",    ".",    ":",    "cd", "command",
                                           "eval", "exec", "exit", NULL};
    json_auto_t *words = NULL;
    struct ks_error needs_shell;
    if (strpbrk(line, "*?[~#{") || ks_words_split(&words, line, &needs_shell))
        return NULL;
    const char *first = json_string_value(json_array_get(words, 0));
    return !first || strchr(first, '=') || ks_text_index(builtins, first) >= 0 ? NULL
                                                                               : json_incref(words);
}

/* A shell's start takes time, so both lines get one or neither does. */
static json_t *arms_for(const char *base, const char *test)
{
    json_auto_t *base_words = plain_words(base), *test_words = plain_words(test);
    if (base_words && test_words)
        return json_pack("[{sO} {sO}]", "command", base_words, "command", test_words);
    return json_pack("[{s[sss]} {s[sss]}]", "command", "/bin/sh", "-c", base, "command", "/bin/sh",
                     "-c", test);
}

static int add_labels(json_t *request, const json_t *pairs, struct ks_error *err)
{
    json_t *labels = json_object();
    if (ks_json_put(request, "labels", labels, err))
        return -1;
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        json_auto_t *key = NULL;
        const char *value;
        if (ks_split_pair(&key, &value, json_string_value(json_array_get(pairs, i)), "--label",
                          err) ||
            ks_json_put(labels, json_string_value(key), json_string(value), err))
            return -1;
    }
    return 0;
}

int ks_trace_job(struct ks_local_job *job, const struct ks_command *command, struct ks_error *err)
{
    const json_t *options = command->options;
    const char *base = ks_json_text(options, "base"), *test = ks_json_text(options, "test");
    bool alone = json_array_size(command->words) > 0;
    job->rounds = ks_json_int(options, "rounds");
    job->briefly = alone;
    if (alone ? base || test : !base || !test)
        return ks_fail(err, KS_E_INVALID,
                       "give one command after --, or two as --base 'CMD' --test 'CMD'");
    if (!alone && job->rounds != KS_NULL && job->rounds < 3)
        return ks_fail(err, KS_E_INVALID, "a comparison needs --rounds of 3 or more");
    job->request = alone ? json_pack("{s{sO} si si}", "params", "command", command->words,
                                     "max_rounds", ALONE_MAX_ROUNDS, "budget_s", ALONE_BUDGET_S)
                         : json_pack("{s{} so}", "params", "compare", arms_for(base, test));
    if (ks_json_put(job->request, "workload", json_string(ks_command_workload.name), err) ||
        ks_json_put(job->request, "timeout_s", json_integer(KS_WEEK_S), err) ||
        ks_params_copy(job->request, options, ks_job_scalars, err) ||
        ks_params_copy(json_object_get(job->request, "params"), options, ks_measuring_params, err))
        return -1;
    return add_labels(job->request, json_object_get(options, "label"), err);
}
