/* Writes Prometheus's text format. Names and labels come from the program's own tables and from its
 * names for devices, and never from users, so that nothing needs escaping. */
#ifndef KS_EXPOSITION_H
#define KS_EXPOSITION_H
#include "core/buf.h"

#define KS_EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Both put "kernscope_" before the name. A family's samples follow it directly. `series` is the
 * name with any labels. A value that is NaN was not measured, and is left out. */
void ks_expose_family(struct ks_buf *out, const char *name, const char *type, const char *help);
KS_PRINTF(3) void ks_expose(struct ks_buf *out, double value, const char *series, ...);

/* A whole family: one without labels, and one with a sample for each of `names`. */
void ks_expose_gauge(struct ks_buf *out, const char *name, const char *help, double value);
void ks_expose_counts(struct ks_buf *out, const char *name, const char *help, const char *label,
                      const char *const *names, const int64_t *counts);
#endif
