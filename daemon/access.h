/* Tokens and what they allow. */
#ifndef KS_ACCESS_H
#define KS_ACCESS_H
#include "core/json.h"

enum ks_scope { KS_SCOPE_READ, KS_SCOPE_SUBMIT, KS_SCOPE_EXEC, KS_SCOPE_ADMIN };
extern const char *const ks_scope_names[];

struct ks_caller {
    int64_t token; /* KS_NULL where no token is needed */
    unsigned scopes;
};
extern const struct ks_caller ks_local_caller; /* may do all but exec */

/* admin includes read and submit. exec is only ever given by name. */
bool ks_caller_may(const struct ks_caller *caller, enum ks_scope scope);

struct ks_store;
int ks_access_any_token(bool *out, struct ks_store *store, struct ks_error *err);
/* An unknown or revoked secret is KS_E_UNAUTHORIZED. */
int ks_access_identify(struct ks_caller *out, struct ks_store *store, const char *secret,
                       struct ks_error *err);

/* These work on the settings' store, whether or not a daemon uses it. In a data folder, root acts
 * as its owner from then on, so that it leaves no file which the daemon cannot write. Only the
 * first result has the secret, as "token". */
struct ks_settings;
int ks_access_create(json_t **out, const struct ks_settings *settings, const char *name,
                     const char *scopes, struct ks_error *err);
int ks_access_list(json_t **out, const struct ks_settings *settings, struct ks_error *err);
int ks_access_revoke(const struct ks_settings *settings, int64_t id, struct ks_error *err);
#endif
