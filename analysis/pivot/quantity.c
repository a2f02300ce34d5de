/* The values that a table can show, with their units and which way is better. */
#include "analysis/pivot/grid.h"
#include "core/text.h"

#include <math.h>
#include <string.h>

#define FIGURES "figures."

/* The first rows are in the order of enum ks_metric. */
static const struct ks_quantity named[] = {
    {"latency", "ns", KS_LOWER, KS_LATENCY, .divisor = 1},
    {"throughput", "items/s", KS_HIGHER, KS_THROUGHPUT, .divisor = 1},
    {"kernel", "ns", KS_LOWER, KS_KERNEL, .divisor = 1},
    {"layers", "ns", KS_LOWER, KS_LAYERS, .divisor = 1},
    {KS_SPEEDUP, "x", KS_HIGHER, -1, .divisor = 1},
};

static const struct {
    const char *name;
    int64_t ns;
} time_units[] = {{"ns", 1}, {"us", KS_US}, {"ms", KS_MS}, {"s", KS_S}};

/* A name carries its unit at its end, or before a dot. The first that fits counts. */
static const struct {
    const char *ending, *unit;
    enum ks_better better;
} endings[] = {
    {"_ns", "ns", KS_EITHER},       {"tflops", "TFLOP/s", KS_HIGHER},
    {"gbps", "GB/s", KS_HIGHER},    {"_per_s", "1/s", KS_HIGHER},
    {"_j", "J", KS_LOWER},          {"_w", "W", KS_EITHER},
    {"_mhz", "MHz", KS_EITHER},     {"_c", "°C", KS_EITHER},
    {"_bytes", "bytes", KS_EITHER}, {"_percent", "%", KS_EITHER},
};

/* The other times are spreads, or totals of captures that need not be equally long. */
static bool is_time_of_iteration(const char *name)
{
    if (strstr(name, "latency"))
        return !strstr(name, "stddev") && !strstr(name, "spread");
    return ks_text_is(name, "event_ns") || ks_text_is(name, "layer_ns");
}

static struct ks_quantity by_ending(const char *name)
{
    int metric = ks_text_starts(name, "latency_ns.") ? KS_LATENCY : -1;
    struct ks_quantity quantity = {name, .metric = metric, .divisor = 1};
    for (size_t i = 0; i < KS_COUNT(endings) && !quantity.unit; i++) {
        size_t length = strlen(endings[i].ending);
        for (const char *at = name; (at = strstr(at, endings[i].ending)); at++)
            if (!at[length] || at[length] == '.') {
                quantity.unit = endings[i].unit;
                quantity.better = endings[i].better;
            }
    }
    if (ks_text_is(quantity.unit, "ns") && is_time_of_iteration(name))
        quantity.better = KS_LOWER;
    return quantity;
}

double ks_quantity_of(const struct ks_quantity *quantity, const struct ks_run_head *run)
{
    if (run->status != KS_RUN_OK)
        return NAN;
    if (quantity->figure)
        return ks_json_real(run->figures, quantity->figure);
    if (quantity->field) {
        const void *slot = ks_field_at(quantity->field, run);
        if (quantity->field->type == KS_F_REAL)
            return *(const double *)slot;
        return *(const int64_t *)slot == KS_NULL ? NAN : (double)*(const int64_t *)slot;
    }
    double cost_ns = ks_run_cost_ns(run, (enum ks_metric)quantity->metric);
    if (!(cost_ns > 0) || !isfinite(cost_ns))
        return NAN;
    return quantity->metric == KS_THROUGHPUT ? (double)KS_S / cost_ns : cost_ns / quantity->divisor;
}

/* The first of those that most runs have. */
static struct ks_quantity commonest(const struct ks_list *runs)
{
    size_t counts[KS_METRICS] = {0}, most = 0;
    for (size_t metric = 0; metric < KS_METRICS; metric++) {
        for (size_t i = 0; i < runs->count; i++)
            counts[metric] += !isnan(ks_quantity_of(&named[metric], ks_list_at(runs, i)));
        most = counts[metric] > counts[most] ? metric : most;
    }
    return named[most];
}

/* Also takes a time with its unit, such as latency_ms. */
static bool find_named(struct ks_quantity *out, const char *name, struct ks_hint *hint)
{
    for (size_t i = 0; i < KS_COUNT(named); i++) {
        ks_hint_offer(hint, named[i].name);
        if (!ks_text_starts(name, named[i].name))
            continue;
        const char *rest = name + strlen(named[i].name);
        *out = named[i];
        for (size_t u = 0; u < KS_COUNT(time_units) && ks_text_is(named[i].unit, "ns"); u++)
            if (*rest == '_' && ks_text_is(rest + 1, time_units[u].name)) {
                out->unit = time_units[u].name;
                out->divisor = (double)time_units[u].ns;
                return true;
            }
        if (!*rest)
            return true;
    }
    return false;
}

static int find_figure(struct ks_quantity *out, const char *name, const struct ks_list *runs,
                       struct ks_error *err)
{
    *out = by_ending(name);
    out->figure = name + strlen(FIGURES);
    json_auto_t *known = NULL;
    for (size_t i = 0; i < runs->count; i++) {
        const struct ks_run_head *run = ks_list_at(runs, i);
        if (json_object_get(run->figures, out->figure))
            return 0;
        if (ks_keys_add_all(&known, run->figures, err))
            return -1;
    }
    struct ks_hint hint = {.given = out->figure};
    const char *key;
    json_t *unused;
    json_object_foreach (known, key, unused)
        ks_hint_offer(&hint, key);
    return ks_hint_fail(&hint, "figure", err);
}

int ks_quantity_find(struct ks_quantity *out, const char *name, const struct ks_list *runs,
                     struct ks_error *err)
{
    struct ks_hint hint = {.given = name};
    if (!name)
        *out = commonest(runs);
    if (!name || find_named(out, name, &hint))
        return 0;
    if (ks_text_starts(name, FIGURES))
        return find_figure(out, name, runs, err);
    ks_hint_offer(&hint, FIGURES "KEY");
    for (size_t i = 0; i < ks_run_schema.field_count; i++) {
        const struct ks_field *field = &ks_run_schema.fields[i];
        if (field->type != KS_F_INT && field->type != KS_F_REAL)
            continue;
        if (ks_text_is(name, field->name)) {
            *out = by_ending(name);
            out->field = field;
            return 0;
        }
        if (!find_named(out, field->name, &(struct ks_hint){.given = ""}))
            ks_hint_offer(&hint, field->name);
    }
    return ks_hint_fail(&hint, "value", err);
}
