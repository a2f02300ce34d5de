/* Enters the runs that wait in the index of storage/history.h. Any number of daemons may do so at
 * once, and each run is entered once. */
#ifndef KS_STORAGE_HISTORY_INDEX_H
#define KS_STORAGE_HISTORY_INDEX_H
#include "storage/history.h"

/* The numbers are stored. */
enum ks_object_kind {
    KS_OBJECT_SETUP,
    KS_OBJECT_DEVICE,
    KS_OBJECT_PLACE, /* device_uuid, host, device, device_name and env.host */
    KS_OBJECT_SOFTWARE,
    KS_OBJECT_BOARD,
    KS_OBJECT_LABELS,
    KS_OBJECT_THROTTLE,
    KS_OBJECT_METHOD,
    KS_OBJECT_KINDS
};

struct ks_history_entry {
    struct ks_history_run figures;    /* the ids of its objects are set for it */
    json_t *objects[KS_OBJECT_KINDS]; /* owned; the last two may be NULL */
    int64_t ids[KS_OBJECT_KINDS];     /* theirs, which the store sets */
};

/* Fills a zeroed entry. The run has its kernels, layers and tactics. */
typedef int ks_run_describer(struct ks_history_entry *out, const struct ks_run *run,
                             struct ks_error *err);

struct ks_history_progress {
    size_t seen, entered; /* another daemon was quicker with the rest */
};
/* Enters a short batch of the runs that have waited longest, up to that place in the line. */
int ks_history_enter(struct ks_history_progress *out, struct ks_store *store, int64_t last,
                     ks_run_describer *describe, struct ks_error *err);
/* Counts the runs that wait up to the place *last, and sets that to the last one's. */
int ks_history_waiting(int64_t *count, int64_t *last, struct ks_store *store, struct ks_error *err);
#endif
