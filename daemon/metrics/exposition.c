#include "daemon/metrics/exposition.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum { SERIES_SIZE = 256 };

void ks_expose_family(struct ks_buf *out, const char *name, const char *type, const char *help)
{
    ks_buf_printf(out, "# HELP kernscope_%s %s.\n# TYPE kernscope_%s %s\n", name, help, name, type);
}

void ks_expose(struct ks_buf *out, double value, const char *series, ...)
{
    if (isnan(value))
        return;
    char text[SERIES_SIZE];
    va_list arguments;
    va_start(arguments, series);
    vsnprintf(text, sizeof text, series, arguments);
    va_end(arguments);
    ks_buf_printf(out, "kernscope_%s %.15g\n", text, value);
}

void ks_expose_gauge(struct ks_buf *out, const char *name, const char *help, double value)
{
    ks_expose_family(out, name, "gauge", help);
    ks_expose(out, value, "%s", name);
}

void ks_expose_counts(struct ks_buf *out, const char *name, const char *help, const char *label,
                      const char *const *names, const int64_t *counts)
{
    ks_expose_family(out, name, "gauge", help);
    for (size_t i = 0; names[i]; i++)
        ks_expose(out, (double)counts[i], "%s{%s=\"%s\"}", name, label, names[i]);
}
