#include "cli/client.h"
#include "cli/job_flags.h"
#include "cli/model.h"
#include "cli/verdicts.h"
#include "cli/views.h"
#include "core/job.h"
#include "core/jobspec.h"
#include "core/text.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, RETRY_MS = 500, RETRIES = 40 /* long enough for the daemon to restart */ };

static const struct ks_param options[] = {
    {"no_wait", KS_P_BOOL, .help = "Print the job's id and return"},
    {"idempotency_key", KS_P_TEXT, NULL, "Sending the same key again gives the same job", .min = 1,
     .max = 255},
    {0},
};

static int state_of(const json_t *job)
{
    return ks_text_index(ks_job_state_names, ks_json_text(job, "state"));
}

static void draw_bar(const json_t *job)
{
    char bar[BAR_WIDTH + 1] = "";
    double progress = ks_json_real(job, "progress");
    progress = progress > 0 ? progress : 0;
    memset(bar, '#', (size_t)ks_min((int64_t)(progress * BAR_WIDTH), BAR_WIDTH));
    fprintf(stderr, "\r\033[Kjob %lld [%-*s] %3.0f %%  ", (long long)ks_json_int(job, "id"),
            BAR_WIDTH, bar, 100 * progress);
    long long point = ks_json_int(job, "points_done") + 1, points = ks_json_int(job, "points");
    if (state_of(job) == KS_JOB_QUEUED)
        fputs("queued", stderr);
    else if (ks_json_int(job, "round") > 0)
        fprintf(stderr, "point %lld of %lld, round %lld", point, points,
                (long long)ks_json_int(job, "round"));
    else
        fprintf(stderr, "point %lld of %lld, timing tactics", point, points);
}

/* Replaces *job until it has ended. */
static int follow(json_t **job, const struct ks_command *command, struct ks_error *err)
{
    bool bar = isatty(STDERR_FILENO);
    json_auto_t *query = json_pack("{sf}", "wait", bar ? 0.25 : 30.0);
    struct ks_call call = ks_call_of("jobs", ks_json_int(*job, "id"), "");
    call.query = query;
    if (!bar && !command->json)
        fprintf(stderr, "job %lld\n", (long long)ks_json_int(*job, "id"));
    int failures = 0;
    while (!ks_job_has_ended(state_of(*job)) && failures < RETRIES) {
        json_auto_t *latest = NULL;
        if (bar)
            draw_bar(*job);
        if (!ks_client_call(&latest, command, call, err)) {
            json_decref(*job);
            *job = json_incref(latest);
            failures = 0;
        } else if (err->code == KS_E_UNREACHABLE || err->code == KS_E_BUSY) {
            failures++;
            poll(NULL, 0, RETRY_MS);
        } else {
            failures = RETRIES;
        }
    }
    if (bar)
        fprintf(stderr, "\r\033[Kjob %lld\n", (long long)ks_json_int(*job, "id"));
    return failures ? -1 : 0;
}

static int print_runs(const struct ks_command *command, const json_t *job, json_t *result,
                      struct ks_error *err)
{
    json_auto_t *query =
        json_pack("{so}", "where", json_sprintf("job=%lld", (long long)ks_json_int(job, "id")));
    json_auto_t *page = NULL, *runs = json_array();
    if (ks_client_list(&page, command, (struct ks_call){"/runs", .query = query}, KS_MAX_JOB_RUNS,
                       err))
        return -1;
    const json_t *newest_first = json_object_get(page, "items");
    bool all_ok = true;
    for (size_t i = json_array_size(newest_first); i--;) {
        json_t *run = json_array_get(newest_first, i);
        all_ok &= ks_text_is(ks_json_text(run, "status"), "ok");
        if (ks_json_push(runs, json_incref(run), err))
            return -1;
    }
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
    bool has_arms = json_array_size(json_object_get(json_object_get(job, "spec"), "compare")) > 1;
    int status = has_arms ? print_comparison(command, job, result, err)
                          : print_runs(command, job, result, err);
    if (status < 0 || (command->json && ks_print_json(result, err)))
        return -1;
    const char *error = ks_json_text(job, "error");
    if (state_of(job) == KS_JOB_SUCCEEDED && !error)
        return status;
    struct ks_buf line = KS_REPORT_BUFFER;
    ks_report_text(&line, KS_FORMAT_TEXT, error ? error : "it was cancelled");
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
        return follow(&job, command, err) ? -1 : print_outcome(command, job, err);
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
