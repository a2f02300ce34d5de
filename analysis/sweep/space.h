/* One arm's pairs, as points in the space of the keys that they were paired on. */
#ifndef KS_SWEEP_SPACE_H
#define KS_SWEEP_SPACE_H
#include "analysis/pair.h"
#include "core/set.h"

enum { KS_BASE_WINS = -1, KS_TEST_WINS = 1 };

/* One value of a key. */
struct ks_level {
    json_t *value;    /* null where the key is absent */
    const char *text; /* canonical, or NULL where it is absent */
    uint64_t hash;
    size_t rank;
};

struct ks_axis {
    char *key;
    struct ks_set seen;
    /* Set by ks_space_arrange: */
    struct ks_level **levels; /* the numbers in ascending order, then the rest */
    size_t count, numbers;
    uint32_t *ranks; /* of each point's level */
};

/* A pair that was measured, or of which one side ran while the other could not. */
struct ks_spot {
    struct ks_spot_side {
        int64_t run, status;
        double ns;     /* NaN unless both ran */
        double work;   /* the flops, or else the bytes, done in that time; NaN if unknown */
        double radius; /* of log(ns), at the level of the whole sweep */
    } sides[2];
    double log_speedup, radius; /* the same for these */
    double threshold;           /* as a log ratio */
    int winner, sure_winner;    /* or 0; the second at the level of the whole sweep */
    enum ks_evidence evidence;
    enum ks_metric metric;
    bool whole_capture; /* its times are not an iteration's */
    uint64_t hash;      /* the sum of its levels' */
    struct ks_level **levels;
};

struct ks_space {
    struct ks_axis *axes; /* in the order of their keys */
    size_t axis_count;
    struct ks_spot *spots;
    size_t count, capacity;
    int64_t arm;
};

/* Makes *space if it is NULL. Leaves out a pair that says nothing of which side is better. */
int ks_space_add(struct ks_space **space, const struct ks_pair *pair, const json_t *on,
                 struct ks_error *err);
/* Ranks the levels, and puts the points in an order that looks random but depends only on them. */
int ks_space_arrange(struct ks_space *space, struct ks_error *err);
void ks_space_free(struct ks_space *space);

/* A new object of the point's keys, without `except`, which may be NULL. */
json_t *ks_spot_key(const struct ks_space *space, const struct ks_spot *spot,
                    const struct ks_axis *except);

/* rule.c. Appends the space's rule, if it has one. */
int ks_space_rule(json_t *rules, const struct ks_space *space, struct ks_error *err);
#endif
