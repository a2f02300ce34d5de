/* Connections for one transaction at a time: PostgreSQL's, or SQLite's readers. Private to
 * store.c. Safe from any thread. */
#ifndef KS_STORAGE_POOL_H
#define KS_STORAGE_POOL_H
#include "storage/driver.h"
#include "storage/store.h"

struct ks_pool;

/* Of the link's database, or without one of the file. Both are borrowed. It takes over `first`,
 * which may be NULL. */
int ks_pool_open(struct ks_pool **out, struct ks_link *link, const char *path, struct ks_db *first,
                 struct ks_error *err);
void ks_pool_close(struct ks_pool *pool); /* accepts NULL */
/* Each has its own limit of transactions at once. All but the first write. */
enum ks_lane { KS_LANE_READ, KS_LANE_WRITE, KS_LANE_HEARTBEAT, KS_LANES };
int ks_pool_run(struct ks_pool *pool, enum ks_lane lane, ks_store_work *work, void *context,
                struct ks_error *err);
#endif
