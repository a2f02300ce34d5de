/* The store: SQLite for one machine, with one writer that groups commits, or PostgreSQL for a
 * fleet. Both have a small pool of connections. Safe from any thread. */
#ifndef KS_STORE_H
#define KS_STORE_H
#include "storage/news.h"

struct ks_store;
struct ks_db;

/* Creates or migrates the PostgreSQL database at `url`, or if that is NULL kernscope.db in the
 * folder. Other processes may have it open too. While a database is away, every call on the store
 * gives KS_E_UNAVAILABLE, as it does once a newer kernscope has migrated it. An address that
 * the server refuses is KS_E_INVALID, but only here. */
int ks_store_open(struct ks_store **out, const char *folder, const char *url, struct ks_error *err);
void ks_store_close(struct ks_store *store);           /* accepts NULL */
bool ks_store_is_shared(const struct ks_store *store); /* it is PostgreSQL */
int ks_store_now(int64_t *wall_ns, struct ks_store *store, struct ks_error *err); /* its clock */
/* For a process that is ending: from now on a call gives up after seconds, even on a lock. */
void ks_store_hurry(struct ks_store *store);

/* Hands the news of every daemon's writes to one reader, from the first call until the second. */
int ks_store_subscribe(struct ks_store *store, ks_news_reader *read, void *context,
                       struct ks_error *err);
void ks_store_unsubscribe(struct ks_store *store);

/* For storage/ itself. A read sees one snapshot. A write happens whole or not at all, is durable
 * on return, and may run on another caller's thread. It is run again if it collides with another,
 * so it must set its results and not add to them. If the connection is lost while it commits, it
 * fails although it may have happened. */
typedef int ks_store_work(struct ks_db *db, void *context, struct ks_error *err);
int ks_store_read(struct ks_store *store, ks_store_work *work, void *context, struct ks_error *err);
int ks_store_write(struct ks_store *store, ks_store_work *work, void *context,
                   struct ks_error *err);
/* The same without queuing behind this daemon's other writes, which may be slow. */
int ks_store_write_heartbeat(struct ks_store *store, ks_store_work *work, void *context,
                             struct ks_error *err);

/* Reads the rows of one query into a list. */
struct ks_list;
struct ks_args;
int ks_store_select(struct ks_list *out, struct ks_store *store, const char *from,
                    const struct ks_args *args, struct ks_error *err);
#endif
