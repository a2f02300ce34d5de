/* A condition on a point's keys: clauses joined by "or", each of terms joined by "and". */
#ifndef KS_SWEEP_PREDICATE_H
#define KS_SWEEP_PREDICATE_H
#include "analysis/sweep/space.h"

/* About as much as can be read in two lines. */
enum { KS_MAX_CLAUSES = 4, KS_CLAUSE_TERMS = 5, KS_RULE_TERMS = 12 };

/* Of two terms that select the same points, the one earlier here is preferred. */
enum ks_relation { KS_AT_LEAST, KS_AT_MOST, KS_EQUAL, KS_UNEQUAL, KS_RELATIONS };

struct ks_condition {
    uint32_t axis, relation, rank;
};

/* With no clause it never holds, and a clause with no term always does. */
struct ks_predicate {
    struct ks_clause {
        struct ks_condition terms[KS_CLAUSE_TERMS];
        size_t count;
    } clauses[KS_MAX_CLAUSES];
    size_t count;
};

bool ks_condition_holds(struct ks_condition term, const struct ks_space *space, size_t spot);
bool ks_predicate_holds(const struct ks_predicate *predicate, const struct ks_space *space,
                        size_t spot);
size_t ks_predicate_terms(const struct ks_predicate *predicate);
/* A new object of its text, c and variables. */
json_t *ks_predicate_to_json(const struct ks_predicate *predicate, const struct ks_space *space);

/* learn.c. A point's weight is what picking test there gains. */
struct ks_lesson {
    const struct ks_space *space;
    const int64_t *weights;
    const bool *usable; /* for each axis */
    size_t folds;
};
/* Sets out[fold] to the rule learnt without the points at fold, fold + folds and so on, and
 * out[folds] to that from all. If that one has no terms, the others are copies of it. */
int ks_predicates_learn(struct ks_predicate *out, const struct ks_lesson *lesson,
                        struct ks_error *err);
#endif
