/* Reads a trace, also while it is being written. */
#ifndef KS_TRACE_READER_H
#define KS_TRACE_READER_H
#include "collectors/cupti/format.h"
#include "collectors/timeline.h"

#include <stdio.h>

struct ks_trace_reader {
    FILE *file;
    char **names; /* demangled, by id; launches point to them */
    size_t name_count, name_capacity;

    struct ks_trace_hello hello;
    char *hello_text;
    struct ks_trace_mark mark; /* the latest */
    bool at_mark;              /* no launch follows it */
    struct ks_trace_losses
        forgiven; /* the caller may copy the mark's here, to check only later ones */
};

/* Opens the trace of a process in a folder. Having none is KS_E_UNTRACED. */
int ks_trace_open(struct ks_trace_reader *reader, const char *folder, int pid,
                  struct ks_error *err);

/* Appends the launches of all whole records that are new. */
int ks_trace_read(struct ks_trace_reader *reader, struct ks_timeline *timeline,
                  struct ks_error *err);

/* Fails, with KS_E_UNTRACED or KS_E_TRUNCATED, unless what was read is all that ran. */
int ks_trace_check(const struct ks_trace_reader *reader, struct ks_error *err);

void ks_trace_close(struct ks_trace_reader *reader);
#endif
