/* The keys by which runs are selected. */
#ifndef KS_STORAGE_KEYS_H
#define KS_STORAGE_KEYS_H
#include "storage/store.h"

/* Whether any stored run has the key. */
int ks_keys_stored(bool *out, struct ks_store *store, const char *key, struct ks_error *err);
#endif
