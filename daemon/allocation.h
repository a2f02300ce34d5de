/* Which devices are a daemon's when a scheduler such as Slurm has started it with until_idle. */
#ifndef KS_ALLOCATION_H
#define KS_ALLOCATION_H
#include "daemon/inventory.h"

/* Makes the others unavailable, unless the devices setting chooses. Fails if none is left. */
int ks_allocation_narrow(struct ks_inventory *inventory, const struct ks_settings *settings,
                         struct ks_error *err);
#endif
