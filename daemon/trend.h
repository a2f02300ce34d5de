/* One series while a request looks at it. Shared by the trend_ files. */
#ifndef KS_DAEMON_TREND_H
#define KS_DAEMON_TREND_H
#include "analysis/trend/changes.h"
#include "analysis/verdict.h"
#include "core/set.h"
#include "daemon/trends.h"
#include "storage/history.h"

struct ks_trend_run {
    const struct ks_history_run *run;
    const struct ks_strand *strand;
    int64_t at; /* the run's, where sorting a whole fleet's finds it in the cache */
};

/* What lasts for a whole request. */
struct ks_trend_walk {
    const struct ks_trend_request *request;
    struct ks_store *store;
    struct ks_history *history;
    struct ks_set tactics; /* each layer's, as a json_t *, by the runs' hash of them */
    size_t rows_read;      /* of runs' layers and tactics */
    size_t points_listed;
};

struct ks_trend {
    struct ks_trend_walk *walk;
    const struct ks_trend_run *runs; /* oldest first */
    size_t count;                    /* above 0 */
    enum ks_metric metric;
    json_t *split;  /* the values that part it from others of its set-up and device */
    json_t *method; /* what its runs timed; NULL if none has the metric */
    json_t *mixed;  /* the keys in which imports with no parameters differ all the same */
};

/* Sets *item to what the page lists for the series, or leaves it NULL. */
typedef int ks_trend_visitor(json_t **item, const struct ks_trend *trend, void *context,
                             struct ks_error *err);
/* Sets {items, next, pending}. A page ends early once it has been much work. */
int ks_trends_walk(json_t **page, struct ks_service *service,
                   const struct ks_trend_request *request, ks_trend_visitor *visit, void *context,
                   struct ks_error *err);

/* Parts the runs of one set-up and device, which it reorders, into series. */
typedef int ks_trend_taker(const struct ks_trend *trend, void *context, struct ks_error *err);
int ks_trend_split(struct ks_trend_walk *walk, struct ks_trend_run *runs, size_t count,
                   ks_trend_taker *take, void *context, struct ks_error *err);
/* Of the request's `split`, which may be NULL, and of one key, which an error calls `what`. */
int ks_trend_check_split(const char *text, struct ks_error *err);
int ks_trend_check_key(const char *key, const char *what, struct ks_error *err);

/* A run's label, "env.KEY" or "file", or NULL where it has none. Borrowed. */
int ks_trend_value(json_t **out, struct ks_history *history, const struct ks_history_run *run,
                   const char *key, struct ks_error *err);
/* Reads at once what that needs for all these runs. */
int ks_trend_prefetch(struct ks_history *history, const struct ks_trend_run *runs, size_t count,
                      struct ks_error *err);
/* As ks_layer_tactics. The first is borrowed until the next series, and the second is new. */
int ks_trend_tactics(json_t **out, struct ks_trend_walk *walk, const struct ks_history_run *run,
                     struct ks_error *err);
int ks_trend_layer_times(json_t **out, struct ks_trend_walk *walk, const struct ks_history_run *run,
                         struct ks_error *err);
void ks_trend_forget_tactics(struct ks_trend_walk *walk);

/* New objects; NULL on failure. The first has id, title, where, setup, device and split. */
json_t *ks_trend_head(const struct ks_trend *trend, struct ks_error *err);
json_t *ks_trend_setup(json_t **title, struct ks_history *history, int64_t id,
                       struct ks_error *err);
json_t *ks_trend_device(const struct ks_strand *strand);
json_t *ks_trend_text(const json_t *value); /* of a scalar; else null */

/* The runs that stand for a series' points, in their order. */
struct ks_trend_points {
    struct ks_trend_run *typical; /* each point's median run */
    double *values;               /* in the metric's unit */
    struct ks_trend_point {
        size_t runs;
        int64_t at;    /* of its first run */
        json_t *label; /* borrowed; NULL if the series is by time */
        bool spread;   /* over several devices */
    } * items;
    size_t count, undated;
    size_t left_out[KS_UNFIT_KINDS], unlabelled;
};
int ks_trend_points_make(struct ks_trend_points *out, const struct ks_trend *trend,
                         struct ks_error *err);
void ks_trend_points_free(struct ks_trend_points *points);

/* Sets a new list of what is different on the two sides of a change among `runs`, and counts the
 * entries that found no room. Only its positions are read. A run whose point is `spread` has no
 * host; `points` may be NULL. `skipped` is a layer to leave out, or NULL. */
int ks_trend_differences(json_t **out, size_t *more, const struct ks_trend *trend,
                         const struct ks_trend_run *runs, const struct ks_trend_point *points,
                         const struct ks_level_change *change, const char *skipped,
                         struct ks_error *err);

bool ks_trend_is_regression(const struct ks_trend *trend, const struct ks_level_change *change);
/* A new SeriesChange. */
json_t *ks_trend_change(const struct ks_trend *trend, const struct ks_trend_points *points,
                        const struct ks_level_change *change, struct ks_error *err);
#endif
