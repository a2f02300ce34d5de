/* A metric's history for each set-up and device, with its change points. docs/history.md has the
 * rules, and api/shapes_series.c describes every field. */
#ifndef KS_DAEMON_TRENDS_H
#define KS_DAEMON_TRENDS_H
#include "daemon/service.h"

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

/* The Series that holds the run, by time and in its default metric, or JSON null if there is no
 * such run. KS_E_BUSY while the run waits behind a backlog to be indexed.
 *
 *   {id, title, where, metric, unit, setup: {id, source, workload, params},
 *    device: {uuid, host, model, name}, point_count, left_out, warnings,
 *    points: [{run, runs, at, label, value}],
 *    changes: [{direction: "regression" or "improvement", percent: {value, low, high},
 *               before: {run, at, label, value, points}, after: {the same},
 *               range: {from: {run, at, label}, to: {the same}},
 *               changed: [{kind, key, before, after}], compare, message}]}
 *
 * `id` is a text that stays the same as the series grows. `after.run` is the first run after the
 * change and `before.run` the last before it; later points may move both within `range`. `percent`
 * is the change of the value. `compare` is a path with its query. */
int ks_series_of_run(json_t **out, struct ks_service *service, int64_t run, struct ks_error *err);
#endif
