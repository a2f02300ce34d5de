/* One statement for many rows. SQLite runs it for each; PostgreSQL, which is a round trip away,
 * gets them as arrays, about a megabyte at a time. Private to storage/. */
#ifndef KS_STORAGE_BULK_H
#define KS_STORAGE_BULK_H
#include "storage/db.h"

/* Stands where FROM would, as in "INSERT INTO t (a, b) SELECT ?1, ?2" KS_EACH_ROW. SQLite needs a
 * WHERE between it and ON CONFLICT. */
#define KS_EACH_ROW " /*rows*/"

struct ks_bulk {
    struct ks_db *db;
    const char *sql; /* borrowed */
    size_t rows, columns, bytes;
    struct ks_buf arrays[KS_DB_MAX_COLUMNS];
};

/* A column has one type in every row. The row may not be written until the end. */
int ks_bulk_add(struct ks_bulk *bulk, struct ks_args row, struct ks_error *err);
/* Writes the rest if `status` is 0, and frees it either way. Returns the status of the whole. */
int ks_bulk_end(struct ks_bulk *bulk, int status, struct ks_error *err);
#endif
