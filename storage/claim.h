/* Which device takes which task. */
#ifndef KS_STORAGE_CLAIM_H
#define KS_STORAGE_CLAIM_H
#include "core/device.h"
#include "storage/queue.h"

/* The row that a runner claims with. storage/devices.h registers the rest of it. */
int ks_queue_add_device(int64_t *id, struct ks_store *store, int64_t node,
                        const struct ks_device *device, struct ks_error *err);

/* Claims the most urgent task that the device may run, unless its node takes no work. From then on
 * the task belongs to that device, so that a resumed sweep is not split between two; see
 * ks_tasks_unpin. Set lease->length_ns first. */
int ks_queue_claim(struct ks_lease *lease, struct ks_store *store, const struct ks_device *device,
                   int64_t device_id, struct ks_error *err);

/* One read for all of a node's devices. */
struct ks_outlook {
    int64_t node;
    bool has_work; /* out: one of them could claim a task */
    int64_t nodes; /* out: how many are alive */
};
int ks_queue_look(struct ks_outlook *outlook, struct ks_store *store, struct ks_error *err);

/* For storage/ itself. */
int ks_queue_count_nodes(int64_t *out, struct ks_db *db, struct ks_error *err);
#endif
