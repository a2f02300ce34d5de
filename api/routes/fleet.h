/* The query of GET /fleet, which the client's verb takes too. */
#ifndef KS_ROUTES_FLEET_H
#define KS_ROUTES_FLEET_H
#include "core/param.h"

extern const struct ks_param ks_fleet_query[];
/* Without format, limit, cursor and where, which the verb has in its own way. */
#define KS_FLEET_OPTIONS (ks_fleet_query + 4)
#endif
