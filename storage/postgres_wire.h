/* Statements and values in PostgreSQL's terms. Private to its driver. No I/O. */
#ifndef KS_STORAGE_POSTGRES_WIRE_H
#define KS_STORAGE_POSTGRES_WIRE_H
#include "storage/db.h"

/* Appends the statement with $N for ?N, and with what KS_SHARED_ONLY hides. With a number of
 * `arrays`, it is one of bulk.h's, and ?N is an element of the Nth. */
void ks_pg_translate(struct ks_buf *out, const char *sql, size_t arrays);
void ks_pg_translate_script(struct ks_buf *out, const char *sql); /* and columns' types too */

/* An argument in the binary format. `data` may point to `number`, so do not copy one. */
struct ks_pg_argument {
    unsigned oid;
    const char *data;
    size_t size;
    uint64_t number;
};
void ks_pg_encode(struct ks_pg_argument *out, const struct ks_value *value);
/* An array is built in an empty buffer, which its argument borrows. */
void ks_pg_array_add(struct ks_buf *array, const struct ks_value *value);
void ks_pg_array_end(struct ks_pg_argument *out, struct ks_buf *array, size_t count);
/* A cell in the binary format, or as text if `oid` is 0, with a NUL after it. The value borrows it.
 */
struct ks_value ks_pg_decode(unsigned oid, const char *data, size_t size);
#endif
