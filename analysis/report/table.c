#include "analysis/report/table.h"

#include "analysis/words.h"
#include "core/text.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { MAX_COLUMNS = 128, MAX_PADDED_WIDTH = 100 };

void ks_table_row(struct ks_table *table)
{
    if (!table->cells)
        table->cells = json_array();
    table->row = json_array();
    if (json_array_append_new(table->cells, table->row)) {
        table->row = NULL;
        table->failed = true;
    }
}

void ks_table_cell(struct ks_table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    table->failed |= json_array_append_new(table->row, json_vsprintf(format, args)) != 0;
    va_end(args);
}

void ks_table_cells(struct ks_table *table, const char *const *texts)
{
    for (; *texts; texts++)
        ks_table_cell(table, "%s", *texts);
}

void ks_table_value(struct ks_table *table, const json_t *value)
{
    char scratch[KS_SCALAR_SIZE];
    const char *text = ks_json_scalar(value, scratch);
    ks_table_cell(table, "%s", text ? text : "");
}

void ks_table_number(struct ks_table *table, double value)
{
    double size = fabs(value);
    int decimals = size >= 100 ? 0 : size >= 10 ? 1 : size >= 1 ? 2 : 3;
    if (isnan(value))
        ks_table_value(table, NULL);
    else
        ks_table_cell(table, "%.*f", decimals, value);
}

void ks_table_duration(struct ks_table *table, double ns)
{
    ks_table_cell(table, "%s%s", ns < 0 ? "-" : "", isnan(ns) ? "" : ks_say_ns(ns).text);
}

void ks_table_flag(struct ks_table *table, const json_t *flag)
{
    ks_table_cell(table, "%s", json_is_true(flag) ? "yes" : json_is_false(flag) ? "no" : "?");
}

void ks_table_object(struct ks_table *table, const json_t *object)
{
    struct ks_buf text = KS_REPORT_BUFFER;
    ks_json_describe(&text, object);
    table->failed |= text.no_memory;
    ks_table_cell(table, "%s", ks_buf_text(&text));
    ks_buf_free(&text);
}

static const char *cell_at(const json_t *row, size_t column)
{
    const char *text = json_string_value(json_array_get(row, column));
    return text ? text : "";
}

struct column {
    int width;
    bool numeric;
};

static struct column measure(const json_t *cells, size_t index)
{
    struct column column = {.numeric = true};
    for (size_t r = 0; r < json_array_size(cells); r++) {
        const char *text = cell_at(json_array_get(cells, r), index);
        column.width =
            (int)ks_clamp(ks_report_width(text, SIZE_MAX), column.width, MAX_PADDED_WIDTH);
        column.numeric &=
            r == 0 || !*text || isdigit((unsigned char)text[*text == '+' || *text == '-']);
    }
    return column;
}

static void write_row(struct ks_buf *out, enum ks_format format, const json_t *row,
                      const struct column *columns, size_t count)
{
    static const struct {
        const char *start, *between, *end;
    } styles[] = {
        [KS_FORMAT_TEXT] = {"", "  ", "\n"},
        [KS_FORMAT_MARKDOWN] = {"| ", " | ", " |\n"},
        [KS_FORMAT_CSV] = {"", ",", "\r\n"},
    };
    while (format == KS_FORMAT_TEXT && count && !*cell_at(row, count - 1))
        count--;
    for (size_t c = 0; c < count; c++) {
        const char *text = cell_at(row, c);
        int pad = format == KS_FORMAT_TEXT
                      ? (int)ks_max(columns[c].width - ks_report_width(text, SIZE_MAX), 0)
                      : 0;
        ks_buf_puts(out, c ? styles[format].between : styles[format].start);
        ks_buf_printf(out, "%*s", columns[c].numeric ? pad : 0, "");
        ks_report_text(out, format, text);
        ks_buf_printf(out, "%*s", columns[c].numeric || c + 1 == count ? 0 : pad, "");
    }
    ks_buf_puts(out, styles[format].end);
}

void ks_table_finish(struct ks_table *table, enum ks_format format, struct ks_buf *out)
{
    struct column columns[MAX_COLUMNS] = {{0}};
    size_t count = json_array_size(json_array_get(table->cells, 0));
    out->no_memory |= table->failed;
    out->over_limit |= count > MAX_COLUMNS;
    count = count > MAX_COLUMNS ? 0 : count;
    for (size_t c = 0; c < count; c++) {
        columns[c] = measure(table->cells, c);
        columns[c].numeric |= c < 64 && table->right >> c & 1;
    }
    for (size_t r = 0; r < json_array_size(table->cells); r++) {
        write_row(out, format, json_array_get(table->cells, r), columns, count);
        if (r == 0 && format == KS_FORMAT_MARKDOWN) {
            for (size_t c = 0; c < count; c++)
                ks_buf_puts(out, columns[c].numeric ? "|--:" : "|---");
            ks_buf_puts(out, "|\n");
        }
    }
    json_decref(table->cells);
    *table = (struct ks_table){0};
}
