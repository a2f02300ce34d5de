/* The daemons on the store. */
#include "api/routes/handler.h"
#include "core/node.h"
#include "core/text.h"
#include "daemon/node_queries.h"

static const struct ks_param nodes_query[] = {
    {"state", KS_P_CHOICE, NULL, "Only nodes in this state", .choices = ks_node_state_names},
    {"host", KS_P_TEXT, NULL, "Only the nodes of this host", .min = 1, .max = 255},
    KS_PAGE_PARAMS,
    {0}};
static const struct ks_param drain_query[] = {
    {"reason", KS_P_TEXT, NULL, "Shown with the node until it is resumed", .min = 1, .max = 512},
    {0}};

KS_HANDLER(get_nodes)
{
    int state = ks_text_index(ks_node_state_names, ks_json_text(request->query, "state"));
    return ks_query_nodes(&reply->json, request->service, state < 0 ? KS_NULL : state,
                          ks_json_text(request->query, "host"), ks_page_of(request), err);
}

KS_HANDLER(get_node)
{
    return ks_query_node(&reply->json, request->service, request->id, err);
}

KS_HANDLER(post_drain)
{
    return ks_node_drain(&reply->json, request->service, request->id, true,
                         ks_json_text(request->query, "reason"), err);
}

KS_HANDLER(post_resume)
{
    return ks_node_drain(&reply->json, request->service, request->id, false, NULL, err);
}

KS_HANDLER(delete_node)
{
    return ks_node_forget(&reply->json, request->service, request->id, err);
}

static const struct ks_route routes[] = {
    {"GET", KS_API "/nodes", "listNodes", "The nodes on this store, oldest first", KS_SCOPE_READ,
     get_nodes, "Node", nodes_query, .paged = true},
    {"GET", KS_API "/nodes/{id}", "getNode", "A node", KS_SCOPE_READ, get_node, .schema = "Node"},
    {"POST", KS_API "/nodes/{id}/drain", "drainNode", "Let a node finish its jobs and take no more",
     KS_SCOPE_ADMIN, post_drain, "Node", .query = drain_query},
    {"POST", KS_API "/nodes/{id}/resume", "resumeNode", "Let a drained node take jobs again",
     KS_SCOPE_ADMIN, post_resume, .schema = "Node"},
    {"DELETE", KS_API "/nodes/{id}", "forgetNode",
     "Stop listing a node that is silent or has left; its runs stay", KS_SCOPE_ADMIN, delete_node,
     .schema = "ForgottenNode"},
    {0},
};

static const struct ks_shape shapes[] = {
    {"ForgottenNode", {{"id", "integer", "The node's"}, {"forgotten", "boolean", "Always true"}}},
    {0},
};

const struct ks_route_group ks_nodes_routes = {"Nodes", routes, shapes};
