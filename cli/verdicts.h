/* What the verbs that print a comparison share. */
#ifndef KS_VERDICTS_H
#define KS_VERDICTS_H
#include "analysis/pair.h"
#include "analysis/report/table.h"
#include "cli/client.h"

extern const struct ks_param ks_verdict_options[];

/* Also makes the figure of --fail-on-slower the option "threshold". */
int ks_verdict_check_options(const struct ks_command *command, struct ks_error *err);
/* The first flag given that means nothing without a comparison, or NULL. */
const char *ks_verdict_needed_by(const struct ks_command *command);

/* Gets a comparison from the daemon, with the rows that the options ask for. */
int ks_verdict_fetch(json_t **out, const struct ks_command *command, struct ks_call call,
                     struct ks_error *err);
/* What they ask of a comparison of so many pairs that is made in this process. */
struct ks_question ks_verdict_question(const struct ks_command *command, size_t pairs);

enum ks_format ks_verdict_format(const struct ks_command *command);
int ks_verdict_print(const struct ks_command *command, const json_t *comparison,
                     struct ks_error *err);

/* What --fail-on-slower asks, then --fail-on; else failure if any pair is incomparable or missing,
 * or there is none. */
enum ks_exit ks_verdict_exit(const struct ks_command *command, const json_t *comparison);
#endif
