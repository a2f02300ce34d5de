/* A fleet node's way to the store, which leads over its disk while the database is away. The writes
 * of one lease reach the store in their order. Safe from any thread, but only one may replay. */
#ifndef KS_SPOOL_H
#define KS_SPOOL_H
#include "daemon/settings.h"
#include "storage/leases.h"
#include "storage/queue.h"

struct ks_spool;

/* Finds what an earlier daemon left in the data folder. */
int ks_spool_open(struct ks_spool **out, struct ks_store *store, const struct ks_settings *settings,
                  struct ks_error *err);
void ks_spool_close(struct ks_spool *spool); /* accepts NULL */

/* As ks_queue_update, but a point or an ending that the store cannot take is made durable here, and
 * counts as saved. Mere progress fails instead, as does a point that finds the spool full. */
int ks_spool_save(struct ks_spool *spool, const struct ks_update *update, struct ks_error *err);

/* Stores what waits. A file that is damaged, whose lease is void, or whose point the database keeps
 * refusing, is set aside and reported. It fails if any other must stay, with KS_E_UNAVAILABLE if
 * that is why. */
int ks_spool_replay(struct ks_spool *spool, struct ks_error *err);

/* While the database counts as away no write tries it, so that none holds a measurement up. */
void ks_spool_set_away(struct ks_spool *spool, bool away);
bool ks_spool_is_away(struct ks_spool *spool);

size_t ks_spool_count(struct ks_spool *spool);
/* Adds the leases that its files need to a list of which *count are in use, as room allows. */
void ks_spool_add_held(struct ks_held *held, size_t *count, size_t room, struct ks_spool *spool);
#endif
