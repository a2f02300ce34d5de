/* When a point has had enough rounds. */
#ifndef KS_STOPPING_H
#define KS_STOPPING_H
#include "core/run.h"

struct ks_stopping {
    double threshold_percent;
    size_t family; /* verdicts in the whole job */
    size_t min_rounds, max_rounds;
    int64_t budget_ns;
    bool by_throughput; /* which every round then has */
};

/* arms[i] lists arm i's rounds, or is NULL if the arm has dropped out; at least one has not, and
 * all have the same length. Returns true and sets *why when the point should end. */
bool ks_should_stop(const struct ks_stopping *rule, const struct ks_list *const *arms,
                    size_t arm_count, int64_t elapsed_ns, enum ks_stop *why);

/* The error rate left for each of `family` verdicts that together may err KS_ALPHA of the time. */
double ks_family_alpha(size_t family);
#endif
