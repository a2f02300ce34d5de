#include "core/set.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

struct ks_set_entry {
    uint64_t hash;
    size_t size;
    char bytes[]; /* the value, the key and a NUL */
};

uint64_t ks_hash(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

static uint32_t *find_slot(const struct ks_set *set, uint64_t hash, const void *key, size_t size)
{
    for (size_t at = hash;; at++) {
        uint32_t *slot = &set->slots[at & (set->slot_count - 1)];
        if (!*slot)
            return slot;
        const struct ks_set_entry *entry = set->entries[*slot - 1];
        if (entry->hash == hash && entry->size == size &&
            memcmp(entry->bytes + set->value_size, key, size) == 0)
            return slot;
    }
}

/* At most half of the slots are in use. */
static int grow(struct ks_set *set, struct ks_error *err)
{
    size_t slot_count = set->slot_count ? 2 * set->slot_count : 64;
    void *entries = reallocarray(set->entries, slot_count / 2, sizeof(void *));
    if (entries)
        set->entries = entries;
    uint32_t *slots = entries ? calloc(slot_count, sizeof *slots) : NULL;
    if (!slots)
        return ks_fail_memory(err);
    free(set->slots);
    set->slots = slots;
    set->slot_count = slot_count;
    for (size_t i = 0; i < set->count; i++) {
        const struct ks_set_entry *entry = set->entries[i];
        *find_slot(set, entry->hash, entry->bytes + set->value_size, entry->size) = (uint32_t)i + 1;
    }
    return 0;
}

void *ks_set_get(struct ks_set *set, const void *key, size_t size, struct ks_error *err)
{
    if (set->count == set->slot_count / 2 && grow(set, err))
        return NULL;
    uint64_t hash = ks_hash(key, size);
    uint32_t *slot = find_slot(set, hash, key, size);
    if (!*slot) {
        struct ks_set_entry *entry = calloc(1, sizeof *entry + set->value_size + size + 1);
        if (!entry) {
            (void)ks_fail_memory(err);
            return NULL;
        }
        entry->hash = hash;
        entry->size = size;
        memcpy(entry->bytes + set->value_size, key, size);
        set->entries[set->count] = entry;
        *slot = (uint32_t)++set->count;
    }
    return ks_set_at(set, *slot - 1);
}

void *ks_set_at(const struct ks_set *set, size_t position)
{
    return set->entries[position]->bytes;
}

void **ks_set_sorted(const struct ks_set *set, int (*compare)(const void *, const void *),
                     struct ks_error *err)
{
    void **values = calloc(set->count + 1, sizeof *values);
    if (!values) {
        (void)ks_fail_memory(err);
        return NULL;
    }
    for (size_t i = 0; i < set->count; i++)
        values[i] = ks_set_at(set, i);
    qsort(values, set->count, sizeof *values, compare);
    return values;
}

const char *ks_set_text(struct ks_set *set, const char *text, size_t size, struct ks_error *err)
{
    return ks_set_get(set, text, size, err);
}

void ks_set_free(struct ks_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        free(set->entries[i]);
    free(set->entries);
    free(set->slots);
    *set = (struct ks_set){.value_size = set->value_size};
}
