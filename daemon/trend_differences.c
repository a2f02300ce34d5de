/* What else is different on the two sides of a change. A key that differs from run to run anyway,
 * as a build's number or a pool's host does, would differ across any change, and so says nothing.
 */
#include "core/text.h"
#include "daemon/history.h"
#include "daemon/trend.h"

/* Points on each side that show how a key behaves. Those of tactics may each be a run to read. */
enum { SIDE = 8, SIDE_OF_TACTICS = 4, MAX_LISTED = 20 /* of a kind */ };

enum kind { SOFTWARE, BOARD, LABEL, PLACE, TACTIC, KINDS };
static const struct {
    const char *name, *prefix;
} kinds[KINDS] = {
    {"software", "env."}, {"board", "env."}, {"label", ""}, {"device", ""}, {"tactic", ""}};

/* The facts of one kind, each an object or NULL. A side starts next to the change's range. */
struct view {
    json_t *sides[2][SIDE];
    size_t counts[2];
    json_t *across[2]; /* at the two points between which it most likely lies */
};

struct search {
    const struct ks_trend *trend;
    const struct ks_trend_run *runs;
    const struct ks_trend_point *points;
    const struct ks_level_change *change;
    const char *skipped;
    json_t *found;
    size_t more;
};

static int facts_at(json_t **out, const struct search *search, enum kind kind, size_t point,
                    struct ks_error *err)
{
    struct ks_trend_walk *walk = search->trend->walk;
    const struct ks_trend_run *at = &search->runs[point];
    *out = NULL;
    if (kind == TACTIC)
        return ks_trend_tactics(out, walk, at->run, err);
    if (kind == PLACE && search->points && search->points[point].spread)
        return 0;
    const int64_t ids[] = {at->run->software, at->run->board, at->run->labels, at->strand->place};
    return (*out = ks_history_object(walk->history, ids[kind], err)) ? 0 : -1;
}

static int look(struct view *out, const struct search *search, enum kind kind, struct ks_error *err)
{
    const struct ks_level_change *change = search->change;
    int64_t most = kind == TACTIC ? SIDE_OF_TACTICS : SIDE;
    out->counts[0] = (size_t)ks_clamp((int64_t)change->earliest - (int64_t)change->from, 1, most);
    out->counts[1] = (size_t)ks_clamp((int64_t)change->to - (int64_t)change->latest, 1, most);
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < out->counts[side]; i++)
            if (facts_at(&out->sides[side][i], search, kind,
                         side ? change->latest + i : change->earliest - 1 - i, err))
                return -1;
        if (facts_at(&out->across[side], search, kind, change->index - 1 + side, err))
            return -1;
    }
    return 0;
}

static bool same(const json_t *a, const json_t *b)
{
    char first[KS_SCALAR_SIZE], second[KS_SCALAR_SIZE];
    return a == b || ks_text_is(ks_json_scalar(a, first), ks_json_scalar(b, second));
}

/* Whether the key took a new value and kept it. A full side may hold one stray run. Versions may
 * move on with every point, and are what is looked for all the same. */
static bool has_moved(const struct view *view, const char *key, bool version)
{
    size_t steps = 0, changes = 0;
    for (size_t side = 0; side < 2; side++) {
        const json_t *other = json_object_get(view->sides[!side][0], key);
        size_t strays = 0;
        for (size_t i = 1; i < view->counts[side]; i++, steps++) {
            const json_t *value = json_object_get(view->sides[side][i], key);
            strays += same(value, other);
            changes += !same(value, json_object_get(view->sides[side][i - 1], key));
        }
        if (strays > (view->counts[side] == SIDE))
            return false;
    }
    return version || 2 * changes < steps || !changes;
}

static int consider(struct search *search, size_t *listed, const struct view *view, enum kind kind,
                    const char *key, struct ks_error *err)
{
    json_t *before = json_object_get(view->sides[0][0], key),
           *after = json_object_get(view->sides[1][0], key);
    bool version =
        kind == SOFTWARE || (kind == LABEL && (ks_history_is_revision(key) ||
                                               ks_text_is(key, search->trend->walk->request->by)));
    if (same(before, after) || !has_moved(view, key, version) ||
        (kind == PLACE && ks_text_is(key, "env.host")) ||
        (kind == TACTIC && ks_text_is(key, search->skipped)))
        return 0;
    if ((*listed)++ >= MAX_LISTED) {
        search->more++;
        return 0;
    }
    json_t *left = json_object_get(view->across[0], key),
           *right = json_object_get(view->across[1], key);
    /* A drift has no one place. */
    bool likely = version && !search->change->gradual && !same(left, right) &&
                  !(same(left, before) && same(right, after));
    return ks_json_push(search->found,
                        json_pack("{ss ss+ so so sb}", "kind", kinds[kind].name, "key",
                                  kinds[kind].prefix,
                                  kind == LABEL && ks_text_is(key, "run.files") ? "file" : key,
                                  "before", ks_trend_text(likely ? left : before), "after",
                                  ks_trend_text(likely ? right : after), "likely", likely),
                        err);
}

static int search_kind(struct search *search, enum kind kind, struct ks_error *err)
{
    json_t *ends[2], *unused;
    if (facts_at(&ends[0], search, kind, search->change->earliest - 1, err) ||
        facts_at(&ends[1], search, kind, search->change->latest, err))
        return -1;
    if (ends[0] == ends[1] || !ends[0] || !ends[1])
        return 0;
    struct view view;
    size_t listed = 0;
    const char *key;
    if (look(&view, search, kind, err))
        return -1;
    for (size_t side = 0; side < 2; side++)
        json_object_foreach (ends[side], key, unused)
            if (!(side && json_object_get(ends[0], key)) &&
                consider(search, &listed, &view, kind, key, err))
                return -1;
    return 0;
}

int ks_trend_differences(json_t **out, size_t *more, const struct ks_trend *trend,
                         const struct ks_trend_run *runs, const struct ks_trend_point *points,
                         const struct ks_level_change *change, const char *skipped,
                         struct ks_error *err)
{
    struct search search = {trend, runs, points, change, skipped, *out = json_array(), 0};
    size_t first = (size_t)ks_max((int64_t)change->earliest - SIDE, 0),
           end = (size_t)ks_min((int64_t)change->latest + SIDE, (int64_t)change->to);
    if (!*out)
        return ks_fail_memory(err);
    if (ks_trend_prefetch(trend->walk->history, runs + first, end - first, err))
        return -1;
    for (enum kind kind = 0; kind < KINDS; kind++)
        if (search_kind(&search, kind, err))
            return -1;
    *more = search.more;
    return 0;
}
