#include "gpu/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

/* An allocation starts this far into its mapping, so it has no more alignment than is promised
 * and never touches its neighbour. */
enum { ALIGNMENT_BYTES = 256 };

/* The latest unfinished access of its kind. */
struct access {
    struct access *next;
    const struct si_stream *stream;
    uint64_t seq;
    struct si_range range;
    bool writes;
};

struct si_allocation {
    struct si_allocation *next;
    CUdeviceptr address;
    size_t bytes;
    struct si_content *content;
    struct access *accesses;
};

CUresult si_memory_alloc(CUdeviceptr *out, size_t bytes)
{
    if (!si_ledger_take(&si_current->ledger, bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    void *mapping = mmap(NULL, ALIGNMENT_BYTES + bytes, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) {
        si_ledger_give(&si_current->ledger, bytes);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    struct si_allocation *allocation = si_alloc(sizeof *allocation);
    allocation->next = si_current->allocations;
    allocation->address = *out = (CUdeviceptr)mapping + ALIGNMENT_BYTES;
    allocation->bytes = bytes;
    allocation->content = si_content_new(si_source_junk(), bytes);
    si_current->allocations = allocation;
    return CUDA_SUCCESS;
}

static void unlink_access(struct access **link)
{
    struct access *access = *link;
    *link = access->next;
    free(access);
}

static void unlink_allocation(struct si_context *context, struct si_allocation **link)
{
    struct si_allocation *allocation = *link;
    *link = allocation->next;
    while (allocation->accesses)
        unlink_access(&allocation->accesses);
    si_content_release(allocation->content);
    si_ledger_give(&context->ledger, allocation->bytes);
    munmap((void *)(allocation->address - ALIGNMENT_BYTES), ALIGNMENT_BYTES + allocation->bytes);
    free(allocation);
}

/* The link to the allocation around `address`, or the null one that ends the list. */
static struct si_allocation **link_to(CUdeviceptr address)
{
    struct si_allocation **link = &si_current->allocations;
    while (*link && (address < (*link)->address || address - (*link)->address >= (*link)->bytes))
        link = &(*link)->next;
    return link;
}

CUresult si_memory_free(CUdeviceptr address)
{
    struct si_allocation **link = link_to(address);
    if (!*link || (*link)->address != address)
        return SI_REJECT(CUDA_ERROR_INVALID_VALUE, "%#llx is not a live allocation", address);
    unlink_allocation(si_current, link);
    return CUDA_SUCCESS;
}

void si_memory_sweep(struct si_context *context)
{
    while (context->allocations) {
        si_leak("device allocation");
        unlink_allocation(context, &context->allocations);
    }
}

CUresult si_require_host(const void *pointer, const char *what)
{
    if (!pointer || (si_current && *link_to((CUdeviceptr)pointer)))
        return SI_REJECT(CUDA_ERROR_INVALID_VALUE, "%s must point to host memory", what);
    return CUDA_SUCCESS;
}

CUresult si_range_get(struct si_range *out, CUdeviceptr address, size_t bytes, size_t alignment,
                      const char *what)
{
    struct si_allocation *allocation = *link_to(address);
    if (!allocation)
        return SI_REJECT(CUDA_ERROR_INVALID_VALUE, "%s (%#llx) is not device memory", what,
                         address);
    size_t offset = address - allocation->address;
    if (bytes > allocation->bytes - offset)
        return SI_REJECT(CUDA_ERROR_INVALID_VALUE, "%s overruns: needs %zu bytes, has %zu", what,
                         bytes, allocation->bytes - offset);
    if (address % alignment != 0)
        return SI_REJECT(CUDA_ERROR_INVALID_VALUE, "%s is not aligned to %zu", what, alignment);
    *out = (struct si_range){allocation, offset, bytes, what};
    return CUDA_SUCCESS;
}

bool si_ranges_overlap(const struct si_range *a, const struct si_range *b)
{
    return a->allocation == b->allocation && a->offset < b->offset + b->bytes &&
           b->offset < a->offset + a->bytes;
}

static void note_access(const struct si_range *range, const struct si_stream *stream, bool writes)
{
    struct access **link = &range->allocation->accesses;
    while (*link) {
        struct access *old = *link;
        bool races = si_ranges_overlap(range, &old->range) && (writes || old->writes) &&
                     !si_stream_follows(stream, old->stream, old->seq);
        if (races)
            si_violation("%s on stream %u races with an unsynchronised %s on stream %u",
                         range->what, stream->id, old->writes ? "write" : "read", old->stream->id);
        bool repeated = old->stream == stream && old->writes == writes &&
                        old->range.offset == range->offset && old->range.bytes == range->bytes;
        if (races || repeated || old->seq <= old->stream->finished_seq)
            unlink_access(link);
        else
            link = &old->next;
    }
    *link = si_alloc(sizeof **link);
    **link = (struct access){
        .stream = stream, .seq = stream->context->last_seq + 1, .range = *range, .writes = writes};
}

struct si_content *si_range_peek(const struct si_range *range)
{
    return si_content_slice(range->allocation->content, range->offset, range->bytes);
}

struct si_content *si_range_read(const struct si_range *range, const struct si_stream *stream)
{
    note_access(range, stream, false);
    return si_range_peek(range);
}

void si_range_write(const struct si_range *range, const struct si_stream *stream,
                    struct si_source *source)
{
    note_access(range, stream, true);
    struct si_content *old = range->allocation->content;
    range->allocation->content = si_content_overwrite(old, range->offset, range->bytes, source);
    si_content_release(old);
}
