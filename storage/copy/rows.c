/* Statements about one row. Names in them come from the plan and from the schema. */
#include "storage/rows.h"
#include "core/text.h"
#include "storage/copy/plan.h"

#include <stdio.h>

bool ks_copy_lists(const char *list, const char *column)
{
    for (size_t length; list && *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (*list == '*' || (length == strlen(column) && !strncmp(list, column, length)))
            return true;
    }
    return false;
}

static const char *undeclared_parent(const struct ks_copy_table *table, const char *column)
{
    for (const struct ks_copy_table *parent = ks_copy_tables; parent < table; parent++) {
        char pair[128];
        snprintf(pair, sizeof pair, "%s=%s", column, parent->name);
        if (ks_copy_lists(table->refers, pair))
            return parent->name;
    }
    return NULL;
}

static int take_column(const struct ks_value *row, void *context, struct ks_error *err)
{
    const struct ks_copy_pass *pass = context;
    const struct ks_copy_table *table = pass->table;
    const char *name = row[0].text,
               *refers = row[3].text ? row[3].text : undeclared_parent(table, name);
    if (ks_text_is(name, "id") || ks_copy_lists(table->left_out, name) ||
        (table->only && !ks_copy_lists(table->only, name)))
        return 0;
    const struct ks_copy_table *parent = refers ? ks_copy_table_named(refers) : NULL;
    if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] ||
        (refers && (!parent || parent >= table)))
        return ks_fail(err, KS_E_CONFLICT, "the column %s.%.80s is not one that can be copied",
                       table->name, name);
    return ks_json_put(pass->columns, name,
                       json_pack("{ss sb ss*}", "type", row[1].text, "required",
                                 row[2].integer == 1, "refers", refers),
                       err);
}

int ks_copy_read_columns(struct ks_copy_pass *pass, struct ks_error *err)
{
    return ks_db_each(pass->source,
                      "SELECT c.name, c.type, c.\"notnull\", f.\"table\" FROM"
                      " pragma_table_info(?1) AS c LEFT JOIN pragma_foreign_key_list(?1) AS f"
                      " ON f.\"from\" = c.name ORDER BY c.cid",
                      KS_ARGS(ks_text(pass->table->name)), take_column, pass, err);
}

struct statement {
    struct ks_buf sql;
    struct ks_value values[KS_DB_MAX_COLUMNS];
    size_t count;
};
#define STATEMENT ((struct statement){.sql = KS_BUF(KS_MAX_SQL_BYTES)})

static void bind(struct statement *statement, struct ks_value value)
{
    if (statement->count == KS_DB_MAX_COLUMNS) {
        statement->sql.over_limit = true;
        return;
    }
    statement->values[statement->count++] = value;
    ks_buf_printf(&statement->sql, "?%zu", statement->count);
}

static struct ks_value value_of(const struct ks_copy_row *row, const char *column)
{
    const char *type = ks_json_text(json_object_get(row->pass->columns, column), "type");
    return ks_text_is(type, "INTEGER") ? ks_int(ks_json_int(row->values, column))
           : ks_text_is(type, "REAL")  ? ks_real(ks_json_real(row->values, column))
                                       : ks_text(ks_json_text(row->values, column));
}

static int run(struct statement *statement, struct ks_db *db, ks_row_visitor *visit, void *context,
               struct ks_error *err)
{
    bool failed =
        ks_buf_check(&statement->sql, "a statement", err) ||
        ks_db_each(db, statement->sql.data, (struct ks_args){statement->values, statement->count},
                   visit, context, err);
    ks_buf_free(&statement->sql);
    return -failed;
}

static void add_columns(struct ks_buf *sql, const struct ks_copy_pass *pass)
{
    const char *name, *separator = "";
    json_t *column;
    json_object_foreach (pass->columns, name, column) {
        ks_buf_printf(sql, "%s\"%s\"", separator, name);
        separator = ", ";
    }
}

struct reading {
    const struct ks_copy_pass *pass;
    json_t **out;
};

static int take_values(const struct ks_value *cell, void *context, struct ks_error *err)
{
    const struct reading *reading = context;
    const char *name;
    json_t *column;
    *reading->out = json_object();
    json_object_foreach (reading->pass->columns, name, column) {
        json_t *value = cell->type == KS_V_INT    ? json_integer(cell->integer)
                        : cell->type == KS_V_REAL ? ks_json_from_real(cell->real)
                        : cell->type == KS_V_TEXT ? json_string_nocheck(cell->text)
                                                  : json_null();
        if (cell++->type == KS_V_BYTES)
            return ks_fail(err, KS_E_CONFLICT, "%s.%s holds bytes, which cannot be copied",
                           reading->pass->table->name, name);
        if (ks_json_put(*reading->out, name, value, err))
            return -1;
    }
    return 0;
}

static int take_row(const struct ks_value *cell, void *context, struct ks_error *err)
{
    struct ks_copy_row *row = context;
    row->id = cell[0].integer;
    if (!(row->key = json_string(cell[1].text)))
        return ks_fail(err, KS_E_FAILED, "row %lld of %s cannot be read", (long long)row->id,
                       row->pass->table->name);
    return take_values(cell + 2, &(struct reading){row->pass, &row->values}, err);
}

int ks_copy_next(struct ks_copy_row *row, int64_t after, struct ks_error *err)
{
    const struct ks_copy_table *table = row->pass->table;
    struct statement statement = STATEMENT;
    row->id = KS_NULL;
    ks_buf_printf(&statement.sql, "SELECT id, %s, ", table->key);
    add_columns(&statement.sql, row->pass);
    ks_buf_printf(&statement.sql, " FROM %s WHERE id > ", table->name);
    bind(&statement, ks_int(after));
    ks_buf_puts(&statement.sql, " ORDER BY id LIMIT 1");
    return run(&statement, row->pass->source, take_row, row, err);
}

int ks_copy_read_back(json_t **out, const struct ks_copy_row *row, bool locking,
                      struct ks_error *err)
{
    struct statement statement = STATEMENT;
    *out = NULL;
    ks_buf_puts(&statement.sql, "SELECT ");
    add_columns(&statement.sql, row->pass);
    ks_buf_printf(&statement.sql, " FROM %s WHERE id = ", row->pass->table->name);
    bind(&statement, ks_int(row->target));
    ks_buf_puts(&statement.sql, locking ? KS_FOR_UPDATE : "");
    return run(&statement, row->pass->fleet, take_values, &(struct reading){row->pass, out}, err);
}

static int take_id(const struct ks_value *cell, void *id, struct ks_error *err)
{
    (void)err;
    *(int64_t *)id = cell->integer;
    return 0;
}

static void add_equations(struct statement *statement, const struct ks_copy_row *row,
                          const char *columns, const char *separator)
{
    const char *name;
    json_t *column;
    json_object_foreach (row->pass->columns, name, column) {
        if (!ks_copy_lists(columns, name))
            continue;
        ks_buf_printf(&statement->sql, "%s\"%s\" = ", statement->count ? separator : "", name);
        bind(statement, value_of(row, name));
    }
}

int ks_copy_find(int64_t *id, const struct ks_copy_row *row, const char *columns,
                 struct ks_error *err)
{
    struct statement statement = STATEMENT;
    *id = KS_NULL;
    ks_buf_printf(&statement.sql, "SELECT id FROM %s WHERE ", row->pass->table->name);
    add_equations(&statement, row, columns, " AND ");
    return run(&statement, row->pass->fleet, take_id, id, err);
}

int ks_copy_insert(struct ks_copy_row *row, struct ks_error *err)
{
    struct statement statement = STATEMENT;
    const char *name;
    json_t *column;
    ks_buf_printf(&statement.sql, "INSERT INTO %s (", row->pass->table->name);
    add_columns(&statement.sql, row->pass);
    json_object_foreach (row->pass->columns, name, column) {
        ks_buf_puts(&statement.sql, statement.count ? ", " : ") VALUES (");
        bind(&statement, value_of(row, name));
    }
    ks_buf_puts(&statement.sql, ") RETURNING id");
    return run(&statement, row->pass->fleet, take_id, &row->target, err);
}

int ks_copy_update(struct ks_copy_row *row, struct ks_error *err)
{
    struct statement statement = STATEMENT;
    ks_buf_printf(&statement.sql, "UPDATE %s SET ", row->pass->table->name);
    add_equations(&statement, row, row->pass->table->changing, ", ");
    ks_buf_puts(&statement.sql, " WHERE id = ");
    bind(&statement, ks_int(row->target));
    return run(&statement, row->pass->fleet, NULL, NULL, err);
}

/* JSON in a text may be spelt otherwise once it has been read and written. */
bool ks_copy_equal(const json_t *a, const json_t *b)
{
    if (json_equal(a, b))
        return true;
    if (!json_is_string(a) || !json_is_string(b))
        return false;
    json_auto_t *first = json_loads(json_string_value(a), 0, NULL);
    json_auto_t *second = json_loads(json_string_value(b), 0, NULL);
    return json_equal(first, second);
}
