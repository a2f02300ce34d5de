/* The queries of the routes of history. The client's options are their rows after the first four.
 */
#ifndef KS_ROUTES_SERIES_H
#define KS_ROUTES_SERIES_H
#include "api/routes.h"

extern const struct ks_param ks_series_query[], ks_tactic_history_query[];
#define KS_SERIES_OPTIONS (ks_series_query + 4)
#define KS_TACTIC_HISTORY_OPTIONS (ks_tactic_history_query + 4)

extern const struct ks_route_group ks_series_routes;
extern const struct ks_shape ks_series_shapes[];
#endif
