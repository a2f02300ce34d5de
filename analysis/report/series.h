/* The API's lists of Series and of TacticHistory, as text and as CSV. */
#ifndef KS_REPORT_SERIES_H
#define KS_REPORT_SERIES_H
#include "analysis/report/table.h"

enum ks_series_part { KS_SERIES_POINTS, KS_SERIES_CHANGES, KS_SERIES_SWITCHES };
extern const char *const ks_series_part_names[]; /* of the first two */

void ks_series_csv_header(struct ks_buf *out, enum ks_series_part part);
void ks_series_csv(struct ks_buf *out, enum ks_series_part part, enum ks_guard guard,
                   const json_t *items);

/* A series' picture has a column for each point that it lists. */
void ks_report_series(struct ks_buf *out, const json_t *series);
void ks_report_tactic_history(struct ks_buf *out, const json_t *history);
#endif
