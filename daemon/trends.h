/* A metric's history for each set-up and device, with its change points. docs/history.md has the
 * rules, and api/shapes_series.c describes every field. */
#ifndef KS_DAEMON_TRENDS_H
#define KS_DAEMON_TRENDS_H
#include "daemon/service.h"

/* So many characters at the start of a series' id stand for its set-up and device. */
enum { KS_TREND_ID_STEM = 16 };

enum ks_trend_filter { KS_TREND_ALL, KS_TREND_CHANGED, KS_TREND_REGRESSED, KS_TREND_IMPROVED };

/* Texts are NULL and numbers KS_NULL where they are not given. */
struct ks_trend_request {
    const char *where, *split, *cursor;
    int64_t run; /* only the series that holds it */
    int64_t limit;
    bool per_model;

    /* Of series. */
    const char *by;
    int metric; /* enum ks_metric, or -1 */
    double least_percent;
    enum ks_trend_filter filter;
    int64_t changed_since_ns, points;

    const char *layer; /* of tactics */
};

/* Pages of the API's Series, TacticHistory and SwitchedLayer. */
typedef int ks_trend_query(json_t **out, struct ks_service *service,
                           const struct ks_trend_request *request, struct ks_error *err);
ks_trend_query ks_query_series, ks_query_tactic_history, ks_query_switched_layers;
#endif
