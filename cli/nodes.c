#include "cli/client.h"
#include "cli/views.h"
#include "core/node.h"
#include "core/text.h"

#include <poll.h>

enum { WAIT_EVERY_MS = 500 };
enum action { LIST, DRAIN, RESUME, FORGET };
static const char *const action_names[] = {"list", "drain", "resume", "forget", NULL};

static const struct ks_param options[] = {
    {"state", KS_P_CHOICE, NULL, "List only nodes in this state", .choices = ks_node_state_names},
    {"reason", KS_P_TEXT, NULL, "Why it is drained", .min = 1, .max = 512},
    {"wait", KS_P_BOOL, .help = "After draining, wait until its jobs have ended"},
    {0},
};
static const enum action action_of_option[] = {LIST, DRAIN, DRAIN};

static const struct ks_column columns[] = {
    {"node", "id", KS_CELL_PLAIN},
    {"host", "host", KS_CELL_PLAIN},
    {"state", "state", KS_CELL_PLAIN},
    {"running", "running", KS_CELL_PLAIN},
    {"heard", "heard_at", KS_CELL_DATE},
    {"version", "version", KS_CELL_PLAIN},
    {"labels", "labels", KS_CELL_OBJECT},
    {"drained", "drained_at", KS_CELL_DATE},
    {"reason", "drain_reason", KS_CELL_PLAIN},
    {0},
};

/* A number is a node's id, and anything else stands for all the nodes of that host. */
static int find(json_t **page, const struct ks_command *command, const char *word,
                struct ks_error *err)
{
    int64_t id;
    if (word && ks_text_int(word, &id)) {
        json_t *node = NULL;
        if (ks_client_call(&node, command, ks_call_of("nodes", id, ""), err))
            return -1;
        *page = json_pack("{s[o] sn}", "items", node, "next");
        return *page ? 0 : ks_fail_memory(err);
    }
    const char *state = ks_json_text(command->options, "state");
    json_auto_t *query = json_pack("{ss* ss*}", "host", word, "state", state);
    if (ks_client_list(page, command, (struct ks_call){"/nodes", .query = query}, INT64_MAX, err))
        return -1;
    if (!word || state || json_array_size(json_object_get(*page, "items")))
        return 0;
    return ks_fail(err, KS_E_NOT_FOUND,
                   "no node is on the host \"%s\"; `kernscope nodes` lists them", word);
}

/* Each item becomes the reply about it. */
static int change(json_t *items, const struct ks_command *command, enum action action,
                  struct ks_error *err)
{
    static const char *const paths[] = {[DRAIN] = "/drain", [RESUME] = "/resume", [FORGET] = ""};
    json_auto_t *query = json_pack("{ss*}", "reason", ks_json_text(command->options, "reason"));
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *reply = NULL;
        struct ks_call call =
            ks_call_of("nodes", ks_json_int(json_array_get(items, i), "id"), paths[action]);
        call.query = query;
        call.removes = action == FORGET;
        call.post = !call.removes;
        if (ks_client_call(&reply, command, call, err))
            return -1;
        json_array_set_new(items, i, reply);
    }
    return 0;
}

/* It outlasts an outage of the database, as the jobs do. */
static int wait_until_drained(json_t *items, const struct ks_command *command, struct ks_error *err)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        int64_t id = ks_json_int(json_array_get(items, i), "id");
        while (ks_text_is(ks_json_text(json_array_get(items, i), "state"), "draining")) {
            json_t *node = NULL;
            poll(NULL, 0, WAIT_EVERY_MS);
            if (!ks_client_call(&node, command, ks_call_of("nodes", id, ""), err))
                json_array_set_new(items, i, node);
            else if (err->code != KS_E_UNAVAILABLE)
                return -1;
        }
        if (!ks_json_text(json_array_get(items, i), "drained_at"))
            return ks_fail(err, KS_E_FAILED, "node %lld was resumed meanwhile", (long long)id);
    }
    return 0;
}

static int run(const struct ks_command *command, struct ks_error *err)
{
    const char *name = ks_command_word(command, 0), *word = ks_command_word(command, 1);
    int action = name ? ks_text_choose(action_names, name, "action", err) : LIST;
    if (action < 0)
        return -1;
    if (action != LIST && !word)
        return ks_fail(err, KS_E_INVALID, "nodes %s takes a node's id or a host; see --help", name);
    for (size_t i = 0; i < KS_COUNT(action_of_option); i++)
        if (json_object_get(command->options, options[i].name) &&
            (int)action_of_option[i] != action)
            return ks_fail(err, KS_E_INVALID, "--%s is for nodes %s", options[i].name,
                           action_names[action_of_option[i]]);
    json_auto_t *page = NULL;
    if (find(&page, command, word, err))
        return -1;
    json_t *items = json_object_get(page, "items");
    if ((action != LIST && change(items, command, (enum action)action, err)) ||
        (json_is_true(json_object_get(command->options, "wait")) &&
         wait_until_drained(items, command, err)))
        return -1;
    return action == FORGET && !command->json ? KS_EXIT_OK
                                              : ks_print_page(command, page, columns, err);
}

const struct ks_verb ks_nodes_verb = {"nodes",
                                      "[list | drain | resume | forget] [NODE | HOST] [OPTION...]",
                                      "List the nodes, drain or resume one, or forget a dead one",
                                      {options, ks_client_options},
                                      0,
                                      2,
                                      run};
