/* The start of a copy, and the way through a table that copying and verifying share. */
#include "core/clock.h"
#include "core/text.h"
#include "storage/copy/plan.h"

#include <stdio.h>

/* A batch may hold up the fleet's own inserts into its table, so it is kept short. */
enum { BATCH_ROWS = 500 };
static const int64_t batch_ns = 250 * KS_MS;

static int take_node(const struct ks_value *row, void *context, struct ks_error *err)
{
    struct ks_copy *copy = context;
    (void)err;
    snprintf(copy->origin, sizeof copy->origin, "%s", row[0].text);
    snprintf(copy->host, sizeof copy->host, "%s", row[1].text);
    return 0;
}

static int check_table(const struct ks_value *row, void *context, struct ks_error *err)
{
    const struct ks_copy *copy = context;
    return ks_copy_is_planned(row->text)
               ? 0
               : ks_json_push(json_object_get(copy->report, "unknown_tables"),
                              json_string(row->text), err);
}

struct start {
    struct ks_copy *copy;
    int64_t tokens; /* the source's */
};

static int survey_source(struct ks_db *db, void *context, struct ks_error *err)
{
    struct start *start = context;
    return -(ks_db_each(db, "SELECT uuid, host FROM nodes ORDER BY id LIMIT 1", KS_NO_ARGS,
                        take_node, start->copy, err) ||
             ks_db_int(&start->tokens, db, "SELECT count(*) FROM tokens", KS_NO_ARGS, err) ||
             ks_db_each(db,
                        "SELECT name FROM sqlite_master WHERE type = 'table'"
                        " AND name NOT LIKE 'sqlite%' ORDER BY name",
                        KS_NO_ARGS, check_table, start->copy, err));
}

/* A store founds a fleet if that is empty when the first copy begins. It is the founder for as long
 * as the fleet has no tokens but its own, so that a copy which was killed goes on as it began. */
static int settle_tokens(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct start *start = context;
    struct ks_copy *copy = start->copy;
    struct ks_args origin = KS_ARGS(ks_text(copy->origin));
    int64_t founder, tokens;
    if (ks_db_lock(db, "copy", err) ||
        ks_db_run(db,
                  "INSERT INTO copied_rows (kind, key) SELECT 'founder', ?1 WHERE NOT EXISTS"
                  " (SELECT 1 FROM copied_rows UNION ALL SELECT 1 FROM tokens UNION ALL"
                  " SELECT 1 FROM jobs UNION ALL SELECT 1 FROM runs)",
                  origin, err) ||
        ks_db_int(&founder, db,
                  "SELECT count(*) FROM copied_rows WHERE kind = 'founder' AND key = ?1"
                  " AND NOT EXISTS (SELECT 1 FROM tokens WHERE id NOT IN (SELECT target FROM"
                  " copied_rows WHERE kind = 'tokens' AND starts_with(key, ?1 || ' ')))",
                  origin, err) ||
        ks_db_int(&tokens, db, "SELECT count(*) FROM tokens", KS_NO_ARGS, err))
        return -1;
    if (copy->tokens != KS_TOKENS_AUTO)
        return 0;
    if (!founder && !tokens && start->tokens)
        return ks_fail(err, KS_E_INVALID,
                       "this store has tokens, and the fleet is in use without any: once they are "
                       "copied, all its clients need one. Give --tokens keep to let them work "
                       "there, or first make the fleet its own with `kernscope token create`");
    copy->tokens = founder ? KS_TOKENS_KEEP : KS_TOKENS_REVOKE;
    return 0;
}

int ks_copy_begin(struct ks_copy *copy, struct ks_error *err)
{
    struct start start = {copy, 0};
    copy->report = json_pack("{sb s{} s[] s[] s[] si}", "verified", true, "tables", "notes",
                             "problems", "unknown_tables", "lines_left_out", 0);
    if (!copy->report)
        return ks_fail_memory(err);
    if (ks_store_read(copy->source, survey_source, &start, err))
        return -1;
    return copy->only_verify ? 0 : ks_store_write(copy->fleet, settle_tokens, &start, err);
}

static int map_reference(struct ks_copy_row *row, const char *name, const json_t *column,
                         struct ks_error *err)
{
    const char *table = ks_json_text(column, "refers");
    int64_t id = ks_json_int(row->values, name);
    char sql[96];
    if (!table || id == KS_NULL)
        return 0;
    snprintf(sql, sizeof sql, "SELECT id FROM %s WHERE id = ?1", table);
    if (ks_copy_map(&id, NULL, row->pass, table, id, err) ||
        (ks_copy_table_named(table)->removed &&
         ks_db_int(&id, row->pass->fleet, sql, KS_ARGS(ks_int(id)), err)))
        return -1;
    row->orphan |= id == KS_NULL && json_is_true(json_object_get(column, "required"));
    return ks_json_put(row->values, name, ks_json_from_int(id), err);
}

/* A name, and whatever does not follow the source, stays as it was first copied. */
static int prepare(struct ks_copy_row *row, struct ks_error *err)
{
    const struct ks_copy_table *table = row->pass->table;
    const char *name;
    json_t *value;
    if (ks_copy_look_up(row, err))
        return -1;
    json_object_foreach (row->pass->columns, name, value)
        if (map_reference(row, name, value, err) ||
            (ks_copy_lists(table->counted, name) &&
             ks_json_put(row->values, name, json_integer(0), err)))
            return -1;
    if (table->adjust && table->adjust(row, err))
        return -1;
    const char *was = ks_json_text(row->values, "name"), *is = ks_json_text(row->base, "name");
    if (table->named && is && !ks_text_is(was, is))
        snprintf(row->note + strlen(row->note), sizeof row->note - strlen(row->note),
                 "%s\"%.200s\" is called \"%.200s\" in the fleet", *row->note ? "; " : "", was, is);
    json_object_foreach (row->base, name, value)
        if ((!table->follows || (table->named && ks_text_is(name, "name"))) &&
            ks_json_put(row->values, name, json_incref(value), err))
            return -1;
    return 0;
}

struct walker {
    struct ks_copy_pass pass;
    const struct ks_copy_walk *walk;
    int64_t after, next, rows; /* ids before and after a batch, and its size */
};

static int run_batch(struct ks_db *db, void *context, struct ks_error *err)
{
    struct walker *walker = context;
    const struct ks_copy_walk *walk = walker->walk;
    walker->pass.fleet = db;
    walker->next = walker->after;
    if (walk->batch)
        walk->batch(walk->context, NULL, false);
    int status = walk->writing ? ks_db_lock(db, "copy", err) : 0;
    int64_t end_ns = ks_monotonic_ns() + batch_ns;
    for (walker->rows = 0; !status && walker->rows < BATCH_ROWS;) {
        struct ks_copy_row row = {.pass = &walker->pass};
        status = ks_copy_next(&row, walker->next, err);
        if (!status && row.id != KS_NULL &&
            (prepare(&row, err) || walk->visit(&row, walk->context, err)))
            status = ks_fail(err, err->code, "%s %lld: %s", walker->pass.table->name,
                             (long long)row.id, err->message);
        json_decref(row.key);
        json_decref(row.values);
        json_decref(row.base);
        json_decref(row.stored);
        walker->next = row.id;
        walker->rows += row.id != KS_NULL;
        if (row.id == KS_NULL || ks_monotonic_ns() > end_ns)
            break;
    }
    return status;
}

static int run_batches(struct ks_db *db, void *context, struct ks_error *err)
{
    struct walker *walker = context;
    struct ks_copy *copy = walker->pass.copy;
    const struct ks_copy_walk *walk = walker->walk;
    const char *name = walker->pass.table->name;
    json_t *entry = ks_copy_entry(copy, name);
    char sql[64];
    int64_t all, done = 0;
    walker->pass.source = db;
    snprintf(sql, sizeof sql, "SELECT count(*) FROM %s", name);
    if (ks_copy_read_columns(&walker->pass, err) || ks_db_int(&all, db, sql, KS_NO_ARGS, err) ||
        ks_json_put(entry, "rows", json_integer(all), err))
        return -1;
    for (; all && walker->after != KS_NULL; walker->after = walker->next) {
        if ((walk->writing ? ks_store_write : ks_store_read)(copy->fleet, run_batch, walker, err))
            return -1;
        if (walk->batch)
            walk->batch(walk->context, entry, true);
        if (walker->rows)
            copy->progress(walk->writing ? "copying" : "verifying", name, done += walker->rows,
                           all);
    }
    return 0;
}

int ks_copy_walk(struct ks_copy *copy, const struct ks_copy_table *table,
                 const struct ks_copy_walk *walk, struct ks_error *err)
{
    json_auto_t *columns = json_object();
    struct walker walker = {{copy, table, .columns = columns}, .walk = walk};
    return ks_store_read(copy->source, run_batches, &walker, err);
}
