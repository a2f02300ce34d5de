/* `kernscope migrate`: from the data folder of the settings into their store. */
#ifndef KS_MIGRATION_H
#define KS_MIGRATION_H
#include "daemon/settings.h"
#include "storage/copy/copy.h"

/* The caller has set the copy's tokens, only_verify and progress, and frees its report whatever the
 * result. */
int ks_migration_run(struct ks_copy *copy, const struct ks_settings *settings,
                     struct ks_error *err);

/* Its part for the folder of stored models, which both copies and verifies. */
int ks_migration_models(const struct ks_copy *copy, const struct ks_settings *settings,
                        struct ks_error *err);
#endif
