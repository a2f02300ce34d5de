#include "collectors/tools/amd/records.h"

#include "collectors/cupti/ranges.h"
#include "collectors/import/rocprof/json.h"
#include "core/clock.h"
#include "core/text.h"

#include <stdio.h>
#include <time.h>

enum { MAX_RANGE_BYTES = 1024 };

/* A process's calls and launches share their correlation ids with no other's. */
static void end_process(struct ks_amd_records *records)
{
    struct ks_timeline *timeline = &records->timeline;
    records->working += timeline->count > records->first_launch;
    records->missing +=
        (int64_t)ks_timeline_join(timeline, records->first_launch, records->first_call);
    records->first_launch = timeline->count;
    records->first_call = timeline->calls.count;
}

/* Gives the span its process and its times on the wall clock. False if it has no usable times. */
static bool place(struct ks_span *span, struct ks_amd_records *records, struct ks_when when)
{
    if (when.process != records->process_in_file) {
        end_process(records);
        records->process_in_file = when.process;
        records->processes++;
    }
    if (when.start_ns <= 0 || when.end_ns < when.start_ns || when.end_ns > INT64_MAX / 2 ||
        when.end_ns - when.start_ns > KS_WEEK_S * KS_S) {
        records->untimed++;
        return false;
    }
    span->start_ns = when.start_ns + records->to_wall_ns;
    span->end_ns = when.end_ns + records->to_wall_ns;
    span->process = records->processes;
    span->thread = (uint32_t)when.thread;
    span->correlation = (uint32_t)when.correlation;
    return true;
}

static const char *keep_name(void *context, const char *text, struct ks_error *err)
{
    struct ks_amd_records *records = context;
    return ks_set_text(&records->timeline.names, text, strlen(text), err);
}

static int64_t amount(int64_t value)
{
    return value < 0 ? KS_NULL : value;
}

static int add_launch(void *context, struct ks_form form, struct ks_when when, struct ks_error *err)
{
    struct ks_amd_records *records = context;
    struct ks_span at;
    if (!place(&at, records, when))
        return 0;
    struct ks_launch launch = {.kind = (enum ks_launch_kind)form.kind,
                               .name = form.name,
                               .start_ns = at.start_ns,
                               .end_ns = at.end_ns,
                               .bytes = ks_max(form.bytes, 0),
                               .iteration = KS_NULL,
                               .stream = amount(form.stream),
                               .registers = amount(form.registers),
                               .shared_bytes = amount(form.shared_bytes),
                               .correlation = at.correlation,
                               .process = at.process,
                               .device = (uint32_t)form.device};
    memcpy(launch.grid, form.grid, sizeof launch.grid);
    memcpy(launch.block, form.block, sizeof launch.block);
    return ks_timeline_add(&records->timeline, &launch, err);
}

/* By their starts, since each has forms for a thread's own stream and the like. */
static int role_of(const char *call)
{
    enum { NO_WORK = -1 };
    static const struct {
        const char *start;
        int role;
    } roles[] = {
        {"hipGet", NO_WORK},
        {"hipSetDevice", NO_WORK},
        {"hipPeek", NO_WORK},
        {"hipLaunchKernel", KS_SPAN_LAUNCHES},
        {"hipLaunchCooperativeKernel", KS_SPAN_LAUNCHES},
        {"hipExtLaunchKernel", KS_SPAN_LAUNCHES},
        {"hipModuleLaunch", KS_SPAN_LAUNCHES},
        {"hipExtModuleLaunchKernel", KS_SPAN_LAUNCHES},
        {"hipHccModuleLaunchKernel", KS_SPAN_LAUNCHES},
        {"hipStreamBeginCapture", KS_SPAN_BEGINS_CAPTURE},
        {"hipStreamEndCapture", KS_SPAN_ENDS_CAPTURE},
        {"hipGraphLaunch", KS_SPAN_LAUNCHES_GRAPH},
        {"hipGraphCreate", KS_SPAN_EDITS_GRAPH},
        {"hipGraphNodeSetEnabled", KS_SPAN_EDITS_GRAPH},
    };
    for (size_t i = 0; i < KS_COUNT(roles); i++)
        if (ks_text_starts(call, roles[i].start))
            return roles[i].role;
    return KS_SPAN_PLAIN;
}

static int add_call(void *context, const char *name, struct ks_when when, struct ks_error *err)
{
    struct ks_amd_records *records = context;
    int role = role_of(name);
    struct ks_span call = {.name = name, .role = (uint8_t)role};
    return role >= 0 && place(&call, records, when)
               ? ks_spans_add(&records->timeline.calls, &call, err)
               : 0;
}

static int add_range(void *context, const char *name, bool started, struct ks_when when,
                     struct ks_error *err)
{
    struct ks_amd_records *records = context;
    char text[MAX_RANGE_BYTES + 1];
    snprintf(text, sizeof text, "%s", name);
    ks_text_make_utf8(text);
    bool iteration = ks_trace_pattern_matches(records->iteration, text);
    struct ks_span range = {.role = iteration ? KS_SPAN_ITERATION : KS_SPAN_PLAIN,
                            .started = started};
    if (!place(&range, records, when))
        return 0;
    ks_range_strip_instance(text);
    range.name = keep_name(records, text, err);
    return range.name ? ks_spans_add(&records->timeline.ranges, &range, err) : -1;
}

int ks_amd_records_read(struct ks_amd_records *records, int fd, struct ks_error *err)
{
    const struct ks_rocprof_sink sink = {records, keep_name, add_launch, add_call, add_range, NULL};
    struct ks_timeline *timeline = &records->timeline;
    struct ks_window window = {.input = ks_input_from_fd(&fd)};
    size_t launches = timeline->count, calls = timeline->calls.count,
           ranges = timeline->ranges.count;
    struct timespec boot; /* the profiler's clock */
    if (!records->to_wall_ns && !clock_gettime(CLOCK_BOOTTIME, &boot))
        records->to_wall_ns = ks_wall_ns() - boot.tv_sec * KS_S - boot.tv_nsec;
    records->process_in_file = 0;
    int status = ks_rocprof_json_read(&sink, &window, err);
    ks_window_free(&window);
    /* Ranges come after kernels, so a part would pass for a program that marks no iterations. */
    if (status) {
        timeline->count = records->first_launch = launches;
        timeline->calls.count = records->first_call = calls;
        timeline->ranges.count = ranges;
    }
    end_process(records);
    return status;
}
