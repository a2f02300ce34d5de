#include "collectors/cupti/reader.h"

#include "core/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

union record {
    struct ks_trace_header header;
    struct ks_trace_hello hello;
    struct ks_trace_name name;
    struct ks_trace_kernel kernel;
    struct ks_trace_transfer transfer;
    struct ks_trace_mark mark;
    char bytes[UINT16_MAX + 1];
};

static const size_t smallest_sizes[] = {
    [KS_TRACE_HELLO] = sizeof(struct ks_trace_hello),
    [KS_TRACE_NAME] = sizeof(struct ks_trace_name),
    [KS_TRACE_KERNEL] = sizeof(struct ks_trace_kernel),
    [KS_TRACE_COPY] = sizeof(struct ks_trace_transfer),
    [KS_TRACE_MEMSET] = sizeof(struct ks_trace_transfer),
    [KS_TRACE_SYNC] = sizeof(struct ks_trace_mark),
    [KS_TRACE_END] = sizeof(struct ks_trace_mark),
};

int ks_trace_open(struct ks_trace_reader *reader, const char *folder, int pid, struct ks_error *err)
{
    *reader = (struct ks_trace_reader){0};
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/trace-%d-*.kst", folder, pid);
    glob_t found;
    if (glob(pattern, 0, NULL, &found))
        return ks_fail(err, KS_E_UNTRACED,
                       "the driver did not load the tracer, so no kernel can be timed");
    reader->file = fopen(found.gl_pathv[0], "re");
    int why = errno;
    globfree(&found);
    return reader->file ? 0
                        : ks_fail(err, KS_E_UNTRACED, "cannot read the trace: %s", strerror(why));
}

/* Without libstdc++, names stay mangled. Only "_Z" names are mangled: "f" would become "float". */
static char *demangle(const char *name)
{
    static char *(*function)(const char *, char *, size_t *, int *);
    static bool looked;
    if (!ks_text_starts(name, "_Z"))
        return NULL;
    if (!looked) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
        void *address = library ? dlsym(library, "__cxa_demangle") : NULL;
        memcpy(&function, &address, sizeof address);
        looked = true;
    }
    int status;
    return function ? function(name, NULL, NULL, &status) : NULL;
}

static int add_name(struct ks_trace_reader *reader, const char *name, struct ks_error *err)
{
    char **names = ks_array_grow(reader->names, reader->name_count, &reader->name_capacity,
                                 sizeof *names, err);
    if (!names)
        return -1;
    reader->names = names;
    names[reader->name_count] = NULL;
    char *readable = demangle(name);
    int status = ks_text_set(&names[reader->name_count++], readable ? readable : name, err);
    free(readable);
    return status;
}

static int add_launch(const struct ks_trace_reader *reader, const union record *record,
                      struct ks_timeline *timeline, struct ks_error *err)
{
    const struct ks_trace_kernel *kernel = &record->kernel;
    struct ks_launch launch = {
        .start_ns = (int64_t)kernel->span.start_ns,
        .end_ns = (int64_t)kernel->span.end_ns,
        .correlation = kernel->span.correlation,
        .stream = kernel->span.stream,
    };
    if (record->header.type == KS_TRACE_KERNEL) {
        launch.name = reader->names[kernel->name];
        launch.registers = kernel->registers;
        launch.shared_bytes = kernel->shared_bytes;
        for (int axis = 0; axis < 3; axis++) {
            launch.grid[axis] = kernel->grid[axis];
            launch.block[axis] = kernel->block[axis];
        }
    } else {
        launch.kind = record->header.type == KS_TRACE_COPY ? KS_LAUNCH_COPY : KS_LAUNCH_MEMSET;
        launch.bytes = (int64_t)record->transfer.bytes;
    }
    return ks_timeline_add(timeline, &launch, err);
}

static bool is_sound(const struct ks_trace_reader *reader, const union record *record)
{
    unsigned type = record->header.type;
    if (!type || type >= KS_COUNT(smallest_sizes) || record->header.size < smallest_sizes[type])
        return false;
    if (!reader->hello_text)
        return type == KS_TRACE_HELLO && record->hello.magic == KS_TRACE_MAGIC;
    if (type == KS_TRACE_NAME)
        return record->name.id == reader->name_count;
    return type != KS_TRACE_KERNEL || record->kernel.name < reader->name_count;
}

static int take(struct ks_trace_reader *reader, const union record *record,
                struct ks_timeline *timeline, struct ks_error *err)
{
    if (!is_sound(reader, record))
        return ks_fail(err, KS_E_TRUNCATED, "the trace is damaged, or from another version");
    const char *text = record->bytes + smallest_sizes[record->header.type];
    reader->at_mark = record->header.type >= KS_TRACE_SYNC;
    if (reader->at_mark) {
        reader->mark = record->mark;
        return 0;
    }
    if (record->header.type == KS_TRACE_HELLO) {
        reader->hello = record->hello;
        return ks_text_set(&reader->hello_text, text, err);
    }
    return record->header.type == KS_TRACE_NAME ? add_name(reader, text, err)
                                                : add_launch(reader, record, timeline, err);
}

int ks_trace_read(struct ks_trace_reader *reader, struct ks_timeline *timeline,
                  struct ks_error *err)
{
    union record record;
    const size_t head = sizeof record.header;
    clearerr(reader->file);
    for (size_t got; (got = fread(record.bytes, 1, head, reader->file));) {
        size_t size = got == head && record.header.size > head ? record.header.size : head;
        got += fread(record.bytes + head, 1, size - head, reader->file);
        if (got < size) { /* its writer is in mid-record, or died there */
            reader->at_mark = false;
            fseek(reader->file, -(long)got, SEEK_CUR);
            break;
        }
        record.bytes[size] = '\0';
        if (take(reader, &record, timeline, err))
            return -1;
    }
    return 0;
}

int ks_trace_check(const struct ks_trace_reader *reader, struct ks_error *err)
{
    const struct ks_trace_losses *all = &reader->mark.losses, *old = &reader->forgiven;
    struct ks_trace_losses lost = {all->dropped - old->dropped, all->untimed - old->untimed,
                                   all->unreadable - old->unreadable,
                                   all->discarded - old->discarded};
    if (!reader->hello.tracing)
        return ks_fail(err, KS_E_UNTRACED, "the tracer could not start: %s",
                       reader->hello_text ? reader->hello_text : "it wrote nothing");
    if (!reader->at_mark)
        return ks_fail(err, KS_E_TRUNCATED,
                       "the trace is truncated: its process was killed or its disk is full");
    if (reader->mark.cupti_error)
        return ks_fail(err, KS_E_TRUNCATED, "the trace is truncated: CUPTI failed with error %u",
                       reader->mark.cupti_error);
    /* A forced flush returns every buffer, unless someone else's callbacks now get them. */
    if (reader->mark.header.type == KS_TRACE_END && reader->mark.unreturned)
        return ks_fail(err, KS_E_TRUNCATED,
                       "the trace is truncated: another profiler took CUPTI over");
    if (lost.dropped || lost.untimed || lost.unreadable || lost.discarded)
        return ks_fail(err, KS_E_TRUNCATED,
                       "the trace is truncated: %" PRIu64 " records dropped by CUPTI, %" PRIu64
                       " without timestamps, %" PRIu64 " over the size limit, %" PRIu64
                       " buffers unreadable",
                       lost.dropped, lost.untimed, lost.discarded, lost.unreadable);
    return 0;
}

void ks_trace_close(struct ks_trace_reader *reader)
{
    if (reader->file)
        fclose(reader->file);
    for (size_t i = 0; i < reader->name_count; i++)
        free(reader->names[i]);
    free(reader->names);
    free(reader->hello_text);
    *reader = (struct ks_trace_reader){0};
}
