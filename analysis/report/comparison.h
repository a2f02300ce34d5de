/* Renders a comparison's JSON, so that the daemon and the client print the same thing. */
#ifndef KS_REPORT_COMPARISON_H
#define KS_REPORT_COMPARISON_H
#include "analysis/pair.h"
#include "analysis/report/table.h"

/* What a CSV lists. */
enum ks_report_part { KS_REPORT_PAIRS, KS_REPORT_ROWS, KS_REPORT_ACCOUNTING, KS_REPORT_FINDINGS };
extern const char *const ks_report_part_names[];

struct ks_report_options {
    enum ks_format format;
    enum ks_report_part part;
    size_t rows;            /* the most to show of a pair, or 0 to fill one screen or one comment */
    enum ks_grouping group; /* what the rows were rolled up by */
    enum ks_guard guard;
};

/* From the checked "part", "group", "rows" and "guard" of a query or a command. */
struct ks_report_options ks_report_options_of(enum ks_format format, const json_t *given);
/* What to ask for as a question's max_rows, so that no more is computed than is shown. */
size_t ks_report_rows_needed(struct ks_report_options options);

void ks_report_comparison(struct ks_buf *out, struct ks_report_options options,
                          const json_t *comparison);
#endif
