/* The cells: which runs stand in each, its value, and how it fares against the others of its row.
 */
#include "analysis/pivot/grid.h"
#include "core/set.h"
#include "core/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum aggregate { NEWEST, MIN, MAX, MEAN, GEOMEAN };
const char *const ks_aggregate_names[] = {"newest", "min", "max", "mean", "geomean", NULL};

static int by_age(const struct ks_point *a, const struct ks_point *b)
{
    int order = ks_order(a->run->measured_at, b->run->measured_at);
    return order ? order : ks_order(a->run->id, b->run->id);
}

static int by_place(const struct ks_point *a, const struct ks_point *b)
{
    enum ks_axis axis = a->at[KS_ROWS] == b->at[KS_ROWS] ? KS_COLUMNS : KS_ROWS;
    return ks_order((int64_t)a->at[axis], (int64_t)b->at[axis]);
}

static int by_experiment(const void *left, const void *right)
{
    const struct ks_point *a = left, *b = right;
    int order = by_place(a, b);
    order = order ? order : ks_order((int64_t)a->experiment, (int64_t)b->experiment);
    return order ? order : by_age(b, a);
}

static int by_standing(const void *left, const void *right)
{
    const struct ks_point *a = left, *b = right;
    int order = by_place(a, b);
    order = order ? order : a->superseded - b->superseded;
    return order ? order : by_age(a, b);
}

/* A sum, since the order of a run's parameters means nothing. */
static int add_hash(const char *key, const char *text, void *sum)
{
    uint64_t both[] = {ks_hash(key, strlen(key)), ks_hash(text, strlen(text))};
    *(uint64_t *)sum += ks_hash(both, sizeof both);
    return 0;
}

static int supersede(struct ks_grid *grid, struct ks_error *err)
{
    struct ks_point *points = grid->points;
    for (size_t i = 0; i < grid->count; i++)
        ks_keys_each(points[i].run, KS_KEYS_EXPERIMENT, add_hash, &points[i].experiment);
    qsort(points, grid->count, sizeof *points, by_experiment);
    for (size_t i = 1; i < grid->count; i++) {
        const struct ks_run_head *run = points[i].run, *newer = points[i - 1].run;
        points[i].superseded = !by_place(&points[i], &points[i - 1]) &&
                               points[i].experiment == points[i - 1].experiment;
        if (!points[i].superseded)
            continue;
        if (ks_keys_add_differing(&grid->superseded_in, run, newer, KS_KEYS_CIRCUMSTANCE, err) ||
            (ks_text_is(run->pairing, newer->pairing) && run->arm != newer->arm &&
             ks_keys_add(&grid->superseded_in, "run.arm", err)))
            return -1;
    }
    return 0;
}

static int status_of(const struct ks_point *point)
{
    if (!isnan(point->value))
        return KS_RUN_OK;
    if (point->run->status != KS_RUN_OK)
        return (int)point->run->status;
    if (!point->base)
        return KS_SPOT_UNMEASURED;
    return point->base->status == KS_RUN_OK ? KS_SPOT_INCOMPARABLE : (int)point->base->status;
}

/* `aggregate` is -1 where none was asked for. */
static void settle(struct ks_spot *spot, int aggregate, bool pairs)
{
    const struct ks_point *newest = &spot->points[spot->standing - 1];
    double sum = 0, log_sum = 0;
    bool alike = true;
    for (const struct ks_point *point = spot->points; point <= newest; point++) {
        alike &= status_of(point) == status_of(newest);
        if (isnan(point->value))
            continue;
        spot->measured++;
        spot->min = fmin(spot->min, point->value);
        spot->max = fmax(spot->max, point->value);
        sum += point->value;
        log_sum += log(point->value);
    }
    double count = (double)spot->measured;
    if (spot->standing == 1 || aggregate == NEWEST || (alike && !spot->measured)) {
        spot->status = status_of(newest);
        spot->value = newest->value;
    } else if (aggregate < 0 || !spot->measured) {
        spot->status = pairs ? KS_SPOT_INCOMPARABLE : KS_SPOT_MIXED;
    } else {
        const double values[] = {[MIN] = spot->min,
                                 [MAX] = spot->max,
                                 [MEAN] = sum / count,
                                 [GEOMEAN] = exp(log_sum / count)};
        spot->status = isfinite(values[aggregate]) ? KS_RUN_OK : KS_SPOT_MIXED;
        spot->value = spot->status == KS_RUN_OK ? values[aggregate] : NAN;
    }
}

static int find_variation(struct ks_grid *grid, struct ks_spot *spot, struct ks_error *err)
{
    const struct ks_run_head *first = spot->points->run;
    for (size_t i = 1; i < spot->standing; i++) {
        const struct ks_run_head *run = spot->points[i].run;
        if (ks_keys_add_differing(&spot->varies, first, run, KS_KEYS_EXPERIMENT, err) ||
            (grid->pivot->question.by_arm && run->arm != first->arm &&
             ks_keys_add(&spot->varies, "run.arm", err)))
            return -1;
    }
    return ks_keys_add_all(&grid->varies, spot->varies, err);
}

/* Counts, clocks and the like win nothing, so they need no check. */
static int find_blocker(const struct ks_grid *grid, struct ks_spot *spot, int aggregate,
                        struct ks_error *err)
{
    if (spot->status != KS_RUN_OK || grid->quantity.better == KS_EITHER)
        return 0;
    size_t first = aggregate == NEWEST ? spot->standing - 1 : 0;
    for (size_t i = first; i < spot->standing && !spot->blocker; i++)
        if (!isnan(spot->points[i].value) &&
            ks_grid_vet(&spot->blocker, grid, &spot->points[i], err))
            return -1;
    return 0;
}

int ks_grid_fill(struct ks_grid *grid, struct ks_error *err)
{
    bool pairs = grid->pivot->pairing;
    size_t count = grid->lines[KS_ROWS].count * grid->lines[KS_COLUMNS].count;
    grid->spots = calloc(count + 1, sizeof *grid->spots);
    if (!grid->spots)
        return ks_fail_memory(err);
    for (struct ks_spot *spot = grid->spots; spot < grid->spots + count; spot++) {
        spot->status = KS_SPOT_MISSING;
        spot->value = spot->min = spot->max = spot->ratio = spot->speedup = NAN;
        spot->verdict = spot->best_verdict = -1;
    }
    if (!pairs && supersede(grid, err)) /* pairing has done that already */
        return -1;
    qsort(grid->points, grid->count, sizeof *grid->points, by_standing);
    for (const struct ks_point *point = grid->points; point < grid->points + grid->count; point++) {
        struct ks_spot *spot = ks_grid_at(grid, point->at[KS_ROWS], point->at[KS_COLUMNS]);
        spot->points = spot->total++ ? spot->points : point;
        spot->standing += !point->superseded;
    }
    for (struct ks_spot *spot = grid->spots; spot < grid->spots + count; spot++) {
        if (!spot->points)
            continue;
        int aggregate = ks_text_index(ks_aggregate_names, grid->pivot->aggregate);
        settle(spot, aggregate, pairs);
        if (find_variation(grid, spot, err) || find_blocker(grid, spot, aggregate, err))
            return -1;
    }
    return 0;
}

/* Equal for two cells whose values come from the same values of the key. */
static uint64_t fingerprint(const struct ks_spot *spot, const char *key)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < spot->standing; i++) {
        char scratch[KS_SCALAR_SIZE];
        const char *text = ks_run_key(spot->points[i].run, key, scratch);
        if (text && !isnan(spot->points[i].value))
            add_hash(key, text, &sum);
    }
    return sum;
}

/* Its newest run that has a value. */
static const struct ks_run_head *witness(const struct ks_spot *spot)
{
    const struct ks_point *point = &spot->points[spot->standing - 1];
    while (isnan(point->value))
        point--;
    return point->run;
}

/* What a ratio spans beside the columns' keys. */
static int find_differences(struct ks_grid *grid, struct ks_spot *spot, const struct ks_spot *base,
                            struct ks_error *err)
{
    const json_t *columns = grid->pivot->keys[KS_COLUMNS];
    const struct ks_run_head *a = witness(base), *b = witness(spot);
    bool lone = ks_text_is(grid->pivot->aggregate, ks_aggregate_names[NEWEST]);
    json_auto_t *keys = NULL;
    if (ks_keys_add_differing(&keys, a, b, KS_KEYS_EXPERIMENT, err) ||
        ks_keys_add_all(&keys, spot->varies, err) || ks_keys_add_all(&keys, base->varies, err))
        return -1;
    const char *key;
    json_t *unused;
    json_object_foreach (keys, key, unused) {
        bool varies = json_object_get(spot->varies, key) || json_object_get(base->varies, key);
        bool agree = varies && !lone ? fingerprint(spot, key) == fingerprint(base, key)
                                     : ks_keys_agree(a, b, key);
        bool implied = ks_keys_listed(columns, key) ||
                       (ks_text_is(key, "device_uuid") && ks_keys_listed(columns, "device"));
        if (!agree && !implied && ks_keys_add(&spot->differs, key, err))
            return -1;
    }
    return ks_keys_add_all(&grid->differs, spot->differs, err);
}

/* Whether both cells mean the same by their value, as a comparison would see it. */
static int check_alike(bool *alike, const struct ks_grid *grid, const struct ks_spot *a,
                       const struct ks_spot *b, struct ks_error *err)
{
    const struct ks_run_head *const heads[] = {witness(a), witness(b)};
    struct ks_question question = {grid->quantity.metric, NAN, .family = 1};
    struct ks_pair pair = {.verdict = KS_SAME};
    if (a != b && question.metric >= 0 && ks_grid_judge(&pair, grid, heads, &question, false, err))
        return -1;
    *alike = pair.verdict != KS_INCOMPARABLE;
    return 0;
}

int ks_grid_verdict(int *verdict, const struct ks_grid *grid, const struct ks_spot *base,
                    const struct ks_spot *test, struct ks_error *err)
{
    *verdict = -1;
    if (grid->quantity.metric < 0 || grid->quantity.field || base->measured != 1 ||
        test->measured != 1)
        return 0;
    const struct ks_run_head *const heads[] = {witness(base), witness(test)};
    struct ks_question question = {grid->quantity.metric, grid->pivot->question.threshold_percent,
                                   .family = 1};
    if (isnan(question.threshold_percent) && ks_runs_are_together(heads[0], heads[1]))
        question.threshold_percent = grid->pivot->job_threshold_percent;
    struct ks_pair pair;
    if (ks_grid_judge(&pair, grid, heads, &question, true, err))
        return -1;
    *verdict = (int)pair.verdict;
    return 0;
}

/* The best figure is a win only if it is faster than every other. */
static int judge_best(const struct ks_grid *grid, struct ks_spot *best, const struct ks_spot *row,
                      struct ks_error *err)
{
    for (size_t column = 0; column < grid->lines[KS_COLUMNS].count; column++) {
        if (&row[column] == best || row[column].status != KS_RUN_OK)
            continue;
        int verdict = best->verdict;
        if (column != grid->baseline && ks_grid_verdict(&verdict, grid, &row[column], best, err))
            return -1;
        best->best_verdict =
            verdict == KS_SLOWER || verdict == KS_INCOMPARABLE ? KS_UNDECIDED : verdict;
        if (verdict != KS_FASTER)
            break;
    }
    return 0;
}

static int rate_row(struct ks_grid *grid, struct ks_spot *row, struct ks_error *err)
{
    const struct ks_spot *end = row + grid->lines[KS_COLUMNS].count;
    bool rated = grid->baseline != KS_NOWHERE && row[grid->baseline].status == KS_RUN_OK;
    const struct ks_spot *base = rated ? &row[grid->baseline] : row;
    while (base < end && base->status != KS_RUN_OK) /* the best needs like values too */
        base++;
    enum ks_better better = grid->quantity.better;
    bool ranked = better != KS_EITHER;
    size_t results = 0;
    double best = NAN;
    for (struct ks_spot *spot = row; spot < end; spot++) {
        ranked &= spot->status != KS_SPOT_MIXED && !spot->blocker;
        results += spot->status == KS_RUN_OK || spot->status == KS_RUN_OUT_OF_MEMORY;
        if (spot->status != KS_RUN_OK)
            continue;
        bool alike;
        if (check_alike(&alike, grid, base, spot, err))
            return -1;
        ranked &= alike;
        grid->unlike_baseline += !alike;
        best = fmax(best, spot->value * better);
        if (!alike || !rated || spot->blocker || base->blocker)
            continue;
        spot->ratio = spot->value / base->value;
        if (better != KS_EITHER && spot->value > 0 && base->value > 0)
            spot->speedup = better == KS_HIGHER ? spot->ratio : base->value / spot->value;
        if (spot != base && (find_differences(grid, spot, base, err) ||
                             ks_grid_verdict(&spot->verdict, grid, base, spot, err)))
            return -1;
    }
    for (struct ks_spot *spot = row; spot < end; spot++) {
        spot->best = ranked && results > 1 && spot->value * better == best;
        if (spot->best && judge_best(grid, spot, row, err))
            return -1;
    }
    return 0;
}

int ks_grid_rate(struct ks_grid *grid, struct ks_error *err)
{
    for (size_t row = 0; row < grid->lines[KS_ROWS].count; row++)
        if (rate_row(grid, ks_grid_at(grid, row, 0), err))
            return -1;
    return 0;
}
