#include "analysis/findings/rule.h"

#include "core/text.h"

#include <math.h>

void ks_find_unstable(struct ks_finding *out, const struct ks_breakdown *of)
{
    (void)out;
    (void)of;
}

void ks_find_warmup_leak(struct ks_finding *out, const struct ks_breakdown *of)
{
    (void)out;
    (void)of;
}
