#include "storage/tokens.h"

#include "core/clock.h"
#include "storage/db.h"

#define KS_RECORD struct ks_token
static const struct ks_field fields[] = {
    KS_FIELD(id, KS_F_INT, .help = "Never reused"),
    KS_FIELD(name, KS_F_TEXT, .help = "Who or what uses it"),
    KS_FIELD(scopes, KS_F_TEXT, .help = "What it may do"),
    KS_FIELD(created_at, KS_F_DATE, .help = "When it was made"),
    KS_FIELD(revoked_at, KS_F_DATE, .help = "When it stopped working"),
};
const struct ks_schema ks_token_schema = KS_SCHEMA("Token", KS_RECORD, fields);

struct change {
    const char *sql;
    struct ks_args args;
    int64_t *id;
};

static int apply(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct change *change = context;
    return ks_db_int(change->id, db, change->sql, change->args, err);
}

int ks_tokens_add(int64_t *id, struct ks_store *store, const char *name, const char *scopes,
                  const char *hash, struct ks_error *err)
{
    struct change change = {
        "INSERT INTO tokens (name, scopes, hash, created_at) VALUES (?1, ?2, ?3, ?4) RETURNING id",
        KS_ARGS(ks_text(name), ks_text(scopes), ks_text(hash), ks_int(ks_wall_ns())), id};
    return ks_store_write(store, apply, &change, err);
}

int ks_tokens_revoke(struct ks_store *store, int64_t id, struct ks_error *err)
{
    int64_t found = KS_NULL;
    struct change change = {
        "UPDATE tokens SET revoked_at = coalesce(revoked_at, ?2) WHERE id = ?1 RETURNING id",
        KS_ARGS(ks_int(id), ks_int(ks_wall_ns())), &found};
    if (ks_store_write(store, apply, &change, err))
        return -1;
    return found == KS_NULL ? ks_fail(err, KS_E_NOT_FOUND, "there is no token %lld", (long long)id)
                            : 0;
}

int ks_tokens_find(struct ks_list *out, struct ks_store *store, const char *hash,
                   struct ks_error *err)
{
    return ks_store_select(out, store, "tokens WHERE hash = ?1 AND revoked_at IS NULL",
                           &KS_ARGS(ks_text(hash)), err);
}

int ks_tokens_list(struct ks_list *out, struct ks_store *store, int64_t limit, struct ks_error *err)
{
    return ks_store_select(out, store, "tokens ORDER BY id LIMIT ?1", &KS_ARGS(ks_int(limit)), err);
}
