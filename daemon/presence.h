/* The daemon as a node of its store. In a fleet it has two threads: one sends heartbeats and
 * sweeps, and one empties the spool, which may take longer than a lease lasts. */
#ifndef KS_PRESENCE_H
#define KS_PRESENCE_H
#include "daemon/spool.h"

struct ks_presence;

/* The functions are called from those threads, from the moment of joining. */
struct ks_presence_setup {
    struct ks_store *store;
    const struct ks_settings *settings;
    const char *host;
    size_t (*list_held)(void *context, struct ks_held *out, size_t room); /* the runners' leases */
    void (*drop)(void *context, const struct ks_held *lost);
    void (*look_at_queue)(void *context);
    void (*look_at_jobs)(void *context); /* in case the news of an ending was missed */
    void *context;
};

/* Stores what the spool holds, and only then takes back the tasks of the folder's last daemon. Call
 * ks_presence_leave whatever the result. */
int ks_presence_join(struct ks_presence **out, const struct ks_presence_setup *setup,
                     struct ks_error *err);
/* Once the runners have ended. Frees it; accepts NULL. */
void ks_presence_leave(struct ks_presence *presence);

const struct ks_member *ks_presence_node(const struct ks_presence *presence);
struct ks_spool *ks_presence_spool(const struct ks_presence *presence); /* NULL on SQLite */
void ks_presence_nudge(struct ks_presence *presence);                   /* a heartbeat, now */
/* Fails once another daemon has taken this node's place; this one is then sent SIGTERM. */
int ks_presence_check(struct ks_presence *presence, struct ks_error *err);
#endif
