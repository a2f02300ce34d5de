/* Which device takes which task. */
#ifndef KS_STORAGE_CLAIM_H
#define KS_STORAGE_CLAIM_H
#include "core/device.h"
#include "storage/queue.h"

int ks_queue_add_device(int64_t *id, struct ks_store *store, int64_t node,
                        const struct ks_device *device, struct ks_error *err);

/* Says in its log why a queued job cannot start, unless its target is in `served`, which reads
 * ",a,b,". */
int ks_queue_note_stranded(struct ks_store *store, const char *served, struct ks_error *err);

/* Claims the most urgent task that the device may run. From then on the task belongs to that
 * device, so that a resumed sweep is not split between two. Set lease->length_ns first. */
int ks_queue_claim(struct ks_lease *lease, struct ks_store *store, const struct ks_device *device,
                   int64_t device_id, struct ks_error *err);

#endif
