#include "analysis/findings/rule.h"

#include "core/text.h"

#include <math.h>

void ks_find_capped_gain(struct ks_finding *out, const struct ks_explanation *of)
{
    (void)out;
    (void)of;
}
