/* Who was lately allowed to read, for the routes that answer while the store that holds the tokens
 * is away. Safe from any thread. */
#ifndef KS_READERS_H
#define KS_READERS_H
#include "api/routes.h"

struct MHD_Connection;
struct ks_readers;

int ks_readers_new(struct ks_readers **out, struct ks_service *service, bool loopback,
                   struct ks_error *err);
void ks_readers_free(struct ks_readers *readers); /* accepts NULL */

/* ks_guard, whose answer it remembers. If the store is away and the route outlasts it, that memory
 * decides, and the request's store_away is set. */
int ks_readers_guard(struct ks_request *request, struct ks_readers *readers,
                     const struct ks_route *route, struct MHD_Connection *connection,
                     struct ks_error *err);
#endif
