/* The layers that switched their tactics on any device. */
#include "core/sort.h"
#include "core/text.h"
#include "daemon/trend_course.h"

enum { MAX_SWITCHED_LAYERS = 100000 };

/* Adds a series' switches of one layer to those of its set-up. */
static int tally(json_t *all, const struct ks_course *course, const char *layer,
                 const json_t *starts, struct ks_error *err)
{
    size_t switches = json_array_size(starts) - 1;
    const struct ks_trend_run *latest = &course->runs[ks_course_start(starts, switches)];
    json_auto_t *key = json_sprintf("%lld %s", (long long)latest->strand->setup, layer),
                *title = NULL;
    json_t *entry = json_object_get(all, json_string_value(key)), *tactic;
    if (!entry) {
        if (json_object_size(all) == MAX_SWITCHED_LAYERS)
            return ks_fail(err, KS_E_INVALID,
                           "more than the limit of %d layers switched; narrow it with where",
                           MAX_SWITCHED_LAYERS);
        json_t *setup =
            ks_trend_setup(&title, course->trend->walk->history, latest->strand->setup, err);
        if (!setup ||
            ks_json_put(all, json_string_value(key),
                        entry = json_pack("{ss sO so si si}", "layer", layer, "title", title,
                                          "setup", setup, "series", 0, "switches", 0),
                        err))
            return -1;
    }
    json_integer_set(json_object_get(entry, "series"), ks_json_int(entry, "series") + 1);
    json_integer_set(json_object_get(entry, "switches"),
                     ks_json_int(entry, "switches") + (int64_t)switches);
    json_auto_t *at = ks_json_from_date(latest->run->at);
    const char *held = ks_json_text(json_object_get(entry, "latest"), "at");
    if (held && at && strcmp(held, json_string_value(at)) >= 0)
        return 0;
    return -(ks_course_tactic(&tactic, course, layer, ks_course_start(starts, switches), err) ||
             ks_json_put(entry, "latest",
                         json_pack("{sO sI sO so}", "tactic", tactic, "run",
                                   (json_int_t)latest->run->run, "at", at, "device",
                                   ks_trend_device(latest->strand)),
                         err));
}

static int visit_switched(json_t **item, const struct ks_trend *trend, void *all,
                          struct ks_error *err)
{
    struct ks_course course;
    const char *layer;
    json_t *starts;
    (void)item;
    bool failed = ks_course_follow(&course, trend, err);
    json_object_foreach (course.layers, layer, starts)
        failed = failed || (json_array_size(starts) > 1 && tally(all, &course, layer, starts, err));
    ks_course_clear(&course);
    return -failed;
}

static const char *latest_of(const void *entry)
{
    return ks_json_text(json_object_get(*(json_t *const *)entry, "latest"), "at");
}

static int latest_first(const void *left, const void *right)
{
    return strcmp(latest_of(right), latest_of(left));
}

/* The list is of the whole selection, so its cursor is a count of entries. */
int ks_query_switched_layers(json_t **out, struct ks_service *service,
                             const struct ks_trend_request *request, struct ks_error *err)
{
    json_auto_t *all = json_object(), *walked = NULL, *items = json_array();
    struct ks_trend_request whole = *request;
    int64_t first = 0;
    whole.cursor = NULL;
    ks_text_int(request->cursor, &first);
    if (ks_trends_walk(&walked, service, &whole, visit_switched, all, err))
        return -1;
    json_t **sorted = calloc(json_object_size(all) + 1, sizeof(json_t *)), *entry;
    if (!sorted)
        return ks_fail_memory(err);
    int64_t count = 0;
    const char *key;
    json_object_foreach (all, key, entry)
        sorted[count++] = entry;
    ks_sort(sorted, (size_t)count, sizeof(json_t *), latest_first);
    bool failed = false;
    first = ks_clamp(first, 0, count);
    int64_t end = ks_min(first + request->limit, count);
    for (int64_t i = first; i < end; i++)
        failed |= json_array_append(items, sorted[i]) != 0;
    free(sorted);
    *out = failed ? NULL
                  : json_pack("{sO so sO sb}", "items", items, "next",
                              end < count ? json_sprintf("%lld", (long long)end) : json_null(),
                              "pending", json_object_get(walked, "pending"), "complete",
                              json_is_null(json_object_get(walked, "next")));
    return *out ? 0 : ks_fail_memory(err);
}
