/* What `rocprofv3 --output-format json` writes: for each process its agents, strings and kernel
 * symbols, and after them the records that refer to these. */
#ifndef KS_ROCPROF_JSON_H
#define KS_ROCPROF_JSON_H
#include "collectors/import/input.h"
#include "collectors/import/profile.h"

#define KS_ROCPROF_JSON_KEY "rocprofiler-sdk-tool"

/* Takes a file's records, as the functions of profile.h do. Its processes count from 1. */
struct ks_rocprof_sink {
    void *context;
    /* A lasting copy. The names of launches, calls and ranges come from here, or are constants. */
    const char *(*name)(void *context, const char *text, struct ks_error *err);
    int (*launch)(void *context, struct ks_form form, struct ks_when when, struct ks_error *err);
    int (*call)(void *context, const char *name, struct ks_when when, struct ks_error *err);
    int (*range)(void *context, const char *name, bool started, struct ks_when when,
                 struct ks_error *err);
    int (*gpu)(void *context, int64_t id, const json_t *agent, struct ks_error *err); /* or NULL */
};

int ks_rocprof_json_read(const struct ks_rocprof_sink *sink, struct ks_window *window,
                         struct ks_error *err);
#endif
