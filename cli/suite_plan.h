/* Fits a suite's jobs to the machine and to the command. Each change leaves a note. */
#ifndef KS_SUITE_PLAN_H
#define KS_SUITE_PLAN_H
#include "cli/verb.h"

/* Rewrites each step's "request" and adds to its "notes", or says under "skipped" why it is not to
 * run. `devices` are those of GET /devices, or NULL to take no account of a machine. */
int ks_suite_plan(json_t *steps, const struct ks_command *command, const json_t *devices,
                  struct ks_error *err);
#endif
