/* A hash table from keys of bytes to values of one size, which keeps the order of insertion. */
#ifndef KS_SET_H
#define KS_SET_H
#include "core/error.h"

struct ks_set {
    size_t value_size; /* a multiple of 8 */
    struct ks_set_entry **entries;
    uint32_t *slots; /* 1 + a position in `entries`, or 0 */
    size_t count, slot_count;
};
#define KS_SET(value_type) ((struct ks_set){.value_size = sizeof(value_type)})

/* The key's value, zeroed if it is new. It stays in place until the set is freed, and the key and a
 * NUL follow it. NULL on failure. A struct that serves as a key must have no padding. */
void *ks_set_get(struct ks_set *set, const void *key, size_t size, struct ks_error *err);
void *ks_set_at(const struct ks_set *set, size_t position);
/* The values in the order of `compare`, which gets pointers to the array's pointers. The caller
 * frees the array. NULL on failure. */
void **ks_set_sorted(const struct ks_set *set, int (*compare)(const void *, const void *),
                     struct ks_error *err);
/* In a set without values: the one copy of a text, which must be valid UTF-8. */
const char *ks_set_text(struct ks_set *set, const char *text, size_t size, struct ks_error *err);
void ks_set_free(struct ks_set *set);

uint64_t ks_hash(const void *bytes, size_t size);
#endif
