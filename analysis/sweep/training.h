/* The points that a rule is learnt from, and what the search asks of them. A set of points is an
 * array of `words` words with a bit for each. */
#ifndef KS_SWEEP_TRAINING_H
#define KS_SWEEP_TRAINING_H
#include "analysis/sweep/predicate.h"

struct ks_training {
    const struct ks_lesson *lesson;
    size_t words;
    uint64_t *all;                      /* the points that are not held out */
    double scale;                       /* all points over those outside the fold */
    int64_t against;                    /* the weight of those that favour base, as a magnitude */
    uint64_t *wins, *losses;            /* of test */
    uint64_t *chosen, *spare;           /* the first is the caller's to fill */
    struct ks_set masks;                /* from a term to the points at which it holds */
    struct ks_tally *tallies, *by_rank; /* room for any axis's levels; the second is kept zero */
    uint32_t *members;
    bool no_memory; /* the answers since then were wrong */
};

struct ks_split {
    struct ks_condition term;
    double score; /* -INFINITY if no term divides the points */
};

/* Free it whatever the result. */
int ks_training_init(struct ks_training *training, const struct ks_lesson *lesson,
                     struct ks_error *err);
void ks_training_free(struct ks_training *training);
/* Keeps one in `stride` of the points outside the fold, which may be past the last. */
void ks_training_hold_out(struct ks_training *training, size_t fold, size_t stride);

/* Removes from `points` those at which the term does not hold. */
void ks_training_narrow(uint64_t *points, struct ks_training *training, struct ks_condition term);
/* Chooses the points at which no clause holds, other than the one at `except`. */
void ks_training_choose_rest(struct ks_training *training, const struct ks_predicate *predicate,
                             size_t except);
/* The sum of the chosen points' weights. */
int64_t ks_training_gain(const struct ks_training *training);
/* The nats that it takes to name each point's winner, knowing whether it is chosen. It is scaled as
 * if no fold were held out: else a small sweep's folds could not afford the rule that they test. */
double ks_training_surprise(const struct ks_training *training);

/* Ranks the `count` terms that divide the chosen points best, at most two of an axis. With
 * `contrast` 0 the best is the one that keeps the most weight. With 1 or -1 it is the one whose
 * points lie furthest above or below the rest, which leads also to a region that is too small to
 * outweigh its surroundings. */
void ks_training_split(struct ks_split *out, size_t count, struct ks_training *training,
                       int contrast);
#endif
