#include "analysis/findings/rule.h"

#include "core/text.h"

#include <math.h>

void ks_find_host_bound_pair(struct ks_finding *out, const struct ks_explanation *of)
{
    (void)out;
    (void)of;
}

void ks_find_host_bound(struct ks_finding *out, const struct ks_breakdown *of)
{
    (void)out;
    (void)of;
}
