#include "analysis/report/series.h"

#include "core/text.h"

#include <stdio.h>

const char *const ks_series_part_names[] = {"points", "changes", NULL};

/* A path starts at the series (s), the layer (l) or the row's own item (r). */
struct column {
    const char *title, *path;
};

static const struct column of_series[] = {
    {"series", "s.id"},           {"workload", "s.setup.workload"},
    {"params", "s.setup.params"}, {"split", "s.split"},
    {"device", "s.device.model"}, {"device_uuid", "s.device.uuid"},
    {"host", "s.device.host"},    {0}};

static const struct column *const of_parts[] = {
    [KS_SERIES_POINTS] = (const struct column[]){{"metric", "s.metric"},
                                                 {"unit", "s.unit"},
                                                 {"index", "r.index"},
                                                 {"at", "r.at"},
                                                 {"label", "r.label"},
                                                 {"run", "r.run"},
                                                 {"runs", "r.runs"},
                                                 {"value", "r.value"},
                                                 {0}},
    [KS_SERIES_CHANGES] = (const struct column[]){{"metric", "s.metric"},
                                                  {"unit", "s.unit"},
                                                  {"index", "r.after.index"},
                                                  {"at", "r.after.at"},
                                                  {"label", "r.after.label"},
                                                  {"direction", "r.direction"},
                                                  {"percent", "r.percent.value"},
                                                  {"low", "r.percent.low"},
                                                  {"high", "r.percent.high"},
                                                  {"before", "r.before.value"},
                                                  {"after", "r.after.value"},
                                                  {"from", "r.range.from.at"},
                                                  {"to", "r.range.to.at"},
                                                  {"changed", "r.changed"},
                                                  {"base", "r.base"},
                                                  {"test", "r.test"},
                                                  {0}},
    [KS_SERIES_SWITCHES] =
        (const struct column[]){{"layer", "l.name"},
                                {"at", "r.after.at"},
                                {"on_host", "r.after.device.host"},
                                {"before", "r.before.tactic"},
                                {"after", "r.after.tactic"},
                                {"before_ns", "r.before.time_ns"},
                                {"after_ns", "r.after.time_ns"},
                                {"percent", "r.percent"},
                                {"changed", "r.changed"},
                                {"base", "r.before.run"},
                                {"test", "r.after.run"},
                                {0}},
};

void ks_series_csv_header(struct ks_buf *out, enum ks_series_part part)
{
    for (const struct column *column = of_series; column->title; column++)
        ks_buf_printf(out, "%s,", column->title);
    for (const struct column *column = of_parts[part]; column->title; column++)
        ks_buf_printf(out, "%s%s", column->title, column[1].title ? "," : "\r\n");
}

static void add_cell(struct ks_buf *out, enum ks_guard guard, const json_t *roots, const char *path)
{
    char copy[32], *rest = copy, first[KS_SCALAR_SIZE], second[KS_SCALAR_SIZE];
    const json_t *value = roots;
    snprintf(copy, sizeof copy, "%s", path);
    while (rest)
        value = json_object_get(value, strsep(&rest, "."));
    if (!json_is_object(value) && !json_is_array(value)) {
        ks_report_csv_value(out, guard, value);
        return;
    }
    struct ks_buf text = KS_REPORT_BUFFER;
    ks_json_describe(&text, value);
    for (size_t i = 0; i < json_array_size(value); i++) {
        const json_t *entry = json_array_get(value, i);
        const char *before = ks_json_scalar(json_object_get(entry, "before"), first),
                   *after = ks_json_scalar(json_object_get(entry, "after"), second);
        ks_buf_printf(&text, "%s%s: %s -> %s%s", i ? "; " : "", ks_json_text(entry, "key"),
                      before ? before : "none", after ? after : "none",
                      json_is_true(json_object_get(entry, "likely")) ? " (most likely)" : "");
    }
    ks_report_csv_text(out, guard, ks_buf_text(&text));
    out->no_memory |= text.no_memory;
    ks_buf_free(&text);
}

static void add_rows(struct ks_buf *out, enum ks_series_part part, enum ks_guard guard,
                     json_t *series, json_t *layer, const json_t *rows)
{
    json_auto_t *roots = json_pack("{sO sO?}", "s", series, "l", layer);
    struct ks_buf start = KS_REPORT_BUFFER;
    for (const struct column *column = of_series; column->title; column++) {
        add_cell(&start, guard, roots, column->path);
        ks_buf_puts(&start, ",");
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        out->no_memory |= start.no_memory || json_object_set(roots, "r", json_array_get(rows, i));
        ks_buf_add(out, start.data, start.size);
        for (const struct column *column = of_parts[part]; column->title; column++) {
            add_cell(out, guard, roots, column->path);
            ks_buf_puts(out, column[1].title ? "," : "\r\n");
        }
    }
    ks_buf_free(&start);
}

void ks_series_csv(struct ks_buf *out, enum ks_series_part part, enum ks_guard guard,
                   const json_t *items)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *series = json_array_get(items, i), *layers = json_object_get(series, "layers");
        if (part != KS_SERIES_SWITCHES)
            add_rows(out, part, guard, series, NULL,
                     json_object_get(series, ks_series_part_names[part]));
        for (size_t n = 0; n < json_array_size(layers); n++)
            add_rows(out, part, guard, series, json_array_get(layers, n),
                     json_object_get(json_array_get(layers, n), "switches"));
    }
}
