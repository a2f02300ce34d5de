/* The fleet's devices, and the tasks that a job has for them. */
#include "cli/client.h"
#include "cli/views.h"
#include "core/job.h"
#include "core/node.h"
#include "core/target.h"

static const struct ks_param limit_option[] = {
    {"limit", KS_P_INT, "1000", "How many to list", .min = 1, .max = 1e6}, {0}};

static int print_list(const struct ks_command *command, struct ks_call call,
                      const struct ks_param *filters, const struct ks_column *columns,
                      struct ks_error *err)
{
    json_auto_t *query = json_object(), *page = NULL;
    call.query = query;
    if (ks_params_copy(query, command->options, filters, err) ||
        ks_params_complete(command->options, limit_option, err) ||
        ks_client_list(&page, command, call, ks_json_int(command->options, "limit"), err))
        return -1;
    return ks_print_page(command, page, columns, err);
}

static const struct ks_param device_options[] = {
    {"target", KS_P_TEXT, NULL, "Only those that match, as in model=H100|H200,rack=7", .min = 1,
     .max = KS_MAX_TARGET_BYTES},
    {"node_state", KS_P_CHOICE, NULL, "Only those of nodes in this state",
     .choices = ks_node_state_names},
    {0},
};

static int list_devices(const struct ks_command *command, struct ks_error *err)
{
    static const struct ks_column columns[] = {{"host", "host", KS_CELL_PLAIN},
                                               {"device", "name", KS_CELL_PLAIN},
                                               {"model", "model", KS_CELL_PLAIN},
                                               {"available", "available", KS_CELL_FLAG},
                                               {"node", "node_state", KS_CELL_PLAIN},
                                               {"labels", "node_labels", KS_CELL_OBJECT},
                                               {"UUID", "uuid", KS_CELL_PLAIN},
                                               {"reason", "reason", KS_CELL_PLAIN},
                                               {0}};
    return print_list(command, (struct ks_call){.path = "/devices"}, device_options, columns, err);
}

static const struct ks_param task_options[] = {
    {"state", KS_P_CHOICE, NULL, "Only tasks in this state", .choices = ks_task_state_names}, {0}};

static int list_tasks(const struct ks_command *command, struct ks_error *err)
{
    static const struct ks_column columns[] = {
        {"task", "id", KS_CELL_PLAIN},           {"state", "state", KS_CELL_PLAIN},
        {"host", "host", KS_CELL_PLAIN},         {"device", "device", KS_CELL_PLAIN},
        {"model", "model", KS_CELL_PLAIN},       {"done", "points_done", KS_CELL_PLAIN},
        {"attempts", "attempts", KS_CELL_PLAIN}, {"error", "error", KS_CELL_PLAIN},
        {"waiting", "waiting", KS_CELL_PLAIN},   {0}};
    int64_t id;
    if (ks_command_id(&id, command, 0, "job", err))
        return -1;
    return print_list(command, ks_call_of("jobs", id, "/tasks"), task_options, columns, err);
}

const struct ks_verb ks_devices_verb = {"devices",
                                        "[OPTION...]",
                                        "List the devices of every node on the store",
                                        {device_options, limit_option, ks_client_options},
                                        .run = list_devices};
const struct ks_verb ks_tasks_verb = {"tasks",
                                      "JOB [OPTION...]",
                                      "List a job's tasks, one for each device that it runs on",
                                      {task_options, limit_option, ks_client_options},
                                      1,
                                      1,
                                      list_tasks};
