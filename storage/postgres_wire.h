/* Statements and values in PostgreSQL's terms. Private to its driver. No I/O. */
#ifndef KS_STORAGE_POSTGRES_WIRE_H
#define KS_STORAGE_POSTGRES_WIRE_H
#include "storage/db.h"

/* Appends the statement with $N for ?N, and with what KS_SHARED_ONLY hides. In a script, columns'
 * types are translated too. */
void ks_pg_translate(struct ks_buf *out, const char *sql, bool script);

/* An argument in the binary format. `data` may point to `number`, so do not copy one. */
struct ks_pg_argument {
    unsigned oid;
    const char *data;
    size_t size;
    uint64_t number;
};
void ks_pg_encode(struct ks_pg_argument *out, const struct ks_value *value);
/* A cell in the binary format, with a NUL after it. The value borrows it. */
struct ks_value ks_pg_decode(unsigned oid, const char *data, size_t size);
#endif
