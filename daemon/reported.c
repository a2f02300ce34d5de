#include "daemon/reported.h"

#include "core/absorb.h"

#include <math.h>

static int add(json_t **reported, const char *group, const char *key, json_t *value,
               struct ks_error *err)
{
    json_auto_t *held = value;
    if (!json_is_number(held))
        return 0;
    if (!*reported)
        *reported = json_pack("{s{} s{}}", "figures", "head");
    json_t *lists = json_object_get(*reported, group);
    if (!json_object_get(lists, key) && ks_json_put(lists, key, json_array(), err))
        return -1;
    return ks_json_push(json_object_get(lists, key), json_incref(held), err);
}

int ks_reported_add_figures(json_t **reported, json_t *figures, struct ks_error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach (figures, key, value)
        if (add(reported, "figures", key, json_incref(value), err))
            return -1;
    return 0;
}

int ks_reported_add_round(json_t **reported, const struct ks_run_head *head,
                          const struct ks_round *round, bool latency, struct ks_error *err)
{
    const struct ks_latency *ns = &head->latency_ns;
    return add(reported, "head", "throughput", ks_json_from_real(round->throughput), err) ||
                   add(reported, "head", "tflops", ks_json_from_real(head->tflops), err) ||
                   add(reported, "head", "gbps", ks_json_from_real(head->gbps), err) ||
                   (latency &&
                    (add(reported, "head", "median", json_integer(round->latency_ns), err) ||
                     add(reported, "head", "mean", ks_json_from_int(ns->mean), err) ||
                     add(reported, "head", "min", ks_json_from_int(ns->min), err) ||
                     add(reported, "head", "max", ks_json_from_int(ns->max), err))) ||
                   ks_reported_add_figures(reported, head->figures, err)
               ? -1
               : 0;
}

/* The value at `share` of the way from the least to the greatest; NULL for an empty list. There
 * are at most KS_MAX_ROUNDS. */
static json_t *quantile(const json_t *list, double share)
{
    size_t count = json_array_size(list),
           wanted = (size_t)(share * (double)(count ? count - 1 : 0));
    json_t *found = NULL;
    for (size_t i = 0; i < count; i++) {
        json_t *value = json_array_get(list, i);
        size_t below = 0;
        for (size_t k = 0; k < count; k++)
            below += json_number_value(json_array_get(list, k)) < json_number_value(value);
        if (below <= wanted && (!found || json_number_value(value) > json_number_value(found)))
            found = value;
    }
    return found;
}

static void set_real(double *out, const json_t *lists, const char *key)
{
    const json_t *value = quantile(json_object_get(lists, key), 0.5);
    *out = value ? json_number_value(value) : NAN;
}

static void set_time(int64_t *out, const json_t *lists, const char *key, double share)
{
    const json_t *value = quantile(json_object_get(lists, key), share);
    *out = value ? json_integer_value(value) : *out;
}

int ks_reported_conclude(json_t *reported, struct ks_run_head *head, struct ks_error *err)
{
    const json_t *lists = json_object_get(reported, "head");
    set_real(&head->throughput, lists, "throughput");
    set_real(&head->tflops, lists, "tflops");
    set_real(&head->gbps, lists, "gbps");
    set_time(&head->latency_ns.median, lists, "median", 0.5);
    set_time(&head->latency_ns.mean, lists, "mean", 0.5);
    set_time(&head->latency_ns.min, lists, "min", 0);
    set_time(&head->latency_ns.max, lists, "max", 1);
    json_auto_t *figures = json_object();
    const char *key;
    json_t *list;
    json_object_foreach (json_object_get(reported, "figures"), key, list)
        if (ks_json_put(figures, key, json_incref(quantile(list, 0.5)), err))
            return -1;
    return ks_run_update(&head->figures, figures, err);
}
