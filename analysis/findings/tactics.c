#include "analysis/findings/rule.h"

#include "core/text.h"

#include <math.h>

void ks_find_better_tactic(struct ks_finding *out, const struct ks_breakdown *of)
{
    (void)out;
    (void)of;
}
