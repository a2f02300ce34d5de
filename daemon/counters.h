/* The pass that adds hardware counters to a built-in workload's kernel rows. */
#ifndef KS_DAEMON_COUNTERS_H
#define KS_DAEMON_COUNTERS_H
#include "core/run.h"
#include "daemon/task.h"

/* For a concluded run, once no other worker uses the device. notes.counters says what the figures
 * mean or why there are none; a run that is not ok is left alone. `child` starts zeroed, is kept
 * for the next run, and is the caller's to stop. Fails only when interrupted or out of memory. */
int ks_counters_add(struct ks_run *run, struct ks_task *task, const struct ks_device *device,
                    struct ks_child *child, struct ks_error *err);

/* The part of that which needs no worker. `launches` has a kernel row for each launch of a call. */
int ks_counters_apply(struct ks_run *run, const struct ks_list *launches, struct ks_error *err);
#endif
