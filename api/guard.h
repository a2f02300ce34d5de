/* Decides who is calling, and whether they may. */
#ifndef KS_GUARD_H
#define KS_GUARD_H
#include "api/routes.h"

struct MHD_Connection;

/* `scope` is an enum ks_scope or KS_PUBLIC. `loopback` says where the daemon listens. */
int ks_guard(struct ks_caller *caller, struct ks_service *service, bool loopback,
             struct MHD_Connection *connection, int scope, struct ks_error *err);
/* Its check of a request in the open mode, which needs no store. */
int ks_guard_local(struct MHD_Connection *connection, struct ks_error *err);
#endif
