/* The functions that make a value give NULL on failure, which json_pack passes on. */
#include "analysis/trend/fleet_words.h"
#include "analysis/verdict.h"
#include "core/clock.h"
#include "core/text.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SETUPS = 20 };

struct writer {
    const struct ks_fleet *fleet;
    struct ks_error *err;
    bool unread; /* an object could not be read, and `err` says why */
};

/* Borrowed. NULL for no id, too. */
static json_t *object_of(struct writer *writer, int64_t id)
{
    if (id == KS_NULL || writer->unread)
        return NULL;
    json_t *object = writer->fleet->object(writer->fleet->context, id, writer->err);
    writer->unread = !object;
    return object;
}

static json_t *rounded(double value)
{
    return ks_json_from_real(round(100 * value) / 100 + 0.0); /* never -0 */
}

static json_t *percent_of(double ratio)
{
    return rounded(100 * (ratio - 1));
}

/* Both take over their arguments. */
static json_t *joined(json_t *object, json_t *more)
{
    if (json_object_update_new(object, more) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *appended(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *comparison_of(const struct ks_fleet_entry *entry)
{
    if (!entry->group || entry->group->typical == entry)
        return json_null();
    return json_sprintf("/api/v1/compare?base=%lld&test=%lld&metric=%s",
                        (long long)ks_fleet_typical_run(entry->group->typical)->id,
                        (long long)ks_fleet_typical_run(entry)->id, ks_metric_names[entry->metric]);
}

static json_t *standing_of(struct writer *writer, const struct ks_fleet_entry *entry)
{
    const struct ks_peer *peer = &entry->peer;
    json_t *runs = json_array();
    int64_t throttle = KS_NULL;
    for (const struct ks_fleet_run *run = entry->runs; run < entry->runs + entry->count; run++) {
        runs = appended(runs, json_integer(run->id));
        throttle = run->throttle == KS_NULL ? throttle : run->throttle;
    }
    return json_pack("{ss ss? so so so so so so so so so so ss?}", "verdict",
                     ks_standing_names[peer->standing], "reason", ks_doubt_names[peer->doubt],
                     "group", ks_json_from_int(entry->group ? (int64_t)entry->group->id : KS_NULL),
                     "setup", ks_fleet_say_setup(object_of(writer, entry->setup)), "runs", runs,
                     "measured_at", ks_json_from_date(entry->at), "time_ns", rounded(peer->time),
                     "slowdown_percent", percent_of(peer->ratio), "low_percent",
                     percent_of(peer->low), "high_percent", percent_of(peer->high), "score",
                     rounded(peer->score), "comparison", comparison_of(entry), "throttle",
                     ks_json_text(object_of(writer, throttle), "throttle"));
}

static json_t *identity_of(const struct ks_fleet_gpu *gpu)
{
    const struct ks_fleet_entry *latest = gpu->latest, *from;
    json_t *slow = json_array();
    for (enum ks_bound resource = 0; resource < KS_BOUND_UNKNOWN; resource++)
        if (ks_fleet_health(&from, gpu, resource) == KS_HEALTH_SLOW)
            slow = appended(slow, json_string(ks_bound_names[resource]));
    return json_pack("{ss? ss? ss? ss? so}", "uuid", latest->uuid, "host", latest->host, "name",
                     latest->name, "model", latest->model, "slow", slow);
}

static double condition_of(const struct ks_fleet_entry *entry, enum ks_condition condition)
{
    return entry->group ? entry->conditions[condition] : NAN;
}

static json_t *ranked(struct writer *writer, const struct ks_fleet_entry *entry, size_t rank)
{
    json_t *item = joined(json_pack("{sI}", "rank", (json_int_t)rank), identity_of(entry->gpu));
    return joined(joined(item, standing_of(writer, entry)),
                  json_pack("{so so so so}", "message", ks_fleet_say_entry(entry), "sm_mhz",
                            rounded(condition_of(entry, KS_SM_MHZ)), "power_w",
                            rounded(condition_of(entry, KS_POWER_W)), "temperature_c",
                            rounded(condition_of(entry, KS_TEMPERATURE_C))));
}

static json_t *beside_peers(const struct ks_fleet_entry *entry, enum ks_condition condition)
{
    return json_pack("{so so}", "value", rounded(condition_of(entry, condition)), "peers",
                     rounded(entry->group ? entry->group->conditions[condition] : NAN));
}

static json_t *with_differences(json_t *list, const char *prefix, json_t *own, json_t *peer)
{
    json_auto_t *keys = json_object();
    json_object_update(keys, own);
    json_object_update(keys, peer);
    const char *key;
    json_t *unused;
    json_object_foreach (keys, key, unused) {
        char scratch[2][KS_SCALAR_SIZE];
        const char *a = ks_json_scalar(json_object_get(own, key), scratch[0]);
        const char *b = ks_json_scalar(json_object_get(peer, key), scratch[1]);
        if (!ks_text_is(a, b) && !ks_text_is(key, "run.files"))
            list = appended(list,
                            json_pack("{ss+ ss? ss?}", "key", prefix, key, "value", a, "peer", b));
    }
    return list;
}

static json_t *outlier_setup(struct writer *writer, const struct ks_fleet_entry *entry)
{
    json_t *differences = json_array(), *same_tactics = json_null();
    int64_t run = entry->group ? ks_fleet_typical_run(entry)->id : KS_NULL, peer_run = KS_NULL;
    if (entry->group && entry->group->typical != entry) {
        const struct ks_fleet_entry *typical = entry->group->typical;
        const struct ks_fleet_run *own = entry->runs + entry->count - 1,
                                  *peer = typical->runs + typical->count - 1;
        differences = with_differences(differences, "env.", object_of(writer, own->board),
                                       object_of(writer, peer->board));
        differences = with_differences(differences, "", object_of(writer, own->labels),
                                       object_of(writer, peer->labels));
        own = ks_fleet_typical_run(entry);
        peer = ks_fleet_typical_run(typical);
        peer_run = peer->id;
        if (own->tactics != KS_NULL && peer->tactics != KS_NULL)
            same_tactics = json_boolean(own->tactics == peer->tactics);
    }
    return joined(standing_of(writer, entry),
                  json_pack("{so so ss? so so so so so so}", "run", ks_json_from_int(run),
                            "peer_run", ks_json_from_int(peer_run), "bound",
                            entry->group ? ks_bound_names[entry->group->bound] : NULL, "sm_mhz",
                            beside_peers(entry, KS_SM_MHZ), "power_w",
                            beside_peers(entry, KS_POWER_W), "temperature_c",
                            beside_peers(entry, KS_TEMPERATURE_C), "throttled_share",
                            beside_peers(entry, KS_THROTTLED), "differences", differences,
                            "same_tactics", same_tactics));
}

static json_t *outlier(struct writer *writer, const struct ks_fleet_gpu *gpu)
{
    json_t *setups = json_array(), *item = identity_of(gpu);
    for (size_t i = 0; i < gpu->count && i < MOST_SETUPS; i++)
        setups = appended(setups, outlier_setup(writer, gpu->entries[i]));
    json_t *message = setups ? ks_fleet_say_outlier(gpu, json_array_get(setups, 0)) : NULL;
    item = joined(item, json_pack("{so so so}", "message", message, "slowdown_percent",
                                  percent_of(gpu->entries[0]->peer.ratio), "comparison",
                                  comparison_of(gpu->entries[0])));
    for (enum ks_bound resource = 0; resource < KS_BOUND_UNKNOWN; resource++) {
        const struct ks_fleet_entry *from;
        enum ks_health health = ks_fleet_health(&from, gpu, resource);
        item = joined(item, json_pack("{s{ss so}}", ks_bound_names[resource], "verdict",
                                      ks_health_names[health], "slowdown_percent",
                                      percent_of(from ? from->peer.ratio : NAN)));
    }
    return joined(item, json_pack("{so}", "setups", setups));
}

static json_t *group_of(struct writer *writer, const struct ks_fleet_group *group)
{
    const struct ks_fleet_entry *typical = group->typical;
    json_t *setup = object_of(writer, typical->setup);
    return json_pack(
        "{sI so sO ss? sO sO ss ss? sI sI sI so so so so ss? sI}", "id", (json_int_t)group->id,
        "title", ks_fleet_say_setup(setup), "setup", setup, "model", typical->model, "software",
        object_of(writer, typical->software), "method", object_of(writer, typical->method),
        "metric", ks_metric_names[typical->metric], "bound", ks_bound_names[group->bound], "gpus",
        (json_int_t)group->count, "judged", (json_int_t)group->spread.judged, "outliers",
        (json_int_t)group->outliers, "median_ns", rounded(group->spread.median), "mad_percent",
        rounded(group->spread.mad_percent), "noise_percent", rounded(group->spread.noise_percent),
        "limit_percent", rounded(group->spread.limit_percent), "mixed_by", group->mixed_by,
        "typical_run", (json_int_t)ks_fleet_typical_run(typical)->id);
}

static bool is_asked_for(const struct ks_fleet_gpu *gpu, const struct ks_fleet_view *view)
{
    return !view->gpu || ks_text_is(view->gpu, gpu->latest->uuid) ||
           ks_text_is(view->gpu, gpu->latest->host);
}

static json_t *ranking(struct writer *writer, const struct ks_fleet_view *view)
{
    const struct ks_fleet *fleet = writer->fleet;
    const struct ks_fleet_group *group =
        view->group == KS_NULL ? NULL : &fleet->groups[view->group - 1];
    size_t count = group ? group->count : fleet->gpu_count;
    struct ks_fleet_entry **members = calloc(count + 1, sizeof(struct ks_fleet_entry *));
    if (!members)
        return NULL;
    for (size_t i = 0; i < count; i++)
        members[i] = group ? group->entries[i] : fleet->gpus[i].entries[0];
    if (group)
        qsort(members, count, sizeof(struct ks_fleet_entry *), ks_fleet_by_rank);
    json_t *items = json_array();
    int64_t matched = 0, end = view->first + view->limit;
    for (size_t i = 0; i < count && matched <= end; i++) {
        if (!is_asked_for(members[i]->gpu, view) ||
            (view->verdict >= 0 && (int)members[i]->peer.standing != view->verdict))
            continue;
        if (matched >= view->first && matched < end)
            items = appended(items, ranked(writer, members[i], i + 1));
        matched++;
    }
    free(members);
    return json_pack("{so so}", "items", items, "next",
                     matched > end && view->limit ? json_sprintf("%lld", (long long)end)
                                                  : json_null());
}

static json_t *summary_of(const struct ks_fleet *fleet)
{
    size_t counts[KS_STANDINGS] = {0}, alone = 0;
    for (size_t i = 0; i < fleet->gpu_count; i++) {
        counts[fleet->gpus[i].entries[0]->peer.standing]++;
        alone += fleet->gpus[i].entries[0]->peer.doubt == KS_DOUBT_NO_PEERS;
    }
    return json_pack(
        "{so sI sI sI sI sI sI}", "message", ks_fleet_say_summary(counts, fleet->pending), "gpus",
        (json_int_t)fleet->gpu_count, "outliers", (json_int_t)counts[KS_OUTLIER], "healthy",
        (json_int_t)counts[KS_HEALTHY], "cannot_tell", (json_int_t)counts[KS_CANNOT_TELL],
        "no_peers", (json_int_t)alone, "groups", (json_int_t)fleet->group_count);
}

static json_t *healthy_setups(struct writer *writer)
{
    const struct ks_fleet *fleet = writer->fleet;
    json_auto_t *all = json_object();
    for (const struct ks_fleet_group *group = fleet->groups;
         group < fleet->groups + fleet->group_count; group++) {
        if (!group->spread.judged)
            continue;
        json_auto_t *setup = json_pack("{so ss?}", "setup",
                                       ks_fleet_say_setup(object_of(writer, group->typical->setup)),
                                       "bound", ks_bound_names[group->bound]);
        for (size_t i = 0; i < group->count; i++) {
            const struct ks_fleet_entry *entry = group->entries[i];
            if (!entry->uuid || entry->peer.standing != KS_HEALTHY ||
                entry->gpu->entries[0]->peer.standing != KS_HEALTHY)
                continue;
            if ((!json_object_get(all, entry->uuid) &&
                 json_object_set_new(all, entry->uuid, json_array())) ||
                json_array_append(json_object_get(all, entry->uuid), setup))
                return NULL;
        }
    }
    return json_incref(all);
}

int ks_fleet_to_json(json_t **out, const struct ks_fleet *fleet, const struct ks_fleet_view *view,
                     struct ks_error *err)
{
    if (view->group != KS_NULL && (view->group < 1 || (size_t)view->group > fleet->group_count))
        return ks_fail(err, KS_E_NOT_FOUND,
                       "there is no group %lld among these runs' %zu; leave group out to list them",
                       (long long)view->group, fleet->group_count);
    struct writer writer = {fleet, err, false};
    json_t *groups = json_array(), *outliers = json_array();
    json_auto_t *healthy = view->for_alerts ? healthy_setups(&writer) : NULL;
    for (size_t i = 0; i < fleet->group_count; i++)
        if (i < KS_FLEET_LISTED || (int64_t)i + 1 == view->group)
            groups = appended(groups, group_of(&writer, &fleet->groups[i]));
    for (const struct ks_fleet_gpu *gpu = fleet->gpus; gpu < fleet->gpus + fleet->gpu_count;
         gpu++) {
        enum ks_standing standing = gpu->entries[0]->peer.standing;
        if (standing == KS_OUTLIER && is_asked_for(gpu, view) &&
            (view->for_alerts || json_array_size(outliers) < KS_FLEET_LISTED))
            outliers = appended(outliers, outlier(&writer, gpu));
    }
    json_auto_t *reply =
        joined(json_pack("{so so sI sf sI so so so}", "since", ks_json_from_date(fleet->since),
                         "until", ks_json_from_date(fleet->until), "runs", (json_int_t)fleet->runs,
                         "threshold_percent", fleet->threshold_percent, "pending",
                         (json_int_t)fleet->pending, "summary", summary_of(fleet), "groups", groups,
                         "outliers", outliers),
               ranking(&writer, view));
    if (writer.unread)
        return -1;
    if (!reply || (view->for_alerts && json_object_set(reply, "healthy", healthy)))
        return ks_fail_memory(err);
    *out = json_incref(reply);
    return 0;
}
