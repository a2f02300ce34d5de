#include "daemon/node_queries.h"

#include "storage/nodes.h"

int ks_query_nodes(json_t **out, struct ks_service *service, int64_t state, const char *host,
                   struct ks_page page, struct ks_error *err)
{
    struct ks_list nodes = KS_LIST(ks_node_schema);
    bool failed = ks_nodes_list(&nodes, ks_service_store(service), state, host, page.cursor,
                                page.limit + 1, err) ||
                  ks_page_by_id(out, ks_list_to_json(&nodes), page, err);
    ks_list_free(&nodes);
    return failed ? -1 : 0;
}

int ks_query_node(json_t **out, struct ks_service *service, int64_t id, struct ks_error *err)
{
    struct ks_node node;
    ks_record_init(&ks_node_schema, &node);
    int status = ks_nodes_get(&node, ks_service_store(service), id, err);
    if (!status && !(*out = ks_record_to_json(&ks_node_schema, &node)))
        status = ks_fail_memory(err);
    ks_record_clear(&ks_node_schema, &node);
    return status;
}

int ks_node_drain(json_t **out, struct ks_service *service, int64_t id, bool drain,
                  const char *reason, struct ks_error *err)
{
    if (ks_nodes_drain(ks_service_store(service), id, drain, reason, err))
        return -1;
    return ks_query_node(out, service, id, err);
}

int ks_node_forget(json_t **out, struct ks_service *service, int64_t id, struct ks_error *err)
{
    if (ks_nodes_forget(ks_service_store(service), id, err))
        return -1;
    *out = json_pack("{sI sb}", "id", (json_int_t)id, "forgotten", true);
    return *out ? 0 : ks_fail_memory(err);
}
