#include "core/target.h"

#include "core/device.h"
#include "core/node.h"
#include "core/text.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_TERMS = 16, MAX_HINTS = 2000 };
static const char label_prefix[] = "label.";

#define KS_RECORD struct ks_offer
static const struct ks_field fields[] = {
    KS_FIELD(id, KS_F_INT),
    KS_FIELD(node, KS_F_INT),
    KS_FIELD(name, KS_F_TEXT),
    KS_FIELD(uuid, KS_F_TEXT),
    KS_FIELD(model, KS_F_TEXT),
    KS_FIELD(host, KS_F_TEXT),
    KS_FIELD(kind, KS_F_ENUM, .names = ks_device_kind_names),
    KS_FIELD(available, KS_F_FLAG),
    KS_FIELD(lost, KS_F_FLAG),
    KS_FIELD(reason, KS_F_TEXT),
    KS_FIELD(abilities, KS_F_TEXT),
    KS_FIELD(node_state, KS_F_ENUM, .names = ks_node_state_names),
    KS_FIELD(labels, KS_F_OBJECT),
};
const struct ks_schema ks_offer_schema = KS_SCHEMA("Offer", KS_RECORD, fields);

/* Moves to the next word of letters and digits, and returns its length. */
static size_t next_word(const char **text)
{
    size_t length = 0;
    while (**text && !isalnum((unsigned char)**text))
        ++*text;
    while (isalnum((unsigned char)(*text)[length]))
        length++;
    return length;
}

/* Whole words, so that A10 is no A100 and H100 no GH100. */
static bool has_words(const char *model, const char *wanted)
{
    for (size_t length; (length = next_word(&wanted)); wanted += length) {
        const char *word = model;
        size_t size;
        while ((size = next_word(&word)) &&
               (size != length || strncasecmp(word, wanted, size) != 0))
            word += size;
        if (!size)
            return false;
    }
    return true;
}

/* Only * is special. To fnmatch, Slurm's gpu[01-04] would mean something else than to its user. */
static bool fits_pattern(const char *text, const char *pattern)
{
    const char *star = NULL, *resume = NULL;
    while (*text) {
        if (*pattern == '*') {
            star = ++pattern;
            resume = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (star) {
            pattern = star;
            text = ++resume;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

/* Reads up to one of `ends`, without the spaces around it. NULL without memory. */
static json_t *take(const char **text, const char *ends)
{
    struct ks_buf piece = KS_BUF(KS_MAX_TARGET_BYTES);
    for (; **text && !strchr(ends, **text); ++*text) {
        *text += **text == '\\' && (*text)[1];
        ks_buf_add(&piece, *text, 1);
    }
    json_t *taken = piece.no_memory || piece.over_limit
                        ? NULL
                        : json_string(piece.data ? ks_text_trim(piece.data) : "");
    ks_buf_free(&piece);
    return taken;
}

static int check_value(const char *key, const char *value, const char *what, struct ks_error *err)
{
    const char *word = value;
    if (!*value)
        return ks_fail(err, KS_E_INVALID, "%s: %.80s has an empty value; write KEY=A or KEY=A|B",
                       what, key);
    if (ks_text_is(key, "kind") && ks_text_choose(ks_device_kind_names, value, "kind", err) < 0)
        return ks_fail(err, KS_E_INVALID, "%s: %s", what, err->message);
    if (ks_text_is(key, "model") && (!next_word(&word) || strchr(value, '*')))
        return ks_fail(err, KS_E_INVALID,
                       "%s: a model is given by whole words of its name, such as H100 or "
                       "\"A100 80GB\", and not as \"%.80s\"",
                       what, value);
    return 0;
}

static int add_term(json_t *terms, const char *key, bool negated, const char **text,
                    const char *ends, const char *what, struct ks_error *err)
{
    json_t *values = json_array();
    if (ks_json_push(terms, json_pack("{ss sb so}", "key", key, "not", negated, "values", values),
                     err))
        return -1;
    if (json_array_size(terms) > MAX_TERMS)
        return ks_fail(err, KS_E_INVALID, "%s has more than the limit of %d terms", what,
                       MAX_TERMS);
    for (bool more = true; more; *text += more) {
        json_t *value = take(text, ends);
        if (ks_json_push(values, value, err) ||
            check_value(key, json_string_value(value), what, err))
            return -1;
        more = **text == '|';
    }
    return 0;
}

int ks_target_add(json_t *terms, const char *key, const char *values, struct ks_error *err)
{
    return values ? add_term(terms, key, false, &values, "|", key, err) : 0;
}

int ks_target_parse(json_t *terms, const char *text, const char *what, struct ks_error *err)
{
    for (bool more = text; more; text += more) {
        const char *start = text;
        json_auto_t *name = take(&text, "!=,");
        const char *key = json_string_value(name);
        bool negated = *text == '!';
        if (!key)
            return ks_fail_memory(err);
        if (!*key || text[negated] != '=')
            return ks_fail(err, KS_E_INVALID,
                           "%s: \"%.*s\" must read KEY=VALUE, as in host=a|b,model=H100,rack!=7",
                           what, (int)ks_min((int64_t)strcspn(start, ","), 80), start);
        if (ks_text_is(key, "device") || ks_text_is(key, "device_uuid"))
            return ks_fail(err, KS_E_INVALID,
                           "%s: select by model=, or name one device in the job's own \"device\"",
                           what);
        text += negated + 1;
        if (add_term(terms, key, negated, &text, ",|", what, err))
            return -1;
        more = *text;
    }
    return 0;
}

static const char *label_of(const char *key)
{
    return key + (ks_text_starts(key, label_prefix) ? strlen(label_prefix) : 0);
}

static const char *value_of(const struct ks_offer *offer, const char *key)
{
    return ks_text_is(key, "host")    ? offer->host
           : ks_text_is(key, "model") ? offer->model
           : ks_text_is(key, "kind")  ? ks_device_kind_names[offer->kind]
                                      : ks_json_text(offer->labels, label_of(key));
}

static bool holds(const json_t *term, const struct ks_offer *offer)
{
    const char *key = ks_json_text(term, "key"), *have = value_of(offer, key);
    const json_t *values = json_object_get(term, "values");
    bool found = false, by_words = ks_text_is(key, "model");
    for (size_t i = 0; have && !found && i < json_array_size(values); i++)
        found = (by_words ? has_words : fits_pattern)(have,
                                                      json_string_value(json_array_get(values, i)));
    return found != json_is_true(json_object_get(term, "not"));
}

bool ks_target_matches(const json_t *terms, const struct ks_offer *offer)
{
    for (size_t i = 0; i < json_array_size(terms); i++)
        if (!holds(json_array_get(terms, i), offer))
            return false;
    return true;
}

static const json_t *values_for(const json_t *terms, const char *key)
{
    for (size_t i = 0; i < json_array_size(terms); i++) {
        const json_t *term = json_array_get(terms, i);
        if (ks_text_is(ks_json_text(term, "key"), key) &&
            !json_is_true(json_object_get(term, "not")))
            return json_object_get(term, "values");
    }
    return NULL;
}

bool ks_target_names(const json_t *terms, const char *key)
{
    return values_for(terms, key);
}

const char *ks_target_host(const json_t *terms)
{
    const json_t *values = values_for(terms, "host");
    const char *host = json_string_value(json_array_get(values, 0));
    return json_array_size(values) == 1 && !strchr(host, '*') ? host : NULL;
}

static void explain_term(struct ks_error *why, const json_t *term, const struct ks_list *offers)
{
    const char *key = ks_json_text(term, "key"), *name;
    json_auto_t *values = json_object(),
                *keys = json_pack("{sb sb sb}", "host", true, "model", true, "kind", true);
    json_t *unused;
    for (size_t i = 0; i < offers->count && json_object_size(values) < MAX_HINTS; i++) {
        const struct ks_offer *offer = ks_list_at(offers, i);
        if (value_of(offer, key))
            json_object_set(values, value_of(offer, key), json_true());
        json_object_update(keys, offer->labels);
    }
    bool known_key = json_object_size(values);
    struct ks_hint hint = {
        .given = known_key ? json_string_value(json_array_get(json_object_get(term, "values"), 0))
                           : label_of(key)};
    json_object_foreach (known_key ? values : keys, name, unused)
        ks_hint_offer(&hint, name);
    if (json_is_true(json_object_get(term, "not")))
        ks_error_set(why, KS_E_INVALID, "%.80s!= rules out every device", key);
    else
        ks_hint_error(&hint, known_key ? key : "node label", why);
}

bool ks_target_explain(struct ks_error *why, const json_t *terms, const struct ks_list *offers)
{
    for (size_t i = 0; i < offers->count; i++)
        if (ks_target_matches(terms, ks_list_at(offers, i)))
            return false;
    ks_error_set(why, KS_E_INVALID, "%s",
                 offers->count ? "no device meets all of the target's terms at once"
                               : "no node with devices has joined yet");
    for (size_t t = 0; offers->count && t < json_array_size(terms); t++) {
        size_t i = 0;
        while (i < offers->count && !holds(json_array_get(terms, t), ks_list_at(offers, i)))
            i++;
        if (i == offers->count) {
            explain_term(why, json_array_get(terms, t), offers);
            break;
        }
    }
    return true;
}
