/* What a model costs before its first iteration, which no verdict counts. */
#include "analysis/findings/changes.h"

#include <math.h>

/* Such steps are timed once, and caches move them by tens of percent. */
static const double least_ratio = 2, least_change_ns = 1e9;

static const struct {
    const char *figure, *verb;
} steps[] = {{"read_ns", "read"},
             {"compile_ns", "compile"},
             {"load_ns", "load"},
             {"initialization_ns", "initialise"}};

void ks_find_setup_differs(struct ks_finding *out, const struct ks_explanation *of)
{
    /* A run with that note loaded an engine that it had built before. */
    if (ks_pair_is_twins(of->pair) || !json_object_get(of->pair->base->head.notes, "engine") !=
                                          !json_object_get(of->pair->test->head.notes, "engine"))
        return;
    for (size_t i = 0; i < KS_COUNT(steps); i++) {
        double base_ns = ks_json_real(of->pair->base->head.figures, steps[i].figure),
               test_ns = ks_json_real(of->pair->test->head.figures, steps[i].figure);
        if (!(base_ns > 0 && test_ns > 0) || fabs(test_ns - base_ns) < least_change_ns ||
            fabs(log(test_ns / base_ns)) < log(least_ratio))
            continue;
        ks_buf_puts(&out->message,
                    out->message.size ? ", and" : "Before the first iteration, the model takes");
        ks_buf_printf(&out->message, " %s against %s to %s", ks_say_ns(base_ns).text,
                      ks_say_ns(test_ns).text, steps[i].verb);
        ks_add_evidence(out, json_pack("{s{so so}}", steps[i].figure, "base",
                                       ks_json_from_ns(base_ns), "test", ks_json_from_ns(test_ns)));
    }
    ks_buf_puts(&out->message, out->message.size ? "." : "");
}
