#include "analysis/findings/rule.h"

#include "core/text.h"

#include <math.h>

void ks_find_tactic_changed(struct ks_finding *out, const struct ks_explanation *of)
{
    (void)out;
    (void)of;
}

void ks_find_same_kernel_slower(struct ks_finding *out, const struct ks_explanation *of)
{
    (void)out;
    (void)of;
}

void ks_find_same_kernel_faster(struct ks_finding *out, const struct ks_explanation *of)
{
    (void)out;
    (void)of;
}

void ks_find_layer_changed(struct ks_finding *out, const struct ks_explanation *of)
{
    (void)out;
    (void)of;
}

void ks_find_work_changed(struct ks_finding *out, const struct ks_explanation *of)
{
    (void)out;
    (void)of;
}

void ks_find_conversion_overhead(struct ks_finding *out, const struct ks_explanation *of)
{
    (void)out;
    (void)of;
}

void ks_find_copies_changed(struct ks_finding *out, const struct ks_explanation *of)
{
    (void)out;
    (void)of;
}

void ks_find_overlap(struct ks_finding *out, const struct ks_explanation *of)
{
    (void)out;
    (void)of;
}

void ks_find_unexplained(struct ks_finding *out, const struct ks_explanation *of)
{
    (void)out;
    (void)of;
}
