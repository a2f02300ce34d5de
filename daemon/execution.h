/* One execution of an arm's program, by a worker of its own. */
#ifndef KS_EXECUTION_H
#define KS_EXECUTION_H

#include "daemon/arm.h"

/* `pass` is "untraced", "traced" or "logged". Sets *reply as collectors/tools/execute.h describes,
 * also if the program failed, and adds what the pass found to the arm's run. Only the `first`
 * execution shows its output, and only its capture is kept after a failure. */
int ks_execute(json_t **reply, struct ks_arm *arm, const char *pass, bool first,
               struct ks_error *err);
/* Its two halves, so that several can run at once. */
int ks_execute_begin(struct ks_arm *arm, const char *pass, bool first, struct ks_error *err);
int ks_execute_end(json_t **reply, struct ks_arm *arm, const char *pass, bool first,
                   struct ks_error *err);

/* A new object of the arm's device, and of the limits on memory and scratch space. */
json_t *ks_execution_limits(const struct ks_arm *arm);
#endif
