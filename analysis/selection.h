/* Selects among runs that are held in memory, as the store does among its own. */
#ifndef KS_SELECTION_H
#define KS_SELECTION_H
#include "core/run.h"
#include "core/selector.h"

bool ks_selector_matches(const struct ks_selector *selector, const struct ks_run_head *head);
/* Orders a list of heads as the store lists them. */
int ks_newest_first(const void *a, const void *b);
#endif
