#include "storage/keys.h"

#include "storage/db.h"

struct lookup {
    const char *key;
    int64_t run;
};

static int find(struct ks_db *db, void *context, struct ks_error *err)
{
    struct lookup *lookup = context;
    return ks_db_int(&lookup->run, db, "SELECT run FROM run_keys WHERE key = ?1 LIMIT 1",
                     KS_ARGS(ks_text(lookup->key)), err);
}

int ks_keys_stored(bool *out, struct ks_store *store, const char *key, struct ks_error *err)
{
    struct lookup lookup = {key, KS_NULL};
    int status = ks_store_read(store, find, &lookup, err);
    *out = lookup.run != KS_NULL;
    return status;
}
