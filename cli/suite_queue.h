/* Submits a suite's jobs, and keeps track of those that the client would leave behind. */
#ifndef KS_SUITE_QUEUE_H
#define KS_SUITE_QUEUE_H
#include "cli/verb.h"

/* Labels and submits every step that is not skipped; if one is refused, the others are cancelled.
 * Sets the report's "selector", and appends a result for each step to its "jobs". From then on,
 * SIGINT and SIGTERM say which jobs go on. */
int ks_suite_queue(json_t *report, const json_t *steps, const struct ks_command *command,
                   struct ks_error *err);
void ks_suite_queue_advance(void); /* the oldest of them has ended */
void ks_suite_queue_leave(void);   /* says the same as a signal, if any job is left */
#endif
