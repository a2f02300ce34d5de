/* The store: one writer, which groups commits, and a small pool of readers. Safe from any thread.
 */
#ifndef KS_STORE_H
#define KS_STORE_H
#include "core/error.h"

struct ks_store;
struct ks_db;

/* Creates or migrates kernscope.db in the folder. Other processes may have it open too. */
int ks_store_open(struct ks_store **out, const char *folder, struct ks_error *err);
void ks_store_close(struct ks_store *store); /* accepts NULL */

/* For storage/ itself. The work sees one snapshot. A write happens whole or not at all, is durable
 * on return, and may run on another caller's thread. */
typedef int ks_store_work(struct ks_db *db, void *context, struct ks_error *err);
int ks_store_read(struct ks_store *store, ks_store_work *work, void *context, struct ks_error *err);
int ks_store_write(struct ks_store *store, ks_store_work *work, void *context,
                   struct ks_error *err);

/* Reads the rows of one query into a list. */
struct ks_list;
struct ks_args;
int ks_store_select(struct ks_list *out, struct ks_store *store, const char *from,
                    const struct ks_args *args, struct ks_error *err);
#endif
