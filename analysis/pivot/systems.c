/* The hardware, software and settings behind the cells: all that the axes do not say. */
#include "analysis/pivot/grid.h"
#include "core/text.h"

enum { MAX_FACTS = 96, MAX_FACT_VALUES = 8 };

static bool names_a_system(const char *key)
{
    return ks_text_starts(key, "env.") || ks_text_starts(key, "device") ||
           ks_text_is(key, "host") || ks_text_is(key, "engine");
}

static int add_keys(json_t *to, const json_t *from, bool all)
{
    for (size_t i = 0; i < json_array_size(from); i++) {
        json_t *key = json_array_get(from, i);
        if ((all || names_a_system(json_string_value(key))) && json_array_append(to, key))
            return -1;
    }
    return 0;
}

/* A system is a column, unless the rows name the systems or the cells compare two. */
static json_t *system_keys(const struct ks_pivot *pivot)
{
    json_auto_t *keys = json_array();
    if (add_keys(keys, pivot->keys[KS_COLUMNS], false) ||
        (!json_array_size(keys) && add_keys(keys, pivot->keys[KS_ROWS], false)))
        return NULL;
    bool in_rows = json_array_size(keys) &&
                   ks_keys_listed(pivot->keys[KS_ROWS], json_string_value(json_array_get(keys, 0)));
    return json_incref(in_rows || pivot->pairing ? keys : pivot->keys[KS_COLUMNS]);
}

struct describer {
    const struct ks_pivot *pivot;
    json_t *facts, *more;
};

static int add_fact(const char *key, const char *text, void *context)
{
    const struct describer *to = context;
    json_t *values = json_object_get(to->facts, key);
    if (!values) {
        bool on_axis = ks_keys_listed(to->pivot->keys[KS_ROWS], key) ||
                       ks_keys_listed(to->pivot->keys[KS_COLUMNS], key);
        if ((on_axis && !names_a_system(key)) || json_object_size(to->facts) == MAX_FACTS)
            return 0;
        return json_object_set_new(to->facts, key, json_pack("[s]", text));
    }
    if (ks_keys_listed(values, text) || ks_keys_listed(to->more, key))
        return 0;
    bool full = json_array_size(values) == MAX_FACT_VALUES;
    return json_array_append_new(full ? to->more : values, json_string(full ? key : text));
}

/* `systems` holds them by side and label. */
static int describe(json_t *systems, const struct ks_pivot *pivot, const json_t *keys,
                    const struct ks_point *point, const char *side, const struct ks_run_head *run)
{
    json_auto_t *label = ks_keys_label(keys, point->run);
    const char *text = json_string_value(label);
    json_auto_t *name =
        text ? json_sprintf("%s%s%s", text, side && *text ? " / " : "", side ? side : "") : NULL;
    if (!name)
        return -1;
    json_t *system = json_object_get(systems, json_string_value(name));
    if (!system) {
        if (json_object_size(systems) == KS_MAX_PIVOT_COLUMNS)
            return 0;
        system = json_pack("{sO so ss? s{} s[]}", "label", name, "key",
                           ks_pairing_key(keys, point->run), "side", side, "facts", "more");
        if (json_object_set_new(systems, json_string_value(name), system))
            return -1;
    }
    struct describer to = {pivot, json_object_get(system, "facts"),
                           json_object_get(system, "more")};
    return ks_keys_each(run, KS_KEYS_ALL, add_fact, &to);
}

json_t *ks_grid_systems(const struct ks_grid *grid)
{
    const struct ks_pivot *pivot = grid->pivot;
    json_auto_t *keys = system_keys(pivot), *systems = json_object(), *list = json_array();
    size_t rows = grid->lines[KS_ROWS].count;
    for (size_t i = 0; i < rows * grid->lines[KS_COLUMNS].count; i++) {
        const struct ks_spot *spot = ks_grid_at(grid, i % rows, i / rows);
        for (size_t p = 0; p < spot->standing; p++) {
            const struct ks_point *point = &spot->points[p];
            if ((point->base && describe(systems, pivot, keys, point, "base", point->base)) ||
                describe(systems, pivot, keys, point, point->base ? "test" : NULL, point->run))
                return NULL;
        }
    }
    const char *name;
    json_t *system;
    json_object_foreach (systems, name, system)
        if (json_array_append(list, system))
            return NULL;
    return keys ? json_incref(list) : NULL;
}
