/* A fleet's recent runs, sorted into groups of peers and judged. No I/O. */
#ifndef KS_TREND_FLEET_H
#define KS_TREND_FLEET_H
#include "analysis/trend/bound.h"
#include "analysis/trend/fleet_view.h"
#include "analysis/trend/outliers.h"

enum { KS_FLEET_MOST_RUNS = 30, KS_FLEET_LISTED = 100 /* groups, and outliers */ };

/* What went on during a run. The last is 1 if the clocks were held down, or else 0. */
enum ks_condition { KS_SM_MHZ, KS_POWER_W, KS_TEMPERATURE_C, KS_THROTTLED, KS_CONDITIONS };

struct ks_fleet_run {
    int64_t id, at;
    double ns, conditions[KS_CONDITIONS]; /* NaN if not measured */
    int64_t board, labels, throttle;      /* ids of objects, or KS_NULL */
    int64_t tactics;                      /* a hash, or KS_NULL */
};

/* One GPU in one set-up. */
struct ks_fleet_entry {
    int64_t setup, software, method, device; /* ids; all but the last are of objects */
    int metric;
    const char *uuid, *host, *name, *model; /* borrowed; each may be NULL */
    int64_t at;                             /* of its newest run, usable or not */
    bool failed;                            /* that one did */
    struct ks_fleet_run *runs;              /* the usable ones, oldest first */
    size_t count;

    struct ks_fleet_group *group; /* NULL without a usable run */
    const struct ks_fleet_gpu *gpu;
    struct ks_peer peer;
    bool looks_slow; /* by the threshold or more, whether or not that can be trusted */
    double conditions[KS_CONDITIONS];
};

struct ks_fleet_group {
    struct ks_fleet_entry **entries;
    size_t count, outliers, id;
    struct ks_peer_spread spread;
    const struct ks_fleet_entry *typical;
    double conditions[KS_CONDITIONS]; /* of those that are no outliers */
    enum ks_bound bound;              /* for the caller to set */
    const char *mixed_by;             /* as find_mixture gives it */
};

struct ks_fleet_gpu {
    struct ks_fleet_entry **entries; /* the first decides its verdict */
    size_t count;
    const struct ks_fleet_entry *latest;
};

struct ks_fleet {
    /* Given. */
    struct ks_fleet_entry **entries; /* borrowed, and reordered */
    size_t count;
    double threshold_percent;
    int64_t since, until, runs, pending;
    /* The object of an id, borrowed; NULL on failure. */
    json_t *(*object)(void *context, int64_t id, struct ks_error *err);
    /* A borrowed key in which the group's runs differ and which may name different work, or NULL.
     */
    int (*find_mixture)(const char **key, const struct ks_fleet_group *group, void *context,
                        struct ks_error *err);
    void *context;

    struct ks_fleet_group *groups; /* in order of id, from 1 */
    struct ks_fleet_gpu *gpus;     /* in order of rank */
    size_t group_count, gpu_count;
    struct ks_fleet_entry **by_gpu;
};

int ks_fleet_judge(struct ks_fleet *fleet, struct ks_error *err);
void ks_fleet_clear(struct ks_fleet *fleet); /* whatever came of judging */

/* For qsort of pointers to entries: outliers, then the rest, the slowest first. */
int ks_fleet_by_rank(const void *left, const void *right);
const struct ks_fleet_run *ks_fleet_typical_run(const struct ks_fleet_entry *entry);

/* What a GPU's set-ups say of one resource. */
enum ks_health {
    KS_HEALTH_SLOW,
    KS_HEALTH_FOLLOWS_CLOCK,
    KS_HEALTH_CANNOT_TELL,
    KS_HEALTH_HEALTHY,
    KS_HEALTH_NOT_MEASURED
};
extern const char *const ks_health_names[];
/* `from` is set to the entry that decides it, or NULL. */
enum ks_health ks_fleet_health(const struct ks_fleet_entry **from, const struct ks_fleet_gpu *gpu,
                               enum ks_bound resource);

/* The API's Fleet. */
int ks_fleet_to_json(json_t **out, const struct ks_fleet *fleet, const struct ks_fleet_view *view,
                     struct ks_error *err);
#endif
