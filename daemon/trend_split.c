/* Runs of one set-up and device may yet be several experiments: those that timed different things,
 * and imports that only their labels or files tell apart. */
#include "core/sort.h"
#include "core/text.h"
#include "daemon/history.h"
#include "daemon/trend.h"

enum { MAX_SPLIT_KEYS = 8, MAX_TRIED_KEYS = 64, MAX_SIGNATURE_BYTES = 1 << 20 };
/* A version moves on, while experiments that share a device take turns. So a key names experiments
 * if it goes back to an earlier value twice, and in one of so many of its changes. */
enum { LEAST_RETURNS = 2, CHANGES_A_RETURN = 3 };

struct parting {
    struct ks_trend trend;
    json_t *keys;
    ks_trend_taker *take;
    void *context;
};

struct numbered {
    size_t part;
    struct ks_trend_run run;
};

/* A run for which it writes nothing stays with the one before it. */
typedef int signer(struct ks_buf *out, const struct parting *parting,
                   const struct ks_history_run *run, struct ks_error *err);
typedef int part_taker(struct parting *parting, struct ks_trend_run *runs, size_t count,
                       struct ks_error *err);

static int by_part(const void *left, const void *right)
{
    return ks_order((int64_t)((const struct numbered *)left)->part,
                    (int64_t)((const struct numbered *)right)->part);
}

/* Takes the runs of each signature in turn, in the order of their first. */
static int part(struct parting *parting, struct ks_trend_run *runs, size_t count, signer *sign,
                part_taker *take, struct ks_error *err)
{
    struct numbered *numbered = calloc(count, sizeof *numbered);
    struct ks_set parts = KS_SET(size_t);
    struct ks_buf signature = KS_BUF(MAX_SIGNATURE_BYTES);
    bool failed = !numbered && ks_fail_memory(err);
    for (size_t i = 0, now = 1; !failed && i < count; i++) {
        size_t *known = NULL;
        signature.size = 0;
        failed =
            sign(&signature, parting, runs[i].run, err) ||
            ks_buf_check(&signature, "the values to split by", err) ||
            (signature.size && !(known = ks_set_get(&parts, signature.data, signature.size, err)));
        if (known)
            now = *known = *known ? *known : parts.count;
        numbered[i] = (struct numbered){now, runs[i]};
    }
    ks_sort(numbered, failed ? 0 : count, sizeof *numbered, by_part);
    for (size_t first = 0, end = 0; !failed && first < count; first = end) {
        for (; end < count && numbered[end].part == numbered[first].part; end++)
            runs[end] = numbered[end].run;
        failed = take(parting, runs + first, end - first, err);
    }
    ks_buf_free(&signature);
    ks_set_free(&parts);
    free(numbered);
    return -failed;
}

static bool has_metric(const struct ks_history_run *run, enum ks_metric metric)
{
    return run->cost_ns[metric] > 0;
}

/* A new object of those members of the run's method that bear on the metric. */
static json_t *method_of(const struct ks_trend *trend, const struct ks_history_run *run,
                         struct ks_error *err)
{
    json_t *all = ks_history_object(trend->walk->history, run->method, err);
    if (!all)
        return NULL;
    bool clocked = trend->metric <= KS_THROUGHPUT;
    bool ranged = !clocked || ks_text_is(ks_json_text(all, "latency_method"), "nvtx_range");
    json_t *method =
        json_pack("{sO* sO* sO* sO*}", "latency_method",
                  clocked ? json_object_get(all, "latency_method") : NULL, "iteration_range",
                  ranged ? json_object_get(all, "iteration_range") : NULL, "whole_capture",
                  clocked ? NULL : json_object_get(all, "whole_capture"), "counts_items",
                  trend->metric == KS_THROUGHPUT ? json_object_get(all, "counts_items") : NULL);
    if (!method)
        (void)ks_fail_memory(err);
    return method;
}

static int sign_method(struct ks_buf *out, const struct parting *parting,
                       const struct ks_history_run *run, struct ks_error *err)
{
    if (!has_metric(run, parting->trend.metric))
        return 0;
    json_auto_t *method = method_of(&parting->trend, run, err);
    if (method)
        ks_json_write(out, method, JSON_COMPACT);
    return method ? 0 : -1;
}

static int take_series(struct parting *parting, struct ks_trend_run *runs, size_t count,
                       struct ks_error *err)
{
    struct ks_trend *trend = &parting->trend;
    json_auto_t *method = NULL;
    for (size_t i = 0; !method && i < count; i++)
        if (has_metric(runs[i].run, trend->metric) &&
            !(method = method_of(trend, runs[i].run, err)))
            return -1;
    trend->runs = runs;
    trend->count = count;
    trend->method = method;
    return parting->take(trend, parting->context, err);
}

/* The one that most runs would be compared by. */
static enum ks_metric usual_metric(const struct ks_trend_run *runs, size_t count)
{
    size_t votes[KS_METRICS] = {0};
    enum ks_metric usual = KS_LATENCY;
    for (size_t i = 0; i < count; i++)
        votes[runs[i].run->metric] += has_metric(runs[i].run, runs[i].run->metric);
    for (enum ks_metric metric = 0; metric < KS_METRICS; metric++)
        usual = votes[metric] > votes[usual] ? metric : usual;
    return usual;
}

static int sign_keys(struct ks_buf *out, const struct parting *parting,
                     const struct ks_history_run *run, struct ks_error *err)
{
    for (size_t i = 0; i < json_array_size(parting->keys); i++) {
        char scratch[KS_SCALAR_SIZE];
        json_t *value;
        if (ks_trend_value(&value, parting->trend.walk->history, run,
                           json_string_value(json_array_get(parting->keys, i)), err))
            return -1;
        ks_json_write_text(out, ks_json_scalar(value, scratch));
    }
    return 0;
}

enum course { CONSTANT, MOVES_ON, TAKES_TURNS };

static int course_of(enum course *out, struct ks_history *history, const struct ks_trend_run *runs,
                     size_t count, const char *key, struct ks_error *err)
{
    struct ks_set seen = KS_SET(int64_t);
    size_t changes = 0, returns = 0;
    const void *before = NULL;
    bool failed = false;
    for (size_t i = 0; !failed && i < count; i++) {
        char scratch[KS_SCALAR_SIZE];
        json_t *value = NULL;
        size_t known = seen.count;
        failed = ks_trend_value(&value, history, runs[i].run, key, err);
        const char *text = ks_json_scalar(value, scratch);
        const void *now = text ? ks_set_get(&seen, text, strlen(text), err) : NULL;
        failed |= text && !now;
        changes += i && now != before;
        returns += now && now != before && seen.count == known;
        before = now;
    }
    ks_set_free(&seen);
    *out = returns >= LEAST_RETURNS && CHANGES_A_RETURN * returns >= changes ? TAKES_TURNS
           : changes                                                         ? MOVES_ON
                                                                             : CONSTANT;
    return -failed;
}

/* Appends the keys of that course among the runs' labels and files, but for versions. */
static int find_keys(json_t *out, const struct ks_trend_walk *walk, const struct ks_trend_run *runs,
                     size_t count, enum course least, struct ks_error *err)
{
    json_auto_t *keys = json_object();
    for (size_t i = 0; i < count && json_object_size(keys) < MAX_TRIED_KEYS; i++) {
        json_t *labels = ks_history_object(walk->history, runs[i].run->labels, err);
        if (!labels || json_object_update_missing(keys, labels))
            return labels ? ks_fail_memory(err) : -1;
    }
    const char *name;
    json_t *unused;
    json_object_foreach (keys, name, unused) {
        const char *key = ks_history_experiment_key(name);
        enum course course;
        if (!key || ks_text_is(key, walk->request->by))
            continue;
        if (course_of(&course, walk->history, runs, count, key, err) ||
            (course >= least && json_array_size(out) < MAX_SPLIT_KEYS &&
             ks_json_push(out, json_string(key), err)))
            return -1;
    }
    return 0;
}

static int take_experiment(struct parting *parting, struct ks_trend_run *runs, size_t count,
                           struct ks_error *err)
{
    struct ks_trend *trend = &parting->trend;
    struct ks_trend_walk *walk = trend->walk;
    json_auto_t *split = json_object(), *mixed = json_array();
    json_t *setup = ks_history_object(walk->history, runs->strand->setup, err), *value;
    if (!setup)
        return -1;
    for (size_t i = 0; i < json_array_size(parting->keys); i++) {
        const char *key = json_string_value(json_array_get(parting->keys, i));
        if (ks_trend_value(&value, walk->history, runs->run, key, err) ||
            ks_json_put(split, key, value ? json_incref(value) : json_null(), err))
            return -1;
    }
    if (ks_history_is_unstated(setup) && find_keys(mixed, walk, runs, count, MOVES_ON, err))
        return -1;
    trend->split = split;
    trend->mixed = mixed;
    trend->metric = walk->request->metric < 0 ? usual_metric(runs, count)
                                              : (enum ks_metric)walk->request->metric;
    for (size_t i = 1; i < count; i++)
        if (runs[i].run->method != runs->run->method && runs[i].run->method != KS_NULL)
            return part(parting, runs, count, sign_method, take_series, err);
    return take_series(parting, runs, count, err);
}

static int read_keys(json_t *out, const char *text, struct ks_error *err)
{
    for (size_t length; *text; text += length + (text[length] == ',')) {
        length = strcspn(text, ",");
        if (ks_json_push(out, json_stringn(text, length), err))
            return -1;
    }
    return 0;
}

int ks_trend_check_key(const char *key, const char *what, struct ks_error *err)
{
    bool of_software = ks_text_starts(key, "env.") && !ks_text_is(key, "env.host");
    if (*key && (of_software || !ks_selector_key_is_reserved(key)))
        return 0;
    return ks_fail_at(err, what, "%s takes a label, env.KEY or file, and \"%.80s\" is none", what,
                      key);
}

int ks_trend_check_split(const char *text, struct ks_error *err)
{
    json_auto_t *keys = json_array();
    if (text && read_keys(keys, text, err))
        return -1;
    if (json_array_size(keys) > MAX_SPLIT_KEYS)
        return ks_fail_at(err, "split", "split has more than the limit of %d keys", MAX_SPLIT_KEYS);
    for (size_t i = 0; i < json_array_size(keys); i++)
        if (ks_trend_check_key(json_string_value(json_array_get(keys, i)), "split", err))
            return -1;
    return 0;
}

int ks_trend_split(struct ks_trend_walk *walk, struct ks_trend_run *runs, size_t count,
                   ks_trend_taker *take, void *context, struct ks_error *err)
{
    const char *asked = walk->request->split;
    json_auto_t *keys = json_array();
    json_t *setup = ks_history_object(walk->history, runs->strand->setup, err);
    if (!setup || (asked && !ks_text_is(asked, "none") && read_keys(keys, asked, err)))
        return -1;
    /* A job's parameters say all that it runs. */
    bool foreign = !ks_text_is(ks_json_text(setup, "source"), "job");
    if (((foreign || json_array_size(keys)) &&
         ks_trend_prefetch(walk->history, runs, count, err)) ||
        (foreign && !asked && find_keys(keys, walk, runs, count, TAKES_TURNS, err)))
        return -1;
    struct parting parting = {{.walk = walk}, keys, take, context};
    return json_array_size(keys) ? part(&parting, runs, count, sign_keys, take_experiment, err)
                                 : take_experiment(&parting, runs, count, err);
}
