/* Waiting for a job, and reading what it left. */
#ifndef KS_FOLLOW_H
#define KS_FOLLOW_H
#include "cli/verb.h"

/* Replaces *job until it has ended, with a progress bar on a terminal. */
int ks_job_follow(json_t **job, const struct ks_command *command, struct ks_error *err);

/* A new list of its runs, oldest first. */
int ks_job_runs(json_t **runs, const struct ks_command *command, const json_t *job,
                struct ks_error *err);
bool ks_job_has_arms(const json_t *job);
/* Why a job that has ended did not measure all its points, or NULL. */
const char *ks_job_shortfall(const json_t *job);
/* Says on standard error why no node could take it, unless that was so `before`, which may be NULL.
 * `bar` is whether a progress bar has to be cleared. */
void ks_job_say_wait(const json_t *job, const json_t *before, bool bar);
#endif
