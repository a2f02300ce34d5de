#include "collectors/timeline.h"

#include "core/text.h"

#include <stdlib.h>
#include <string.h>

int ks_timeline_add(struct ks_timeline *timeline, const struct ks_launch *launch,
                    struct ks_error *err)
{
    struct ks_launch *launches = ks_array_grow(timeline->launches, timeline->count,
                                               &timeline->capacity, sizeof *launches, err);
    if (!launches)
        return -1;
    timeline->launches = launches;
    launches[timeline->count++] = *launch;
    return 0;
}

static int by_start(const void *left, const void *right)
{
    const struct ks_launch *a = left, *b = right;
    int order = ks_order(a->start_ns, b->start_ns);
    return order ? order : ks_order(a->correlation, b->correlation);
}

static int by_call(const void *left, const void *right)
{
    const struct ks_launch *a = left, *b = right;
    int order = ks_order(a->correlation, b->correlation);
    return order ? order : ks_order(a->start_ns, b->start_ns);
}

void ks_timeline_sort(struct ks_timeline *timeline)
{
    if (timeline->count)
        qsort(timeline->launches, timeline->count, sizeof *timeline->launches, by_start);
}

size_t ks_timeline_kernels(const struct ks_timeline *timeline)
{
    size_t kernels = 0;
    for (size_t i = 0; i < timeline->count; i++)
        kernels += timeline->launches[i].kind == KS_LAUNCH_KERNEL;
    return kernels;
}

static struct ks_launch *next_kernel(struct ks_launch *launch)
{
    while (launch->kind != KS_LAUNCH_KERNEL)
        launch++;
    return launch;
}

int ks_timeline_split(struct ks_timeline *timeline, size_t warmup, size_t iterations,
                      size_t kernels_each, struct ks_error *err)
{
    size_t kernels = ks_timeline_kernels(timeline), calls = warmup + iterations;
    if (!kernels || !kernels_each)
        return ks_fail(err, KS_E_EMPTY,
                       "the trace is empty: CUPTI reported no kernel; another profiler may have "
                       "taken it over");
    if (kernels != calls * kernels_each)
        return ks_fail(err, KS_E_TRUNCATED,
                       "the trace is truncated: it holds %zu kernels where %zu calls launch %zu",
                       kernels, calls, calls * kernels_each);
    qsort(timeline->launches, timeline->count, sizeof *timeline->launches, by_call);

    size_t seen = 0;
    struct ks_launch *earlier = timeline->launches; /* trails by one call */
    for (size_t i = 0; i < timeline->count; i++) {
        struct ks_launch *launch = &timeline->launches[i];
        size_t call = seen / kernels_each;
        launch->iteration = call < warmup ? KS_NULL : (int64_t)(call - (call == calls) - warmup);
        if (launch->kind != KS_LAUNCH_KERNEL)
            continue;
        seen++;
        if (!call)
            continue;
        earlier = next_kernel(earlier);
        if (!ks_text_is(earlier->name, launch->name) ||
            memcmp(earlier->grid, launch->grid, sizeof launch->grid) != 0)
            return ks_fail(err, KS_E_TRUNCATED,
                           "the trace is truncated or mixed: equal calls show different kernels");
        earlier++;
    }
    return 0;
}

void ks_timeline_free(struct ks_timeline *timeline)
{
    free(timeline->launches);
    *timeline = (struct ks_timeline){0};
}
