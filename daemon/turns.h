/* Arms that stay loaded: the choice of their tactics, and rounds in which they take turns. A
 * failure of an arm is that arm's status, so these fail only when the whole job must end. */
#ifndef KS_TURNS_H
#define KS_TURNS_H
#include "daemon/point.h"

/* The processes that successive points share: worker i serves arm i, and the first also searches.
 */
struct ks_crew {
    struct ks_child workers[KS_MAX_ARMS];
    int64_t idle_since_ns; /* when the device last finished a turn */
    json_t *searches;      /* the cache that ks_search takes */
    const struct ks_seat *searched_on;
};
void ks_crew_stop(struct ks_crew *crew); /* so that the next round gets fresh processes */

int ks_turns_search(struct ks_arm *arm, struct ks_crew *crew, struct ks_error *err); /* built-in */
int64_t ks_turns_round_ns(const struct ks_point *point); /* an estimate, once it is searched */
int ks_turns_round(struct ks_point *point, struct ks_crew *crew, struct ks_error *err);
#endif
