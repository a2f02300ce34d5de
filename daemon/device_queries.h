/* The devices of the whole store, as clients read them. */
#ifndef KS_DEVICE_QUERIES_H
#define KS_DEVICE_QUERIES_H
#include "daemon/queries.h"

/* `filter` may be NULL, or have the texts "host", "model", "target" and "node_state", and the flag
 * "distinct", which leaves one device for all that have the same name, model and abilities. */
int ks_query_devices(json_t **out, struct ks_service *service, const json_t *filter,
                     struct ks_page page, struct ks_error *err);
int ks_query_device_states(json_t **out, struct ks_service *service, const json_t *filter,
                           struct ks_page page, struct ks_error *err);
int ks_query_workloads(json_t **out, struct ks_service *service, const json_t *filter,
                       struct ks_page page, struct ks_error *err);

enum { KS_MAX_DISTINCT_DEVICES = 256 };
#endif
