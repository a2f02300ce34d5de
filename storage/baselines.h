/* Named baselines: sets of runs that are fixed when they are given their name. */
#ifndef KS_STORAGE_BASELINES_H
#define KS_STORAGE_BASELINES_H
#include "core/record.h"
#include "storage/store.h"

enum { KS_MAX_BASELINES = 1000 };

struct ks_baseline {
    int64_t id;
    char *name, *selector;
    int64_t run_count, ok_count, unfinished_jobs, oldest_at, newest_at, owner, set_at;
};
extern const struct ks_schema ks_baseline_schema;

struct ks_baseline_request {
    const char *name, *selector; /* the selector may name the baseline that it replaces */
    bool replace;
    int64_t owner, max_runs;
};
/* Fills an initialised record. A selector that matches nothing changes nothing. */
int ks_baselines_set(struct ks_baseline *out, struct ks_store *store,
                     const struct ks_baseline_request *request, struct ks_error *err);
int ks_baselines_get(struct ks_baseline *out, struct ks_store *store, const char *name,
                     struct ks_error *err);
/* Appends struct ks_baseline, in the order in which they were set. */
int ks_baselines_list(struct ks_list *out, struct ks_store *store, int64_t after, int64_t limit,
                      struct ks_error *err);
int ks_baselines_delete(int64_t *id, struct ks_store *store, const char *name,
                        struct ks_error *err);

/* For storage/ itself. An unknown name fails with `code`, and with the nearest name. */
int ks_baselines_find(int64_t *id, struct ks_db *db, const char *name, enum ks_code code,
                      struct ks_error *err);
#endif
