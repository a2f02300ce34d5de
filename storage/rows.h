/* Records as rows, with the columns that their field tables name. Private to storage/. */
#ifndef KS_ROWS_H
#define KS_ROWS_H
#include "storage/db.h"

enum { KS_MAX_SQL_BYTES = 1 << 16 };

/* Appends to `out` the rows of "SELECT <columns> FROM " + `from`, which starts with one table. */
int ks_rows_select(struct ks_list *out, struct ks_db *db, const char *from, struct ks_args args,
                   struct ks_error *err);
/* The same for one row, into an initialised record. Finding none is KS_E_NOT_FOUND. */
int ks_rows_get(void *out, const struct ks_schema *schema, struct ks_db *db, const char *from,
                struct ks_args args, struct ks_error *err);

/* Inserts a record whose first field is "id", and sets that. */
int ks_rows_insert(struct ks_db *db, const char *table, const struct ks_schema *schema,
                   void *record, struct ks_error *err);
/* Inserts a list under the extra columns "run" and "position". Its names must be stored. */
int ks_rows_insert_children(struct ks_db *db, const char *table, int64_t run,
                            const struct ks_list *list, struct ks_error *err);
#endif
