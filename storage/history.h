/* A compact index of the runs, for questions about very many of them. daemon/history.h fills it and
 * is the way to open it. docs/history.md says what a set-up is. */
#ifndef KS_STORAGE_HISTORY_H
#define KS_STORAGE_HISTORY_H
#include "core/run.h"
#include "core/selector.h"
#include "storage/store.h"

enum { KS_HISTORY_METRICS = 4 /* in the order of enum ks_metric */ };

/* Why a run's figure must make no change point and no outlier. */
enum ks_unfit {
    KS_FIT,
    KS_UNFIT_FAILED,      /* its status is not "ok" */
    KS_UNFIT_IMPLAUSIBLE, /* the figure cannot be right, or the output was wrong */
    KS_UNFIT_SHARED,      /* someone else was using the GPU */
    KS_UNFIT_NO_METRIC,
    KS_UNFIT_KINDS
};
extern const char *const ks_unfit_names[]; /* NULL-terminated, from "fit" */

/* One run. What was not measured is KS_NULL or NaN. */
struct ks_history_run {
    int64_t run, job, at;
    /* Ids for ks_history_object, which are equal where the objects are. */
    int64_t software; /* the environment, without the host and the board's settings */
    int64_t board;    /* those: power_limit_w, pcie_generation, pcie_width and ecc */
    int64_t labels;   /* with an import's file names as "run.files" */
    int64_t throttle; /* {"throttle": text}; KS_NULL if nothing held the clocks down */
    int64_t method;   /* latency_method, iteration_range, whole_capture and counts_items, where they
                         apply: runs that differ in it timed different things. KS_NULL for one that
                         failed */
    int64_t pairing;  /* no object, but a hash, of a run that has no job; or KS_NULL */
    int64_t tactics;  /* no object, but a hash of every layer's tactic; KS_NULL if none is known */
    int64_t sm_mhz, temperature_c;
    double power_w, tflops, gbps;       /* to 7 digits */
    double cost_ns[KS_HISTORY_METRICS]; /* lower is better; for throughput, an item's time */
    uint8_t unfit[KS_HISTORY_METRICS];  /* enum ks_unfit */
    uint8_t metric;                     /* the one that a comparison would choose */
    bool undated;                       /* an import whose `at` is only when it was imported */
};

/* Arms of one job, or lines of one file: together they are one point, not several. */
static inline bool ks_history_together(const struct ks_history_run *a,
                                       const struct ks_history_run *b)
{
    if (a->job != b->job || a->pairing != b->pairing)
        return false;
    return a->job != KS_NULL || a->pairing != KS_NULL || (a->at == b->at && a->labels == b->labels);
}

/* The runs of one set-up on one device in one machine. A GPU that was moved, or whose number
 * changed, has several strands with the same `device`. All is borrowed from the history. */
struct ks_strand {
    int64_t id;
    int64_t setup;  /* its object has source, workload and params, and for a trace command */
    int64_t device; /* equal for one uuid; without a uuid, for one host and model */
    int64_t place;
    const char *uuid, *host, *model, *name; /* each may be NULL; the name is as "gpu:0" */
};

/* The strands that may hold runs of a selector, in order of set-up, device and id. For one thread.
 */
struct ks_history;
int ks_history_open(struct ks_history **out, struct ks_store *store,
                    const struct ks_selector *selector, struct ks_error *err);
/* Only those of the run's set-up, and unless `any_device` of its device. *own is the id of its
 * strand, or KS_NULL with no strands if the index lacks the run. */
int ks_history_open_around(struct ks_history **out, int64_t *own, struct ks_store *store,
                           const struct ks_selector *selector, int64_t run, bool any_device,
                           struct ks_error *err);
void ks_history_free(struct ks_history *history); /* accepts NULL */
const struct ks_strand *ks_history_strands(size_t *count, const struct ks_history *history);

/* Gets a strand's matching runs, oldest first, and is not called if there is none. They last only
 * for the call, which must not use the store or the history. */
typedef int ks_strand_visitor(const struct ks_strand *strand, const struct ks_history_run *runs,
                              size_t count, void *context, struct ks_error *err);
/* Visits `count` of the strands from position `first`, in no set order. */
int ks_history_read(struct ks_history *history, size_t first, size_t count,
                    ks_strand_visitor *visit, void *context, struct ks_error *err);
/* The same for the strands at these positions. */
int ks_history_read_some(struct ks_history *history, const size_t *positions, size_t count,
                         ks_strand_visitor *visit, void *context, struct ks_error *err);

/* Borrowed until the history is freed. Each is read from the store once; NULL on failure. */
json_t *ks_history_object(struct ks_history *history, int64_t id, struct ks_error *err);
/* Reads many in one go, so that ks_history_object has them. */
int ks_history_prefetch(struct ks_history *history, const struct ks_ints *ids,
                        struct ks_error *err);
#endif
