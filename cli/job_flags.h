/* Turns `kernscope submit`'s arguments into a job. */
#ifndef KS_JOB_FLAGS_H
#define KS_JOB_FLAGS_H
#include "cli/verb.h"

extern const struct ks_param ks_job_options[];

/* The first word is a workload, or a JSON file that the flags then add to. The daemon is the judge
 * of the result, since it may know more workloads than this client. */
int ks_job_from_command(json_t **out, const struct ks_command *command, struct ks_error *err);
#endif
