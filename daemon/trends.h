/* A metric's history for each set-up and device, with its change points. docs/history.md has the
 * rules, and api/routes/series.c describes every field. */
#ifndef KS_DAEMON_TRENDS_H
#define KS_DAEMON_TRENDS_H
#include "daemon/service.h"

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
