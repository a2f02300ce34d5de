/* What a suite shows of its jobs: gathered as JSON, and then printed. */
#ifndef KS_SUITE_RESULTS_H
#define KS_SUITE_RESULTS_H
#include "analysis/report/table.h"
#include "cli/verb.h"

/* Adds "runs", "tables", and "comparison" and "split" or else "findings", to the result of a step
 * whose "job" has ended. */
int ks_suite_gather(json_t *result, const json_t *step, const struct ks_command *command,
                    struct ks_error *err);
/* Appends the tables that `specs` describe, over the `runs` that `where` selects. */
int ks_suite_tables(json_t *tables, const json_t *specs, const char *where, const json_t *runs,
                    const struct ks_command *command, struct ks_error *err);

void ks_suite_view_heading(struct ks_buf *out, enum ks_format format, const char *name,
                           const char *title);
void ks_suite_view_line(struct ks_buf *out, enum ks_format format, const char *start,
                        const char *text);
/* Whichever of those members the result has. */
void ks_suite_view(struct ks_buf *out, const json_t *result, const json_t *step,
                   const struct ks_command *command);
#endif
