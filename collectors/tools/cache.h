/* Folders of files that are costly to make, kept by a key. Several workers may use it at once. */
#ifndef KS_CACHE_H
#define KS_CACHE_H
#include "collectors/tools/driver.h"

#include <limits.h>

/* Fills the empty, absolute `folder`. The folder is renamed afterwards. */
typedef int ks_cache_maker(const char *folder, void *context, struct ks_error *err);

/* Sets `folder` to the entry for `key`, which holds all that its content depends on, and is taken
 * over. A missing entry is made, by one worker only, and appears whole or not at all; *made (which
 * may be NULL) says so. The entries used longest ago then go, down to the setting cache_mb;
 * but none that was asked for in the last 6 hours, since a job may still be reading it. */
int ks_cache_get(char folder[PATH_MAX], bool *made, const struct ks_drive *drive, json_t *key,
                 ks_cache_maker *make, void *context, struct ks_error *err);

enum { KS_DIGEST_SIZE = 33 };
/* A hash in hexadecimal, in which the order of an object's members plays no part. */
int ks_cache_digest(char out[KS_DIGEST_SIZE], const json_t *value, struct ks_error *err);
#endif
