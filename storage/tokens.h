/* Access tokens. Only a hash of the secret is stored. Rows are never deleted, so a store that has
 * once had a token always needs one. */
#ifndef KS_STORAGE_TOKENS_H
#define KS_STORAGE_TOKENS_H
#include "core/record.h"
#include "storage/store.h"

struct ks_token {
    int64_t id;
    char *name, *scopes; /* separated by commas */
    int64_t created_at, revoked_at;
};
extern const struct ks_schema ks_token_schema;

int ks_tokens_add(int64_t *id, struct ks_store *store, const char *name, const char *scopes,
                  const char *hash, struct ks_error *err);
int ks_tokens_revoke(struct ks_store *store, int64_t id, struct ks_error *err);

/* Both append struct ks_token. The first finds at most one, and none that is revoked. */
int ks_tokens_find(struct ks_list *out, struct ks_store *store, const char *hash,
                   struct ks_error *err);
int ks_tokens_list(struct ks_list *out, struct ks_store *store, int64_t limit,
                   struct ks_error *err);
#endif
