#include "cli/follow.h"

#include "cli/client.h"
#include "cli/views.h"
#include "core/job.h"
#include "core/jobspec.h"
#include "core/text.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, RETRY_MS = 500, RETRIES = 40 /* long enough for the daemon to restart */ };
enum { OUTAGE_RETRIES = 1200 /* ten minutes, for a fleet's database to recover */ };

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
    const json_t *tasks = json_object_get(job, "task_states");
    long long count = ks_json_int(job, "task_count");
    if (count > 1)
        fprintf(stderr, "%lld of %lld devices done, %lld running",
                count - ks_json_int(tasks, "queued") - ks_json_int(tasks, "running"), count,
                (long long)ks_json_int(tasks, "running"));
    else if (state_of(job) == KS_JOB_QUEUED)
        fputs("queued", stderr);
    else if (ks_json_int(job, "round") > 0)
        fprintf(stderr, "point %lld of %lld, round %lld", point, points,
                (long long)ks_json_int(job, "round"));
    else
        fprintf(stderr, "point %lld of %lld, preparing or waiting", point, points);
}

void ks_job_say_wait(const json_t *job, const json_t *before, bool bar)
{
    const char *why = ks_json_text(job, "waiting");
    if (!why || ks_text_is(why, ks_json_text(before, "waiting")))
        return;
    struct ks_buf line = KS_REPORT_BUFFER;
    ks_report_text(&line, KS_FORMAT_TEXT, why);
    fprintf(stderr, "%sjob %lld is %s\n", bar ? "\r\033[K" : "", (long long)ks_json_int(job, "id"),
            ks_buf_text(&line));
    ks_buf_free(&line);
}

int ks_job_follow(json_t **job, const struct ks_command *command, struct ks_error *err)
{
    bool bar = isatty(STDERR_FILENO);
    json_auto_t *query = json_pack("{sf}", "wait", bar ? 0.25 : 30.0);
    struct ks_call call = ks_call_of("jobs", ks_json_int(*job, "id"), "");
    call.query = query;
    if (!bar && !command->json)
        fprintf(stderr, "job %lld\n", (long long)ks_json_int(*job, "id"));
    ks_job_say_wait(*job, NULL, bar);
    int failures = 0, patience = RETRIES;
    while (!ks_job_has_ended(state_of(*job)) && failures < patience) {
        json_auto_t *latest = NULL;
        if (bar)
            draw_bar(*job);
        if (!ks_client_call(&latest, command, call, err)) {
            ks_job_say_wait(latest, *job, bar);
            json_decref(*job);
            *job = json_incref(latest);
            failures = 0;
        } else if (err->code == KS_E_UNREACHABLE || err->code == KS_E_BUSY ||
                   err->code == KS_E_UNAVAILABLE) {
            failures++;
            patience = err->code == KS_E_UNAVAILABLE ? OUTAGE_RETRIES : RETRIES;
            poll(NULL, 0, RETRY_MS);
        } else {
            failures = patience;
        }
    }
    if (bar)
        fprintf(stderr, "\r\033[Kjob %lld\n", (long long)ks_json_int(*job, "id"));
    return failures ? -1 : 0;
}

int ks_job_runs(json_t **runs, const struct ks_command *command, const json_t *job,
                struct ks_error *err)
{
    json_auto_t *query =
        json_pack("{so}", "where", json_sprintf("job=%lld", (long long)ks_json_int(job, "id")));
    json_auto_t *page = NULL;
    *runs = json_array();
    if (ks_client_list(&page, command, (struct ks_call){"/runs", .query = query}, KS_MAX_JOB_RUNS,
                       err))
        return -1;
    const json_t *newest_first = json_object_get(page, "items");
    for (size_t i = json_array_size(newest_first); i--;)
        if (ks_json_push(*runs, json_incref(json_array_get(newest_first, i)), err))
            return -1;
    return 0;
}

bool ks_job_has_arms(const json_t *job)
{
    return json_array_size(json_object_get(json_object_get(job, "spec"), "compare")) > 1;
}

const char *ks_job_shortfall(const json_t *job)
{
    const char *error = ks_json_text(job, "error");
    return error || state_of(job) == KS_JOB_SUCCEEDED ? error : "it was cancelled";
}
