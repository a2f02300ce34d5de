/* The figures that Prometheus scrapes, in its text format. */
#ifndef KS_METRICS_H
#define KS_METRICS_H
#include "daemon/service.h"

/* What this daemon knows of itself. It asks neither the store nor a GPU. */
int ks_metrics_of_node(struct ks_buf *out, struct ks_service *service, struct ks_error *err);
/* What is the same from every daemon on the store. If that cannot be read, nothing is added. */
int ks_metrics_of_fleet(struct ks_buf *out, struct ks_service *service, struct ks_error *err);
#endif
