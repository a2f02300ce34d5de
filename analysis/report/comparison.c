#include "analysis/report/comparison.h"

#include "analysis/verdict.h"
#include "core/text.h"

#include <math.h>

/* Up to this many pairs, each side's tactic and kernels are shown too. */
enum { DETAILED_PAIRS = 8, MAX_SHOWN_FINDINGS = 12 };

static const char *const side_names[] = {"base", "test"};

static json_t *member(const json_t *object, const char *outer, const char *inner)
{
    return json_object_get(json_object_get(object, outer), inner);
}

static const json_t *side_value(const json_t *pair, size_t side, const char *key)
{
    return json_object_get(member(pair, "sides", side_names[side]), key);
}

static void write_csv(struct ks_buf *out, const json_t *comparison)
{
    static const char *const plain[] = {"arm",     "base",    "test",    "metric",   "evidence",
                                        "verdict", "base_ns", "test_ns", "delta_ns", NULL};
    static const char *const rest[] = {"speedup",     "low",         "high",        "base_status",
                                       "test_status", "base_tactic", "test_tactic", NULL};
    const json_t *on = json_object_get(comparison, "on"),
                 *pairs = json_object_get(comparison, "pairs");
    struct ks_table table = {0};
    ks_table_row(&table);
    for (size_t k = 0; k < json_array_size(on); k++)
        ks_table_value(&table, json_array_get(on, k));
    ks_table_cells(&table, plain);
    ks_table_cells(&table, rest);
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        ks_table_row(&table);
        for (size_t k = 0; k < json_array_size(on); k++)
            ks_table_value(&table, member(pair, "key", json_string_value(json_array_get(on, k))));
        for (size_t k = 0; plain[k]; k++)
            ks_table_value(&table, json_object_get(pair, plain[k]));
        ks_table_value(&table, member(pair, "speedup", "value"));
        ks_table_value(&table, member(pair, "speedup", "low"));
        ks_table_value(&table, member(pair, "speedup", "high"));
        for (size_t k = 0; k < 4; k++)
            ks_table_value(&table, side_value(pair, k % 2, k < 2 ? "status" : "tactic"));
    }
    ks_table_finish(&table, KS_FORMAT_CSV, out);
}

/* Fills `varying` with the keys that differ among the pairs, and `fixed` with the parameters that
 * every run shares. */
static void split_settings(const json_t *pairs, json_t *fixed, json_t *varying)
{
    const json_t *first = json_array_get(pairs, 0);
    json_object_update(fixed, (json_t *)side_value(first, 0, "params"));
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        const char *key;
        json_t *value;
        json_object_foreach (json_object_get(pair, "key"), key, value)
            if (!json_equal(value, member(first, "key", key)))
                json_object_set_new(varying, key, json_true());
        json_object_foreach ((json_t *)side_value(first, 0, "params"), key, value)
            for (size_t side = 0; side < 2; side++)
                if (!json_equal(value, json_object_get(side_value(pair, side, "params"), key)))
                    json_object_del(fixed, key);
    }
}

static void key_cells(struct ks_table *table, const json_t *varying, const json_t *pair)
{
    const char *key;
    json_t *unused;
    json_object_foreach ((json_t *)varying, key, unused) {
        if (pair)
            ks_table_value(table, member(pair, "key", key));
        else
            ks_table_cell(table, "%s", key);
    }
}

/* What sets one side apart from the other. */
static void side_cell(struct ks_table *table, const json_t *pair, size_t side)
{
    json_auto_t *own = json_object();
    const char *key;
    json_t *values;
    json_object_foreach (json_object_get(pair, "differences"), key, values)
        if (!ks_text_is(key, "device_uuid"))
            json_object_set(own, key, json_object_get(values, side_names[side]));
    if (json_object_size(own))
        ks_table_object(table, own);
    else
        ks_table_cell(table, "run %lld",
                      json_integer_value(json_object_get(pair, side_names[side])));
}

static void write_verdicts(struct ks_buf *out, enum ks_format format, const json_t *pairs,
                           const json_t *varying)
{
    static const char *const header[] = {"base",      "test",     "base time",
                                         "test time", "speed-up", "95 % interval",
                                         "verdict",   "evidence", NULL};
    struct ks_table table = {0};
    ks_table_row(&table);
    key_cells(&table, varying, NULL);
    ks_table_cells(&table, header);
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i), *speedup = json_object_get(pair, "speedup");
        ks_table_row(&table);
        key_cells(&table, varying, pair);
        side_cell(&table, pair, 0);
        side_cell(&table, pair, 1);
        ks_table_duration(&table, ks_json_real(pair, "base_ns"));
        ks_table_duration(&table, ks_json_real(pair, "test_ns"));
        double value = ks_json_real(speedup, "value"), low = ks_json_real(speedup, "low");
        if (isnan(value))
            ks_table_value(&table, NULL);
        else
            ks_table_cell(&table, "%.3fx", value);
        if (isnan(low))
            ks_table_value(&table, NULL);
        else
            ks_table_cell(&table, "%.3f to %.3f", low, ks_json_real(speedup, "high"));
        ks_table_value(&table, json_object_get(pair, "verdict"));
        if (!isnan(value))
            ks_table_value(&table, json_object_get(pair, "evidence"));
    }
    ks_table_finish(&table, format, out);
}

/* In a whole model the longest kernel may be no matrix product. */
static const json_t *uses_tensor_cores(const json_t *kernels)
{
    for (size_t i = 0; i < json_array_size(kernels); i++)
        if (json_is_true(json_object_get(json_array_get(kernels, i), "tensor_core")))
            return json_true();
    return json_object_get(json_array_get(kernels, 0), "tensor_core");
}

static void write_sides(struct ks_buf *out, enum ks_format format, const json_t *pairs,
                        const json_t *varying)
{
    static const char *const header[] = {"side",         "rounds", "TFLOP/s",        "GB/s",
                                         "tensor cores", "tactic", "longest kernel", NULL};
    struct ks_table table = {0};
    for (size_t i = 0; i < 2 * json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i / 2);
        size_t side = i % 2;
        const json_t *kernel = json_array_get(side_value(pair, side, "kernels"), 0);
        bool shown_already = side == 0 && i > 0 &&
                             json_equal(json_object_get(pair, "base"),
                                        json_object_get(json_array_get(pairs, i / 2 - 1), "base"));
        /* A copy has a rate but no kernel, and an untraced program neither. */
        if (shown_already || (!kernel && !json_is_number(side_value(pair, side, "gbps"))))
            continue;
        if (!table.cells) {
            ks_table_row(&table);
            key_cells(&table, varying, NULL);
            ks_table_cells(&table, header);
        }
        ks_table_row(&table);
        key_cells(&table, varying, pair);
        side_cell(&table, pair, side);
        ks_table_value(&table, side_value(pair, side, "rounds"));
        const json_t *run = member(pair, "sides", side_names[side]);
        ks_table_number(&table, ks_json_real(run, "tflops"));
        ks_table_number(&table, ks_json_real(run, "gbps"));
        ks_table_flag(&table, uses_tensor_cores(side_value(pair, side, "kernels")));
        ks_table_value(&table, json_object_get(run, "tactic"));
        ks_table_value(&table, json_object_get(kernel, "name"));
    }
    if (!table.cells && !table.failed)
        return;
    ks_buf_puts(out, "\n");
    ks_table_finish(&table, format, out);
}

static void write_findings(struct ks_buf *out, enum ks_format format, const json_t *findings,
                           json_t *seen)
{
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *message = ks_json_text(finding, "message"),
                   *next = ks_json_text(finding, "next");
        if (!message || !next || json_object_get(seen, message) ||
            json_object_size(seen) >= MAX_SHOWN_FINDINGS)
            continue;
        ks_buf_puts(out, json_object_size(seen) ? "- " : "\n- ");
        json_object_set_new(seen, message, json_true());
        ks_report_text(out, format, message);
        ks_buf_puts(out, " ");
        ks_report_text(out, format, next);
        ks_buf_puts(out, "\n");
    }
}

/* Appends the lead and the object's members, escaped. */
static void write_described(struct ks_buf *out, enum ks_format format, const char *lead,
                            const json_t *object)
{
    struct ks_buf text = KS_REPORT_BUFFER;
    ks_buf_puts(&text, lead);
    ks_json_describe(&text, object);
    ks_report_text(out, format, ks_buf_text(&text));
    ks_buf_free(&text);
}

static void write_summary(struct ks_buf *out, enum ks_format format, const json_t *summary)
{
    const char *verdict = ks_json_text(summary, "verdict");
    double speedup = ks_json_real(summary, "geomean_speedup");
    const json_t *counts = json_object_get(summary, "counts");
    ks_buf_puts(out, "\nVerdict");
    if (json_object_get(summary, "arm")) {
        ks_buf_printf(out, " for arm %lld", json_integer_value(json_object_get(summary, "arm")));
        if (json_object_size(json_object_get(summary, "params")))
            write_described(out, format, ", ", json_object_get(summary, "params"));
    }
    ks_buf_puts(out, ": ");
    ks_report_text(out, format, verdict ? verdict : "");
    if (!isnan(speedup))
        ks_buf_printf(out, ", %.3fx", speedup);
    int64_t total = 0;
    for (int v = 0; v < KS_VERDICTS; v++)
        total += ks_max(ks_json_int(counts, ks_verdict_names[v]), 0);
    const char *lead = isnan(speedup) ? " (" : " by geometric mean (";
    for (int v = 0; v < KS_VERDICTS && total > 1; v++) {
        if (ks_json_int(counts, ks_verdict_names[v]) > 0) {
            ks_buf_printf(out, "%s%lld %s", lead,
                          (long long)ks_json_int(counts, ks_verdict_names[v]), ks_verdict_names[v]);
            lead = ", ";
        }
    }
    ks_buf_puts(out, total > 1 ? ")\n" : "\n");
}

const char *const ks_report_part_names[] = {"pairs", "rows", "accounting", "findings", NULL};

struct ks_report_options ks_report_options_of(enum ks_format format, const json_t *given)
{
    int part = ks_text_index(ks_report_part_names, ks_json_text(given, "part"));
    if (part < 0)
        part = ks_json_text(given, "group") ? KS_REPORT_ROWS : KS_REPORT_PAIRS;
    return (struct ks_report_options){format, (enum ks_report_part)part,
                                      (size_t)ks_max(ks_json_int(given, "rows"), 0)};
}

size_t ks_report_rows_needed(struct ks_report_options options)
{
    return options.rows;
}

void ks_report_comparison(struct ks_buf *out, struct ks_report_options options,
                          const json_t *comparison)
{
    enum ks_format format = options.format;
    if (format == KS_FORMAT_CSV) {
        write_csv(out, comparison);
        return;
    }
    const json_t *pairs = json_object_get(comparison, "pairs");
    json_auto_t *fixed = json_object(), *varying = json_object(), *seen = json_object();
    if (json_array_size(pairs)) {
        split_settings(pairs, fixed, varying);
        const json_t *first = json_array_get(pairs, 0);
        const char *device = json_string_value(side_value(first, 0, "device"));
        bool one_device = device && !member(first, "differences", "device") &&
                          !json_object_get(varying, "device");
        ks_report_text(out, format, one_device ? device : "");
        write_described(out, format, one_device && json_object_size(fixed) ? ": " : "", fixed);
        ks_buf_puts(out, "\n\n");
        write_verdicts(out, format, pairs, varying);
        if (json_array_size(pairs) <= DETAILED_PAIRS)
            write_sides(out, format, pairs, varying);
    }
    write_findings(out, format, json_object_get(comparison, "findings"), seen);
    for (size_t i = 0; i < json_array_size(pairs); i++)
        write_findings(out, format, json_object_get(json_array_get(pairs, i), "findings"), seen);

    const json_t *summary = json_object_get(comparison, "summary");
    const json_t *arms = json_object_get(summary, "arms");
    if (json_array_size(arms) < 2)
        write_summary(out, format, summary);
    else
        for (size_t i = 0; i < json_array_size(arms); i++)
            write_summary(out, format, json_array_get(arms, i));
}
