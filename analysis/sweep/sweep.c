#include "analysis/sweep.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
int ks_sweep_add(struct ks_sweep *sweep, const struct ks_pair *pair, const json_t *on,
                 struct ks_error *err)
{
    return 0;
}
int ks_sweep_report(json_t *comparison, const struct ks_sweep *sweep, struct ks_error *err)
{
    return 0;
}
void ks_sweep_clear(struct ks_sweep *sweep)
{
}
