/* Makes a series' points of its runs. Runs that are no independent evidence become one point. */
#include "core/sort.h"
#include "daemon/trend.h"

/* Jobs that overlap lie among each other's runs, but not further apart than so many points. */
enum { OVERLAPPING_JOBS = 256 };

struct placed {
    size_t point, position; /* the latter among the series' runs */
    double value;
};

static int by_point(const void *left, const void *right)
{
    const struct placed *a = left, *b = right;
    return (a->point > b->point) - (a->point < b->point);
}

static bool is_below(const struct placed *a, const struct placed *b)
{
    return a->value != b->value ? a->value < b->value : a->position < b->position;
}

/* The one that a sort would put at `rank`. A point may be a whole fleet's runs, and sorting those
 * took a quarter of a request. */
static struct placed ranked(struct placed *runs, int64_t count, int64_t rank)
{
    for (int64_t low = 0, high = count - 1; low < high;) {
        const struct placed pivot = runs[rank];
        int64_t up = low, down = high;
        while (up <= down) {
            while (is_below(&runs[up], &pivot))
                up++;
            while (is_below(&pivot, &runs[down]))
                down--;
            if (up > down)
                break;
            struct placed held = runs[up];
            runs[up++] = runs[down];
            runs[down--] = held;
        }
        low = down < rank ? up : low;
        high = rank < up ? down : high;
    }
    return runs[rank];
}

/* Both give the run's point, which is `count` for a new one. Until the points are combined, each
 * one's typical run is its first. */
static size_t point_by_time(const struct ks_trend_points *points, const struct ks_history_run *run,
                            int64_t newest_job)
{
    bool may_be_earlier = run->job != KS_NULL && run->job <= newest_job;
    size_t reach = (size_t)ks_min(may_be_earlier ? OVERLAPPING_JOBS : 1, (int64_t)points->count);
    for (size_t back = 1; back <= reach; back++)
        if (ks_history_together(points->typical[points->count - back].run, run))
            return points->count - back;
    return points->count;
}

static int point_by_label(size_t *out, struct ks_set *labels, const json_t *label,
                          struct ks_error *err)
{
    char scratch[KS_SCALAR_SIZE];
    const char *text = ks_json_scalar(label, scratch);
    size_t *number = ks_set_get(labels, text, strlen(text), err);
    if (!number)
        return -1;
    *number = *number ? *number : labels->count;
    *out = *number - 1;
    return 0;
}

static int place(struct placed *out, size_t *count, struct ks_trend_points *points,
                 const struct ks_trend *trend, struct ks_set *labels, struct ks_error *err)
{
    const char *by = trend->walk->request->by;
    int64_t newest_job = KS_NULL;
    for (size_t i = 0; i < trend->count; i++) {
        const struct ks_history_run *run = trend->runs[i].run;
        char scratch[KS_SCALAR_SIZE];
        json_t *label = NULL;
        if (run->unfit[trend->metric]) {
            points->left_out[run->unfit[trend->metric]]++;
            continue;
        }
        if (by && ks_trend_value(&label, trend->walk->history, run, by, err))
            return -1;
        if (by && !ks_json_scalar(label, scratch)) {
            points->unlabelled++;
            continue;
        }
        size_t point = by ? 0 : point_by_time(points, run, newest_job);
        if (by && point_by_label(&point, labels, label, err))
            return -1;
        if (point == points->count) {
            points->typical[points->count] = trend->runs[i];
            points->items[points->count++] = (struct ks_trend_point){.at = run->at, .label = label};
        }
        points->items[point].runs++;
        points->items[point].spread |=
            trend->runs[i].strand->device != points->typical[point].strand->device;
        points->undated += run->undated;
        newest_job = ks_max(newest_job, run->job);
        double ns = run->cost_ns[trend->metric];
        out[(*count)++] =
            (struct placed){point, i, trend->metric == KS_THROUGHPUT ? (double)KS_S / ns : ns};
    }
    return 0;
}

int ks_trend_points_make(struct ks_trend_points *out, const struct ks_trend *trend,
                         struct ks_error *err)
{
    *out = (struct ks_trend_points){malloc(trend->count * sizeof *out->typical),
                                    malloc(trend->count * sizeof *out->values),
                                    .items = malloc(trend->count * sizeof *out->items)};
    struct placed *placed = malloc(trend->count * sizeof *placed);
    struct ks_set labels = KS_SET(size_t);
    size_t count = 0;
    bool failed = (!(placed && out->typical && out->values && out->items) && ks_fail_memory(err)) ||
                  (trend->walk->request->by &&
                   ks_trend_prefetch(trend->walk->history, trend->runs, trend->count, err)) ||
                  place(placed, &count, out, trend, &labels, err);
    ks_sort(placed, failed ? 0 : count, sizeof *placed, by_point);
    for (size_t point = 0, first = 0; !failed && first < count; first += out->items[point++].runs) {
        int64_t runs = (int64_t)out->items[point].runs;
        struct placed low = ranked(placed + first, runs, (runs - 1) / 2),
                      high = ranked(placed + first, runs, runs / 2);
        out->values[point] = low.value + (high.value - low.value) / 2;
        out->typical[point] = trend->runs[low.position];
    }
    ks_set_free(&labels);
    free(placed);
    return -failed;
}

void ks_trend_points_free(struct ks_trend_points *points)
{
    free(points->typical);
    free(points->values);
    free(points->items);
    *points = (struct ks_trend_points){0};
}
