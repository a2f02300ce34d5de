#include "analysis/pairing.h"

#include "core/text.h"

#include <stdlib.h>
#include <string.h>

const char *const ks_setup_keys[] = {"workload", "device", "host", "device_uuid", NULL};

enum { MAX_SIGNATURE_BYTES = 1 << 16 };

static int start(struct ks_pairing *pairing, struct ks_error *err)
{
    *pairing = (struct ks_pairing){
        .on = json_array(), .unpaired = json_array(), .superseded = json_array()};
    return pairing->on && pairing->unpaired && pairing->superseded ? 0 : ks_fail_memory(err);
}

void ks_pairing_clear(struct ks_pairing *pairing)
{
    free(pairing->matches);
    json_decref(pairing->on);
    json_decref(pairing->unpaired);
    json_decref(pairing->superseded);
    *pairing = (struct ks_pairing){0};
}

static int add_match(struct ks_pairing *pairing, const struct ks_run_head *base,
                     const struct ks_run_head *test, struct ks_error *err)
{
    struct ks_match *matches =
        ks_array_grow(pairing->matches, pairing->count, &pairing->capacity, sizeof *matches, err);
    if (!matches)
        return -1;
    pairing->matches = matches;
    matches[pairing->count++] = (struct ks_match){base->id, test->id};
    return 0;
}

json_t *ks_pairing_key(const json_t *on, const struct ks_run_head *head)
{
    json_auto_t *object = json_object();
    for (size_t i = 0; i < json_array_size(on); i++) {
        char scratch[KS_SCALAR_SIZE];
        const char *key = json_string_value(json_array_get(on, i));
        json_t *typed = ks_run_value(head, key);
        json_t *value =
            typed ? json_incref(typed) : json_pack("s?", ks_run_key(head, key, scratch));
        if (json_object_set_new(object, key, value))
            return NULL;
    }
    return json_incref(object);
}

/* Appends a value in a form that no other value, nor absence, shares. */
static void sign(struct ks_buf *signature, const struct ks_run_head *head, const char *key)
{
    char scratch[KS_SCALAR_SIZE];
    const char *text = ks_run_key(head, key, scratch);
    if (text)
        ks_buf_printf(signature, "%zu:%s", strlen(text), text);
    else
        ks_buf_puts(signature, "-");
}

/* A parameter that both runs have, with different values, or the workload; or NULL. */
static const char *other_point(const struct ks_run_head *old, const struct ks_run_head *newer)
{
    const char *key;
    json_t *value;
    json_object_foreach (old->params, key, value) {
        char first[KS_SCALAR_SIZE], second[KS_SCALAR_SIZE];
        const char *text = ks_json_scalar(json_object_get(newer->params, key), second);
        if (text && !ks_text_is(text, ks_json_scalar(value, first)))
            return key;
    }
    return old->workload && newer->workload && !ks_text_is(old->workload, newer->workload)
               ? "workload"
               : NULL;
}

/* Maps each distinct signature over `keys` to the index of its newest run. If `superseded` is
 * given, the others are listed there. `chosen` keys are the user's word on what a point is. */
static int index_side(json_t *index, const struct ks_list *heads, const json_t *keys, bool chosen,
                      json_t *superseded, const char *side, struct ks_error *err)
{
    int status = 0;
    for (int pass = 0; pass < (superseded ? 2 : 1); pass++) {
        for (size_t i = 0; i < heads->count && !status; i++) {
            const struct ks_run_head *head = ks_list_at(heads, i);
            struct ks_buf signature = KS_BUF(MAX_SIGNATURE_BYTES);
            for (size_t k = 0; k < json_array_size(keys); k++)
                sign(&signature, head, json_string_value(json_array_get(keys, k)));
            int64_t at = ks_json_int(index, ks_buf_text(&signature));
            const struct ks_run_head *held = at == KS_NULL ? NULL : ks_list_at(heads, (size_t)at);
            bool newer = !held || head->measured_at > held->measured_at ||
                         (head->measured_at == held->measured_at && head->id > held->id);
            status = ks_buf_check(&signature, "a pairing key", err);
            if (!status && newer)
                status = ks_json_put(index, ks_buf_text(&signature), json_integer((int64_t)i), err);
            else if (!status && pass == 1 && held != head)
                status = ks_json_push(superseded,
                                      json_pack("{sI ss sI ss*}", "run", (json_int_t)head->id,
                                                "side", side, "by", (json_int_t)held->id, "differs",
                                                chosen ? NULL : other_point(head, held)),
                                      err);
            ks_buf_free(&signature);
        }
    }
    return status;
}

/* Adds the key to `on` if the two sides have any value of it in common. */
static int add_if_shared(json_t *on, const char *key, const struct ks_list *base,
                         const struct ks_list *test, struct ks_error *err)
{
    json_auto_t *keys = json_pack("[s]", key), *in_base = json_object(), *in_test = json_object();
    if (!keys)
        return ks_fail_memory(err);
    if (index_side(in_base, base, keys, true, NULL, NULL, err) ||
        index_side(in_test, test, keys, true, NULL, NULL, err))
        return -1;
    const char *signature;
    json_t *unused;
    json_object_foreach (in_base, signature, unused)
        if (json_object_get(in_test, signature))
            return ks_json_push(on, json_string(key), err);
    return 0;
}

static int derive_on(json_t *on, const struct ks_list *const sides[2],
                     const struct ks_selector *const selectors[2], struct ks_error *err)
{
    json_auto_t *keys = json_object();
    for (int s = 0; s < 2; s++) {
        for (size_t i = 0; i < sides[s]->count; i++) {
            const struct ks_run_head *head = ks_list_at(sides[s], i);
            if (head->params && json_object_update_missing(keys, head->params))
                return ks_fail_memory(err);
        }
    }
    for (size_t i = 0; ks_setup_keys[i]; i++)
        if (ks_json_put(keys, ks_setup_keys[i], json_true(), err))
            return -1;
    const char *key;
    json_t *unused;
    json_object_foreach (keys, key, unused) {
        bool named = ks_selector_names(selectors[0], key) || ks_selector_names(selectors[1], key);
        if (!named && add_if_shared(on, key, sides[0], sides[1], err))
            return -1;
    }
    return 0;
}

static bool any_has(const struct ks_list *heads, const char *key)
{
    char scratch[KS_SCALAR_SIZE];
    for (size_t i = 0; i < heads->count; i++)
        if (ks_run_key(ks_list_at(heads, i), key, scratch))
            return true;
    return false;
}

/* A mistyped key would be absent everywhere, and so would silently pair everything. The keys of
 * the set-up are no mistakes, and a reply lists them even if no run has them. */
static int parse_on(json_t *on, const char *text, const struct ks_list *const sides[2],
                    struct ks_error *err)
{
    for (size_t length; *text; text += length + (text[length] == ',')) {
        length = strcspn(text, ",");
        json_t *key = json_stringn(text, length);
        if (ks_json_push(on, key, err))
            return -1;
        const char *name = json_string_value(key);
        if (ks_text_index(ks_setup_keys, name) < 0 && !any_has(sides[0], name) &&
            !any_has(sides[1], name))
            return ks_fail(err, KS_E_INVALID,
                           "on: none of the selected runs has a key \"%.80s\"; name parameters or "
                           "labels that they have",
                           name);
    }
    return 0;
}

static int add_unpaired(struct ks_pairing *pairing, const struct ks_run_head *head,
                        const char *side, struct ks_error *err)
{
    return ks_json_push(pairing->unpaired,
                        json_pack("{sI ss so ss}", "run", (json_int_t)head->id, "side", side, "key",
                                  ks_pairing_key(pairing->on, head), "status",
                                  ks_run_status_names[head->status]),
                        err);
}

static const struct ks_run_head *head_at(const struct ks_list *heads, const json_t *index)
{
    return ks_list_at(heads, (size_t)json_integer_value(index));
}

static int by_base(const void *a, const void *b)
{
    return ks_order(((const struct ks_match *)a)->base, ((const struct ks_match *)b)->base);
}

int ks_pair_selections(struct ks_pairing *out, const struct ks_list *base,
                       const struct ks_selector *base_selector, const struct ks_list *test,
                       const struct ks_selector *test_selector, const char *on,
                       struct ks_error *err)
{
    const struct ks_list *const sides[] = {base, test};
    const struct ks_selector *const selectors[] = {base_selector, test_selector};
    bool two_ids = base_selector->run_id != KS_NULL && test_selector->run_id != KS_NULL;
    if (start(out, err))
        return -1;
    if (!two_ids &&
        (on ? parse_on(out->on, on, sides, err) : derive_on(out->on, sides, selectors, err)))
        return -1;

    json_auto_t *in_base = json_object(), *in_test = json_object();
    if (index_side(in_base, base, out->on, on != NULL, out->superseded, "base", err) ||
        index_side(in_test, test, out->on, on != NULL, out->superseded, "test", err))
        return -1;
    const char *signature;
    json_t *index;
    json_object_foreach (in_base, signature, index) {
        const json_t *other = json_object_get(in_test, signature);
        if (other ? add_match(out, head_at(base, index), head_at(test, other), err)
                  : add_unpaired(out, head_at(base, index), "base", err))
            return -1;
    }
    if (out->count) /* in the order of storing, which for one job is its sweep's */
        qsort(out->matches, out->count, sizeof *out->matches, by_base);
    json_object_foreach (in_test, signature, index)
        if (!json_object_get(in_base, signature) &&
            add_unpaired(out, head_at(test, index), "test", err))
            return -1;
    return 0;
}

int ks_pair_arms(struct ks_pairing *out, const struct ks_list *heads, const json_t *sweep,
                 bool by_device, struct ks_error *err)
{
    if (start(out, err))
        return -1;
    const char *key;
    json_t *unused;
    if (by_device && (ks_json_push(out->on, json_string("host"), err) ||
                      ks_json_push(out->on, json_string("device_uuid"), err)))
        return -1;
    json_object_foreach ((json_t *)sweep, key, unused)
        if (ks_json_push(out->on, json_string(key), err))
            return -1;
    const struct ks_run_head *baseline = NULL;
    for (size_t i = 0; i < heads->count; i++) {
        const struct ks_run_head *head = ks_list_at(heads, i);
        if (head->arm == 0)
            baseline = head;
        else if (baseline && baseline->point == head->point &&
                         (!by_device || ks_runs_are_together(baseline, head))
                     ? add_match(out, baseline, head, err)
                     : add_unpaired(out, head, "test", err))
            return -1;
    }
    return 0;
}

bool ks_pairing_is_gap(const json_t *entry)
{
    const char *status = ks_json_text(entry, "status");
    if (json_object_get(entry, "by"))
        return json_object_get(entry, "differs");
    return ks_text_is(ks_json_text(entry, "side"), "base") || (status && !ks_text_is(status, "ok"));
}

size_t ks_pairing_gaps(const struct ks_pairing *pairing)
{
    const json_t *lists[] = {pairing->unpaired, pairing->superseded};
    size_t gaps = 0;
    for (size_t list = 0; list < KS_COUNT(lists); list++)
        for (size_t i = 0; i < json_array_size(lists[list]); i++)
            gaps += ks_pairing_is_gap(json_array_get(lists[list], i));
    return gaps;
}

static bool agree(const char *a, const char *b)
{
    return a == b || ks_text_is(a, b);
}

/* Any run file can claim a pairing. One name for two devices means two machines. */
bool ks_runs_are_together(const struct ks_run_head *a, const struct ks_run_head *b)
{
    return ks_text_is(a->pairing, b->pairing) && agree(a->host, b->host) &&
           agree(ks_json_text(a->environment, "host"), ks_json_text(b->environment, "host")) &&
           (!ks_text_is(a->device_name, b->device_name) || agree(a->device_uuid, b->device_uuid));
}
