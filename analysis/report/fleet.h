/* The API's Fleet, for a terminal, as Markdown, or as CSV with a row for each ranked GPU. */
#ifndef KS_REPORT_FLEET_H
#define KS_REPORT_FLEET_H
#include "analysis/report/table.h"

void ks_report_fleet(struct ks_buf *out, enum ks_format format, enum ks_guard guard,
                     const json_t *fleet);
#endif
