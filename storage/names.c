#include "storage/names.h"

#include "storage/bulk.h"

#include <stdlib.h>

static void gather(struct ks_buf *names, const struct ks_list *list)
{
    for (size_t f = 0; f < list->schema->field_count; f++) {
        const struct ks_field *field = &list->schema->fields[f];
        for (size_t i = 0; field->type == KS_F_NAME && i < list->count; i++) {
            char *const *name = ks_field_at(field, ks_list_at(list, i));
            if (*name)
                ks_buf_add(names, name, sizeof *name);
        }
    }
}

static int by_bytes(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

#define BESIDE_OTHERS KS_SHARED_ONLY("ORDER BY ?1 COLLATE \"C\" ON CONFLICT DO NOTHING")

static int insert_new(struct ks_db *db, char **names, size_t count, struct ks_error *err)
{
    struct ks_bulk bulk = {
        db, .sql = "INSERT INTO names (text) SELECT ?1" KS_EACH_ROW
                   " WHERE (SELECT id FROM names WHERE text = ?1) IS NULL" BESIDE_OTHERS};
    int status = 0;
    qsort(names, count, sizeof *names, by_bytes);
    for (size_t i = 0; i < count && !status; i++)
        if (!i || by_bytes(&names[i - 1], &names[i]))
            status = ks_bulk_add(&bulk, KS_ARGS(ks_text(names[i])), err);
    return ks_bulk_end(&bulk, status, err);
}

int ks_names_add(struct ks_db *db, const struct ks_run *runs, size_t count, struct ks_error *err)
{
    struct ks_buf names = KS_BUF(SIZE_MAX / 4); /* pointers, and so less than the runs take */
    for (size_t i = 0; i < count; i++)
        for (int part = 0; part < KS_PARTS; part++)
            gather(&names, ks_run_list(&runs[i], part));
    bool failed =
        ks_buf_check(&names, "the runs' names", err) ||
        (names.size && insert_new(db, (void *)names.data, names.size / sizeof(char *), err));
    ks_buf_free(&names);
    return -failed;
}
