#include "storage/bulk.h"

#include "storage/db_postgres.h"
#include "storage/rows.h"

enum { BATCH_BYTES = 1 << 20, MAX_ARRAY_BYTES = 1 << 29 };

static int send_rows(struct ks_bulk *bulk, struct ks_error *err)
{
    struct ks_pg_argument arguments[KS_DB_MAX_COLUMNS];
    for (size_t i = 0; i < bulk->columns; i++) {
        if (ks_buf_check(&bulk->arrays[i], "a value", err))
            return -1;
        ks_pg_array_end(&arguments[i], &bulk->arrays[i], bulk->rows);
    }
    struct ks_buf sql = KS_BUF(KS_MAX_SQL_BYTES);
    ks_pg_translate(&sql, bulk->sql, bulk->columns);
    int status =
        ks_pg_run((struct ks_pg *)bulk->db, &sql, arguments, bulk->columns, NULL, NULL, err);
    ks_buf_free(&sql);
    return status;
}

int ks_bulk_add(struct ks_bulk *bulk, struct ks_args row, struct ks_error *err)
{
    if (!ks_db_is_shared(bulk->db))
        return ks_db_run(bulk->db, bulk->sql, row, err);
    for (; bulk->columns < row.count; bulk->columns++)
        bulk->arrays[bulk->columns] = KS_BUF(MAX_ARRAY_BYTES);
    bulk->rows++;
    bulk->bytes = 0;
    for (size_t i = 0; i < row.count; i++) {
        ks_pg_array_add(&bulk->arrays[i], &row.values[i]);
        bulk->bytes += bulk->arrays[i].size;
    }
    return bulk->bytes < BATCH_BYTES ? 0 : ks_bulk_end(bulk, 0, err);
}

int ks_bulk_end(struct ks_bulk *bulk, int status, struct ks_error *err)
{
    if (!status && bulk->rows)
        status = send_rows(bulk, err);
    while (bulk->columns)
        ks_buf_free(&bulk->arrays[--bulk->columns]);
    bulk->rows = 0;
    return status;
}
