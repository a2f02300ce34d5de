/* The devices of every node on a store. */
#ifndef KS_STORAGE_DEVICES_H
#define KS_STORAGE_DEVICES_H
#include "core/device.h"
#include "core/target.h"
#include "storage/store.h"

struct ks_registration {
    int64_t node;
    const struct ks_list *devices, *components;
    const json_t *abilities; /* for each device, a text as in struct ks_offer */
    const json_t *recipes;   /* as from ks_recipes_outline */
};
/* Replaces what the store knows of a node's devices. A node that has left gives up those that are
 * here now. In a fleet, a GPU that is gone without a replacement stays for a week, as lost. */
int ks_devices_register(struct ks_store *store, const struct ks_registration *registration,
                        struct ks_error *err);
/* Marks those of a node's that were available, and in this list of struct ks_device are not. */
int ks_devices_note_lost(struct ks_store *store, int64_t node, const struct ks_list *devices,
                         struct ks_error *err);

/* Appends every struct ks_offer, by node. A GPU that several nodes have seen is there once, unless
 * several that are alive use it. */
int ks_devices_offers(struct ks_list *out, struct ks_store *store, struct ks_error *err);
/* The same of a few nodes that take work, and that have that host unless it is NULL. */
int ks_devices_sample(struct ks_list *out, struct ks_store *store, const char *host,
                      struct ks_error *err);

/* Fills a list with an object for each id: the "device" as it was registered, and the "job" that
 * runs on it, or null. One that has given way to another meanwhile is null. */
int ks_devices_details(json_t *out, struct ks_store *store, const struct ks_ints *ids,
                       struct ks_error *err);
int ks_devices_components(json_t **out, struct ks_store *store, int64_t node, struct ks_error *err);
/* Adds the nodes' recipes that an object lacks. */
int ks_devices_recipes(json_t *recipes, struct ks_store *store, struct ks_error *err);

/* For storage/ itself: the offers of one node. */
int ks_devices_of_node(struct ks_list *out, struct ks_db *db, int64_t node, struct ks_error *err);
#endif
