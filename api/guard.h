/* Decides who is calling, and whether they may. */
#ifndef KS_GUARD_H
#define KS_GUARD_H
#include "api/routes.h"

#include <stdatomic.h>

struct MHD_Connection;

/* It sets `needs_token`, for good, on finding that the store has a token. */
int ks_guard(struct ks_caller *caller, struct ks_service *service, atomic_bool *needs_token,
             struct MHD_Connection *connection, const struct ks_route *route, struct ks_error *err);
/* Its check of a request in the open mode, which needs no store. */
int ks_guard_local(struct MHD_Connection *connection, struct ks_error *err);
/* Takes the database's host and user out of an error for an unknown caller. Returns -1. */
int ks_guard_hide_cause(struct ks_error *err);
#endif
