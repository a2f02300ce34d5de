/* GPUs against their peers: the API's Fleet, whose members api/shapes_fleet.c describes. */
#ifndef KS_DAEMON_PEERS_H
#define KS_DAEMON_PEERS_H
#include "analysis/trend/fleet_view.h"
#include "daemon/service.h"

struct ks_fleet_request {
    const char *where;        /* or NULL */
    int metric;               /* enum ks_metric, or -1 for the one that a comparison would choose */
    int64_t days;             /* KS_NULL for the selector's `since`, or else KS_FLEET_DAYS */
    int64_t runs;             /* of each GPU in each set-up, at most */
    double threshold_percent; /* the least slowdown that matters */
    struct ks_fleet_view view;
};
enum { KS_FLEET_DAYS = 14, KS_FLEET_RUNS = 5 };

int ks_query_fleet(json_t **out, struct ks_service *service, const struct ks_fleet_request *request,
                   struct ks_error *err);

/* The reply for that run's device model, across its set-ups. "outliers" has all of them, "items" is
 * empty, and one more member, "healthy", has by uuid the GPUs that were judged so, each with a list
 * of the {setup, bound} that show it. A GPU in neither cannot be judged now. A run that names no
 * model has no peers. */
int ks_fleet_of_run(json_t **out, struct ks_service *service, int64_t run, struct ks_error *err);
#endif
