/* Device memory in the current context. Its addresses are inaccessible mappings, so the host
 * faults on them. Writes take effect on submission; a client could tell only through a race, and
 * races are violations. */
#ifndef SI_MEMORY_H
#define SI_MEMORY_H
#include "gpu/content.h"
#include "gpu/stream.h"

/* Part of one allocation. */
struct si_range {
    struct si_allocation *allocation;
    size_t offset, bytes;
    const char *what; /* names it in violations */
};

CUresult si_memory_alloc(CUdeviceptr *out, size_t bytes);
CUresult si_memory_free(CUdeviceptr address);
/* Reports and frees what a context leaves behind. */
void si_memory_sweep(struct si_context *context);

/* Checks that an argument is neither null nor a device address. */
CUresult si_require_host(const void *pointer, const char *what);
/* Checks bounds and alignment. */
CUresult si_range_get(struct si_range *out, CUdeviceptr address, size_t bytes, size_t alignment,
                      const char *what);
bool si_ranges_overlap(const struct si_range *a, const struct si_range *b);

/* These two are accesses by the next submission to `stream`, and report any race with another
 * stream. The caller releases the content; the range takes over the source. */
struct si_content *si_range_read(const struct si_range *range, const struct si_stream *stream);
void si_range_write(const struct si_range *range, const struct si_stream *stream,
                    struct si_source *source);
/* The content, without counting as an access; the caller releases it. */
struct si_content *si_range_peek(const struct si_range *range);
#endif
