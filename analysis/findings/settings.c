#include "analysis/findings/rule.h"

#include "core/text.h"

#include <math.h>

static bool asked_for(const struct ks_question *question, const char *key)
{
    for (int side = 0; side < 2; side++) {
        const struct ks_selector *selector = question->selectors[side];
        bool by_machine = ks_selector_names(selector, "device") ||
                          ks_selector_names(selector, "host") ||
                          ks_selector_names(selector, "device_uuid");
        bool implied = by_machine && (ks_text_is(key, "device_uuid") || ks_text_is(key, "host"));
        if (implied || ks_selector_names(selector, key))
            return true;
    }
    return false;
}

void ks_find_settings_differ(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_pair *pair = of->pair;
    const struct ks_question *question = pair->question;
    if (question->by_arm ||
        (question->selectors[0]->run_id != KS_NULL && question->selectors[1]->run_id != KS_NULL))
        return;
    json_t *differences = ks_pair_differences(pair), *sides;
    const char *key;
    void *position;
    json_object_foreach_safe (differences, position, key, sides) {
        if (asked_for(question, key)) {
            json_object_del(differences, key);
            continue;
        }
        const char *base = ks_json_text(sides, "base"), *test = ks_json_text(sides, "test");
        ks_buf_printf(&out->message, "%s%s (%s against %s)",
                      out->message.size ? ", " : "The runs also differ in ", key,
                      base ? base : "absent", test ? test : "absent");
    }
    if (out->message.size)
        ks_buf_puts(&out->message, ".");
    out->evidence = differences;
}
