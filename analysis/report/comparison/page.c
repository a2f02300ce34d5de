#include "analysis/report/comparison/page.h"

#include "core/text.h"

#include <ctype.h>
#include <stdarg.h>

#include <string.h>

/* A cell any narrower says nothing, so a table of very many keys runs over the edge instead. */
enum { MIN_CELL_WIDTH = 16, COLUMN_GAP = 2 };

void ks_page_add(struct ks_page *page, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    json_auto_t *text = json_vsprintf(format, args);
    va_end(args);
    page->out.no_memory |= !text;
    ks_buf_add(&page->text, json_string_value(text), json_string_length(text));
}

/* Names differ at either end, so the middle goes. */
static void add_cut(struct ks_buf *out, const char *text, int width)
{
    int full = ks_report_width(text, SIZE_MAX), tail = (width - 3) / 3;
    if (full <= width) {
        ks_buf_puts(out, text);
        return;
    }
    ks_buf_add(out, text, ks_report_prefix(text, width - 3 - tail));
    ks_buf_puts(out, "...");
    const char *end = text + ks_report_prefix(text, full - tail);
    ks_buf_puts(out, end + (ks_report_width(end, SIZE_MAX) > tail ? ks_report_prefix(end, 2) : 0));
}

void ks_page_add_cut(struct ks_page *page, const char *text, int width)
{
    add_cut(&page->text, text ? text : "", width);
}

void ks_page_add_settings(struct ks_page *page, const json_t *object, int width)
{
    const char *key;
    json_t *value;
    size_t shown = 0, left = 0;
    json_object_foreach ((json_t *)object, key, value) {
        char scratch[KS_SCALAR_SIZE];
        const char *text = ks_json_scalar(value, scratch);
        if (!text && !(ks_text_is(key, "devices") && json_is_array(value)))
            continue;
        struct ks_buf setting = KS_REPORT_BUFFER;
        ks_buf_printf(&setting, "%s=%s", key, text ? text : "");
        for (size_t i = 0; i < json_array_size(value); i++)
            if (json_is_string(json_array_get(value, i)))
                ks_buf_printf(&setting, "%s%s", i ? "+" : "",
                              json_string_value(json_array_get(value, i)));
        int needed = ks_report_width(ks_buf_text(&setting), SIZE_MAX);
        if (shown && (left || needed > width)) {
            left++;
        } else {
            ks_buf_add(&page->text, " ", shown++ > 0);
            ks_page_add_cut(page, setting.data, width);
            width -= needed + 1;
        }
        ks_buf_free(&setting);
    }
    if (left)
        ks_page_add(page, " and %zu more", left);
}

/* A number stays with its unit. */
static bool may_break(const char *text, size_t at)
{
    static const char *const units[] = {"%", "ns", "us", "ms", "s"};
    if (text[at] != ' ')
        return false;
    for (size_t i = 0; i < KS_COUNT(units) && isdigit((unsigned char)text[at - 1]); i++)
        if (ks_text_starts(text + at + 1, units[i]) &&
            !isalnum((unsigned char)text[at + 1 + strlen(units[i])]))
            return false;
    return true;
}

static size_t wrap(struct ks_buf *out, const char *lead, const char *text)
{
    int indent = (int)strlen(lead);
    size_t lines = 0;
    do {
        size_t most = ks_report_prefix(text, KS_PAGE_WIDTH - indent), end = most;
        while (text[most] && end && !may_break(text, end))
            end--;
        end = end ? end : most;
        ks_buf_printf(out, "%-*s%.*s\n", indent, lines++ ? "" : lead, (int)end, text);
        text += end + strspn(text + end, " ");
    } while (*text);
    return lines;
}

size_t ks_page_line(struct ks_page *page, const char *lead)
{
    struct ks_buf inert = KS_REPORT_BUFFER;
    size_t lines = 1;
    ks_report_text(&inert, page->options.format, ks_buf_text(&page->text));
    if (page->markdown)
        ks_buf_printf(&page->out, "%s%s\n", lead, ks_buf_text(&inert));
    else
        lines = wrap(&page->out, lead, ks_buf_text(&inert));
    page->out.no_memory |= page->text.no_memory || inert.no_memory;
    ks_buf_free(&inert);
    ks_buf_free(&page->text);
    return lines;
}

void ks_page_gap(struct ks_page *page)
{
    if (page->out.size > 1 && page->out.data[page->out.size - 2] != '\n')
        ks_buf_puts(&page->out, "\n");
}

/* A summary is HTML, in which a backslash escapes nothing, so a title holds no user's text. */
void ks_page_fold(struct ks_page *page)
{
    ks_page_gap(page);
    if (page->markdown)
        ks_buf_printf(&page->out, "<details><summary>%s</summary>\n\n", ks_buf_text(&page->text));
    ks_buf_free(&page->text);
}

void ks_page_unfold(struct ks_page *page)
{
    ks_page_gap(page);
    ks_buf_puts(&page->out, page->markdown ? "</details>\n\n" : "");
}

static int width_with_cells_of(const struct ks_table *table, int most)
{
    int total = -COLUMN_GAP;
    for (size_t c = 0; c < json_array_size(json_array_get(table->cells, 0)); c++) {
        int width = 0;
        for (size_t r = 0; r < json_array_size(table->cells); r++) {
            const json_t *cell = json_array_get(json_array_get(table->cells, r), c);
            if (json_is_string(cell))
                width = (int)ks_max(width, ks_report_width(json_string_value(cell), SIZE_MAX));
        }
        total += (int)ks_min(width, most) + COLUMN_GAP;
    }
    return total;
}

int ks_page_table_width(const struct ks_table *table)
{
    return width_with_cells_of(table, KS_PAGE_WIDTH);
}

void ks_page_table(struct ks_page *page, struct ks_table *table)
{
    int most = page->markdown ? page->room.text_width / 4 : KS_PAGE_WIDTH;
    while (!page->markdown && most > MIN_CELL_WIDTH &&
           width_with_cells_of(table, most) > KS_PAGE_WIDTH)
        most--;
    for (size_t r = 0; r < json_array_size(table->cells); r++) {
        const json_t *row = json_array_get(table->cells, r);
        for (size_t c = 0; c < json_array_size(row); c++) {
            struct ks_buf cut = KS_REPORT_BUFFER;
            add_cut(&cut, json_string_value(json_array_get(row, c)), most);
            table->failed |= json_string_set(json_array_get(row, c), ks_buf_text(&cut)) != 0;
            ks_buf_free(&cut);
        }
    }
    if (page->markdown)
        ks_page_gap(page);
    ks_table_finish(table, page->options.format, &page->out);
    if (page->markdown)
        ks_page_gap(page);
}

size_t ks_page_count_lines(const struct ks_buf *text)
{
    size_t lines = 0;
    for (size_t i = 0; i < text->size; i++)
        lines += text->data[i] == '\n';
    return lines;
}
