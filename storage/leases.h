/* How a fleet learns that a node is alive, and what becomes of the tasks of one that is not. */
#ifndef KS_STORAGE_LEASES_H
#define KS_STORAGE_LEASES_H
#include "storage/nodes.h"

/* A lease, and a node's good standing, last so many of its heartbeats: enough to miss two and to
 * reconnect. After the database was away it gets twice that, since a dead connection can take 30 s
 * to show. */
enum { KS_LEASE_BEATS = 5, KS_GRACE_BEATS = 10 };

struct ks_held {
    int64_t task, attempt;
    bool lost; /* out: the task is no longer this attempt's */
};

struct ks_heartbeat {
    const struct ks_member *node;
    struct ks_held *held; /* only these leases are renewed */
    size_t held_count;
    int64_t spooled;
    bool returned;  /* out: the node had been found silent */
    bool sweep_due; /* out */
};
/* KS_E_CONFLICT means that another daemon has joined as this node. */
int ks_leases_renew(struct ks_store *store, struct ks_heartbeat *beat, struct ks_error *err);

/* Marks silent nodes, takes back lapsed leases and forgets replaced nodes. Of all the daemons that
 * call it within half a heartbeat, one does so. */
int ks_leases_sweep(struct ks_store *store, int64_t heartbeat_ns, struct ks_error *err);

/* For storage/ itself. Gives a running task, whose row the write has locked, to whoever may take it
 * next, or ends it if all its points are stored or it has had KS_MAX_STARTS. */
int ks_leases_hand_back(struct ks_db *db, int64_t task, const char *why, struct ks_error *err);
/* The same if the daemon of `node` died under it, which counts towards giving it up. */
int ks_leases_recover(struct ks_db *db, int64_t task, int64_t node, const char *why,
                      struct ks_error *err);
/* Lets other nodes have the queued tasks that wait for this one. */
int ks_leases_free_queued(struct ks_db *db, int64_t node, struct ks_error *err);
#endif
