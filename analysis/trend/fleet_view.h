/* Which part of a judged fleet a reply shows. None of it changes a verdict. */
#ifndef KS_TREND_FLEET_VIEW_H
#define KS_TREND_FLEET_VIEW_H
#include "core/base.h"

struct ks_fleet_view {
    int64_t first, limit; /* of the ranking */
    int64_t group;        /* rank within this group only, or KS_NULL */
    int verdict;          /* only this enum ks_standing, or -1 */
    const char *gpu;      /* only this uuid or host, or NULL */
    bool for_alerts;      /* every outlier, and the list "healthy" */
};
#endif
