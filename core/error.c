#include "core/error.h"

#include "core/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *const ks_code_names[] = {
    [KS_E_FAILED] = "failed",
    [KS_E_INVALID] = "invalid",
    [KS_E_NOT_FOUND] = "not_found",
    [KS_E_METHOD] = "method_not_allowed",
    [KS_E_CONFLICT] = "conflict",
    [KS_E_UNAUTHORIZED] = "unauthorized",
    [KS_E_FORBIDDEN] = "forbidden",
    [KS_E_TOO_LARGE] = "too_large",
    [KS_E_BUSY] = "busy",
    [KS_E_UNREACHABLE] = "unreachable",
    [KS_E_NO_SPACE] = "no_space",
    [KS_E_NO_MEMORY] = "out_of_memory",
    [KS_E_UNSUPPORTED] = "unsupported",
    [KS_E_TIMEOUT] = "timeout",
    [KS_E_INTERRUPTED] = "interrupted",
    [KS_E_TRUNCATED] = "truncated",
    [KS_E_EMPTY] = "empty",
    [KS_E_UNTRACED] = "untraced",
    [KS_E_LOST] = "device_lost",
    [KS_E_UNAVAILABLE] = "store_unavailable",
    NULL,
};

/* By way of a copy, since the arguments may point into `out`. */
__attribute__((format(printf, 3, 0))) static void fill(char *out, size_t size, const char *format,
                                                       va_list args)
{
    char text[sizeof((struct ks_error *)NULL)->message] = "";
    vsnprintf(text, size, format, args);
    ks_text_make_utf8(text);
    memcpy(out, text, size);
}

void ks_error_set(struct ks_error *err, enum ks_code code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fill(err->message, sizeof err->message, format, args);
    va_end(args);
    err->code = code;
    *err->field = '\0';
}

void ks_error_blame(struct ks_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fill(err->field, sizeof err->field, format, args);
    va_end(args);
}
