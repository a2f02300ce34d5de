/* A growing byte buffer that is given its maximum size at birth. A failed append is remembered,
 * so a writer appends freely and checks once. */
#ifndef KS_BUF_H
#define KS_BUF_H
#include "core/error.h"

#include <string.h>

struct ks_buf {
    char *data; /* NUL-terminated, or NULL while empty */
    size_t size, capacity, limit;
    bool over_limit, no_memory;
};
#define KS_BUF(max_bytes) ((struct ks_buf){.limit = (max_bytes)})

/* Makes room for that many more bytes and a NUL, or remembers why it cannot. */
bool ks_buf_reserve(struct ks_buf *buf, size_t more);

static inline void ks_buf_add(struct ks_buf *buf, const void *bytes, size_t size)
{
    bool fits = size < buf->capacity - buf->size && size <= buf->limit - buf->size &&
                !buf->over_limit && !buf->no_memory;
    if (!size || (!fits && !ks_buf_reserve(buf, size)))
        return;
    memcpy(buf->data + buf->size, bytes, size);
    buf->size += size;
    buf->data[buf->size] = '\0';
}
void ks_buf_puts(struct ks_buf *buf, const char *text);
KS_PRINTF(2) void ks_buf_printf(struct ks_buf *buf, const char *format, ...);
/* Appends `separator` unless the buffer is empty, then `text`. */
void ks_buf_join(struct ks_buf *buf, const char *separator, const char *text);
const char *ks_buf_text(const struct ks_buf *buf); /* never NULL */
/* Fails if any append did; `what` names the content in the message. */
int ks_buf_check(const struct ks_buf *buf, const char *what, struct ks_error *err);
/* Appends a whole file; "-" is standard input. */
int ks_buf_read_file(struct ks_buf *buf, const char *path, struct ks_error *err);
void ks_buf_free(struct ks_buf *buf); /* leaves it empty and usable */
#endif
