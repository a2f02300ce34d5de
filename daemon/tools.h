/* Arms that a driver runs; collectors/tools/driver.h has the steps. */
#ifndef KS_TOOLS_H
#define KS_TOOLS_H
#include "daemon/arm.h"

/* Completes the arm's parameters, and finds its model's file. */
int ks_tools_resolve(struct ks_arm *arm, struct ks_error *err);
/* Prepares it and, if asked, takes its profile. */
int ks_tools_begin(struct ks_arm *arm, bool profile, struct ks_error *err);
int ks_tools_read_logs(struct ks_arm *arm, struct ks_error *err);
size_t ks_tools_builds(const struct ks_arm *arm); /* each of which needs a round; 0 for others */

/* A round of a KS_TOOL. */
int ks_tools_go(struct ks_arm *arm, struct ks_error *err);
int ks_tools_collect(struct ks_arm *arm, struct ks_error *err);

/* A round of a KS_RESIDENT, around its turns. The first does not wait for the reply. */
int ks_resident_load(struct ks_arm *arm, struct ks_error *err);
int ks_resident_loaded(struct ks_arm *arm, struct ks_error *err);
int ks_resident_await(json_t **reply, struct ks_arm *arm, struct ks_error *err);
int ks_resident_unload(struct ks_arm *arm, struct ks_error *err);
#endif
