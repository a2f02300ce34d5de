#include "analysis/findings/rule.h"

#include "core/text.h"

#include <math.h>

void ks_find_throttled_pair(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_pair *pair = of->pair;
    const struct ks_run_head *base = &pair->base->head, *test = &pair->test->head;
    const char *why = test->throttle && *test->throttle ? test->throttle : base->throttle;
    if (pair->verdict == KS_INCOMPARABLE || !why || !*why || base->sm_mhz.median <= 0 ||
        test->sm_mhz.median <= 0)
        return;
    ks_buf_printf(&out->message,
                  "The GPU held its clock down (%s): base ran at %lld MHz and test at %lld MHz.",
                  why, (long long)base->sm_mhz.median, (long long)test->sm_mhz.median);
    out->evidence = json_pack("{sI sI}", "base_mhz", (json_int_t)base->sm_mhz.median, "test_mhz",
                              (json_int_t)test->sm_mhz.median);
}

void ks_find_throttled(struct ks_finding *out, const struct ks_breakdown *of)
{
    (void)out;
    (void)of;
}
