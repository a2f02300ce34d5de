/* Two independent pieces of work, on two cores. */
#ifndef KS_BOTH_H
#define KS_BOTH_H
#include "core/error.h"

struct ks_half {
    int (*work)(void *context, struct ks_error *err);
    void *context;
};

/* Does both, whatever becomes of either, and gives the first one's error before the second's. Few
 * `rows` are not worth a thread. */
int ks_do_both(struct ks_half first, struct ks_half second, size_t rows, struct ks_error *err);
#endif
