/* The nodes on a store, as clients and other queries see them. */
#ifndef KS_STORAGE_NODES_H
#define KS_STORAGE_NODES_H
#include "core/clock.h"
#include "core/node.h"
#include "storage/db.h"
#include "storage/store.h"

/* Expressions over a row of the table `nodes`, under that name. A node is silent only once a sweep
 * has found it so, and therefore never merely because the database was away. One that was copied
 * from SQLite and has not joined yet has left, and so has one that is forgotten. */
#define KS_NODE_IS_KNOWN "(nodes.forgotten_at IS NULL)"
#define KS_NODE_HAS_LEFT \
    "(nodes.left_at IS NOT NULL" KS_SHARED_ONLY("OR nodes.heard_at IS NULL") ")"
#define KS_NODE_IS_ALIVE "(NOT " KS_NODE_HAS_LEFT " AND nodes.silent_at IS NULL)"
#define KS_NODE_TAKES_WORK "(" KS_NODE_IS_ALIVE " AND nodes.drained_at IS NULL)"
#define KS_NODE_RUNNING \
    "(SELECT count(*) FROM devices AS its JOIN tasks AS held ON held.device = its.id" \
    " WHERE its.node = nodes.id AND held.state <> 'done' AND held.state = 'running')"
#define KS_NODE_STATE \
    "(CASE WHEN " KS_NODE_HAS_LEFT " THEN 'left' WHEN nodes.silent_at IS NOT NULL THEN 'silent'" \
    " WHEN nodes.drained_at IS NULL THEN 'up' WHEN " KS_NODE_RUNNING " > 0 THEN 'draining'" \
    " ELSE 'drained' END)"

/* Appends struct ks_node by id, without the forgotten. `state` and `after` may be KS_NULL, and
 * `host` NULL. */
int ks_nodes_list(struct ks_list *out, struct ks_store *store, int64_t state, const char *host,
                  int64_t after, int64_t limit, struct ks_error *err);
int ks_nodes_get(struct ks_node *out, struct ks_store *store, int64_t id, struct ks_error *err);
int ks_nodes_count(int64_t out[KS_NODE_STATES], struct ks_store *store, struct ks_error *err);

/* Makes it take no more jobs, or with `drain` false take them again. `reason` may be NULL. */
int ks_nodes_drain(struct ks_store *store, int64_t id, bool drain, const char *reason,
                   struct ks_error *err);
/* Hides a node that is silent or has left. It is back if it ever joins again. */
int ks_nodes_forget(struct ks_store *store, int64_t id, struct ks_error *err);

/* A job is not started again once it has been running through so many crashes of one daemon in a
 * row, or of any daemons since its last point. If one run in twenty met a death by chance, the
 * second would cost one job in 64 million. */
enum { KS_MAX_CRASHES = 3, KS_MAX_LOSSES = 6 };
/* Nor in a fleet after so many starts, however they ended. One that is longer than the allocations
 * that take it would otherwise use them all up, at the head of the queue. */
enum { KS_MAX_STARTS = 20 };

/* A daemon's own node. */
struct ks_member {
    const char *host;
    const json_t *labels; /* or NULL */
    int64_t heartbeat_ns;
    bool until_idle;
    char folder[24];            /* tells its data folder from a copy on the same host */
    char uuid[KS_UUID_SIZE];    /* "" for a new node; SQLite's only node keeps its own */
    char session[KS_UUID_SIZE]; /* out */
    int64_t id;                 /* out: KS_NULL if a living node elsewhere has that UUID */
};
/* Registers it, and takes back the tasks that its last daemon left running. Only the holder of the
 * data folder's lock may call it. */
int ks_nodes_join(struct ks_store *store, struct ks_member *node, struct ks_error *err);
int ks_nodes_leave(struct ks_store *store, const struct ks_member *node, struct ks_error *err);
/* The UUID of the node of the SQLite store in that folder. Without one, `uuid` is left alone. */
int ks_nodes_read_local(char uuid[KS_UUID_SIZE], const char *folder, struct ks_error *err);
#endif
