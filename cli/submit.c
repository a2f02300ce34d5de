#include "cli/client.h"
#include "cli/follow.h"
#include "cli/job_flags.h"
#include "cli/model.h"
#include "cli/verdicts.h"
#include "cli/views.h"
#include "core/jobspec.h"
#include "core/run.h"

#include <stdio.h>

static const struct ks_param options[] = {
    {"no_wait", KS_P_BOOL, .help = "Print the job's id and return"},
    {"idempotency_key", KS_P_TEXT, NULL, "Sending the same key again gives the same job", .min = 1,
     .max = 255},
    {0},
};

static int print_runs(const struct ks_command *command, const json_t *job, json_t *result,
                      struct ks_error *err)
{
    json_auto_t *runs = NULL;
    if (ks_job_runs(&runs, command, job, err))
        return -1;
    const json_t *statuses = json_object_get(job, "run_statuses");
    int64_t total = 0;
    for (const char *const *status = ks_run_status_names; *status; status++)
        total += ks_json_int(statuses, *status);
    bool all_ok = total == ks_json_int(statuses, "ok");
    if (total > (int64_t)json_array_size(runs))
        fprintf(stderr, "kernscope: these are the newest %zu of the job's %lld runs\n",
                json_array_size(runs), (long long)total);
    struct ks_buf out = KS_REPORT_BUFFER;
    if (!command->json)
        ks_view_table(&out, ks_verdict_format(command), runs, ks_run_columns);
    if (ks_print(&out, err) || ks_json_put(result, "runs", json_incref(runs), err))
        return -1;
    return all_ok ? KS_EXIT_OK : KS_EXIT_FAILED;
}

static int print_comparison(const struct ks_command *command, const json_t *job, json_t *result,
                            struct ks_error *err)
{
    json_auto_t *comparison = NULL;
    if (ks_verdict_fetch(&comparison, command,
                         ks_call_of("jobs", ks_json_int(job, "id"), "/comparison"), err) ||
        ks_json_put(result, "comparison", json_incref(comparison), err) ||
        (!command->json && ks_verdict_print(command, comparison, err)))
        return -1;
    return (int)ks_verdict_exit(command, comparison);
}

static int print_outcome(const struct ks_command *command, json_t *job, struct ks_error *err)
{
    json_auto_t *result = json_pack("{sO}", "job", job);
    int status = ks_job_has_arms(job) ? print_comparison(command, job, result, err)
                                      : print_runs(command, job, result, err);
    if (status < 0 || (command->json && ks_print_json(result, err)))
        return -1;
    const char *error = ks_job_shortfall(job);
    if (!error)
        return status;
    struct ks_buf line = KS_REPORT_BUFFER;
    ks_report_text(&line, KS_FORMAT_TEXT, error);
    fprintf(stderr, "kernscope: job %lld is incomplete: %s\n", (long long)ks_json_int(job, "id"),
            ks_buf_text(&line));
    ks_buf_free(&line);
    if (!json_object_get(command->options, "fail_on_slower"))
        return KS_EXIT_FAILED;
    return status == KS_EXIT_VERDICT ? status : KS_EXIT_INCOMPARABLE;
}

static int run(const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *request = NULL, *job = NULL;
    if (ks_verdict_check_options(command, err) || ks_job_from_command(&request, command, err))
        return -1;
    bool waits = !json_is_true(json_object_get(command->options, "no_wait"));
    const char *flag = ks_verdict_needed_by(command);
    if (flag && (!waits || json_array_size(json_object_get(request, "compare")) < 2))
        return ks_fail(err, KS_E_INVALID, "%s needs a verdict: two arms, and no --no-wait", flag);
    struct ks_call call = {"/jobs", .post = true, .body = request,
                           .idempotency_key = ks_json_text(command->options, "idempotency_key")};
    if (ks_model_store_local(request, command, err) || ks_client_call(&job, command, call, err))
        return -1;
    if (waits)
        return ks_job_follow(&job, command, err) ? -1 : print_outcome(command, job, err);
    ks_job_say_wait(job, NULL, false);
    json_auto_t *result = json_pack("{sO}", "job", job);
    return ks_print_json(command->json ? result : json_object_get(job, "id"), err);
}

const struct ks_verb ks_submit_verb = {
    "submit",
    "WORKLOAD|FILE [KEY=VALUE...] [OPTION...]",
    "Run a job and print its comparison",
    {ks_job_options, ks_job_scalars, options, ks_verdict_options, ks_client_options},
    1,
    SIZE_MAX,
    run};
