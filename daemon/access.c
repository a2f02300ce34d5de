#include "daemon/access.h"

#include "core/clock.h"
#include "core/paths.h"
#include "core/text.h"
#include "daemon/settings.h"
#include "storage/tokens.h"

#include <errno.h>
#include <gnutls/crypto.h>
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *const ks_scope_names[] = {"read", "submit", "exec", "admin", NULL};
const struct ks_caller ks_local_caller = {KS_NULL, 1U << KS_SCOPE_ADMIN};

enum { SECRET_BYTES = 32, HEX_SIZE = 2 * SECRET_BYTES + 1 };

bool ks_caller_may(const struct ks_caller *caller, enum ks_scope scope)
{
    bool admin = caller->scopes & 1U << KS_SCOPE_ADMIN;
    return caller->scopes & 1U << scope || (admin && scope != KS_SCOPE_EXEC);
}

static void to_hex(char out[HEX_SIZE], const unsigned char bytes[SECRET_BYTES])
{
    for (size_t i = 0; i < SECRET_BYTES; i++)
        snprintf(out + 2 * i, 3, "%02x", bytes[i]);
}

/* A secret has 256 random bits, so a plain hash is enough, and looking one up by its hash tells a
 * guesser nothing by its timing. */
static int hash_secret(char out[HEX_SIZE], const char *secret, struct ks_error *err)
{
    unsigned char digest[SECRET_BYTES];
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, secret, strlen(secret), digest))
        return ks_fail(err, KS_E_FAILED, "GnuTLS cannot compute SHA-256");
    to_hex(out, digest);
    return 0;
}

static int parse_scopes(unsigned *out, const char *list, struct ks_error *err)
{
    char name[KS_ITEM_SIZE];
    for (*out = 0; ks_settings_next_item(&list, name);) {
        int scope = ks_text_choose(ks_scope_names, name, "scope", err);
        if (scope < 0)
            return -1;
        *out |= 1U << scope;
    }
    return *out ? 0 : ks_fail(err, KS_E_INVALID, "a token needs at least one scope");
}

int ks_access_any_token(bool *out, struct ks_store *store, struct ks_error *err)
{
    struct ks_list tokens = KS_LIST(ks_token_schema);
    int status = ks_tokens_list(&tokens, store, 1, err);
    *out = tokens.count > 0;
    ks_list_free(&tokens);
    return status;
}

int ks_access_identify(struct ks_caller *out, struct ks_store *store, const char *secret,
                       struct ks_error *err)
{
    char hash[HEX_SIZE];
    struct ks_list tokens = KS_LIST(ks_token_schema);
    int status = hash_secret(hash, secret, err) ? -1 : ks_tokens_find(&tokens, store, hash, err);
    const struct ks_token *token = tokens.items;
    if (!status && !token)
        status = ks_fail(err, KS_E_UNAUTHORIZED,
                         "the token is unknown or revoked; `kernscope token create` makes one");
    if (!status) {
        out->token = token->id;
        status = parse_scopes(&out->scopes, token->scopes, err);
    }
    ks_list_free(&tokens);
    return status;
}

static int open_store(struct ks_store **store, const struct ks_settings *settings,
                      struct ks_error *err)
{
    const char *folder = settings->data;
    if (settings->store)
        return ks_store_open(store, folder, settings->store, err);
    struct stat info;
    if (stat(folder, &info))
        return ks_fail(err, KS_E_NOT_FOUND, "%s: %s; --data names the daemon's folder", folder,
                       strerror(errno));
    if (geteuid() == 0 && info.st_uid != 0 &&
        (setgroups(0, NULL) || setgid(info.st_gid) || setuid(info.st_uid)))
        return ks_fail(err, KS_E_FAILED, "cannot become the owner of %s: %s", folder,
                       strerror(errno));
    return ks_store_open(store, folder, NULL, err);
}

int ks_access_create(json_t **out, const struct ks_settings *settings, const char *name,
                     const char *scopes, struct ks_error *err)
{
    unsigned mask;
    unsigned char random[SECRET_BYTES];
    char secret[3 + HEX_SIZE] = "ks_", hash[HEX_SIZE], canonical[64] = "";
    if (parse_scopes(&mask, scopes, err) || ks_random_bytes(random, sizeof random, err))
        return -1;
    to_hex(secret + 3, random);
    for (size_t i = 0, used = 0; ks_scope_names[i]; i++)
        if (mask & 1U << i)
            used += (size_t)snprintf(canonical + used, sizeof canonical - used, "%s%s",
                                     used ? "," : "", ks_scope_names[i]);
    struct ks_store *store = NULL;
    int64_t id;
    bool failed = hash_secret(hash, secret, err) ||
                  (!settings->store && ks_path_make_folders(settings->data, err)) ||
                  open_store(&store, settings, err) ||
                  ks_tokens_add(&id, store, name, canonical, hash, err);
    ks_store_close(store);
    if (failed)
        return -1;
    *out = json_pack("{sI ss ss ss}", "id", (json_int_t)id, "name", name, "scopes", canonical,
                     "token", secret);
    return *out ? 0 : ks_fail_memory(err);
}

int ks_access_list(json_t **out, const struct ks_settings *settings, struct ks_error *err)
{
    struct ks_store *store = NULL;
    struct ks_list tokens = KS_LIST(ks_token_schema);
    bool failed =
        open_store(&store, settings, err) || ks_tokens_list(&tokens, store, INT64_MAX, err);
    *out = failed ? NULL : json_pack("{so sn}", "items", ks_list_to_json(&tokens), "next");
    ks_list_free(&tokens);
    ks_store_close(store);
    return failed ? -1 : *out ? 0 : ks_fail_memory(err);
}

int ks_access_revoke(const struct ks_settings *settings, int64_t id, struct ks_error *err)
{
    struct ks_store *store = NULL;
    bool failed = open_store(&store, settings, err) || ks_tokens_revoke(store, id, err);
    ks_store_close(store);
    return failed ? -1 : 0;
}
