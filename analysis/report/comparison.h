/* Renders a comparison's JSON, so that the daemon and the client print the same thing. */
#ifndef KS_REPORT_COMPARISON_H
#define KS_REPORT_COMPARISON_H
#include "analysis/report/table.h"

void ks_report_comparison(struct ks_buf *out, enum ks_format format, const json_t *comparison);
#endif
