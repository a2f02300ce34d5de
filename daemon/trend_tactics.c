/* When and where layers switched their tactics. The index has a hash of each run's, so only runs
 * with a new one are read, and for their times those beside a switch. */
#include "core/sort.h"
#include "core/text.h"
#include "daemon/trend.h"

#include <math.h>

enum {
    MAX_EPOCHS = 200, /* of a series: stretches of runs in which no layer switches */
    MAX_LAYERS = 100,
    MAX_SWITCHES = 20, /* listed for a layer */
    TIMED_RUNS = 3,    /* on each side of a switch; their median passes over a spike */
    MAX_SWITCHED_LAYERS = 100000,
};

/* Of one series. */
struct course {
    const struct ks_trend *trend;
    struct ks_trend_run *runs; /* those that have tactics */
    size_t count;
    bool shortened;
    json_t *layers;      /* for each, the positions of the runs at which a tactic of its begins */
    struct ks_set times; /* each layer's, as a json_t *, by run */
};

static void clear(struct course *course)
{
    for (size_t i = 0; i < course->times.count; i++)
        json_decref(*(json_t **)ks_set_at(&course->times, i));
    ks_set_free(&course->times);
    json_decref(course->layers);
    free(course->runs);
}

static size_t position_at(const json_t *starts, size_t index)
{
    return (size_t)json_integer_value(json_array_get(starts, index));
}

static int tactic_at(json_t **out, const struct course *course, const char *layer, size_t position,
                     struct ks_error *err)
{
    json_t *tactics;
    if (ks_trend_tactics(&tactics, course->trend->walk, course->runs[position].run, err))
        return -1;
    *out = json_object_get(tactics, layer);
    return 0;
}

/* A layer that a run lacks has not switched. `last` has each layer's latest tactic. */
static int note_run(struct course *course, json_t *last, size_t position, struct ks_error *err)
{
    const char *wanted = course->trend->walk->request->layer, *layer;
    json_t *tactics, *tactic;
    if (ks_trend_tactics(&tactics, course->trend->walk, course->runs[position].run, err))
        return -1;
    json_object_foreach (tactics, layer, tactic) {
        if ((wanted && !ks_text_is(layer, wanted)) ||
            json_equal(json_object_get(last, layer), tactic))
            continue;
        if ((!json_object_get(last, layer) &&
             ks_json_put(course->layers, layer, json_array(), err)) ||
            ks_json_push(json_object_get(course->layers, layer), json_integer((json_int_t)position),
                         err) ||
            ks_json_put(last, layer, json_incref(tactic), err))
            return -1;
    }
    return 0;
}

static int follow(struct course *out, const struct ks_trend *trend, struct ks_error *err)
{
    json_auto_t *last = json_object();
    *out = (struct course){trend, calloc(trend->count, sizeof *out->runs), .layers = json_object(),
                           .times = KS_SET(json_t *)};
    if (!out->runs || !out->layers || !last)
        return ks_fail_memory(err);
    size_t first = trend->count, epochs = 0;
    for (int64_t hash = KS_NULL; first && !out->shortened; first -= !out->shortened) {
        int64_t before = trend->runs[first - 1].run->tactics;
        epochs += before != KS_NULL && before != hash;
        hash = before == KS_NULL ? hash : before;
        out->shortened = epochs > MAX_EPOCHS;
    }
    for (size_t i = first; i < trend->count; i++)
        if (trend->runs[i].run->tactics != KS_NULL)
            out->runs[out->count++] = trend->runs[i];
    for (size_t i = 0; (epochs > 1 || trend->walk->request->layer) && i < out->count; i++)
        if ((!i || out->runs[i].run->tactics != out->runs[i - 1].run->tactics) &&
            note_run(out, last, i, err))
            return -1;
    return 0;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The layer's median time in the first sound runs of `count`, going by `step` from `first`. */
static int time_from(double *out, struct course *course, const char *layer, size_t first,
                     size_t count, int step, struct ks_error *err)
{
    double found[TIMED_RUNS];
    size_t timed = 0;
    for (size_t i = 0, tried = 0; i < count && tried < TIMED_RUNS; i++) {
        const struct ks_history_run *run = course->runs[step > 0 ? first + i : first - i].run;
        if (run->unfit[run->metric] == KS_UNFIT_IMPLAUSIBLE ||
            run->unfit[run->metric] == KS_UNFIT_SHARED)
            continue;
        json_t **times = ks_set_get(&course->times, &run->run, sizeof run->run, err);
        if (!times || (!*times && ks_trend_layer_times(times, course->trend->walk, run, err)))
            return -1;
        tried++;
        if (json_object_get(*times, layer))
            found[timed++] = ks_json_real(*times, layer);
    }
    ks_sort(found, timed, sizeof *found, ascending);
    *out = timed ? (found[(timed - 1) / 2] + found[timed / 2]) / 2 : NAN;
    return 0;
}

static json_t *side_of(const struct ks_trend_run *at, json_t *tactic, double ns, size_t runs)
{
    return json_pack("{sO sI so so so sI}", "tactic", tactic, "run", (json_int_t)at->run->run, "at",
                     ks_trend_date(at->run->at), "device", ks_trend_device(at->strand), "time_ns",
                     ks_json_from_int(isnan(ns) ? KS_NULL : ks_whole_ns(ns)), "runs",
                     (json_int_t)runs);
}

static int add_switch(json_t *out, struct course *course, const char *layer, const json_t *starts,
                      size_t index, struct ks_error *err)
{
    size_t from = position_at(starts, index - 1), at = position_at(starts, index), last = at, more;
    size_t to =
        index + 1 < json_array_size(starts) ? position_at(starts, index + 1) : course->count;
    const struct ks_level_change change = {at, at, at, from, .to = to};
    json_auto_t *changed = NULL;
    json_t *tactics[2] = {0};
    double ns[2];
    while (!tactics[0])
        if (tactic_at(&tactics[0], course, layer, --last, err))
            return -1;
    if (tactic_at(&tactics[1], course, layer, at, err) ||
        time_from(&ns[0], course, layer, last, last + 1 - from, -1, err) ||
        time_from(&ns[1], course, layer, at, to - at, 1, err) ||
        ks_trend_differences(&changed, &more, course->trend, course->runs, NULL, &change, layer,
                             err))
        return -1;
    course->trend->walk->points_listed += 1 + json_array_size(changed);
    const struct ks_trend_run *before = &course->runs[last], *after = &course->runs[at];
    return ks_json_push(
        out,
        json_pack("{so so so sO sI so}", "before",
                  side_of(before, tactics[0], ns[0], last + 1 - from), "after",
                  side_of(after, tactics[1], ns[1], to - at), "percent",
                  ks_json_from_real(100 * (ns[1] / ns[0] - 1)), "changed", changed, "changed_more",
                  (json_int_t)more, "compare",
                  json_sprintf("/api/v1/compare?base=%lld&test=%lld", (long long)before->run->run,
                               (long long)after->run->run)),
        err);
}

static int add_layer(json_t *out, struct course *course, const char *layer, const json_t *starts,
                     struct ks_error *err)
{
    json_auto_t *switches = json_array();
    json_t *tactic;
    size_t count = json_array_size(starts), since = position_at(starts, count - 1);
    for (size_t i = (size_t)ks_max((int64_t)count - MAX_SWITCHES, 1); i < count; i++)
        if (add_switch(switches, course, layer, starts, i, err))
            return -1;
    return -(tactic_at(&tactic, course, layer, since, err) ||
             ks_json_push(out,
                          json_pack("{ss sO so sI sO}", "name", layer, "tactic", tactic, "since",
                                    ks_trend_date(course->runs[since].run->at), "switch_count",
                                    (json_int_t)count - 1, "switches", switches),
                          err));
}

static int describe(json_t **item, struct course *course, struct ks_error *err)
{
    json_auto_t *layers = json_array();
    size_t count = 0;
    const char *layer;
    json_t *starts;
    json_object_foreach (course->layers, layer, starts)
        if ((json_array_size(starts) > 1 || course->trend->walk->request->layer) &&
            count++ < MAX_LAYERS && add_layer(layers, course, layer, starts, err))
            return -1;
    if (!count)
        return 0;
    json_auto_t *head = ks_trend_head(course->trend, err);
    if (!head)
        return -1;
    if (json_object_update_new(
            head, json_pack("{sI so sb sI sO}", "run_count", (json_int_t)course->count, "from",
                            ks_trend_date(course->runs->run->at), "shortened", course->shortened,
                            "layer_count", (json_int_t)count, "layers", layers)))
        return ks_fail_memory(err);
    *item = json_incref(head);
    return 0;
}

static int visit_history(json_t **item, const struct ks_trend *trend, void *context,
                         struct ks_error *err)
{
    struct course course;
    (void)context;
    bool failed = follow(&course, trend, err) || describe(item, &course, err);
    clear(&course);
    return -failed;
}

int ks_query_tactic_history(json_t **out, struct ks_service *service,
                            const struct ks_trend_request *request, struct ks_error *err)
{
    return ks_trends_walk(out, service, request, visit_history, NULL, err);
}

/* Adds a series' switches of one layer to those of its set-up. */
static int tally(json_t *all, const struct course *course, const char *layer, const json_t *starts,
                 struct ks_error *err)
{
    size_t switches = json_array_size(starts) - 1;
    const struct ks_trend_run *latest = &course->runs[position_at(starts, switches)];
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
    json_auto_t *at = ks_trend_date(latest->run->at);
    const char *held = ks_json_text(json_object_get(entry, "latest"), "at");
    if (held && at && strcmp(held, json_string_value(at)) >= 0)
        return 0;
    return -(tactic_at(&tactic, course, layer, position_at(starts, switches), err) ||
             ks_json_put(entry, "latest",
                         json_pack("{sO sI sO so}", "tactic", tactic, "run",
                                   (json_int_t)latest->run->run, "at", at, "device",
                                   ks_trend_device(latest->strand)),
                         err));
}

static int visit_switched(json_t **item, const struct ks_trend *trend, void *all,
                          struct ks_error *err)
{
    struct course course;
    const char *layer;
    json_t *starts;
    (void)item;
    bool failed = follow(&course, trend, err);
    json_object_foreach (course.layers, layer, starts)
        failed = failed || (json_array_size(starts) > 1 && tally(all, &course, layer, starts, err));
    clear(&course);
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
