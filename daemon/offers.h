/* What this node offers to the store's queue, and its part in keeping that, apart from running
 * jobs. */
#ifndef KS_OFFERS_H
#define KS_OFFERS_H
#include "daemon/duties.h"

/* Tells the store what the node's devices are and can run. Call it before the runners start. */
int ks_offers_register(struct ks_service *service, struct ks_error *err);
/* Tells it of devices that were lost since, and says in their logs why queued jobs cannot start. If
 * that fails, a duty makes up for it. */
int ks_offers_review(struct ks_service *service, struct ks_error *err);

/* Why the settings rule a workload out, or NULL. */
const char *ks_workload_forbidden(const struct ks_workload *workload,
                                  const struct ks_settings *settings);
/* This daemon's recipes, and in a fleet the outlines of those that only other nodes can run. */
int ks_offers_recipes(json_t **out, struct ks_service *service, struct ks_error *err);

/* Whether a job without a device of its own may move from the one that took it to another. */
bool ks_offers_may_move(const struct ks_jobspec *spec, const struct ks_device *from,
                        const struct ks_device *to);

/* In a fleet, the first wakes the runners when news of the queue concerns them. */
extern const struct ks_duty ks_dispatch_duty, ks_waiting_duty;
#endif
