/* rocprofv3's files as the timeline that the tracer's would give. */
#ifndef KS_AMD_RECORDS_H
#define KS_AMD_RECORDS_H
#include "collectors/cupti/pattern.h"
#include "collectors/timeline.h"

/* Starts as 0, apart from `iteration`. The caller frees the timeline. */
struct ks_amd_records {
    const struct ks_trace_pattern *iteration;
    struct ks_timeline timeline;
    uint32_t processes;
    int64_t working; /* processes that launched something */
    int64_t untimed; /* records that were left out for their times */
    int64_t missing; /* launch calls without a kernel */

    /* The reader's own. */
    int64_t to_wall_ns, process_in_file;
    size_t first_launch, first_call;
};

/* Appends a JSON file. One that cannot be read to its end adds nothing. */
int ks_amd_records_read(struct ks_amd_records *records, int fd, struct ks_error *err);
#endif
