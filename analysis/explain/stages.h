/* A stage of matching puts the candidates that have no row yet into buckets by a key, and decides
 * what becomes of each bucket. */
#ifndef KS_STAGES_H
#define KS_STAGES_H
#include "analysis/explain/matching.h"

struct ks_key {
    int64_t parts[6];
};

enum ks_policy {
    KS_LUMP,       /* one row, if it has both sides */
    KS_LUMP_SMALL, /* the same, but a large one becomes a scope for the later stages */
    KS_LUMP_ALONE, /* one row, even with one side */
    KS_PAIR,       /* one row each, in order, if the sides agree in count, class and launches */
    KS_PAIR_OR_LUMP,
    KS_PAIR_OR_EQUAL /* failing pairs, one row if the sides launch equally often */
};

struct ks_stage {
    /* Returns false for a candidate that the stage leaves alone. */
    bool (*key)(struct ks_key *out, const struct ks_candidate *each);
    enum ks_policy policy;
    enum ks_matched_by by;
};

int ks_run_stage(struct ks_matching *matching, struct ks_stage stage, struct ks_error *err);

/* Launches as a whole number, for a key. */
int64_t ks_launch_key(double launches);
#endif
