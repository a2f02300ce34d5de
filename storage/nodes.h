/* The machines on a store. */
#ifndef KS_STORAGE_NODES_H
#define KS_STORAGE_NODES_H
#include "storage/store.h"

/* A job that has been running through this many crashes of its daemon is not started again. */
enum { KS_MAX_CRASHES = 3 };

/* Registers the machine that owns this store, and takes back the tasks that its last daemon left
 * running. Only the holder of the data folder's lock may call it. */
struct ks_node {
    const char *host;
    int64_t id;    /* out */
    char uuid[40]; /* out */
};
int ks_nodes_join(struct ks_store *store, struct ks_node *node, struct ks_error *err);
#endif
