/* Measures one point of a job: a search for each arm, then rounds until the stopping rule is met.
 */
#ifndef KS_POINT_H
#define KS_POINT_H
#include "daemon/task.h"

/* Fills one initialised run for each arm. An arm that cannot run is a run with that status, so this
 * fails only when the job is interrupted or the daemon is out of memory. `searches` is the cache
 * that ks_search takes. */
int ks_point_measure(struct ks_run *runs, struct ks_task *task, size_t index, json_t *searches,
                     struct ks_error *err);
#endif
