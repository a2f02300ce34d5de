/* Sets each row of the source beside the fleet's. */
#include "storage/copy/plan.h"

#include <stdio.h>

/* Returns a column that users have edited, or NULL. Any other difference is the row's fault. */
static const char *compare(struct ks_copy_row *row)
{
    const char *name, *edited = NULL;
    json_t *value;
    json_object_foreach (row->values, name, value) {
        const json_t *stored = json_object_get(row->stored, name);
        const json_t *base = json_object_get(row->base, name);
        if (ks_copy_equal(value, stored) || ks_copy_lists(row->pass->table->counted, name))
            continue;
        if (base && row->pass->table->edited && !ks_copy_equal(base, stored))
            edited = name;
        else if (!base)
            snprintf(row->fault, sizeof row->fault, "its %s differs", name);
    }
    /* A row that the fleet has edited follows the source in nothing. */
    json_object_foreach (row->base, name, value)
        if (!edited &&
            !ks_copy_equal(json_object_get(row->values, name), json_object_get(row->stored, name)))
            snprintf(row->fault, sizeof row->fault, "its %s differs", name);
    return edited;
}

/* Sets the counter that the row belongs to, unless it has a fault. */
static int judge(const char **counter, struct ks_copy_row *row, struct ks_error *err)
{
    const struct ks_copy_table *table = row->pass->table;
    *counter = "removed";
    if (row->target == KS_NULL) {
        if (!row->orphan || !table->removed)
            snprintf(row->fault, sizeof row->fault, "it has not been copied");
        return 0;
    }
    if (ks_copy_read_back(&row->stored, row, false, err))
        return -1;
    if (!row->stored) {
        if (!table->removed)
            snprintf(row->fault, sizeof row->fault, "it is gone from the fleet");
        return 0;
    }
    *counter = !row->base ? "found" : compare(row) ? "edited" : "verified";
    return row->base && !*row->fault && table->check ? table->check(row, err) : 0;
}

static int verify_row(struct ks_copy_row *row, void *unused, struct ks_error *err)
{
    const struct ks_copy *copy = row->pass->copy;
    const char *table = row->pass->table->name, *counter;
    json_t *entry = ks_copy_entry(copy, table);
    (void)unused;
    if (judge(&counter, row, err))
        return -1;
    if (*row->fault)
        ks_copy_problem(copy, table, "%s %lld: %s", table, (long long)row->id, row->fault);
    else
        ks_copy_count(entry, counter, 1);
    if (row->stored && row->target != row->id)
        ks_copy_renumbered(entry, row->id, row->target);
    if (row->stored && *row->note)
        ks_copy_note(copy, "%s %lld: %s", table, (long long)row->id, row->note);
    return 0;
}

int ks_copy_verify(struct ks_copy *copy, struct ks_error *err)
{
    for (const struct ks_copy_table *table = ks_copy_tables; table->name; table++)
        if (ks_copy_walk(copy, table, &(struct ks_copy_walk){.visit = verify_row}, err))
            return -1;
    return 0;
}
