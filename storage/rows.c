#include "storage/rows.h"

#include "core/text.h"
#include "storage/bulk.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CELL_BYTES = 16 << 20 };

static void add_column(struct ks_buf *sql, const struct ks_field *field)
{
    ks_buf_puts(sql, "\"");
    for (const char *c = field->name; *c; c++)
        ks_buf_add(sql, *c == '.' ? "_" : c, 1);
    ks_buf_puts(sql, "\"");
}

static int unreadable(const struct ks_field *field, struct ks_error *err)
{
    return ks_fail(err, KS_E_FAILED, "the stored %s cannot be read", field->name);
}

/* A list such as [1,2,3]. Each kernel has three, and jansson would take a fifth of a run's loading.
 */
static int read_ints(struct ks_ints *out, const struct ks_field *field, const char *text,
                     struct ks_error *err)
{
    for (char separator = '['; text && *text == separator; separator = ',') {
        char *end;
        int64_t number = strtoll(text + 1, &end, 10);
        if (end > text + 1 && ks_ints_push(out, number, err))
            return -1;
        text = end > text + 1 ? end : NULL;
    }
    return ks_text_is(text, "]") ? 0 : unreadable(field, err);
}

static int read_field(const struct ks_field *field, void *slot, const struct ks_value *value,
                      struct ks_error *err)
{
    if (value->type == KS_V_NULL)
        return 0;
    switch (field->type) {
    case KS_F_INT:
    case KS_F_FLAG:
    case KS_F_DATE:
        *(int64_t *)slot = value->integer;
        break;
    case KS_F_ENUM:
        if (ks_text_index(field->names, value->text) < 0)
            return ks_fail(err, KS_E_FAILED, "the store holds an unknown %s", field->name);
        *(int64_t *)slot = ks_text_index(field->names, value->text);
        break;
    case KS_F_REAL:
        *(double *)slot = value->real;
        break;
    case KS_F_TEXT:
    case KS_F_NAME:
        return ks_text_set(slot, value->text, err);
    case KS_F_BYTES:
        return ks_bytes_set(slot, value->bytes.data, value->bytes.size, err);
    case KS_F_INTS:
        return read_ints(slot, field, value->text, err);
    case KS_F_OBJECT:
        *(json_t **)slot = value->text ? json_loads(value->text, 0, NULL) : NULL;
        return *(json_t **)slot ? 0 : unreadable(field, err);
    }
    return 0;
}

static int read_row(const struct ks_value *row, void *list, struct ks_error *err)
{
    const struct ks_schema *schema = ((struct ks_list *)list)->schema;
    void *record = ks_list_add(list, err);
    if (!record)
        return -1;
    for (size_t i = 0; i < schema->field_count; i++)
        if (read_field(&schema->fields[i], ks_field_at(&schema->fields[i], record), &row[i], err))
            return -1;
    return 0;
}

int ks_rows_select(struct ks_list *out, struct ks_db *db, const char *from, struct ks_args args,
                   struct ks_error *err)
{
    const struct ks_field *fields = out->schema->fields;
    struct ks_buf sql = KS_BUF(KS_MAX_SQL_BYTES);
    for (size_t i = 0; i < out->schema->field_count; i++) {
        ks_buf_puts(&sql, i ? ", " : "SELECT ");
        if (fields[i].type == KS_F_NAME)
            ks_buf_printf(&sql, "name%zu.text", i);
        else
            add_column(&sql, &fields[i]);
    }
    /* A join keeps its cursor from row to row, which a subquery does not. */
    int table = (int)strcspn(from, " ");
    ks_buf_printf(&sql, " FROM %.*s", table, from);
    for (size_t i = 0; i < out->schema->field_count; i++) {
        if (fields[i].type != KS_F_NAME)
            continue;
        ks_buf_printf(&sql, " LEFT JOIN names AS name%zu ON name%zu.id = ", i, i);
        add_column(&sql, &fields[i]);
    }
    ks_buf_puts(&sql, from + table);
    int status = ks_buf_check(&sql, "a query", err);
    if (!status)
        status = ks_db_each(db, sql.data, args, read_row, out, err);
    ks_buf_free(&sql);
    return status;
}

int ks_rows_get(void *out, const struct ks_schema *schema, struct ks_db *db, const char *from,
                struct ks_args args, struct ks_error *err)
{
    struct ks_list found = KS_LIST(*schema);
    int status = ks_rows_select(&found, db, from, args, err);
    if (!status && !found.count)
        status = ks_fail(err, KS_E_NOT_FOUND, "there is no such %s", schema->name);
    if (!status) {
        ks_record_clear(schema, out);
        memcpy(out, found.items, schema->size);
        ks_record_init(schema, found.items);
    }
    ks_list_free(&found);
    return status;
}

/* `text` keeps what the value points to. */
static int write_field(struct ks_value *out, struct ks_buf *text, const struct ks_field *field,
                       const void *slot, struct ks_error *err)
{
    json_auto_t *json = NULL;
    switch (field->type) {
    case KS_F_INT:
    case KS_F_FLAG:
    case KS_F_DATE:
        *out = ks_int(*(const int64_t *)slot);
        return 0;
    case KS_F_ENUM:
        *out = ks_text(*(const int64_t *)slot == KS_NULL ? NULL
                                                         : field->names[*(const int64_t *)slot]);
        return 0;
    case KS_F_REAL:
        *out = ks_real(*(const double *)slot);
        return 0;
    case KS_F_TEXT:
    case KS_F_NAME:
        *out = ks_text(*(char *const *)slot);
        return 0;
    case KS_F_BYTES:
        *out = ks_blob(*(const struct ks_bytes *)slot);
        return 0;
    case KS_F_OBJECT:
        json = *(json_t *const *)slot ? json_incref(*(json_t *const *)slot) : json_null();
        break;
    case KS_F_INTS:
        json = ((const struct ks_ints *)slot)->count ? ks_ints_to_json(slot) : json_null();
        break;
    }
    if (!json_is_null(json))
        ks_json_write(text, json, JSON_COMPACT);
    *out = ks_text(text->data);
    return ks_buf_check(text, field->name, err);
}

/* A child's first columns are its run and position. Any other record's is its id, which the store
 * gives. */
static int write_insert(struct ks_buf *sql, const char *table, const struct ks_schema *schema,
                        bool child, struct ks_error *err)
{
    size_t count = child ? 2 : 0;
    ks_buf_printf(sql, "INSERT INTO %s (%s", table, child ? "run, position" : "");
    for (size_t i = !child; i < schema->field_count; i++) {
        ks_buf_puts(sql, count++ ? ", " : "");
        add_column(sql, &schema->fields[i]);
    }
    ks_buf_puts(sql, child ? ") SELECT ?1, ?2" : ") VALUES (");
    count = child ? 2 : 0;
    for (size_t i = !child; i < schema->field_count; i++) {
        bool name = schema->fields[i].type == KS_F_NAME;
        ks_buf_puts(sql, count++ ? ", " : "");
        ks_buf_printf(sql, name ? "(SELECT id FROM names WHERE text = ?%zu)" : "?%zu", count);
    }
    ks_buf_puts(sql, child ? KS_EACH_ROW : ") RETURNING id");
    return ks_buf_check(sql, "a statement", err);
}

/* `parent` is a child's run and position, or NULL. */
static int insert(struct ks_bulk *to, const struct ks_schema *schema, void *record,
                  const int64_t *parent, struct ks_error *err)
{
    struct ks_value values[KS_DB_MAX_COLUMNS];
    struct ks_buf texts[KS_DB_MAX_COLUMNS];
    size_t count = 0;
    int status = 0;
    for (; parent && count < 2; count++) {
        texts[count] = KS_BUF(0);
        values[count] = ks_int(parent[count]);
    }
    for (size_t i = !parent; i < schema->field_count && !status; i++, count++) {
        const struct ks_field *field = &schema->fields[i];
        texts[count] = KS_BUF(MAX_CELL_BYTES);
        status = write_field(&values[count], &texts[count], field, ks_field_at(field, record), err);
    }
    struct ks_args args = {values, count};
    if (!status)
        status = parent
                     ? ks_bulk_add(to, args, err)
                     : ks_db_int(ks_field_at(schema->fields, record), to->db, to->sql, args, err);
    while (count)
        ks_buf_free(&texts[--count]);
    return status;
}

int ks_rows_insert(struct ks_db *db, const char *table, const struct ks_schema *schema,
                   void *record, struct ks_error *err)
{
    struct ks_buf sql = KS_BUF(KS_MAX_SQL_BYTES);
    bool failed = write_insert(&sql, table, schema, false, err) ||
                  insert(&(struct ks_bulk){db, .sql = sql.data}, schema, record, NULL, err);
    ks_buf_free(&sql);
    return failed ? -1 : 0;
}

int ks_rows_insert_children(struct ks_db *db, const char *table, int64_t run,
                            const struct ks_list *list, struct ks_error *err)
{
    struct ks_buf sql = KS_BUF(KS_MAX_SQL_BYTES);
    int status = list->count ? write_insert(&sql, table, list->schema, true, err) : 0;
    struct ks_bulk bulk = {db, .sql = sql.data};
    for (size_t i = 0; i < list->count && !status; i++)
        status =
            insert(&bulk, list->schema, ks_list_at(list, i), (int64_t[]){run, (int64_t)i}, err);
    status = ks_bulk_end(&bulk, status, err);
    ks_buf_free(&sql);
    return status;
}
