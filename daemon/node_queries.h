/* Nodes as clients read and change them. Each gives the JSON of its reply. */
#ifndef KS_NODE_QUERIES_H
#define KS_NODE_QUERIES_H
#include "daemon/queries.h"

/* `state` is an enum ks_node_state or KS_NULL, and `host` may be NULL. */
int ks_query_nodes(json_t **out, struct ks_service *service, int64_t state, const char *host,
                   struct ks_page page, struct ks_error *err);
int ks_query_node(json_t **out, struct ks_service *service, int64_t id, struct ks_error *err);

/* With `drain` false it resumes the node. `reason` may be NULL. */
int ks_node_drain(json_t **out, struct ks_service *service, int64_t id, bool drain,
                  const char *reason, struct ks_error *err);
int ks_node_forget(json_t **out, struct ks_service *service, int64_t id, struct ks_error *err);
#endif
