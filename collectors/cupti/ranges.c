#include "collectors/cupti/ranges.h"

#include "collectors/cupti/format.h"
#include "core/text.h"

#include <stdlib.h>

struct reading {
    struct ks_timeline *timeline;
    const struct ks_trace_pattern *iteration;
    uint32_t process;
    size_t first;      /* the position of this file's first range */
    uint64_t first_id; /* ids count up from it */
    bool has_records;
};

void ks_range_strip_instance(char *name)
{
    static const char *const numbers[] = {", seq = ", ", stashed seq = ", ", op_id = "};
    if (!strchr(name, ','))
        return;
    char *at = strstr(name, ", input_op_ids = ");
    if (at)
        *at = '\0';
    for (size_t i = 0; i < KS_COUNT(numbers); i++) {
        if (!(at = strstr(name, numbers[i])))
            continue;
        const char *digits = at + strlen(numbers[i]),
                   *rest = digits + strspn(digits, "-0123456789");
        if (rest > digits)
            memmove(at, rest, strlen(rest) + 1);
    }
}

bool ks_range_hides_layer(const char *name)
{
    return ks_text_starts(name, "myelinGraphExecute");
}

static int damaged(struct ks_error *err)
{
    return ks_fail(err, KS_E_TRUNCATED, "its file of NVTX ranges is damaged");
}

static int begin(struct reading *reading, struct ks_trace_range *record, struct ks_error *err)
{
    struct ks_timeline *timeline = reading->timeline;
    char *name = (char *)(record + 1);
    if (timeline->ranges.count == reading->first)
        reading->first_id = record->id;
    if (record->id - reading->first_id != timeline->ranges.count - reading->first ||
        !memchr(name, '\0', record->header.size - sizeof *record))
        return damaged(err);
    bool iteration = ks_trace_pattern_matches(reading->iteration, name);
    ks_range_strip_instance(name);
    ks_text_make_utf8(name);
    struct ks_span range = {ks_set_text(&timeline->names, name, strlen(name), err),
                            (int64_t)record->time_ns,
                            INT64_MAX,
                            reading->process,
                            record->thread,
                            .role = iteration ? KS_SPAN_ITERATION : KS_SPAN_PLAIN,
                            .open = true,
                            .started = record->header.type == KS_TRACE_RANGE_START};
    return range.name ? ks_spans_add(&timeline->ranges, &range, err) : -1;
}

/* A program may end a range twice, or one that its parent began. */
static void end(const struct reading *reading, const struct ks_trace_range *record)
{
    struct ks_spans *ranges = &reading->timeline->ranges;
    uint64_t offset = record->id - reading->first_id;
    if (offset >= ranges->count - reading->first)
        return;
    struct ks_span *range = &ranges->items[reading->first + offset];
    if (range->open && (int64_t)record->time_ns >= range->start_ns) {
        range->end_ns = (int64_t)record->time_ns;
        range->open = false;
    }
}

static int read_window(struct reading *reading, char *window, struct ks_error *err)
{
    for (size_t at = 0; at + sizeof(struct ks_trace_range) <= KS_TRACE_WINDOW_BYTES;) {
        struct ks_trace_range *record = (void *)(window + at);
        size_t size = record->header.size;
        if (!record->header.type)
            break;
        if (record->header.type == KS_TRACE_RANGES_LOST)
            return ks_fail(err, KS_E_TRUNCATED,
                           "its NVTX ranges passed the size limit or filled the disk");
        if (size < sizeof *record || size % 8 || at + size > KS_TRACE_WINDOW_BYTES ||
            record->time_ns > INT64_MAX / 2)
            return damaged(err);
        reading->has_records = true;
        bool begins = record->header.type == KS_TRACE_RANGE_PUSH ||
                      record->header.type == KS_TRACE_RANGE_START;
        if (record->header.type == KS_TRACE_RANGE_END)
            end(reading, record);
        else if (begins ? begin(reading, record, err) : damaged(err))
            return -1;
        at += size;
    }
    return 0;
}

/* Only once the file is read, since an id is a position until then. */
static void drop_hiding(struct ks_spans *ranges, size_t first)
{
    size_t kept = first;
    for (size_t i = first; i < ranges->count; i++)
        if (ranges->items[i].role == KS_SPAN_ITERATION ||
            !ks_range_hides_layer(ranges->items[i].name))
            ranges->items[kept++] = ranges->items[i];
    ranges->count = kept;
}

int ks_ranges_read(struct ks_timeline *timeline, FILE *file, uint32_t process,
                   const struct ks_trace_pattern *iteration, struct ks_error *err)
{
    struct reading reading = {timeline, iteration, process, .first = timeline->ranges.count};
    char *window = malloc(KS_TRACE_WINDOW_BYTES);
    int status = window ? 0 : ks_fail_memory(err);
    size_t got = 0;
    while (!status &&
           (got = fread(window, 1, KS_TRACE_WINDOW_BYTES, file)) == KS_TRACE_WINDOW_BYTES)
        status = read_window(&reading, window, err);
    free(window);
    drop_hiding(&timeline->ranges, reading.first);
    if (status || (got && got < KS_TRACE_WINDOW_BYTES))
        return status ? -1 : damaged(err);
    return reading.has_records
               ? 0
               : ks_fail(err, KS_E_TRUNCATED, "its NVTX ranges could not be written");
}
