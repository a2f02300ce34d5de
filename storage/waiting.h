/* Queued tasks that no node could take now: saying so, freeing them, and giving them up. */
#ifndef KS_STORAGE_WAITING_H
#define KS_STORAGE_WAITING_H
#include "storage/store.h"

struct ks_review {
    bool at_once; /* even if another daemon has just done it, unless the fleet is large */

    int64_t period_ns; /* out: how often the fleet does it, which grows with its size */
    int64_t next_ns;   /* out: when it is needed again if no news comes, or INT64_MAX */
};
/* Every daemon may call it; in a fleet only one a period does the work. */
int ks_waiting_review(struct ks_review *review, struct ks_store *store, struct ks_error *err);
#endif
