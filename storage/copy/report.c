/* Without memory a line of the report is lost, but never a count. */
#include "core/text.h"
#include "storage/copy/copy.h"

#include <stdarg.h>
#include <stdio.h>

enum { MAX_LINES = 200, MAX_RANGES = 1000 };

void ks_copy_count(json_t *entry, const char *counter, int64_t more)
{
    json_integer_set(json_object_get(entry, counter), ks_json_int(entry, counter) + more);
}

json_t *ks_copy_entry(const struct ks_copy *copy, const char *table)
{
    json_t *tables = json_object_get(copy->report, "tables");
    if (!json_object_get(tables, table))
        json_object_set_new(tables, table,
                            json_pack("{si si si si si si si si si s[]}", "rows", 0, "copied", 0,
                                      "updated", 0, "verified", 0, "found", 0, "edited", 0,
                                      "removed", 0, "wrong", 0, "renumbered", 0, "new_ids"));
    return json_object_get(tables, table);
}

void ks_copy_renumbered(json_t *entry, int64_t from, int64_t to)
{
    json_t *ranges = json_object_get(entry, "new_ids");
    json_t *last = json_array_get(ranges, json_array_size(ranges) - 1);
    int64_t count = ks_json_int(last, "count");
    ks_copy_count(entry, "renumbered", 1);
    if (last && from == ks_json_int(last, "from") + count && to == ks_json_int(last, "to") + count)
        ks_copy_count(last, "count", 1);
    else if (json_array_size(ranges) < MAX_RANGES)
        json_array_append_new(ranges, json_pack("{sI sI si}", "from", (json_int_t)from, "to",
                                                (json_int_t)to, "count", 1));
}

static void add_line(const struct ks_copy *copy, const char *list, const char *format, va_list args)
{
    json_t *lines = json_object_get(copy->report, list);
    char text[1024];
    vsnprintf(text, sizeof text, format, args);
    ks_text_make_utf8(text);
    if (json_array_size(lines) < MAX_LINES)
        json_array_append_new(lines, json_string(text));
    else
        ks_copy_count(copy->report, "lines_left_out", 1);
}

void ks_copy_note(const struct ks_copy *copy, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_line(copy, "notes", format, args);
    va_end(args);
}

void ks_copy_problem(const struct ks_copy *copy, const char *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_line(copy, "problems", format, args);
    va_end(args);
    ks_copy_count(ks_copy_entry(copy, table), "wrong", 1);
    json_object_set_new(copy->report, "verified", json_false());
}
