/* A pair's work, matched into rows, and its difference split by cause. docs/comparing.md has the
 * method. Index 0 of each pair of values is base, and 1 is test. */
#ifndef KS_EXPLANATION_H
#define KS_EXPLANATION_H
#include "analysis/breakdown.h"
#include "analysis/pair.h"

/* What a row's two sides have in common, the best evidence first. */
enum ks_matched_by {
    KS_BY_CALL,      /* the whole run is one library call */
    KS_BY_LAYER,     /* the name of a layer or range */
    KS_BY_SOURCES,   /* nodes of the model, within fused names */
    KS_BY_OPERATOR,  /* operator and shapes */
    KS_BY_KERNEL,    /* the kernel's name */
    KS_BY_ORDER,     /* the place between matched neighbours */
    KS_BY_OPERATION, /* only the class of operation */
    KS_BY_BASE_ONLY,
    KS_BY_TEST_ONLY,
    KS_BY_OUTSIDE, /* kernels that no iteration launched, which count for nothing */
    KS_BY_GROUP,   /* a roll-up, or the rest of a shortened list */
};

enum ks_cause {
    KS_CAUSE_TACTIC_CHANGED,
    KS_CAUSE_SAME_KERNEL_SLOWER,
    KS_CAUSE_SAME_KERNEL_FASTER,
    KS_CAUSE_LAYER_CHANGED, /* its time did, and the runs do not say what ran */
    KS_CAUSE_WORK_ADDED,
    KS_CAUSE_WORK_REMOVED,
    KS_CAUSE_FUSION, /* the same nodes in more layers or fewer */
    KS_CAUSE_CONVERSIONS,
    KS_CAUSE_OVERLAP,
    KS_CAUSE_COPIES,
    KS_CAUSE_IDLE,
    KS_CAUSE_UNEXPLAINED,
    KS_CAUSES
};
extern const char *const ks_matched_by_names[], *const ks_cause_names[];

struct ks_row_side {
    const struct ks_item **items; /* largest first */
    size_t count;
    double ns, net_ns, launches;
};

struct ks_work_row {
    const char *name; /* its layer, or else its longest kernel, or its group */
    enum ks_matched_by matched_by;
    struct ks_row_side side[2];
    /* Test minus base, in the unit of the pair's delta_ns: an item's for throughput. */
    double cause_ns[KS_CAUSES];
    bool tactic_changed; /* also where there are no times */
    /* With false discoveries controlled across the rows. Incomparable if a side has no time. */
    enum ks_verdict verdict;
    double speedup, reach; /* the interval is speedup / reach to speedup * reach; NaN for none */
};

struct ks_work_rows {
    struct ks_work_row *rows; /* the largest change first; a row's position is its id */
    size_t count;
    const struct ks_item **items; /* what the sides point into */
};

/* How far the rows of a model's two profiles can be believed. */
struct ks_profiles {
    double factor[2]; /* by which each side's times were scaled, to the pace of its rounds */
    int sign;         /* of the difference that the rounds show: 1 is slower, and 0 none */
    bool
        by_medians; /* a profile was interrupted, so its sum is shared out by the layers' medians */
    bool noisy;     /* the machine was not quiet */
    bool doubted;   /* a change in time counts only if the rounds bear it out */
};

struct ks_explanation {
    const struct ks_pair *pair;
    struct ks_breakdown side[2];
    struct ks_work_rows work; /* every item of both sides, each in one row */
    /* Both sides are timed, in the same unit, and hold the same amount of work, so the rows'
     * cause_ns mean something. They are all 0 otherwise. */
    bool rows_compare;
    struct ks_profiles profiles;
    double scale[2]; /* from an item's time to the unit of the pair's delta_ns */
                     /* The rows' causes summed, with copies and idling, whatever the metric. */
    double cause_ns[KS_CAUSES];
    /* The part of them that the pair's metric counts. It sums to delta_ns; all 0 if incomparable.
     */
    int64_t accounting_ns[KS_CAUSES], delta_ns;
    /* The part of the same kernels' net change that a different clock alone would give, or 0. */
    double clock_ns;
};

/* The pair and its runs must outlive it. Clear it whatever the result. */
int ks_explain(struct ks_explanation *out, const struct ks_pair *pair, struct ks_error *err);
void ks_explanation_clear(struct ks_explanation *explanation);

/* Whether a change in time that only the rows show may be spoken of. */
bool ks_rounds_bear_out(const struct ks_explanation *of, double change_ns);

/* The longest item that is no conversion; failing that, the longest, or NULL. A row's is base's,
 * unless only test has items. */
const struct ks_item *ks_side_lead(const struct ks_row_side *side);
const struct ks_item *ks_row_lead(const struct ks_work_row *row);

/* Whether the two are the same kernel or tactic at the same precision. False if unknown. */
bool ks_items_run_the_same(const struct ks_item *a, const struct ks_item *b);
#endif
