/* The rows and columns, in their order, and the baseline among the columns. */
#include "analysis/pivot/grid.h"
#include "core/set.h"
#include "core/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One value of one key. The set keeps its text behind it. */
struct level {
    int64_t first_run, rank;
    double number; /* or NaN */
};

static const char *level_text(const struct level *level)
{
    return (const char *)(level + 1);
}

/* Words have no order of their own, but the order of storing is a job's or a file's. */
static int by_number(const void *left, const void *right)
{
    const struct level *a = *(void *const *)left, *b = *(void *const *)right;
    if (!isnan(a->number) != !isnan(b->number))
        return isnan(a->number) ? 1 : -1;
    int order = (a->number > b->number) - (a->number < b->number);
    return order ? order : ks_order(a->first_run, b->first_run);
}

static int by_version(const void *left, const void *right)
{
    return strverscmp(level_text(*(void *const *)left), level_text(*(void *const *)right));
}

struct place {
    struct ks_point *point;
    const struct level *level; /* NULL where the run lacks the key, which comes first */
    int64_t order;
};

static int by_order(const void *a, const void *b)
{
    return ks_order(((const struct place *)a)->order, ((const struct place *)b)->order);
}

static int rank_levels(struct ks_set *levels, struct place *places, size_t count, const char *key,
                       struct ks_error *err)
{
    bool numbers = true, versions = true;
    for (size_t i = 0; i < count; i++) {
        const struct ks_run_head *run = places[i].point->run;
        char scratch[KS_SCALAR_SIZE];
        const char *text = ks_run_key(run, key, scratch);
        size_t known = levels->count;
        struct level *level = text ? ks_set_get(levels, text, strlen(text), err) : NULL;
        places[i].level = level;
        if (!text)
            continue;
        if (!level)
            return -1;
        if (levels->count > known) {
            level->first_run = run->id;
            if (!ks_text_real(text, &level->number))
                level->number = NAN;
            numbers &= !isnan(level->number);
            versions &= !text[strspn(text, "0123456789.x")];
        }
        level->first_run = ks_min(level->first_run, run->id);
    }
    /* In an environment, 12.10 follows 12.9. */
    versions = ks_text_starts(key, "env.") || (versions && !numbers);
    void **sorted = ks_set_sorted(levels, versions ? by_version : by_number, err);
    if (!sorted)
        return -1;
    for (size_t i = 0; i < levels->count; i++)
        ((struct level *)sorted[i])->rank = (int64_t)i + 1;
    free(sorted);
    return 0;
}

/* Splits each line so far by one more key. */
static int split(struct place *places, size_t count, enum ks_axis axis, const char *key,
                 struct ks_error *err)
{
    struct ks_set levels = KS_SET(struct level);
    int status = rank_levels(&levels, places, count, key, err);
    for (size_t i = 0; i < count && !status; i++)
        places[i].order = (int64_t)(places[i].point->at[axis] * (count + 1)) +
                          (places[i].level ? places[i].level->rank : 0);
    ks_set_free(&levels);
    qsort(places, count, sizeof *places, by_order);
    for (size_t i = 0, line = 0; i < count; i++) {
        line += i && places[i].order != places[i - 1].order;
        places[i].point->at[axis] = line;
    }
    return status;
}

static int place_on(struct ks_grid *grid, enum ks_axis axis, struct ks_error *err)
{
    const json_t *keys = grid->pivot->keys[axis];
    struct ks_lines *lines = &grid->lines[axis];
    struct place *places = calloc(grid->count + 1, sizeof *places);
    lines->runs = calloc(grid->count + 1, sizeof(void *));
    int status = places && lines->runs ? 0 : ks_fail_memory(err);
    for (size_t i = 0; i < grid->count && !status; i++)
        places[i].point = &grid->points[i];
    for (size_t k = 0; k < json_array_size(keys) && !status; k++)
        status = split(places, grid->count, axis, json_string_value(json_array_get(keys, k)), err);
    for (size_t i = 0; i < grid->count && !status; i++) {
        lines->runs[places[i].point->at[axis]] = places[i].point->run;
        lines->count = places[i].point->at[axis] + 1;
    }
    free(places);
    return status;
}

int ks_grid_place(struct ks_grid *grid, struct ks_error *err)
{
    if (place_on(grid, KS_ROWS, err) || place_on(grid, KS_COLUMNS, err))
        return -1;
    size_t rows = grid->lines[KS_ROWS].count, columns = grid->lines[KS_COLUMNS].count;
    if (columns > KS_MAX_PIVOT_COLUMNS || rows * columns > KS_MAX_CELLS)
        return ks_fail(err, KS_E_INVALID,
                       "the table would have %zu rows and %zu columns, and the limits are %d "
                       "columns and %d cells; narrow it with where, or move keys from columns to "
                       "rows",
                       rows, columns, KS_MAX_PIVOT_COLUMNS, KS_MAX_CELLS);
    return 0;
}

static bool has_value(const struct ks_run_head *run, const char *key, const char *wanted)
{
    char scratch[KS_SCALAR_SIZE];
    const char *text = ks_run_key(run, key, scratch);
    double a, b;
    return ks_text_is(text, wanted) || (!ks_text_starts(key, "env.") && ks_text_real(text, &a) &&
                                        ks_text_real(wanted, &b) && a == b);
}

/* By the value of any of its keys, or by a selector over them, which may be NULL. */
static bool is_named(const struct ks_run_head *run, const json_t *keys, const char *name,
                     const struct ks_selector *selector)
{
    for (size_t k = 0; k < json_array_size(keys); k++)
        if (has_value(run, json_string_value(json_array_get(keys, k)), name))
            return true;
    for (size_t i = 0; selector && i < selector->term_count; i++) {
        const struct ks_term *term = &selector->terms[i];
        if (!ks_keys_listed(keys, term->key) || !has_value(run, term->key, term->value))
            return false;
    }
    return selector && selector->term_count;
}

int ks_grid_find_baseline(struct ks_grid *grid, struct ks_error *err)
{
    const struct ks_lines *columns = &grid->lines[KS_COLUMNS];
    const json_t *keys = grid->pivot->keys[KS_COLUMNS];
    const char *name = grid->pivot->baseline;
    /* A speed-up is a ratio already. */
    grid->baseline = name || grid->pivot->pairing || columns->count < 2 ? KS_NOWHERE : 0;
    if (!name || !columns->count)
        return 0;
    struct ks_selector selector;
    bool selects = !ks_selector_parse(&selector, name, "baseline", err) && !selector.baseline_count;
    struct ks_hint hint = {.given = name};
    json_auto_t *labels = json_array(); /* the hint points into them */
    size_t matches = 0;
    for (size_t c = 0; c < columns->count; c++) {
        json_t *label = ks_keys_label(keys, columns->runs[c]);
        if (ks_json_push(labels, label, err))
            return -1;
        ks_hint_offer(&hint, json_string_value(label));
        bool exact = ks_text_is(json_string_value(label), name);
        if (exact || is_named(columns->runs[c], keys, name, selects ? &selector : NULL)) {
            grid->baseline = c;
            matches++;
        }
        if (exact)
            return 0;
    }
    if (matches > 1)
        return ks_fail(err, KS_E_INVALID,
                       "baseline \"%.80s\" fits %zu columns; give a whole label, of: %s", name,
                       matches, hint.known);
    return matches || ks_text_is(name, "none") ? 0 : ks_hint_fail(&hint, "baseline column", err);
}
