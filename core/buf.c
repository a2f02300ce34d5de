#include "core/buf.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool ks_buf_reserve(struct ks_buf *buf, size_t more)
{
    if (buf->over_limit || buf->no_memory)
        return false;
    if (more > buf->limit - buf->size) {
        buf->over_limit = true;
        return false;
    }
    if (buf->data && buf->size + more < buf->capacity)
        return true;
    size_t capacity = buf->capacity ? buf->capacity : 128;
    while (capacity <= buf->size + more)
        capacity *= 2;
    char *data = realloc(buf->data, capacity);
    if (!data) {
        buf->no_memory = true;
        return false;
    }
    buf->data = data;
    buf->capacity = capacity;
    return true;
}

void ks_buf_puts(struct ks_buf *buf, const char *text)
{
    ks_buf_add(buf, text, strlen(text));
}

void ks_buf_printf(struct ks_buf *buf, const char *format, ...)
{
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    int size = vsnprintf(NULL, 0, format, args);
    if (size > 0 && ks_buf_reserve(buf, (size_t)size))
        buf->size += (size_t)vsnprintf(buf->data + buf->size, (size_t)size + 1, format, again);
    va_end(again);
    va_end(args);
}

void ks_buf_join(struct ks_buf *buf, const char *separator, const char *text)
{
    if (buf->size)
        ks_buf_puts(buf, separator);
    ks_buf_puts(buf, text);
}

const char *ks_buf_text(const struct ks_buf *buf)
{
    return buf->data ? buf->data : "";
}

int ks_buf_check(const struct ks_buf *buf, const char *what, struct ks_error *err)
{
    if (buf->over_limit)
        return ks_fail(err, KS_E_TOO_LARGE, "%s is larger than the limit of %zu bytes", what,
                       buf->limit);
    return buf->no_memory ? ks_fail_memory(err) : 0;
}

int ks_buf_read_file(struct ks_buf *buf, const char *path, struct ks_error *err)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return ks_fail(err, KS_E_NOT_FOUND, "cannot open %s: %s", path, strerror(errno));
    char chunk[4096];
    size_t got;
    while (!buf->over_limit && !buf->no_memory && (got = fread(chunk, 1, sizeof chunk, file)))
        ks_buf_add(buf, chunk, got);
    int status = ferror(file)
                     ? ks_fail(err, KS_E_INVALID, "cannot read %s: %s", path, strerror(errno))
                     : ks_buf_check(buf, path, err);
    if (file != stdin)
        fclose(file);
    return status;
}

void ks_buf_free(struct ks_buf *buf)
{
    free(buf->data);
    *buf = KS_BUF(buf->limit);
}
