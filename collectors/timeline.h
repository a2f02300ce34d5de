/* Launches in time, as any collector hands them to the reducer. */
#ifndef KS_TIMELINE_H
#define KS_TIMELINE_H
#include "core/record.h"
#include "core/set.h"

enum ks_launch_kind { KS_LAUNCH_KERNEL, KS_LAUNCH_COPY, KS_LAUNCH_MEMSET };

/* The name of a copy. Directions are CUPTI's numbers, of which these are the plain ones. */
enum { KS_COPY_IN = 1, KS_COPY_OUT, KS_COPY_WITHIN = 8, KS_COPY_ON_HOST, KS_COPY_BETWEEN };
const char *ks_copy_name(int64_t direction);

struct ks_launch {
    enum ks_launch_kind kind;
    const char *name; /* borrowed; within a timeline, equal names are one pointer */
    int64_t start_ns, end_ns, bytes;
    int64_t iteration; /* from 0; KS_NULL for warm-up and all else that is not measured */
    int64_t stream, registers, shared_bytes; /* KS_NULL on the CPU */
    uint32_t correlation;                    /* shared by the launches of one API call */
    int32_t grid[3], block[3];               /* zero on the CPU */

    /* Of outside programs. */
    uint32_t process, device;
    uint32_t call;     /* 1 + its launch call's position, or 0 */
    uint32_t graph;    /* the executable graph that ran it, or 0 */
    uint64_t node;     /* any id that rises in the order in which a graph's nodes were made */
    const char *layer; /* the reducer sets it, and `iteration` */
    const char *shape; /* of an imported operator's inputs */
};

enum ks_span_role {
    KS_SPAN_PLAIN,
    KS_SPAN_ITERATION,      /* a range that is named like one */
    KS_SPAN_LAUNCHES,       /* a call that starts a kernel, unless it is captured into a graph */
    KS_SPAN_BEGINS_CAPTURE, /* calls */
    KS_SPAN_ENDS_CAPTURE,
    KS_SPAN_LAUNCHES_GRAPH,
    KS_SPAN_EDITS_GRAPH, /* after which a graph may hold no work */
};

/* A range or a call on a host thread. */
struct ks_span {
    const char *name;
    int64_t start_ns, end_ns;
    uint32_t process, thread, correlation;
    uint8_t role;
    bool open;    /* a range that never ended; its end is INT64_MAX */
    bool started; /* a range that was not pushed, so it may overlap others without being part of
                     them */
    bool used;    /* a call that some launch belongs to */
};

struct ks_spans {
    struct ks_span *items;
    size_t count, capacity;
};

struct ks_timeline {
    struct ks_launch *launches;
    size_t count, capacity;
    struct ks_spans calls, ranges;
    struct ks_set names; /* for those that have no other owner */
};

/* Of launches, calls and ranges each, which keeps a timeline under 2 GB. More is KS_E_TOO_LARGE. */
enum { KS_TIMELINE_MAX = 8 << 20 };
int ks_timeline_add(struct ks_timeline *timeline, const struct ks_launch *launch,
                    struct ks_error *err);
int ks_spans_add(struct ks_spans *spans, const struct ks_span *span, struct ks_error *err);

/* Ties the launches from one position on to the calls from another, all of one process, by their
 * correlation ids. Returns how many calls started a kernel or a graph that is missing. */
size_t ks_timeline_join(struct ks_timeline *timeline, size_t first_launch, size_t first_call);

void ks_timeline_sort(struct ks_timeline *timeline); /* by device and start */

/* What one stream was given, counted in launches: `lead` that are not measured, then `warmup` +
 * `iterations` equal calls of `each`, every one behind `flush` that are not measured either. */
struct ks_sequence {
    size_t lead, warmup, iterations, flush, each;
    bool copies; /* the calls are copies, so no kernel is expected */
};

/* Ties launches to iterations by their order, which needs no API records; those would slow the
 * launches down. Fails as empty or truncated unless the timeline is exactly that sequence. */
int ks_timeline_split(struct ks_timeline *timeline, struct ks_sequence sequence,
                      struct ks_error *err);

void ks_timeline_free(struct ks_timeline *timeline);
#endif
