#include "core/selector.h"

#include "core/clock.h"
#include "core/run.h"
#include "core/text.h"

#include <ctype.h>
#include <string.h>

/* Copies up to an unescaped character of `stops`, which it returns and steps over. */
static char take(const char **from, char **to, const char *stops)
{
    const char *in = *from;
    char *out = *to;
    while (*in && !strchr(stops, *in)) {
        if (*in == '\\' && in[1])
            in++;
        *out++ = *in++;
    }
    *out++ = '\0';
    *to = out;
    *from = *in ? in + 1 : in;
    return *in;
}

static int add_term(struct ks_selector *selector, struct ks_term term, const char *what,
                    struct ks_error *err)
{
    bool since = ks_text_is(term.key, "since");
    if (since || ks_text_is(term.key, "until")) {
        if (ks_date_parse(term.value, since ? &selector->since_ns : &selector->until_ns))
            return 0;
        return ks_fail(err, KS_E_INVALID,
                       "%s: %s must be a date such as 2026-03-01 or 2026-03-01T12:00:00Z, not "
                       "\"%.60s\"",
                       what, term.key, term.value);
    }
    if (ks_selector_names(selector, term.key))
        return ks_fail(err, KS_E_INVALID, "%s gives \"%.80s\" twice; a run has one value for it",
                       what, term.key);
    if (selector->term_count == KS_MAX_TERMS)
        return ks_fail(err, KS_E_INVALID, "%s has more than the limit of %d terms", what,
                       KS_MAX_TERMS);
    selector->terms[selector->term_count++] = term;
    return 0;
}

static int add_baseline(struct ks_selector *selector, const char *name, const char *what,
                        struct ks_error *err)
{
    if (ks_selector_check_name(name, err))
        return ks_fail(err, KS_E_INVALID, "%s: \"@%.80s\" is no baseline, whose %s", what, name,
                       err->message);
    if (selector->baseline_count == KS_MAX_BASELINE_TERMS)
        return ks_fail(err, KS_E_INVALID, "%s has more than the limit of %d baselines", what,
                       KS_MAX_BASELINE_TERMS);
    selector->baselines[selector->baseline_count++] = name;
    return 0;
}

int ks_selector_parse(struct ks_selector *out, const char *text, const char *what,
                      struct ks_error *err)
{
    out->run_id = out->since_ns = out->until_ns = KS_NULL;
    out->term_count = out->baseline_count = 0;
    if (!text || !*text)
        return 0;
    if (strlen(text) > KS_MAX_SELECTOR_BYTES)
        return ks_fail(err, KS_E_INVALID, "%s is longer than the limit of %d bytes", what,
                       KS_MAX_SELECTOR_BYTES);
    int64_t id;
    if (ks_text_int(text, &id) && id >= 0) {
        out->run_id = id;
        return 0;
    }
    char *next = out->text;
    for (char stop = ','; stop;) {
        text += strspn(text, " ");
        struct ks_term term = {.key = next};
        bool marked = *text == '@';
        stop = take(&text, &next, "=,");
        if (marked && stop != '=') {
            if (add_baseline(out, term.key + 1, what, err))
                return -1;
            continue;
        }
        if (stop != '=' || !*term.key)
            return ks_fail(err, KS_E_INVALID,
                           "%s: \"%.80s\" is not key=value; a selector is a run id or terms such "
                           "as precision=fp16,m=256, and a comma in a value is written \\,",
                           what, term.key);
        term.value = next;
        stop = take(&text, &next, ",");
        if (add_term(out, term, what, err))
            return -1;
    }
    return 0;
}

bool ks_selector_names(const struct ks_selector *selector, const char *key)
{
    for (size_t i = 0; i < selector->term_count; i++)
        if (ks_text_is(selector->terms[i].key, key))
            return true;
    return false;
}

int ks_selector_check_name(const char *name, struct ks_error *err)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) ||
           (length && name[length] && strchr("._-", name[length])))
        length++;
    if (length && length <= KS_MAX_NAME_BYTES && !name[length])
        return 0;
    return ks_fail_at(err, "name",
                      "name must be 1 to %d ASCII letters, digits, dots, dashes and underscores, "
                      "and begin with a letter or a digit",
                      KS_MAX_NAME_BYTES);
}

bool ks_selector_key_is_reserved(const char *key)
{
    return ks_text_index(ks_run_own_keys, key) >= 0 || ks_text_is(key, "since") ||
           ks_text_is(key, "until") || ks_text_starts(key, "env.") || ks_text_starts(key, "run.");
}
