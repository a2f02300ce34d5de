/* Whether two captures that do not mark their iterations hold the same amount of work. */
#ifndef KS_BALANCE_H
#define KS_BALANCE_H
#include "core/run.h"

struct ks_balance {
    bool unequal;
    /* If so, the largest kernel that shows it, or the largest of its class on each side. Borrowed.
     */
    const char *kernel[2];
    double launches[2];
};

/* Out of memory, it gives "unequal" with no kernel. */
struct ks_balance ks_balance_of(const struct ks_run *base, const struct ks_run *test);
#endif
