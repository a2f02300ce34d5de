#include "analysis/words.h"

#include "analysis/names.h"
#include "analysis/verdict.h"

#include <math.h>
#include <stdio.h>

enum { MAX_NAME_BYTES = 64 };

struct ks_phrase ks_say_ns(double ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    struct ks_phrase out;
    size_t unit = 0;
    for (ns = fabs(ns); ns >= 999.5 && unit + 1 < KS_COUNT(units); unit++)
        ns /= 1000;
    snprintf(out.text, sizeof out.text, "%.*f %s",
             ns >= 99.95 || !unit ? 0
             : ns >= 9.995        ? 1
                                  : 2,
             ns, units[unit]);
    return out;
}

/* Never rounded to all or to nothing. */
struct ks_phrase ks_say_share(double share)
{
    struct ks_phrase out;
    double percent = 100 * fabs(share);
    if (percent > 0 && percent < 0.05)
        snprintf(out.text, sizeof out.text, "under 0.1 %%");
    else if (percent > 99.5 && percent < 100 - 1e-6)
        snprintf(out.text, sizeof out.text, "%.1f %%", fmin(percent, 99.9));
    else
        snprintf(out.text, sizeof out.text, "%.*f %%", percent > 0 && percent < 9.95, percent);
    return out;
}

struct ks_phrase ks_say_name(const char *name)
{
    struct ks_phrase out;
    ks_name_shorten(out.text, MAX_NAME_BYTES + 1, name);
    return out;
}

json_t *ks_json_from_ns(double ns)
{
    return isnan(ns) ? json_null() : json_integer(ks_whole_ns(ns));
}
