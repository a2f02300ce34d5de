/* The devices of this machine, as workers found them. Only a lost GPU changes it. */
#ifndef KS_INVENTORY_H
#define KS_INVENTORY_H
#include "core/device.h"
#include "daemon/settings.h"

struct ks_inventory {
    char host[256];
    struct ks_list devices, components;
};

void ks_host_name(char out[256]);

enum ks_reach { KS_REACH_CPU, KS_REACH_DEVICES, KS_REACH_TOOLS };

/* Probes in children, so a broken driver is a missing component and not a failure. The CPU has no
 * UUID of its own, so it takes the node's (which may be NULL). Clear the result in any case. */
int ks_inventory_take(struct ks_inventory *out, const struct ks_settings *settings,
                      const char *node_uuid, enum ks_reach reach, struct ks_error *err);
void ks_inventory_clear(struct ks_inventory *inventory);

/* Turns a job's "device" into a task's target. For "auto", says in `note` why a GPU was passed
 * over, or leaves it empty. */
int ks_inventory_target(const char **target, struct ks_error *note,
                        const struct ks_inventory *inventory, const char *wanted,
                        struct ks_error *err);
#endif
