#include "analysis/selection.h"

#include "core/text.h"

#include <math.h>
#include <string.h>

/* A number matches however it is spelt, and version 580 takes in 580.65.06. */
static bool member_matches(const json_t *object, const char *key, const char *wanted, bool version)
{
    char scratch[KS_SCALAR_SIZE];
    const char *text = ks_json_scalar(json_object_get(object, key), scratch);
    double held = ks_json_real(object, key), number;
    if (ks_text_is(text, wanted))
        return true;
    if (!isnan(held))
        return ks_text_real(wanted, &number) && fabs(number) < 0x1p53 && number == held;
    size_t length = strlen(wanted);
    return version && ks_text_starts(text, wanted) && text[length] == '.' && text[length + 1];
}

static bool term_matches(const struct ks_term *term, const struct ks_run_head *head)
{
    char scratch[KS_SCALAR_SIZE];
    if (ks_text_starts(term->key, "env."))
        return member_matches(head->environment, term->key + strlen("env."), term->value, true);
    return ks_text_is(ks_run_key(head, term->key, scratch), term->value) ||
           member_matches(head->params, term->key, term->value, false) ||
           member_matches(head->labels, term->key, term->value, false) ||
           (ks_text_is(term->key, "device") && ks_text_is(head->device_name, term->value));
}

bool ks_selector_matches(const struct ks_selector *selector, const struct ks_run_head *head)
{
    for (size_t i = 0; i < selector->term_count; i++)
        if (!term_matches(&selector->terms[i], head))
            return false;
    return (selector->run_id == KS_NULL || head->id == selector->run_id) &&
           (selector->since_ns == KS_NULL || head->measured_at >= selector->since_ns) &&
           (selector->until_ns == KS_NULL || head->measured_at < selector->until_ns);
}

int ks_newest_first(const void *a, const void *b)
{
    const struct ks_run_head *x = a, *y = b;
    return x->measured_at != y->measured_at ? ks_order(y->measured_at, x->measured_at)
                                            : ks_order(y->id, x->id);
}
