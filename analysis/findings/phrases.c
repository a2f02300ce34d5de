/* Puts changes into words and into evidence. */
#include "analysis/findings/changes.h"

#include <math.h>
#include <stdio.h>

enum { MAX_LABEL_BYTES = 40 };

struct ks_phrase ks_say_label(const char *name)
{
    struct ks_phrase out;
    ks_name_shorten(out.text, MAX_LABEL_BYTES + 1, name);
    return out;
}

struct ks_phrase ks_say_factor(double ratio)
{
    struct ks_phrase out = {"much"};
    double factor = fmax(ratio, 1 / ratio);
    if (factor < 1e6)
        snprintf(out.text, sizeof out.text, "%.*fx", (factor < 99.95) + (factor < 9.995), factor);
    return out;
}

struct ks_phrase ks_say_speed(double test_to_base)
{
    struct ks_phrase out = {"about as fast"};
    if (fabs(log(test_to_base)) >= log(1.005))
        snprintf(out.text, sizeof out.text, "%.20s %s", ks_say_factor(test_to_base).text,
                 test_to_base > 1 ? "slower" : "faster");
    return out;
}

struct ks_phrase ks_say_count(double count, const char *noun)
{
    struct ks_phrase out;
    bool whole = count >= 10 || fabs(count - round(count)) < 0.05;
    snprintf(out.text, sizeof out.text, "%.*f %s%s", !whole, count, noun,
             whole && round(count) == 1      ? ""
             : noun[strlen(noun) - 1] == 'h' ? "es"
                                             : "s");
    return out;
}

struct ks_phrase ks_say_times(const double ns[2])
{
    struct ks_phrase out;
    snprintf(out.text, sizeof out.text, "%.40s to %.40s", ks_say_ns(ns[0]).text,
             ks_say_ns(ns[1]).text);
    return out;
}

const char *ks_item_label(const struct ks_item *item)
{
    return item->layer ? item->layer : item->name;
}

const char *ks_item_tactic(const struct ks_item *item)
{
    return item->runs || !item->engine_layer ? item->runs : item->engine_layer->tactic_id;
}

const char *ks_item_noun(const struct ks_breakdown *of)
{
    return of->kind == KS_ITEMS_LAYERS ? "layer" : "kernel";
}

void ks_add_evidence(struct ks_finding *out, json_t *members)
{
    if (!out->evidence)
        out->evidence = json_object();
    out->message.no_memory |= json_object_update_new(out->evidence, members) != 0;
}

static json_t *list_named(struct ks_finding *out, const char *key)
{
    if (!json_object_get(out->evidence, key))
        ks_add_evidence(out, json_pack("{s[]}", key));
    return json_object_get(out->evidence, key);
}

json_t *ks_list_change(struct ks_finding *out, const char *key, const struct ks_changes *changes,
                       const struct ks_change *change)
{
    json_t *list = list_named(out, key), *rows = list_named(out, "rows");
    if (json_array_size(list) >= KS_MAX_LISTED)
        return NULL;
    const struct ks_item *const *item = change->item, *lead = item[!item[0]];
    const struct ks_breakdown *side = changes->of->side;
    double ratio = changes->of->rows_compare ? ks_change_ratio(changes, change) : NAN;
    json_int_t row = (json_int_t)change->row;
    bool listed = false;
    for (size_t i = 0; i < json_array_size(rows); i++)
        listed |= json_integer_value(json_array_get(rows, i)) == row;
    json_t *entry = json_pack("{sI ss ss ss? ss? so so so}", "row", row, "name",
                              ks_item_label(lead), "operation", ks_change_operation(change),
                              "base_kernel", item[0] ? ks_item_tactic(item[0]) : NULL,
                              "test_kernel", item[1] ? ks_item_tactic(item[1]) : NULL, "base_ns",
                              ks_json_from_ns(side[0].timed ? change->ns[0] : NAN), "test_ns",
                              ks_json_from_ns(side[1].timed ? change->ns[1] : NAN), "ratio",
                              ks_json_from_real(ratio > 0 ? fmax(ratio, 1 / ratio) : NAN));
    bool failed = json_array_append_new(list, entry) ||
                  (!listed && json_array_append_new(rows, json_integer(row)));
    out->message.no_memory |= failed;
    return failed ? NULL : entry;
}
