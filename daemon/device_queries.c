#include "daemon/device_queries.h"

#include "core/need.h"
#include "core/node.h"
#include "core/program.h"
#include "core/recipe.h"
#include "core/text.h"
#include "daemon/live.h"
#include "daemon/offers.h"
#include "storage/devices.h"

struct listing {
    struct ks_list offers;
    struct ks_ints chosen, counts; /* positions in `offers`, and how many each stands for */
    size_t first, end;             /* the page, within `chosen` */
    json_t *details;               /* of the page */
    int64_t own_node;
    const struct ks_settings *own_settings;
};

static const struct ks_offer *chosen_at(const struct listing *listing, size_t index)
{
    return ks_list_at(&listing->offers, (size_t)listing->chosen.items[index]);
}

/* One whose node works stands for the others, if there is any. */
static int add_distinct(struct listing *listing, json_t *groups, size_t index, struct ks_error *err)
{
    const struct ks_offer *offer = ks_list_at(&listing->offers, index);
    json_auto_t *key = json_sprintf("%s\n%s\n%lld%s", offer->name, offer->model,
                                    (long long)offer->available, offer->abilities);
    if (!key)
        return ks_fail_memory(err);
    int64_t at = ks_json_int(groups, json_string_value(key));
    if (at != KS_NULL) {
        listing->counts.items[at]++;
        if (offer->node_state < chosen_at(listing, (size_t)at)->node_state)
            listing->chosen.items[at] = (int64_t)index;
        return 0;
    }
    at = (int64_t)listing->chosen.count;
    return ks_json_put(groups, json_string_value(key), json_integer(at), err) ||
                   ks_ints_push(&listing->chosen, (int64_t)index, err) ||
                   ks_ints_push(&listing->counts, 1, err)
               ? -1
               : 0;
}

static int choose(struct listing *listing, const json_t *filter, bool distinct,
                  struct ks_error *err)
{
    json_auto_t *terms = json_array(), *groups = json_object();
    int state = ks_text_index(ks_node_state_names, ks_json_text(filter, "node_state"));
    if (ks_target_parse(terms, ks_json_text(filter, "target"), "target", err) ||
        ks_target_add(terms, "host", ks_json_text(filter, "host"), err) ||
        ks_target_add(terms, "model", ks_json_text(filter, "model"), err))
        return -1;
    for (size_t i = 0; i < listing->offers.count; i++) {
        const struct ks_offer *offer = ks_list_at(&listing->offers, i);
        if ((state < 0 || state == offer->node_state) && ks_target_matches(terms, offer) &&
            (distinct ? add_distinct(listing, groups, i, err)
                      : ks_ints_push(&listing->chosen, (int64_t)i, err)))
            return -1;
    }
    return 0;
}

/* The cursor is a position. Clear the listing whatever the result. */
static int read_listing(struct listing *out, struct ks_service *service, const json_t *filter,
                        bool distinct, struct ks_page page, struct ks_error *err)
{
    struct ks_store *store = ks_service_store(service);
    *out = (struct listing){KS_LIST(ks_offer_schema), .details = json_array(),
                            .own_settings = ks_service_settings(service),
                            .own_node = ks_service_hold_inventory(service)->node};
    ks_service_release_inventory(service);
    if (ks_devices_offers(&out->offers, store, err) || choose(out, filter, distinct, err))
        return -1;
    out->first = (size_t)ks_clamp(page.cursor, 0, (int64_t)out->chosen.count);
    out->end = (size_t)ks_min((int64_t)out->first + page.limit, (int64_t)out->chosen.count);
    struct ks_ints ids = {0};
    bool failed = false;
    for (size_t i = out->first; !failed && i < out->end; i++)
        failed = ks_ints_push(&ids, chosen_at(out, i)->id, err);
    failed = failed || ks_devices_details(out->details, store, &ids, err);
    ks_ints_free(&ids);
    return failed ? -1 : 0;
}

static void clear_listing(struct listing *listing)
{
    ks_list_free(&listing->offers);
    ks_ints_free(&listing->chosen);
    ks_ints_free(&listing->counts);
    json_decref(listing->details);
}

static json_t *detail(const struct listing *listing, size_t index, const char *key)
{
    return json_object_get(json_array_get(listing->details, index - listing->first), key);
}

static json_int_t count_at(const struct listing *listing, size_t index)
{
    return listing->counts.count ? listing->counts.items[index] : 1;
}

static int reply(json_t **out, json_t *items, const struct listing *listing, struct ks_error *err)
{
    if (ks_page_reply(out, json_incref(items),
                      listing->end < listing->chosen.count ? (int64_t)listing->end : KS_NULL, err))
        return -1;
    return ks_json_put(*out, "total", json_integer((json_int_t)listing->chosen.count), err);
}

/* They are a node's, so they are those of the only one that is listed, or else this daemon's. */
static int add_components(json_t *page, const struct listing *listing, struct ks_service *service,
                          struct ks_error *err)
{
    size_t count = listing->chosen.count;
    bool one = count && chosen_at(listing, 0)->node == chosen_at(listing, count - 1)->node;
    json_auto_t *components = NULL;
    if (ks_devices_components(&components, ks_service_store(service),
                              one ? chosen_at(listing, 0)->node : listing->own_node, err))
        return -1;
    return ks_json_put(page, "components", json_incref(components), err);
}

int ks_query_devices(json_t **out, struct ks_service *service, const json_t *filter,
                     struct ks_page page, struct ks_error *err)
{
    struct listing listing;
    json_auto_t *items = json_array();
    bool failed = read_listing(&listing, service, filter,
                               json_is_true(json_object_get(filter, "distinct")), page, err);
    for (size_t i = listing.first; !failed && i < listing.end; i++) {
        const struct ks_offer *offer = chosen_at(&listing, i);
        json_t *device = detail(&listing, i, "device");
        failed =
            device &&
            (json_object_update_new(
                 device, json_pack("{sb ss? sI ss sO sI}", "available", (int)offer->available,
                                   "reason", offer->reason, "node", (json_int_t)offer->node,
                                   "node_state", ks_node_state_names[offer->node_state],
                                   "node_labels", offer->labels, "count", count_at(&listing, i))) ||
             json_array_append(items, device)) &&
            ks_fail_memory(err);
    }
    failed =
        failed || reply(out, items, &listing, err) || add_components(*out, &listing, service, err);
    clear_listing(&listing);
    return failed ? -1 : 0;
}

/* Only the task that a device claimed is in the store, and not those that borrow it for an arm. */
static json_t *stored_state(const struct ks_offer *offer, json_t *job)
{
    struct ks_device device = {offer->name, .available = offer->available, offer->reason};
    json_auto_t *state = ks_live_describe(NULL, &device), *known = NULL;
    const char *node = ks_node_state_names[offer->node_state];
    if (offer->node_state >= KS_NODE_SILENT && offer->available)
        known = json_pack("{ss ss++}", "state", "unavailable", "reason", "its node ",
                          offer->node_state == KS_NODE_LEFT ? "has " : "is ", node);
    else if (offer->available)
        known = json_pack(
            "{ss sO? ss*}", "state", json_is_integer(job) ? "running" : "idle", "job", job,
            "problem", offer->kind == KS_DEVICE_GPU ? "only its own node's daemon reads it" : NULL);
    else
        known = json_pack("{ss}", "state", offer->lost ? "lost" : "unavailable");
    return json_object_update(state, known) ? NULL : json_incref(state);
}

static json_t *own_state(const json_t *states, struct ks_service *service, const char *uuid)
{
    const struct ks_list *devices = &ks_service_hold_inventory(service)->devices;
    json_t *state = NULL;
    for (size_t i = 0; i < devices->count; i++)
        if (ks_device_is_called(ks_list_at(devices, i), uuid))
            state = json_array_get(states, i);
    ks_service_release_inventory(service);
    return state;
}

int ks_query_device_states(json_t **out, struct ks_service *service, const json_t *filter,
                           struct ks_page page, struct ks_error *err)
{
    struct listing listing;
    json_auto_t *items = json_array(), *own = NULL;
    bool failed = read_listing(&listing, service, filter, false, page, err);
    for (size_t i = listing.first; !failed && i < listing.end; i++) {
        const struct ks_offer *offer = chosen_at(&listing, i);
        bool here = offer->node == listing.own_node;
        own = here && !own ? ks_service_device_states(service) : own;
        json_t *live = here ? own_state(own, service, offer->uuid) : NULL;
        json_t *state = live ? json_incref(live) : stored_state(offer, detail(&listing, i, "job"));
        failed =
            (json_array_append_new(items, state) ||
             json_object_update_new(
                 state, json_pack("{ss ss sI ss sb}", "uuid", offer->uuid, "host", offer->host,
                                  "node", (json_int_t)offer->node, "node_state",
                                  ks_node_state_names[offer->node_state], "live", live != NULL))) &&
            ks_fail_memory(err);
    }
    failed = failed || reply(out, items, &listing, err);
    clear_listing(&listing);
    return failed ? -1 : 0;
}

static json_t *describe_support(const struct ks_workload *workload, const struct listing *listing,
                                size_t index)
{
    const struct ks_offer *offer = chosen_at(listing, index);
    const json_t *found = json_object_get(
        json_object_get(detail(listing, index, "device"), "workloads"), workload->name);
    const json_t *unsupported = json_object_get(found, "unsupported");
    bool able = ks_offer_runs(offer, workload->name);
    bool works = json_is_true(json_object_get(found, "available"));
    /* What works on another node and is not offered there is ruled out by its settings. */
    const char *refusal =
        offer->node == listing->own_node ? ks_workload_forbidden(workload, listing->own_settings)
        : works && !able                 ? ks_workload_forbidden(workload, &(struct ks_settings){0})
                                         : NULL;
    return json_pack("{ss sb ss? so ss ss sI}", "name", offer->name, "available",
                     offer->available && able, "reason",
                     offer->reason ? offer->reason
                     : refusal     ? refusal
                                   : ks_json_text(found, "reason"),
                     "unsupported", unsupported ? json_deep_copy(unsupported) : json_object(),
                     "host", offer->host, "model", offer->model, "count", count_at(listing, index));
}

static json_t *describe_workload(const struct ks_workload *workload, const struct listing *listing,
                                 const json_t *recipes)
{
    json_auto_t *params = json_array(), *support = json_array();
    for (const struct ks_param *param = workload->params; param->name; param++) {
        json_t *entry = json_pack("{ss}", "name", param->name);
        if (json_array_append_new(params, entry) ||
            json_object_update_new(entry, ks_param_json_schema(param)))
            return NULL;
    }
    bool anywhere = false;
    for (size_t i = listing->first; i < listing->end; i++) {
        json_t *entry = describe_support(workload, listing, i);
        anywhere |= json_is_true(json_object_get(entry, "available"));
        if (json_array_append_new(support, entry))
            return NULL;
    }
    return json_pack("{ss ss sb sO sO so}", "name", workload->name, "summary", workload->summary,
                     "available", anywhere, "params", params, "devices", support, "recipes",
                     ks_recipes_describe(workload == &ks_recipe_workload ? recipes : NULL));
}

int ks_query_workloads(json_t **out, struct ks_service *service, const json_t *filter,
                       struct ks_page page, struct ks_error *err)
{
    struct listing listing;
    json_auto_t *all = json_array(), *recipes = NULL;
    bool failed = read_listing(&listing, service, filter, true,
                               (struct ks_page){KS_NULL, KS_MAX_DISTINCT_DEVICES}, err) ||
                  ks_offers_recipes(&recipes, service, err);
    for (size_t i = 0; ks_workloads[i] && !failed; i++)
        failed = ks_json_push(all, describe_workload(ks_workloads[i], &listing, recipes), err);
    clear_listing(&listing);
    return failed ? -1 : ks_page_by_position(out, json_incref(all), page, err);
}
