/* Adds the rows that the fleet lacks, and passes on the source's later changes. */
#include "storage/copy/plan.h"

#include <stdio.h>

struct tally {
    int64_t copied, updated;
    bool holds_ids; /* the batch has the table's sequence to itself */
};

static void count_batch(void *context, json_t *entry, bool done)
{
    struct tally *tally = context;
    if (done) {
        ks_copy_count(entry, "copied", tally->copied);
        ks_copy_count(entry, "updated", tally->updated);
    }
    *tally = (struct tally){0};
}

/* Makes the row's id the next that its table gives, unless the fleet has got that far. Altering the
 * sequence keeps others from it and makes it part of the transaction, so a copy that is killed
 * uses up no ids. */
static int keep_id(const struct ks_copy_row *row, struct tally *tally, struct ks_error *err)
{
    const char *name = row->pass->table->name;
    struct ks_db *db = row->pass->fleet;
    char sql[192];
    int64_t next = 0;
    if (!tally->holds_ids) {
        snprintf(sql, sizeof sql, "SELECT last_value + is_called::int FROM %s_id_seq", name);
        if (ks_db_int(&next, db, sql, KS_NO_ARGS, err))
            return -1;
        if (row->id < next)
            return 0;
        snprintf(sql, sizeof sql, "ALTER SEQUENCE %s_id_seq NO CYCLE", name);
        if (ks_db_script(db, sql, err))
            return -1;
        tally->holds_ids = true;
    }
    snprintf(sql, sizeof sql,
             "SELECT setval('%s_id_seq', ?1, false) FROM %s_id_seq"
             " WHERE last_value + is_called::int < ?1",
             name, name);
    return ks_db_run(db, sql, KS_ARGS(ks_int(row->id)), err);
}

static int check_room(const struct ks_copy_row *row, struct ks_error *err)
{
    const struct ks_copy_table *table = row->pass->table;
    char sql[128];
    int64_t count;
    snprintf(sql, sizeof sql, "SELECT count(*) FROM %s WHERE %s = ?1", table->name,
             table->scope ? table->scope : "0");
    if (ks_db_int(&count, row->pass->fleet, sql,
                  KS_ARGS(ks_int(table->scope ? ks_json_int(row->values, table->scope) : 0)), err))
        return -1;
    return count < table->limit
               ? 0
               : ks_fail(err, KS_E_CONFLICT,
                         "the fleet has the limit of %lld; delete some, and run this again",
                         (long long)table->limit);
}

static int choose_name(struct ks_copy_row *row, struct ks_error *err)
{
    const char *scope = row->pass->table->scope;
    json_auto_t *wanted = json_incref(json_object_get(row->values, "name"));
    char columns[64], name[KS_COPY_NAME_SIZE];
    snprintf(columns, sizeof columns, "name %s", scope ? scope : "");
    for (int attempt = 1; attempt <= KS_COPY_NAME_ATTEMPTS; attempt++) {
        int64_t owner;
        if (ks_copy_find(&owner, row, columns, err))
            return -1;
        if (owner == KS_NULL)
            return 0;
        ks_copy_other_name(name, row->pass->copy, json_string_value(wanted), attempt);
        if (ks_json_put(row->values, "name", json_string(name), err))
            return -1;
    }
    return ks_fail(err, KS_E_CONFLICT, "its name is taken, and so are those made from it");
}

static int record(struct ks_copy_row *row, struct ks_error *err)
{
    const char *name;
    json_t *value;
    json_decref(row->base);
    if (!(row->base = json_object()))
        return ks_fail_memory(err);
    json_object_foreach (row->values, name, value)
        if (ks_copy_lists(row->pass->table->changing, name) &&
            ks_json_put(row->base, name, json_incref(value), err))
            return -1;
    return ks_copy_record(row, err);
}

static bool holds(const json_t *values, json_t *some)
{
    const char *name;
    json_t *value;
    json_object_foreach (some, name, value)
        if (!ks_copy_equal(value, json_object_get(values, name)))
            return false;
    return true;
}

/* What users may edit is read back at once, since a later difference could be their doing. */
static int add(struct ks_copy_row *row, struct tally *tally, struct ks_error *err)
{
    const struct ks_copy_table *table = row->pass->table;
    if (table->same && ks_copy_find(&row->target, row, table->same, err))
        return -1;
    if (row->target != KS_NULL)
        return ks_copy_record(row, err);
    if ((table->named && (check_room(row, err) || choose_name(row, err))) ||
        keep_id(row, tally, err) || (table->insert ? table->insert : ks_copy_insert)(row, err) ||
        (table->edited && ks_copy_read_back(&row->stored, row, false, err)))
        return -1;
    if (table->edited && !holds(row->stored, row->values))
        return ks_fail(err, KS_E_FAILED, "the fleet's database does not give it back as it was");
    tally->copied++;
    return -((table->after && table->after(row, err)) || record(row, err));
}

static int follow(struct ks_copy_row *row, struct tally *tally, struct ks_error *err)
{
    const struct ks_copy_table *table = row->pass->table;
    if (ks_copy_read_back(&row->stored, row, !table->update, err))
        return -1;
    if (!row->stored || !(table->update || holds(row->stored, row->base)))
        return 0;
    tally->updated++;
    return -((table->update ? table->update : ks_copy_update)(row, err) || record(row, err));
}

static int write_row(struct ks_copy_row *row, void *tally, struct ks_error *err)
{
    if (row->orphan)
        return 0;
    if (row->target == KS_NULL)
        return add(row, tally, err);
    return holds(row->values, row->base) ? 0 : follow(row, tally, err);
}

int ks_copy_rows(struct ks_copy *copy, struct ks_error *err)
{
    struct tally tally;
    for (const struct ks_copy_table *table = ks_copy_tables; table->name; table++)
        if (ks_copy_walk(copy, table, &(struct ks_copy_walk){true, write_row, count_batch, &tally},
                         err))
            return -1;
    return 0;
}
