/* Loads the runs that a pivot table needs and hands them to analysis/. */
#ifndef KS_DAEMON_PIVOT_H
#define KS_DAEMON_PIVOT_H
#include "daemon/compare.h"

/* Any text may be NULL. */
struct ks_table_request {
    const char *rows, *columns, *value, *baseline, *aggregate;
    int64_t job; /* or KS_NULL */
    struct ks_compare_request pairs;
};

int ks_query_table(json_t **out, struct ks_service *service, const struct ks_table_request *request,
                   struct ks_error *err);
#endif
