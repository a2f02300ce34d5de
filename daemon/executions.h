/* Arms that are outside programs. A failure of an arm in its first or last passes is that arm's
 * status, so those fail only when the whole job must end. */
#ifndef KS_EXECUTIONS_H
#define KS_EXECUTIONS_H
#include "daemon/arm.h"

/* Sets the arm's program, and adds a recipe's defaults to its parameters. */
int ks_executions_resolve(struct ks_arm *arm, struct ks_error *err);
/* Executes each once, traced if it can be, and settles where their latency comes from. */
int ks_executions_begin(struct ks_arm *const *arms, size_t count, struct ks_error *err);
/* A round. */
int ks_executions_go(struct ks_arm *arm, struct ks_error *err);
int ks_executions_collect(struct ks_arm *arm, struct ks_error *err);
/* The passes after the rounds. The second fails whenever its pass does. */
int ks_executions_trace_again(struct ks_arm *arm, struct ks_error *err);
int ks_executions_read_logs(struct ks_arm *arm, struct ks_error *err);
#endif
