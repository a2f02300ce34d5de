#include "cli/client.h"
#include "cli/job_flags.h"
#include "cli/model.h"
#include "cli/views.h"
#include "core/cron.h"
#include "core/jobspec.h"
#include "core/text.h"

#include <stdio.h>

enum { SHOWN_FIRINGS = 10, FIRST_JOB_WORD = 2 };

static const struct ks_param options[] = {
    {"cron", KS_P_TEXT, NULL, "For add and edit: five fields in UTC, or @daily and its kin",
     .min = 1, .max = KS_MAX_CRON_BYTES},
    {"paused", KS_P_BOOL, .help = "For add: do not fire until it is resumed"},
    {0},
};

static const struct ks_column columns[] = {{"schedule", "name", KS_CELL_PLAIN},
                                           {"state", "state", KS_CELL_PLAIN},
                                           {"cron (UTC)", "cron", KS_CELL_PLAIN},
                                           {"next", "next_at", KS_CELL_DATE},
                                           {"workload", "job.workload", KS_CELL_PLAIN},
                                           {"owner", "owner", KS_CELL_PLAIN},
                                           {"last job", "last_job", KS_CELL_PLAIN},
                                           {"its state", "last_job_state", KS_CELL_PLAIN},
                                           {"failing since", "failure.since", KS_CELL_DATE},
                                           {"why", "failure.reason", KS_CELL_PLAIN},
                                           {0}};
static const struct ks_column firing_columns[] = {{"fired", "at", KS_CELL_DATE},
                                                  {"due", "due_at", KS_CELL_DATE},
                                                  {"missed", "missed", KS_CELL_PLAIN},
                                                  {"outcome", "outcome", KS_CELL_PLAIN},
                                                  {"job", "job", KS_CELL_PLAIN},
                                                  {"state", "job_state", KS_CELL_PLAIN},
                                                  {"reason", "reason", KS_CELL_PLAIN},
                                                  {"error", "job_error", KS_CELL_PLAIN},
                                                  {0}};

static void add_next_at(json_t *schedule)
{
    json_object_set(schedule, "next_at", json_array_get(json_object_get(schedule, "next"), 0));
}

static int print(const struct ks_command *command, json_t *schedule, struct ks_error *err)
{
    if (command->json)
        return ks_print_json(schedule, err);
    struct ks_buf out = KS_REPORT_BUFFER;
    const json_t *firings = json_object_get(schedule, "firings");
    add_next_at(schedule);
    ks_view_record(&out, schedule, columns);
    if (firings) {
        struct ks_buf job = KS_REPORT_BUFFER;
        ks_json_write(&job, json_object_get(schedule, "job"), 0);
        ks_buf_puts(&out, "\n");
        ks_report_text(&out, KS_FORMAT_TEXT, ks_buf_text(&job));
        ks_buf_puts(&out, "\n");
        ks_buf_free(&job);
    }
    if (json_array_size(firings)) {
        ks_buf_puts(&out, "\n");
        ks_view_table(&out, KS_FORMAT_TEXT, firings, firing_columns);
    }
    return ks_print(&out, err);
}

/* The call for the schedule that the command names. */
static int find(struct ks_call *out, const struct ks_command *command, const char *rest,
                struct ks_error *err)
{
    json_auto_t *page = NULL;
    struct ks_hint hint = {.given = ks_command_word(command, 1)};
    if (ks_client_list(&page, command, (struct ks_call){.path = "/schedules"}, INT64_MAX, err))
        return -1;
    size_t i;
    json_t *schedule;
    json_array_foreach (json_object_get(page, "items"), i, schedule) {
        const char *name = ks_json_text(schedule, "name");
        *out = ks_call_of("schedules", ks_json_int(schedule, "id"), rest);
        if (ks_text_is(name, hint.given))
            return 0;
        if (name)
            ks_hint_offer(&hint, name);
    }
    if (i)
        return ks_hint_fail(&hint, "schedule", err);
    return ks_fail(err, KS_E_NOT_FOUND, "there is no schedule yet; `schedule add` makes one");
}

/* The words after the name are those of `submit`. */
static int put_job(json_t *body, const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *words = json_array(), *job = NULL;
    for (size_t i = FIRST_JOB_WORD; i < json_array_size(command->words); i++)
        if (ks_json_push(words, json_incref(json_array_get(command->words, i)), err))
            return -1;
    if (!json_array_size(words))
        return 0;
    struct ks_command submit = {command->options, words, command->json};
    return -(ks_job_from_command(&job, &submit, err) || ks_model_store_local(job, command, err) ||
             ks_json_put(body, "job", json_incref(job), err));
}

static int add(const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *body = json_pack("{ss}", "name", ks_command_word(command, 1)), *schedule = NULL;
    if (!json_object_get(command->options, "cron"))
        return ks_fail(err, KS_E_INVALID, "schedule add needs --cron, as in --cron '30 2 * * *'");
    if (ks_params_copy(body, command->options, options, err) || put_job(body, command, err) ||
        ks_client_call(&schedule, command,
                       (struct ks_call){"/schedules", .post = true, .body = body}, err))
        return -1;
    return print(command, schedule, err);
}

/* Takes over `change`. */
static int patch(const struct ks_command *command, json_t *change, struct ks_error *err)
{
    json_auto_t *body = change, *schedule = NULL;
    struct ks_call call;
    if (find(&call, command, "", err) || ks_params_copy(body, command->options, options, err) ||
        put_job(body, command, err))
        return -1;
    if (!json_object_size(body))
        return ks_fail(err, KS_E_INVALID, "schedule edit needs --cron, a job or both; see --help");
    call.post = call.patches = true;
    call.body = body;
    return ks_client_call(&schedule, command, call, err) ? -1 : print(command, schedule, err);
}

static int edit(const struct ks_command *command, struct ks_error *err)
{
    return patch(command, json_object(), err);
}

static int pause_one(const struct ks_command *command, struct ks_error *err)
{
    return patch(command, json_pack("{sb}", "paused", true), err);
}

static int resume(const struct ks_command *command, struct ks_error *err)
{
    return patch(command, json_pack("{sb}", "paused", false), err);
}

static int adopt(const struct ks_command *command, struct ks_error *err)
{
    return patch(command, json_pack("{sb}", "adopt", true), err);
}

static int list(const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *page = NULL;
    if (ks_client_list(&page, command, (struct ks_call){.path = "/schedules"}, INT64_MAX, err))
        return -1;
    json_t *items = json_object_get(page, "items");
    for (size_t i = 0; !command->json && i < json_array_size(items); i++)
        add_next_at(json_array_get(items, i));
    return ks_print_page(command, page, columns, err);
}

static int show(const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *schedule = NULL, *firings = NULL;
    struct ks_call call;
    if (find(&call, command, "", err) || ks_client_call(&schedule, command, call, err) ||
        ks_client_list(&firings, command,
                       ks_call_of("schedules", ks_json_int(schedule, "id"), "/firings"),
                       SHOWN_FIRINGS, err) ||
        ks_json_put(schedule, "firings", json_incref(json_object_get(firings, "items")), err))
        return -1;
    return print(command, schedule, err);
}

/* It prints what `submit --no-wait` does. */
static int run_now(const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *job = NULL;
    struct ks_call call;
    if (find(&call, command, "/run", err))
        return -1;
    call.post = true;
    if (ks_client_call(&job, command, call, err))
        return -1;
    json_auto_t *result = json_pack("{sO}", "job", job);
    return ks_print_json(command->json ? result : json_object_get(job, "id"), err);
}

static int delete_one(const struct ks_command *command, struct ks_error *err)
{
    json_auto_t *reply = NULL;
    struct ks_call call;
    if (find(&call, command, "", err))
        return -1;
    call.removes = true;
    if (ks_client_call(&reply, command, call, err))
        return -1;
    return command->json ? ks_print_json(reply, err) : KS_EXIT_OK;
}

static int refuse_options(const struct ks_command *command, const struct ks_param *table,
                          const char *use, struct ks_error *err)
{
    for (; table->name; table++)
        if (json_object_get(command->options, table->name))
            return ks_fail(err, KS_E_INVALID, "the option \"%s\" %s; see --help", table->name, use);
    return 0;
}

static int run(const struct ks_command *command, struct ks_error *err)
{
    static const char *const names[] = {"add",    "edit",  "list", "show",   "pause",
                                        "resume", "adopt", "run",  "delete", NULL};
    static const char whole[] = "goes with a whole job, after the name in schedule add or edit";
    static const struct {
        int (*run)(const struct ks_command *command, struct ks_error *err);
        size_t least, most;
        const char *takes;
    } actions[] = {{add, 2, SIZE_MAX, "a name, and a workload or a job's file"},
                   {edit, 1, SIZE_MAX, "a name"},
                   {list, 0, 0, "only options"},
                   {show, 1, 1, "a name"},
                   {pause_one, 1, 1, "a name"},
                   {resume, 1, 1, "a name"},
                   {adopt, 1, 1, "a name"},
                   {run_now, 1, 1, "a name"},
                   {delete_one, 1, 1, "a name"}};
    int action = ks_text_choose(names, ks_command_word(command, 0), "action", err);
    if (action < 0)
        return -1;
    size_t words = json_array_size(command->words) - 1;
    if (words < actions[action].least || words > actions[action].most)
        return ks_fail(err, KS_E_INVALID, "schedule %s takes %s; see --help", names[action],
                       actions[action].takes);
    if ((actions[action].most < FIRST_JOB_WORD &&
         refuse_options(command, options, "is for schedule add or edit", err)) ||
        (words < FIRST_JOB_WORD && (refuse_options(command, ks_job_options, whole, err) ||
                                    refuse_options(command, ks_job_scalars, whole, err))))
        return -1;
    return actions[action].run(command, err);
}

const struct ks_verb ks_schedule_verb = {
    "schedule",
    "add|edit NAME --cron CRON WORKLOAD|FILE [KEY=VALUE...] | list | "
    "show|pause|resume|adopt|run|delete NAME [OPTION...]",
    "Have a job submitted at set times, or manage such schedules",
    {options, ks_job_options, ks_job_scalars, ks_client_options},
    1,
    SIZE_MAX,
    run};
