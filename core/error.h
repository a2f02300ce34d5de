/* A failure that can cross threads and processes and end in an HTTP reply.
 * Functions that take a ks_error return 0, or -1 with it filled. */
#ifndef KS_ERROR_H
#define KS_ERROR_H
#include "core/base.h"

enum ks_code {
    KS_E_FAILED,
    KS_E_INVALID,
    KS_E_NOT_FOUND,
    KS_E_METHOD,
    KS_E_CONFLICT,
    KS_E_UNAUTHORIZED,
    KS_E_FORBIDDEN,
    KS_E_TOO_LARGE,
    KS_E_BUSY,
    KS_E_UNREACHABLE, /* the client found no daemon */
    KS_E_NO_SPACE,
    KS_E_NO_MEMORY,
    KS_E_UNSUPPORTED,
    KS_E_TIMEOUT,     /* one step took too long */
    KS_E_INTERRUPTED, /* the whole job must stop: cancel, shutdown or its time limit */
    KS_E_TRUNCATED,   /* the trace lost records */
    KS_E_EMPTY,       /* the trace holds no kernel */
    KS_E_UNTRACED,    /* the tracer could not attach */
    KS_E_LOST,        /* the GPU has fallen off the bus */
    KS_E_UNAVAILABLE, /* the fleet's database is away */
};
extern const char *const ks_code_names[];

struct ks_error {
    enum ks_code code;
    char message[768]; /* always valid UTF-8 */
    char field[128];   /* the part of the input that is at fault, such as params.m, or "" */
};

/* The arguments may include err->message, to add context to it. It empties the field. */
KS_PRINTF(3) void ks_error_set(struct ks_error *err, enum ks_code code, const char *format, ...);

/* Sets the field of an error that is filled. The arguments may include err->field. */
KS_PRINTF(2) void ks_error_blame(struct ks_error *err, const char *format, ...);

#define ks_fail(...) (ks_error_set(__VA_ARGS__), -1)
#define ks_blame(...) (ks_error_blame(__VA_ARGS__), -1)
#define ks_fail_at(err, field, ...) \
    (ks_error_set(err, KS_E_INVALID, __VA_ARGS__), ks_blame(err, "%s", field))
#define ks_fail_memory(err) ks_fail(err, KS_E_NO_MEMORY, "the host is out of memory")
#endif
