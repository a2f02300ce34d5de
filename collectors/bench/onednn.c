#include "collectors/bench/onednn.h"

#include <stdio.h>
#include <stdlib.h>

static const struct ks_component_info component = {
    "oneDNN", "workloads on the cpu device", "install libdnnl-dev with apt, then run ./dev build"};

#ifndef KS_HAVE_ONEDNN
int ks_onednn_probe(struct ks_probe *probe, struct ks_device *device, struct ks_error *err)
{
    (void)device;
    struct ks_error problem = {KS_E_UNSUPPORTED, "this build was made without oneDNN's headers"};
    return ks_probe_note(probe, &component, NULL, NULL, &problem, err);
}
#else

struct ks_onednn ks_onednn;
#define KS_API ks_onednn

int ks_onednn_check(dnnl_status_t status, const char *call, struct ks_error *err)
{
    if (status == dnnl_success)
        return 0;
    enum ks_code code = status == dnnl_out_of_memory   ? KS_E_NO_MEMORY
                        : status == dnnl_unimplemented ? KS_E_UNSUPPORTED
                                                       : KS_E_FAILED;
    return ks_fail(err, code, "%s gave %s", call, ks_onednn.dnnl_status2str(status));
}

static int start(const struct ks_library *library, struct ks_error *err)
{
    const struct ks_symbol symbols[] = {KS_ONEDNN_FUNCTIONS(KS_SYMBOL)};
    if (ks_library_bind(library, symbols, KS_COUNT(symbols), err))
        return -1;
    const dnnl_version_t *version = ks_onednn.dnnl_version();
    snprintf(ks_onednn.version, sizeof ks_onednn.version, "%d.%d.%d", version->major,
             version->minor, version->patch);
    if (KS_ONEDNN(err, dnnl_engine_create, &ks_onednn.engine, dnnl_cpu, 0))
        return -1;
    return KS_ONEDNN(err, dnnl_stream_create, &ks_onednn.stream, ks_onednn.engine,
                     dnnl_stream_default_flags);
}

int ks_onednn_probe(struct ks_probe *probe, struct ks_device *device, struct ks_error *err)
{
    static const char *const sonames[] = {KS_ONEDNN_SONAME, NULL};
    struct ks_library library;
    struct ks_error problem;
    if (ks_library_find(&library, sonames, probe->library_path, &problem) ||
        start(&library, &problem))
        return ks_probe_note(probe, &component, NULL, NULL, &problem, err);
    if (ks_json_put(device->libraries, "onednn", json_string(library.path), err))
        return -1;
    return ks_probe_note(probe, &component, library.path, ks_onednn.version, NULL, err);
}

int ks_onednn_load(const struct ks_device *device, struct ks_error *err)
{
    struct ks_library library;
    if (ks_onednn.stream)
        return 0;
    if (ks_library_open(&library, ks_json_text(device->libraries, "onednn"), "oneDNN", err))
        return -1;
    return start(&library, err);
}

#if DNNL_VERSION_MAJOR >= 3
int ks_onednn_layout_new(ks_onednn_layout *out, int rank, const dnnl_dims_t sizes,
                         dnnl_data_type_t type, dnnl_format_tag_t tag, struct ks_error *err)
{
    dnnl_memory_desc_t layout = NULL;
    int status = KS_ONEDNN(err, dnnl_memory_desc_create_with_tag, &layout, rank, sizes, type, tag);
    *out = layout;
    return status;
}

void ks_onednn_layout_free(ks_onednn_layout layout)
{
    if (layout)
        ks_onednn.dnnl_memory_desc_destroy((dnnl_memory_desc_t)layout);
}

int ks_onednn_list_matmuls(struct ks_onednn_candidates *out, ks_onednn_layout source,
                           ks_onednn_layout weights, ks_onednn_layout result, struct ks_error *err)
{
    dnnl_primitive_desc_t cursor;
    if (KS_ONEDNN(err, dnnl_matmul_primitive_desc_create, &cursor, ks_onednn.engine, source,
                  weights, NULL, result, NULL))
        return -1;
    int status;
    do {
        status = KS_ONEDNN(err, dnnl_primitive_desc_clone, &out->items[out->count], cursor);
        out->count += !status;
    } while (!status && out->count < KS_ONEDNN_MAX_CANDIDATES &&
             ks_onednn.dnnl_primitive_desc_next_impl(cursor) == dnnl_success);
    ks_onednn.dnnl_primitive_desc_destroy(cursor);
    return status;
}
#else
int ks_onednn_layout_new(ks_onednn_layout *out, int rank, const dnnl_dims_t sizes,
                         dnnl_data_type_t type, dnnl_format_tag_t tag, struct ks_error *err)
{
    dnnl_memory_desc_t *layout = malloc(sizeof *layout);
    *out = layout;
    if (!layout)
        return ks_fail_memory(err);
    return KS_ONEDNN(err, dnnl_memory_desc_init_by_tag, layout, rank, sizes, type, tag);
}

void ks_onednn_layout_free(ks_onednn_layout layout)
{
    free((void *)layout);
}

int ks_onednn_list_matmuls(struct ks_onednn_candidates *out, ks_onednn_layout source,
                           ks_onednn_layout weights, ks_onednn_layout result, struct ks_error *err)
{
    dnnl_matmul_desc_t matmul;
    dnnl_primitive_desc_iterator_t cursor;
    if (KS_ONEDNN(err, dnnl_matmul_desc_init, &matmul, source, weights, NULL, result) ||
        KS_ONEDNN(err, dnnl_primitive_desc_iterator_create, &cursor, &matmul, NULL,
                  ks_onednn.engine, NULL))
        return -1;
    int status;
    do {
        out->items[out->count] = ks_onednn.dnnl_primitive_desc_iterator_fetch(cursor);
        status = out->items[out->count] ? 0 : ks_fail_memory(err);
        out->count += !status;
    } while (!status && out->count < KS_ONEDNN_MAX_CANDIDATES &&
             ks_onednn.dnnl_primitive_desc_iterator_next(cursor) == dnnl_success);
    ks_onednn.dnnl_primitive_desc_iterator_destroy(cursor);
    return status;
}
#endif

const char *ks_onednn_name(const_dnnl_primitive_desc_t candidate)
{
    const char *name = NULL;
    ks_onednn.dnnl_primitive_desc_query(candidate, dnnl_query_impl_info_str, 0, (void *)&name);
    return name ? name : "unnamed";
}

void ks_onednn_candidates_free(struct ks_onednn_candidates *candidates)
{
    while (candidates->count)
        ks_onednn.dnnl_primitive_desc_destroy(candidates->items[--candidates->count]);
}

int ks_onednn_execute(const_dnnl_primitive_t primitive, int count, const dnnl_exec_arg_t *arguments,
                      struct ks_error *err)
{
    if (KS_ONEDNN(err, dnnl_primitive_execute, primitive, ks_onednn.stream, count, arguments))
        return -1;
    return KS_ONEDNN(err, dnnl_stream_wait, ks_onednn.stream);
}
#endif
