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

/* Only the entering. */
int ks_history_catch_up(int64_t *pending, struct ks_service *service, struct ks_error *err);

/* Whether a key of that name says which version or night a run is of, and not what was run. */
bool ks_history_is_revision(const char *key);
/* A member of a run's labels as users name it, or NULL if it cannot tell experiments apart. */
const char *ks_history_experiment_key(const char *member);
/* Whether it is the set-up of imports with no parameters, which may be of any work. */
bool ks_history_is_unstated(const json_t *setup);

extern const struct ks_duty ks_history_duty;
#endif
