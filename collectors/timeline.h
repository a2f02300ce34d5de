/* Launches in time, as any collector hands them to the reducer. */
#ifndef KS_TIMELINE_H
#define KS_TIMELINE_H
#include "core/record.h"

enum ks_launch_kind { KS_LAUNCH_KERNEL, KS_LAUNCH_COPY, KS_LAUNCH_MEMSET };

struct ks_launch {
    enum ks_launch_kind kind;
    const char *name; /* of a kernel; borrowed */
    int64_t start_ns, end_ns, bytes;
    int64_t iteration; /* from 0; KS_NULL for warm-up and all else that is not measured */
    int64_t stream, registers, shared_bytes; /* KS_NULL on the CPU */
    uint32_t correlation;                    /* shared by the launches of one API call */
    int32_t grid[3], block[3];               /* zero on the CPU */
};

struct ks_timeline {
    struct ks_launch *launches;
    size_t count, capacity;
};

int ks_timeline_add(struct ks_timeline *timeline, const struct ks_launch *launch,
                    struct ks_error *err);
void ks_timeline_sort(struct ks_timeline *timeline); /* by start */
size_t ks_timeline_kernels(const struct ks_timeline *timeline);

/* Ties launches to iterations where one stream ran `warmup` + `iterations` equal calls of
 * `kernels_each` kernels. It needs no API records, which would slow the launches down. Copies and
 * memsets belong to the iteration that follows them. Fails as empty or truncated unless the
 * kernels are exactly that sequence. */
int ks_timeline_split(struct ks_timeline *timeline, size_t warmup, size_t iterations,
                      size_t kernels_each, struct ks_error *err);

void ks_timeline_free(struct ks_timeline *timeline);
#endif
