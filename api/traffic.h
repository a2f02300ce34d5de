/* How many requests each route has answered, and how fast. Safe from any thread. */
#ifndef KS_TRAFFIC_H
#define KS_TRAFFIC_H
#include "api/routes.h"

struct ks_traffic;
int ks_traffic_new(struct ks_traffic **out, struct ks_error *err);
void ks_traffic_free(struct ks_traffic *traffic); /* accepts NULL */

/* `route` is NULL for a request that matched none. */
void ks_traffic_count(struct ks_traffic *traffic, const struct ks_route *route, unsigned status,
                      int64_t duration_ns);
/* In Prometheus's text format, without the routes that have had no request. */
void ks_traffic_expose(struct ks_buf *out, struct ks_traffic *traffic);
#endif
