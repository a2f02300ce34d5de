/* Judges stored runs and enters them in the index of storage/history.h. */
#ifndef KS_DAEMON_HISTORY_H
#define KS_DAEMON_HISTORY_H
#include "daemon/duties.h"
#include "storage/history.h"

/* Enters the runs that are not in the index yet, and opens it. After an upgrade or a migration they
 * may be too many to wait for: *pending then counts those that are still missing, which a reply
 * must pass on. */
int ks_history_select(struct ks_history **out, int64_t *pending, struct ks_service *service,
                      const struct ks_selector *selector, struct ks_error *err);

extern const struct ks_duty ks_history_duty;
#endif
