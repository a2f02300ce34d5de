/* The driver of a fleet's store. No call waits without a limit. */
#include "core/clock.h"
#include "core/text.h"
#include "storage/driver.h"
#include "storage/postgres_wire.h"

#include <errno.h>
#include <libpq-fe.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

enum { CACHED_STATEMENTS = 64, MAX_ARGS = 160, MAX_SQL_BYTES = 1 << 20, SILENCE_MS = 60000 };

/* A daemon that is paused within a write would otherwise hold its rows for ever. */
static const char session[] = "SET idle_in_transaction_session_timeout = '15s';"
                              "SET standard_conforming_strings = on; SET jit = off;"
                              "SET client_min_messages = error";

struct connection {
    struct ks_db db;
    PGconn *handle;
    char *statements[CACHED_STATEMENTS]; /* each with its arguments' types; named by position */
    size_t next_slot;
};

static int lose(struct connection *db, const char *why, struct ks_error *err)
{
    db->db.lost = true;
    return ks_fail(err, KS_E_UNAVAILABLE, "the database cannot be reached: %.*s",
                   (int)strcspn(why, "\n"), why);
}

static int fail(struct connection *db, const PGresult *result, struct ks_error *err)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!state || PQstatus(db->handle) == CONNECTION_BAD ||
        !ks_text_is(PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED), "ERROR"))
        return lose(db, message ? message : PQerrorMessage(db->handle), err);
    db->db.collided = ks_text_starts(state, "40");
    enum ks_code code = db->db.collided              ? KS_E_BUSY
                        : ks_text_is(state, "53100") ? KS_E_NO_SPACE
                        : ks_text_is(state, "53200") ? KS_E_NO_MEMORY
                                                     : KS_E_FAILED;
    return ks_fail(err, code, "the store failed: %s", message);
}

/* Returns once the next result can be had without waiting. */
static int await(struct connection *db, struct ks_error *err)
{
    for (int unsent; (unsent = PQflush(db->handle)) || PQisBusy(db->handle);) {
        struct pollfd socket = {PQsocket(db->handle), unsent ? POLLIN | POLLOUT : POLLIN, 0};
        int ready = unsent < 0 ? 1 : poll(&socket, 1, SILENCE_MS);
        if (!ready || (ready < 0 && errno != EINTR))
            return lose(db, "it has stopped answering", err);
        if (unsent < 0 || !PQconsumeInput(db->handle))
            return lose(db, PQerrorMessage(db->handle), err);
    }
    return 0;
}

static int visit_row(const PGresult *result, ks_row_visitor *visit, void *context,
                     struct ks_error *err)
{
    struct ks_value row[KS_DB_MAX_COLUMNS];
    for (int i = (int)ks_min(PQnfields(result), KS_DB_MAX_COLUMNS); i--;)
        row[i] = PQgetisnull(result, 0, i)
                     ? KS_NULL_CELL
                     : ks_pg_decode(PQftype(result, i), PQgetvalue(result, 0, i),
                                    (size_t)PQgetlength(result, 0, i));
    return visit(row, context, err);
}

/* Reads every result of what was sent, also after a failure, so that the connection can go on. */
static int collect(struct connection *db, bool sent, ks_row_visitor *visit, void *context,
                   struct ks_error *err)
{
    if (!sent)
        return lose(db, PQerrorMessage(db->handle), err);
    if (visit)
        PQsetSingleRowMode(db->handle);
    for (int status = 0;;) {
        struct ks_error later;
        if (await(db, status ? &later : err))
            return -1;
        PGresult *result = PQgetResult(db->handle);
        if (!result)
            return status;
        ExecStatusType kind = PQresultStatus(result);
        if (kind == PGRES_FATAL_ERROR)
            status = fail(db, result, status ? &later : err);
        else if (kind == PGRES_SINGLE_TUPLE && visit && !status)
            status = visit_row(result, visit, context, err);
        PQclear(result);
    }
}

static int script(struct ks_db *base, const char *sql, struct ks_error *err)
{
    struct connection *db = (struct connection *)base;
    struct ks_buf text = KS_BUF(MAX_SQL_BYTES);
    ks_pg_translate(&text, sql, true);
    bool failed = ks_buf_check(&text, "a statement", err) ||
                  collect(db, PQsendQuery(db->handle, ks_buf_text(&text)), NULL, NULL, err);
    ks_buf_free(&text);
    return failed ? -1 : 0;
}

static int prepare_anew(const char *name, struct connection *db, const char *sql, const Oid *types,
                        int count, struct ks_error *err)
{
    struct ks_buf text = KS_BUF(MAX_SQL_BYTES);
    ks_pg_translate(&text, sql, false);
    bool failed =
        ks_buf_check(&text, "a statement", err) ||
        collect(db, PQsendPrepare(db->handle, name, text.data, count, types), NULL, NULL, err);
    ks_buf_free(&text);
    return failed ? -1 : 0;
}

static int prepare(char name[16], struct connection *db, const char *sql, const Oid *types,
                   int count, struct ks_error *err)
{
    struct ks_buf key = KS_BUF(MAX_SQL_BYTES);
    for (int i = 0; i < count; i++)
        ks_buf_add(&key, &(char){(char)('A' + types[i] % 53)}, 1);
    ks_buf_puts(&key, sql);
    size_t slot = 0;
    while (slot < CACHED_STATEMENTS && !ks_text_is(db->statements[slot], key.data))
        slot++;
    bool known = slot < CACHED_STATEMENTS;
    slot = known ? slot : db->next_slot++ % CACHED_STATEMENTS;
    snprintf(name, 16, "s%zu", slot);
    char forget[32];
    snprintf(forget, sizeof forget, "DEALLOCATE %s", name);
    int status = ks_buf_check(&key, "a statement", err);
    if (!status && !known && db->statements[slot] && !(status = script(&db->db, forget, err))) {
        free(db->statements[slot]);
        db->statements[slot] = NULL;
    }
    if (!status && !known && !(status = prepare_anew(name, db, sql, types, count, err))) {
        db->statements[slot] = key.data;
        key.data = NULL;
    }
    ks_buf_free(&key);
    return status;
}

static int each(struct ks_db *base, const char *sql, struct ks_args args, ks_row_visitor *visit,
                void *context, struct ks_error *err)
{
    struct connection *db = (struct connection *)base;
    struct ks_pg_argument encoded[MAX_ARGS];
    Oid types[MAX_ARGS];
    const char *values[MAX_ARGS];
    int sizes[MAX_ARGS], formats[MAX_ARGS], count = (int)args.count;
    if (args.count > MAX_ARGS)
        return ks_fail(err, KS_E_FAILED, "a statement has over %d arguments", MAX_ARGS);
    for (int i = 0; i < count; i++) {
        ks_pg_encode(&encoded[i], &args.values[i]);
        if (encoded[i].size > INT_MAX / 4)
            return ks_fail(err, KS_E_TOO_LARGE, "a value is too large for the database");
        types[i] = encoded[i].oid;
        values[i] = encoded[i].data;
        sizes[i] = (int)encoded[i].size;
        formats[i] = 1;
    }
    char name[16];
    if (prepare(name, db, sql, types, count, err))
        return -1;
    return collect(db, PQsendQueryPrepared(db->handle, name, count, values, sizes, formats, 1),
                   visit, context, err);
}

static bool in_transaction(struct ks_db *db)
{
    return !db->lost && PQtransactionStatus(((struct connection *)db)->handle) != PQTRANS_IDLE;
}

static void close_connection(struct ks_db *base)
{
    struct connection *db = (struct connection *)base;
    for (size_t i = 0; i < CACHED_STATEMENTS; i++)
        free(db->statements[i]);
    PQfinish(db->handle);
    free(db);
}

static const struct ks_driver driver = {true,
                                        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
                                        "BEGIN ISOLATION LEVEL READ COMMITTED",
                                        each,
                                        script,
                                        in_transaction,
                                        close_connection};

/* What stands before "dbname" is a default, which the address may override. */
int ks_db_connect(struct ks_db **out, const char *url, struct ks_error *err)
{
    const char *const keys[] = {
        "connect_timeout",  "keepalives_idle", "keepalives_interval", "tcp_user_timeout",
        "application_name", "dbname",          "client_encoding",     NULL};
    const char *const values[] = {"5", "15", "5", "30000", "kernscope", url, "UTF8", NULL};
    struct connection *db = calloc(1, sizeof *db);
    *out = NULL;
    if (!db)
        return ks_fail_memory(err);
    db->db.driver = &driver;
    db->handle = PQconnectdbParams(keys, values, 1);
    int status = PQstatus(db->handle) != CONNECTION_OK || PQsetnonblocking(db->handle, 1)
                     ? lose(db, PQerrorMessage(db->handle), err)
                     : script(&db->db, session, err);
    if (status)
        close_connection(&db->db);
    else
        *out = &db->db;
    return status;
}

int ks_db_listen(int *fd, struct ks_db *db, struct ks_error *err)
{
    *fd = PQsocket(((struct connection *)db)->handle);
    return script(db, "LISTEN kernscope", err);
}

int ks_db_read_news(struct ks_news_batch *out, struct ks_db *base, struct ks_error *err)
{
    struct connection *db = (struct connection *)base;
    if (!PQconsumeInput(db->handle))
        return lose(db, PQerrorMessage(db->handle), err);
    for (PGnotify *note; (note = PQnotifies(db->handle)); PQfreemem(note)) {
        char *number = note->extra;
        int topic = ks_text_index(ks_topic_names, strsep(&number, " "));
        int64_t id;
        if (topic >= 0)
            ks_news_add(out,
                        (struct ks_news_item){(enum ks_topic)topic,
                                              number && ks_text_int(number, &id) ? id : KS_NULL});
    }
    return 0;
}
