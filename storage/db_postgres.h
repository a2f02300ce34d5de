/* What the files of PostgreSQL's driver share. */
#ifndef KS_STORAGE_DB_POSTGRES_H
#define KS_STORAGE_DB_POSTGRES_H
#include "storage/driver.h"
#include "storage/postgres_wire.h"

struct ks_pg {
    struct ks_db db;
    struct pg_conn *handle;
    struct ks_link *link;
    int64_t backend; /* the id of its process on the server */
    bool brief, writing;
};
extern const struct ks_driver ks_pg_driver;

enum { KS_PG_MAX_ARGS = 256 };

/* Run text that is translated already: one statement, or many whose cells come as text. */
int ks_pg_run(struct ks_pg *db, const struct ks_buf *sql, const struct ks_pg_argument *arguments,
              size_t count, ks_row_visitor *visit, void *context, struct ks_error *err);
int ks_pg_script(struct ks_pg *db, const char *sql, ks_row_visitor *visit, void *context,
                 struct ks_error *err);

/* Returns once the next result can be had without waiting. */
int ks_pg_await(struct ks_pg *db, struct ks_error *err);
int ks_pg_lose(struct ks_pg *db, const char *why, struct ks_error *err); /* returns -1 */
#endif
