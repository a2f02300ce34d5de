#include "analysis/findings/rule.h"

#include "core/text.h"

#include <math.h>

void ks_find_feature_not_used(struct ks_finding *out, const struct ks_breakdown *of)
{
    (void)out;
    (void)of;
}
