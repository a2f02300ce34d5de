/* The driver of a single machine's store. */
#include "core/clock.h"
#include "storage/driver.h"

#include <math.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

/* Only `kernscope token` writes beside the daemon, and briefly. */
enum { CACHED_STATEMENTS = 48, BUSY_TIMEOUT_MS = 10000 };

struct connection {
    struct ks_db db;
    sqlite3 *handle;
    sqlite3_stmt *statements[CACHED_STATEMENTS];
    size_t next_slot;
    int64_t now; /* as the current statement first read it, or 0 */
};

static int fail(struct connection *db, struct ks_error *err)
{
    int result = sqlite3_errcode(db->handle);
    enum ks_code code = result == SQLITE_FULL    ? KS_E_NO_SPACE
                        : result == SQLITE_NOMEM ? KS_E_NO_MEMORY
                        : result == SQLITE_BUSY  ? KS_E_BUSY
                                                 : KS_E_FAILED;
    return ks_fail(err, code, "the store failed: %s", sqlite3_errmsg(db->handle));
}

static void close_connection(struct ks_db *base)
{
    struct connection *db = (struct connection *)base;
    for (size_t i = 0; i < CACHED_STATEMENTS; i++)
        sqlite3_finalize(db->statements[i]);
    sqlite3_close(db->handle);
    free(db);
}

static sqlite3_stmt *prepare(struct connection *db, const char *sql)
{
    for (size_t i = 0; i < CACHED_STATEMENTS; i++)
        if (db->statements[i] && strcmp(sqlite3_sql(db->statements[i]), sql) == 0)
            return db->statements[i];
    sqlite3_stmt **slot = &db->statements[db->next_slot++ % CACHED_STATEMENTS];
    sqlite3_finalize(*slot);
    sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, slot, NULL);
    return *slot;
}

static int bind(sqlite3_stmt *statement, int position, const struct ks_value *value)
{
    switch (value->type) {
    case KS_V_INT:
        return sqlite3_bind_int64(statement, position, value->integer);
    case KS_V_REAL:
        return sqlite3_bind_double(statement, position, value->real);
    case KS_V_TEXT:
        return sqlite3_bind_text(statement, position, value->text, -1, SQLITE_STATIC);
    case KS_V_BYTES:
        return sqlite3_bind_blob64(statement, position, value->bytes.data, value->bytes.size,
                                   SQLITE_STATIC);
    case KS_V_NULL:
        break;
    }
    return sqlite3_bind_null(statement, position);
}

static struct ks_value column(sqlite3_stmt *statement, int index)
{
    struct ks_value value = KS_NULL_CELL;
    /* It needs no lock, as one thread has the connection. */
    sqlite3_value *cell = sqlite3_column_value(statement, index);
    int type = sqlite3_value_type(cell);
    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
        value.type = type == SQLITE_INTEGER ? KS_V_INT : KS_V_REAL;
        value.integer = sqlite3_value_int64(cell);
        value.real = type == SQLITE_INTEGER ? (double)value.integer : sqlite3_value_double(cell);
    } else if (type == SQLITE_TEXT) {
        value.type = KS_V_TEXT;
        value.text = (const char *)sqlite3_value_text(cell);
    } else if (type == SQLITE_BLOB) {
        value.type = KS_V_BYTES;
        value.bytes.data = (unsigned char *)sqlite3_value_blob(cell);
        value.bytes.size = (size_t)sqlite3_value_bytes(cell);
    }
    return value;
}

static int each(struct ks_db *base, const char *sql, struct ks_args args, ks_row_visitor *visit,
                void *context, struct ks_error *err)
{
    struct connection *db = (struct connection *)base;
    db->now = 0;
    sqlite3_stmt *statement = prepare(db, sql);
    if (!statement)
        return fail(db, err);
    int status = 0, result = SQLITE_DONE;
    for (size_t i = 0; i < args.count && !status; i++)
        if (bind(statement, (int)i + 1, &args.values[i]))
            status = fail(db, err);
    while (!status && (result = sqlite3_step(statement)) == SQLITE_ROW) {
        struct ks_value row[KS_DB_MAX_COLUMNS];
        for (int i = (int)ks_min(sqlite3_column_count(statement), KS_DB_MAX_COLUMNS); i--;)
            row[i] = column(statement, i);
        status = visit ? visit(row, context, err) : 0;
    }
    if (!status && result != SQLITE_DONE)
        status = fail(db, err);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return status;
}

static int script(struct ks_db *base, const char *sql, struct ks_error *err)
{
    struct connection *db = (struct connection *)base;
    db->now = 0;
    return sqlite3_exec(db->handle, sql, NULL, NULL, NULL) ? fail(db, err) : 0;
}

static bool in_transaction(struct ks_db *db)
{
    return !sqlite3_get_autocommit(((struct connection *)db)->handle);
}

static void tell_time(sqlite3_context *call, int count, sqlite3_value **values)
{
    struct connection *db = sqlite3_user_data(call);
    (void)count, (void)values;
    db->now = db->now ? db->now : ks_wall_ns();
    sqlite3_result_int64(call, db->now);
}

static int begin(struct ks_db *db, bool writing, struct ks_error *err)
{
    return each(db, writing ? "BEGIN IMMEDIATE" : "BEGIN", KS_NO_ARGS, NULL, NULL, err);
}

static const struct ks_driver driver = {false,  begin,          each,
                                        script, in_transaction, close_connection};

int ks_db_open(struct ks_db **out, const char *path, bool writable, struct ks_error *err)
{
    struct connection *db = calloc(1, sizeof *db);
    *out = NULL;
    if (!db)
        return ks_fail_memory(err);
    db->db.driver = &driver;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (writable ? SQLITE_OPEN_CREATE : 0);
    /* FULL, because a job is acknowledged as durable. */
    const char *setup =
        writable ? "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON" : "PRAGMA query_only = ON";
    int status = sqlite3_open_v2(path, &db->handle, flags, NULL) ||
                         sqlite3_busy_timeout(db->handle, BUSY_TIMEOUT_MS) ||
                         sqlite3_create_function(db->handle, "ks_now", 0, SQLITE_UTF8, db,
                                                 tell_time, NULL, NULL)
                     ? fail(db, err)
                     : script(&db->db, setup, err);
    if (status)
        close_connection(&db->db);
    else
        *out = &db->db;
    return status;
}
