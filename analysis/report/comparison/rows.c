/* The top rows of a pair, or its groups. */
#include "analysis/report/comparison/page.h"
#include "core/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* Markdown folds away the rows after the first few. */
enum { OPEN_ROWS = 10, MIN_NAME_WIDTH = 16, MAX_NAME_WIDTH = 60, MAX_NAMESAKE_SEARCH = 200 };

static const char *const time_keys[] = {"base_ns", "test_ns"};

struct view {
    const json_t *rows;
    size_t shown, count; /* of rows that stand alone, and of all that the pair has */
    double total_ns[2];  /* NaN for a side without times */
    bool grouped, compared, has_intervals, has_tactics;
};

static double sum_of(const json_t *rows, size_t first, const char *key)
{
    double sum = NAN;
    for (size_t i = first; i < json_array_size(rows); i++) {
        double value = ks_json_real(json_array_get(rows, i), key);
        sum = isnan(value) ? sum : isnan(sum) ? value : sum + value;
    }
    return sum;
}

static struct view view_of(const struct ks_page *page, const json_t *pair)
{
    struct view view = {.rows = json_object_get(pair, "rows")};
    size_t given = json_array_size(view.rows);
    view.count = (size_t)ks_max(ks_json_int(pair, "row_count"), (int64_t)given);
    view.shown = view.count > given || given > page->room.rows
                     ? (size_t)ks_min((int64_t)given, (int64_t)page->room.rows) - 1
                     : given;
    view.grouped = page->options.group != KS_UNGROUPED;
    view.compared = !isnan(sum_of(view.rows, 0, "delta_ns"));
    for (size_t side = 0; side < 2; side++)
        view.total_ns[side] = sum_of(view.rows, 0, time_keys[side]);
    for (size_t i = 0; i < view.shown && page->markdown; i++)
        view.has_intervals |=
            json_is_number(ks_member(json_array_get(view.rows, i), "speedup", "low"));
    for (size_t i = 0; i < view.shown; i++)
        view.has_tactics |= ks_json_text(json_array_get(view.rows, i), "base_tactic") ||
                            ks_json_text(json_array_get(view.rows, i), "test_tactic");
    return view;
}

static const char *kernel_of(const json_t *row)
{
    const json_t *names = json_object_get(row, "base_names");
    names = json_array_size(names) ? names : json_object_get(row, "test_names");
    return json_string_value(json_array_get(names, 0));
}

static const char *name_of(const json_t *row)
{
    const char *name = ks_json_text(row, "name");
    return name ? name : kernel_of(row);
}

/* "[[512,1024],[],[8]]" becomes "512x1024,8". */
static void add_shape(struct ks_buf *out, const char *shape)
{
    const char *separator = " ";
    if (*shape != '[') {
        ks_buf_printf(out, " %s", shape);
        return;
    }
    for (const char *at = shape; *at; at++) {
        if (isdigit((unsigned char)*at)) {
            ks_buf_printf(out, "%s%c", separator, *at);
            separator = "";
        } else if (*at == ']' && *separator != ' ') {
            separator = ",";
        } else if (!*separator) {
            separator = "x";
        }
    }
}

static bool has_namesake(const struct view *view, const json_t *row)
{
    for (size_t i = 0; i < json_array_size(view->rows) && i < MAX_NAMESAKE_SEARCH; i++)
        if (json_array_get(view->rows, i) != row &&
            ks_text_is(name_of(json_array_get(view->rows, i)), name_of(row)))
            return true;
    return false;
}

/* Rows of one name are told apart by their shapes, or else by their kernels. */
static void set_name(json_t *cell, const struct view *view, const json_t *row, int width)
{
    const char *shape = ks_json_text(row, "shape"), *name = name_of(row), *kernel = kernel_of(row);
    struct ks_buf text = KS_REPORT_BUFFER;
    char shortened[MAX_NAME_WIDTH + 1];
    ks_name_shorten(shortened, (size_t)width + 1, name);
    ks_buf_puts(&text, shortened);
    if ((int)text.size + 8 < width && has_namesake(view, row)) {
        ks_name_shorten(shortened, (size_t)ks_max(width - (int)text.size, MIN_NAME_WIDTH), kernel);
        if (shape)
            add_shape(&text, shape);
        else if (!ks_text_is(kernel, name))
            ks_buf_join(&text, " ", shortened);
    }
    if (ks_report_width(ks_buf_text(&text), SIZE_MAX) > width) {
        text.size = ks_report_prefix(ks_buf_text(&text), width - 3);
        ks_buf_puts(&text, "...");
    }
    json_string_set(cell, ks_buf_text(&text));
    ks_buf_free(&text);
}

static void time_cells(struct ks_table *table, const struct view *view, const double ns[2],
                       double delta_ns)
{
    for (size_t side = 0; side < 2; side++) {
        if (isnan(view->total_ns[side]))
            continue;
        ks_table_duration(table, ns[side] > 0 || view->grouped ? ns[side] : NAN);
        if (view->grouped)
            ks_table_cell(table, "%.1f %%",
                          view->total_ns[side] > 0 ? 100 * fmax(ns[side], 0) / view->total_ns[side]
                                                   : 0);
    }
    if (view->compared)
        ks_table_cell(table, "%s", ks_say_change(delta_ns).text);
}

/* Without times, what ran is all that a row can tell. */
static bool shows_tactics(const struct view *view)
{
    return view->has_tactics && !view->grouped && isnan(view->total_ns[0]) &&
           isnan(view->total_ns[1]);
}

static void header(struct ks_table *table, const struct ks_page *page, const struct view *view)
{
    ks_table_row(table);
    if (view->grouped)
        ks_table_cell(table, "%s", ks_say_code(ks_grouping_names[page->options.group - 1]).text);
    else
        ks_table_cells(table, (const char *[]){"work", "matched by", NULL});
    for (size_t side = 0; side < 2; side++)
        if (!isnan(view->total_ns[side]))
            ks_table_cells(
                table, (const char *[]){ks_side_names[side], view->grouped ? "share" : NULL, NULL});
    if (view->compared)
        ks_table_cells(table, (const char *[]){"change", "speed-up",
                                               view->has_intervals ? "interval" : NULL, NULL});
    if (shows_tactics(view))
        ks_table_cells(table, (const char *[]){"base tactic", "test tactic", NULL});
    else if (view->compared && !view->grouped)
        ks_table_cell(table, "cause");
}

/* A kernel is not called slower or faster on the strength of noise. */
static struct ks_phrase cause_of(const json_t *row)
{
    const char *cause = ks_json_text(row, "cause"), *verdict = ks_json_text(row, "verdict");
    bool only_time = ks_text_starts(cause, "same_kernel") || ks_text_is(cause, "layer_changed");
    if (only_time && ks_text_is(verdict, "same"))
        return ks_say_code("about the same");
    return ks_say_code(only_time && ks_text_is(verdict, "undecided") ? "may be noise" : cause);
}

static void row_cells(struct ks_table *table, const struct view *view, const json_t *row)
{
    ks_table_row(table);
    ks_table_value(table, NULL);
    if (!view->grouped)
        ks_table_cell(table, "%s", ks_say_code(ks_json_text(row, "match")).text);
    time_cells(table, view, (double[]){ks_json_real(row, "base_ns"), ks_json_real(row, "test_ns")},
               ks_json_real(row, "delta_ns"));
    if (view->compared)
        ks_table_cell(table, "%s", ks_say_speedup(ks_speedup_of(row)).text);
    if (view->compared && view->has_intervals)
        ks_table_cell(table, "%s", ks_say_interval(json_object_get(row, "speedup")).text);
    for (size_t side = 0; side < 2 && shows_tactics(view); side++) {
        char tactic[28];
        ks_name_shorten(tactic, sizeof tactic,
                        ks_json_text(row, side ? "test_tactic" : "base_tactic"));
        ks_table_cell(table, "%s", tactic);
    }
    if (view->compared && !view->grouped && !shows_tactics(view))
        ks_table_cell(table, "%s", cause_of(row).text);
}

static void write_rows(struct ks_page *page, const struct view *view, size_t first, size_t end)
{
    struct ks_table table = {0};
    header(&table, page, view);
    for (size_t i = first; i < end; i++)
        row_cells(&table, view, json_array_get(view->rows, i));
    if (end < view->count) {
        ks_table_row(&table);
        ks_table_value(&table, NULL);
        if (!view->grouped)
            ks_table_value(&table, NULL);
        time_cells(
            &table, view,
            (double[]){sum_of(view->rows, end, "base_ns"), sum_of(view->rows, end, "test_ns")},
            sum_of(view->rows, end, "delta_ns"));
    }
    const json_t *title = json_array_get(json_array_get(table.cells, 0), 0);
    int width = page->markdown
                    ? page->room.text_width / 4
                    : KS_PAGE_WIDTH - ks_page_table_width(&table) + (int)json_string_length(title);
    for (size_t i = first; i < end; i++)
        set_name(json_array_get(json_array_get(table.cells, 1 + i - first), 0), view,
                 json_array_get(view->rows, i),
                 (int)ks_clamp(width, MIN_NAME_WIDTH, MAX_NAME_WIDTH));
    size_t rest = view->count - end;
    if (rest)
        json_array_set_new(table.row, 0,
                           end < view->shown ? json_sprintf("%zu more, below", rest)
                           : page->markdown
                               ? json_sprintf("%zu more (format=csv, part=rows)", rest)
                               : json_sprintf("%zu more (--rows %zu)", rest, view->count));
    ks_page_table(page, &table);
}

/* Says what the times are, where that is not the plain thing. */
static void write_caption(struct ks_page *page, const struct view *view, const json_t *pair)
{
    bool whole[2];
    for (size_t side = 0; side < 2; side++)
        whole[side] =
            !isnan(view->total_ns[side]) &&
            ks_text_is(json_string_value(ks_member(pair, "rows_per", ks_side_names[side])),
                       "capture");
    bool timed[2] = {!isnan(view->total_ns[0]), !isnan(view->total_ns[1])};
    if (!timed[0] && !timed[1])
        ks_page_add(page, "Neither run has times for its work.");
    else if (timed[0] != timed[1])
        ks_page_add(page, "Only %s has times for its work, %s.", ks_side_names[timed[1]],
                    whole[timed[1]] ? "over the whole capture" : "an iteration");
    else if (whole[0] != whole[1])
        ks_page_add(page, "Times are of the whole capture for %s, and of an iteration for %s.",
                    ks_side_names[whole[1]], ks_side_names[!whole[1]]);
    else if (!view->compared && json_object_get(pair, "row_count"))
        ks_page_add(page, "These times, of %s, cannot be set against each other.",
                    whole[0] ? "the whole captures" : "an iteration");
    else if (whole[0])
        ks_page_add(page, "Times are of the whole captures.");
    else if (ks_text_is(ks_json_text(pair, "metric"), "throughput"))
        ks_page_add(page, "These times are of an iteration, not an item.");
    if (page->text.size)
        ks_page_line(page, "");
}

void ks_page_rows(struct ks_page *page, const json_t *pair)
{
    ks_page_gap(page);
    if (!json_array_size(json_object_get(pair, "rows"))) {
        if (isnan(ks_speedup_of(pair)))
            return;
        ks_page_add(page,
                    "Neither run lists kernels or layers, so nothing shows where the time goes.");
        ks_page_line(page, "");
        return;
    }
    struct view view = view_of(page, pair);
    size_t open = page->markdown && view.shown > OPEN_ROWS + 2 ? OPEN_ROWS : view.shown;
    write_caption(page, &view, pair);
    write_rows(page, &view, 0, open);
    if (open == view.shown)
        return;
    ks_page_add(page, "The next %zu rows", view.shown - open);
    ks_page_fold(page);
    write_rows(page, &view, open, view.shown);
    ks_page_unfold(page);
}
