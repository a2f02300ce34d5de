/* One database connection, used by one thread at a time. Private to storage/. A statement is
 * written once, for both SQLite and PostgreSQL: it takes ?1, ?2 and so on. */
#ifndef KS_DB_H
#define KS_DB_H
#include "core/record.h"
#include "storage/news.h"

struct ks_db;

/* Part of a statement that only PostgreSQL sees. SQLite has one writer, so it needs no row locks.
 */
#define KS_SHARED_ONLY(sql) " /*pg " sql " */"
#define KS_FOR_UPDATE KS_SHARED_ONLY("FOR UPDATE")
#define KS_SKIP_LOCKED KS_SHARED_ONLY("FOR UPDATE SKIP LOCKED")
/* The database's clock in nanoseconds, which is the only one that all daemons agree on. It stands
 * still during a statement. */
#define KS_NOW "ks_now()"

enum ks_value_type { KS_V_NULL, KS_V_INT, KS_V_REAL, KS_V_TEXT, KS_V_BYTES };
struct ks_value {
    enum ks_value_type type;
    int64_t integer;
    double real;
    const char *text;            /* borrowed */
    struct ks_bytes bytes;       /* borrowed */
    enum ks_value_type declared; /* of an argument, even a null one: PostgreSQL must know it */
};
/* KS_NULL, NaN and NULL become SQL's NULL. */
struct ks_value ks_int(int64_t value);
struct ks_value ks_real(double value);
struct ks_value ks_text(const char *value);
struct ks_value ks_blob(struct ks_bytes value);

struct ks_args {
    const struct ks_value *values;
    size_t count;
};
#define KS_ARGS(...) \
    ((struct ks_args){(const struct ks_value[]){__VA_ARGS__}, \
                      sizeof((struct ks_value[]){__VA_ARGS__}) / sizeof(struct ks_value)})
#define KS_NO_ARGS ((struct ks_args){0})

enum { KS_DB_MAX_COLUMNS = 96 };

int ks_db_open(struct ks_db **out, const char *path, bool writable, struct ks_error *err);
void ks_db_close(struct ks_db *db);           /* accepts NULL */
bool ks_db_is_shared(const struct ks_db *db); /* it is PostgreSQL's */

/* Calls `visit`, which may be NULL and must not use the connection, for each row. Every member of
 * a cell is set, to null where it does not apply, so a reader takes the one it expects. A
 * connection that is lost gives KS_E_UNAVAILABLE. */
typedef int ks_row_visitor(const struct ks_value *row, void *context, struct ks_error *err);
int ks_db_each(struct ks_db *db, const char *sql, struct ks_args args, ks_row_visitor *visit,
               void *context, struct ks_error *err);
ks_row_visitor ks_db_push_int; /* appends the first column to a struct ks_ints */
int ks_db_run(struct ks_db *db, const char *sql, struct ks_args args, struct ks_error *err);
/* The first column of the last row, or KS_NULL. */
int ks_db_int(int64_t *out, struct ks_db *db, const char *sql, struct ks_args args,
              struct ks_error *err);
/* Many statements. Columns are declared with SQLite's types, which PostgreSQL's driver translates.
 */
int ks_db_script(struct ks_db *db, const char *sql, struct ks_error *err);

/* A read sees one snapshot. A write on PostgreSQL sees what others commit meanwhile, so what it
 * reads before changing needs KS_FOR_UPDATE, a unique index or ks_db_lock. */
int ks_db_begin(struct ks_db *db, bool writing, struct ks_error *err);
/* Commits if `status` is 0 and rolls back otherwise. Returns the status of the whole. */
int ks_db_end(struct ks_db *db, int status, struct ks_error *err);
bool ks_db_in_transaction(struct ks_db *db); /* a full disk can end one early */
/* Until the write ends, no other write anywhere gets a lock of that name. */
int ks_db_lock(struct ks_db *db, const char *name, struct ks_error *err);
/* Tells every daemon on the store once the write has committed. */
int ks_db_notify(struct ks_db *db, enum ks_topic topic, int64_t id, struct ks_error *err);
#endif
