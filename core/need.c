#include "core/need.h"

#include "core/device.h"
#include "core/node.h"
#include "core/program.h"
#include "core/text.h"

#include <stdio.h>
#include <strings.h>

int ks_kind_in_name(const char *name)
{
    if (ks_text_is(name, "cpu"))
        return KS_DEVICE_CPU;
    for (int kind = KS_DEVICE_GPU; kind < KS_DEVICE_KINDS; kind++) {
        size_t length = strlen(ks_device_kind_names[kind]);
        if (ks_text_starts(name, ks_device_kind_names[kind]) && name[length] == ':' &&
            name[length + 1] && !name[length + 1 + strspn(name + length + 1, "0123456789")])
            return kind;
    }
    return -1;
}

bool ks_offer_is_called(const struct ks_offer *offer, const char *name)
{
    return ks_text_is(offer->name, name) || strcasecmp(offer->uuid, name) == 0;
}

static int add_abilities(json_t *abilities, const struct ks_jobspec *spec, size_t arm,
                         struct ks_error *err)
{
    const struct ks_workload *workload = spec->arm_specs[arm].workload;
    if (workload != &ks_recipe_workload)
        return ks_json_put(abilities, workload->name, json_true(), err);
    for (size_t point = 0; point < spec->point_count; point++) {
        json_auto_t *params = ks_jobspec_params(spec, point, arm);
        const char *recipe = ks_json_text(params, "recipe");
        json_auto_t *ability = json_sprintf("recipe %s", recipe ? recipe : "");
        if (!params || !ability ||
            json_object_set(abilities, json_string_value(ability), json_true()))
            return ks_fail_memory(err);
    }
    return 0;
}

static int add_named(json_t *named, const struct ks_jobspec *spec, size_t index,
                     struct ks_error *err)
{
    const struct ks_arm_spec *arm = &spec->arm_specs[index];
    for (size_t i = 0; i < (arm->device ? 1 : json_array_size(arm->devices)); i++) {
        const char *name =
            arm->device ? arm->device : json_string_value(json_array_get(arm->devices, i));
        if ((!json_object_get(named, name) && ks_json_put(named, name, json_object(), err)) ||
            add_abilities(json_object_get(named, name), spec, index, err))
            return -1;
    }
    return 0;
}

/* A target speaks of a job's GPU, rather than of the CPU that it is set against. */
static const char *first_accelerator(json_t *named)
{
    const char *name;
    json_t *unused;
    json_object_foreach (named, name, unused)
        if (!ks_text_begins(name, "cpu"))
            return name;
    return json_object_iter_key(json_object_iter(named));
}

int ks_need_of(json_t **out, const struct ks_jobspec *spec, struct ks_error *err)
{
    json_auto_t *terms = json_array(), *runs = json_object(), *named = json_object();
    unsigned kinds = (1U << KS_DEVICE_KINDS) - 1;
    if (ks_target_parse(terms, spec->target, "target", err))
        return -1;
    for (size_t i = 0; i < spec->arm_count; i++) {
        const struct ks_arm_spec *arm = &spec->arm_specs[i];
        bool own = arm->device || arm->devices;
        kinds &= own ? kinds : arm->workload->devices;
        if (own ? add_named(named, spec, i, err) : add_abilities(runs, spec, i, err))
            return -1;
    }
    const char *device = !json_object_size(runs)            ? first_accelerator(named)
                         : ks_text_is(spec->device, "auto") ? NULL
                                                            : spec->device;
    *out = json_pack("{ss* sO ss* si sO sO}", "target", spec->target, "terms", terms, "device",
                     device, "kinds", (int)kinds, "runs", runs, "named", named);
    return *out ? 0 : ks_fail_memory(err);
}

void ks_need_relax(json_t *need)
{
    const char *name;
    json_t *abilities;
    json_object_clear(json_object_get(need, "runs"));
    json_object_foreach (json_object_get(need, "named"), name, abilities)
        json_object_clear(abilities);
}

bool ks_offer_runs(const struct ks_offer *offer, const char *ability)
{
    size_t length = strlen(ability);
    for (const char *at = offer->abilities; at && (at = strchr(at, '\n'));)
        if (strncmp(++at, ability, length) == 0 && at[length] == '\n')
            return true;
    return false;
}

static const char *lacked(const struct ks_offer *offer, json_t *abilities)
{
    const char *name;
    json_t *unused;
    json_object_foreach (abilities, name, unused)
        if (!ks_offer_runs(offer, name))
            return name;
    return NULL;
}

struct machine {
    const struct ks_offer *first, *end;
};

static struct machine machine_of(const struct ks_list *offers, size_t index)
{
    const struct ks_offer *all = offers->items, *own = &all[index];
    struct machine machine = {own, own};
    while (machine.first > all && machine.first[-1].node == own->node)
        machine.first--;
    while (machine.end < all + offers->count && machine.end->node == own->node)
        machine.end++;
    return machine;
}

static bool is_named(const struct ks_offer *offer, json_t *named)
{
    const char *name;
    json_t *unused;
    json_object_foreach (named, name, unused)
        if (ks_offer_is_called(offer, name))
            return true;
    return false;
}

/* Beside an arm that names its device, "auto" means another one of the kind if there is any. */
static bool yields(const struct ks_list *offers, size_t index, json_t *named)
{
    const struct ks_offer *offer = ks_list_at(offers, index);
    if (!is_named(offer, named))
        return false;
    struct machine machine = machine_of(offers, index);
    for (const struct ks_offer *other = machine.first; other < machine.end; other++)
        if (other->available && other->kind == offer->kind && !is_named(other, named))
            return true;
    return false;
}

/* `why` may be NULL. */
static bool is_able(struct ks_error *why, const json_t *need, const struct ks_list *offers,
                    size_t index)
{
    const struct ks_offer *offer = ks_list_at(offers, index), *peer = offer;
    const char *missing = lacked(offer, json_object_get(need, "runs")), *name;
    json_t *abilities;
    json_object_foreach (missing ? NULL : json_object_get(need, "named"), name, abilities) {
        struct machine machine = machine_of(offers, index);
        for (peer = machine.first; peer < machine.end; peer++)
            if ((peer->available || peer == offer) && ks_offer_is_called(peer, name))
                break;
        if (peer == machine.end && why)
            ks_error_set(why, KS_E_INVALID, "%s has no %s that takes jobs", offer->host, name);
        if (peer == machine.end)
            return false;
        if ((missing = lacked(peer, abilities)))
            break;
    }
    if (missing && why)
        ks_error_set(why, KS_E_INVALID, "%s on %s cannot run %s; GET /api/v1/workloads says why",
                     peer->name, peer->host, missing);
    return !missing;
}

enum ks_fit ks_need_fit(const json_t *need, const struct ks_list *offers, size_t index)
{
    const struct ks_offer *offer = ks_list_at(offers, index);
    const char *device = ks_json_text(need, "device");
    if (need && (device ? !ks_offer_is_called(offer, device)
                        : !(ks_json_int(need, "kinds") >> offer->kind & 1) ||
                              yields(offers, index, json_object_get(need, "named"))))
        return KS_FIT_OTHER;
    if (!ks_target_matches(json_object_get(need, "terms"), offer))
        return KS_FIT_OTHER;
    if (!offer->available && !offer->lost)
        return KS_FIT_UNAVAILABLE;
    if (!is_able(NULL, need, offers, index))
        return KS_FIT_UNABLE;
    return offer->available && offer->node_state == KS_NODE_UP ? KS_FIT_READY : KS_FIT_RESTING;
}

void ks_need_obstacle(struct ks_error *why, const json_t *need, const struct ks_list *offers,
                      size_t index)
{
    const struct ks_offer *offer = ks_list_at(offers, index);
    if (!offer->available)
        ks_error_set(why, KS_E_INVALID, "%s on %s is not available: %s", offer->name, offer->host,
                     offer->reason ? offer->reason : "it gave no reason");
    else if (is_able(why, need, offers, index))
        ks_error_set(why, KS_E_INVALID, "the node %s %s %s", offer->host,
                     offer->node_state == KS_NODE_LEFT ? "has" : "is",
                     ks_node_state_names[offer->node_state]);
}

void ks_need_cause(struct ks_error *why, const json_t *need, const struct ks_list *offers)
{
    size_t nearest = 0;
    enum ks_fit best = KS_FIT_OTHER;
    for (size_t i = 0; i < offers->count; i++) {
        enum ks_fit fit = ks_need_fit(need, offers, i);
        nearest = fit > best ? i : nearest;
        best = fit > best ? fit : best;
    }
    if (best != KS_FIT_OTHER)
        ks_need_obstacle(why, need, offers, nearest);
    else if (!ks_target_explain(why, json_object_get(need, "terms"), offers))
        ks_error_set(why, KS_E_INVALID, "no node%s has the device that the job needs",
                     json_object_get(need, "target") ? " that matches" : "");
}

void ks_need_describe_wait(struct ks_error *out, const json_t *need, const struct ks_list *offers)
{
    const char *device = ks_json_text(need, "device"), *target = ks_json_text(need, "target");
    struct ks_buf what = KS_BUF(256);
    struct ks_error why;
    ks_need_cause(&why, need, offers);
    for (int kind = 0; !device && kind < KS_DEVICE_KINDS; kind++)
        if (ks_json_int(need, "kinds") >> kind & 1)
            ks_buf_join(&what, " or ", ks_device_kind_names[kind]);
    if (device)
        ks_buf_puts(&what, device);
    size_t own = what.size;
    const char *name;
    json_t *unused;
    json_object_foreach (json_object_get(need, "named"), name, unused)
        if (!ks_text_is(name, device))
            ks_buf_join(&what, " and ", name);
    ks_error_set(out, KS_E_BUSY, "waiting for %s%s%.200s, which %s available now: %s",
                 ks_buf_text(&what), target ? " with " : "", target ? target : "",
                 what.size > own ? "are not all" : "is not", why.message);
    ks_buf_free(&what);
}

void ks_need_anchor(char out[KS_ANCHOR_SIZE], const json_t *need, const struct ks_list *offers)
{
    const char *device = ks_json_text(need, "device"), *anchor = KS_ANCHOR_ANY;
    const char *host = ks_target_host(json_object_get(need, "terms"));
    for (int kind = 0; kind < KS_DEVICE_KINDS; kind++)
        if (device ? ks_kind_in_name(device) == kind : ks_json_int(need, "kinds") == 1 << kind)
            anchor = ks_device_kind_names[kind];
    for (size_t i = 0; device && ks_kind_in_name(device) < 0 && i < offers->count; i++) {
        const struct ks_offer *offer = ks_list_at(offers, i);
        anchor = ks_offer_is_called(offer, device) ? offer->uuid : anchor;
    }
    snprintf(out, KS_ANCHOR_SIZE, "%s%s", host ? KS_ANCHOR_HOST : "", host ? host : anchor);
    ks_text_make_utf8(out);
}
