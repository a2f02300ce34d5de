/* What the verbs that print a comparison share. */
#ifndef KS_VERDICTS_H
#define KS_VERDICTS_H
#include "analysis/report/table.h"
#include "cli/verb.h"

extern const struct ks_param ks_verdict_options[];

int ks_verdict_check_options(const struct ks_command *command, struct ks_error *err);
enum ks_format ks_verdict_format(const struct ks_command *command);
int ks_verdict_print(const struct ks_command *command, const json_t *comparison,
                     struct ks_error *err);

/* Failure if any pair is incomparable or missing, or there is none; else what --fail-on asks. */
enum ks_exit ks_verdict_exit(const struct ks_command *command, const json_t *comparison);
#endif
