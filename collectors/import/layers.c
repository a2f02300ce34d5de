#include "collectors/import/layers.h"

#include "collectors/import/fill.h"
#include "core/set.h"

#include <stdlib.h>
#include <string.h>

/* The first layer of a name that has no counterpart yet, as 1 + its position; or 0. */
static size_t *first_free(struct ks_set *names, const struct ks_layer *layer, struct ks_error *err)
{
    const char *name = layer->name ? layer->name : "";
    return ks_set_get(names, name, strlen(name) + 1, err);
}

const struct ks_layer **ks_layers_pair(const struct ks_list *layers, const struct ks_list *others,
                                       struct ks_error *err)
{
    struct ks_set names = KS_SET(uint64_t);
    const struct ks_layer **pairs = calloc(layers->count + 1, sizeof(struct ks_layer *));
    size_t *next = calloc(others->count + 1, sizeof *next), *first;
    int status = pairs && next ? 0 : ks_fail_memory(err);
    for (size_t i = others->count; i && !status; i--) {
        status = (first = first_free(&names, ks_list_at(others, i - 1), err)) ? 0 : -1;
        if (first) {
            next[i] = *first;
            *first = i;
        }
    }
    for (size_t i = 0; i < layers->count && !status; i++) {
        status = (first = first_free(&names, ks_list_at(layers, i), err)) ? 0 : -1;
        if (first && *first) {
            pairs[i] = ks_list_at(others, *first - 1);
            *first = next[*first];
        }
    }
    ks_set_free(&names);
    free(next);
    if (status)
        free(pairs);
    return status ? NULL : pairs;
}

int ks_layers_join(struct ks_batch *batch, struct ks_list *timed, struct ks_list *described,
                   struct ks_error *err)
{
    const struct ks_layer **pairs = ks_layers_pair(timed, described, err);
    int status = pairs ? 0 : -1;
    for (size_t i = 0; i < timed->count && !status; i++)
        if (pairs[i])
            status = ks_batch_fill(batch, &ks_layer_schema, ks_list_at(timed, i), pairs[i], err);
    free(pairs);
    return status;
}
