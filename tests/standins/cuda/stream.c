/* The driver API: streams and events. */
#include "gpu/memory.h"

struct event {
    bool timed;
    struct si_mark mark; /* without a stream until it is recorded */
};

static const struct si_kind event_kind = {"CUDA event", sizeof(struct event), true, true};

static CUresult check_create(const void *result, unsigned int flags, unsigned int known_flags)
{
    SI_TRY(si_require_context());
    if (flags & ~known_flags)
        return SI_REJECT(CUDA_ERROR_INVALID_VALUE, "unknown flags %#x", flags);
    return si_require_host(result, "the result");
}

static CUresult destroy(const struct si_kind *kind, const void *handle)
{
    SI_TRY(si_require_context());
    return si_object_remove(kind, handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuStreamCreate(CUstream *handle, unsigned int flags)
{
    SI_CALL;
    SI_TRY(check_create(handle, flags, CU_STREAM_NON_BLOCKING));
    *handle = si_handle_new();
    struct si_stream **state = si_object_add(&si_stream_kind, *handle);
    *state = si_stream_new(si_current, flags & CU_STREAM_NON_BLOCKING);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream handle)
{
    SI_CALL;
    return destroy(&si_stream_kind, handle);
}

CUresult cuStreamSynchronize(CUstream handle)
{
    SI_CALL;
    struct si_stream *stream;
    SI_TRY(si_stream_get(&stream, handle));
    return si_wait(si_submit(stream, NULL, 0));
}

CUresult cuEventCreate(CUevent *handle, unsigned int flags)
{
    SI_CALL;
    SI_TRY(check_create(handle, flags, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING));
    *handle = si_handle_new();
    struct event *event = si_object_add(&event_kind, *handle);
    event->timed = !(flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent handle)
{
    SI_CALL;
    return destroy(&event_kind, handle);
}

static CUresult get_event(struct event **out, CUevent handle)
{
    SI_TRY(si_require_context());
    *out = si_object_get(&event_kind, handle);
    return *out ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuEventRecord(CUevent handle, CUstream stream_handle)
{
    SI_CALL;
    struct event *event;
    struct si_stream *stream;
    SI_TRY(get_event(&event, handle));
    SI_TRY(si_stream_get(&stream, stream_handle));
    event->mark = si_submit(stream, NULL, 0);
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent handle)
{
    SI_CALL;
    struct event *event;
    SI_TRY(get_event(&event, handle));
    return event->mark.stream ? si_wait(event->mark) : CUDA_SUCCESS;
}

static CUresult event_time(uint64_t *time_ns, CUevent handle)
{
    struct event *event;
    SI_TRY(get_event(&event, handle));
    if (!event->timed || !event->mark.stream)
        return SI_REJECT(CUDA_ERROR_INVALID_HANDLE, "an event is untimed or was never recorded");
    if (event->mark.seq > event->mark.stream->finished_seq)
        return SI_REJECT(CUDA_ERROR_NOT_READY, "nothing has waited for an event");
    *time_ns = event->mark.time_ns;
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *elapsed_ms, CUevent start, CUevent end)
{
    SI_CALL;
    uint64_t start_ns, end_ns;
    SI_TRY(event_time(&start_ns, start));
    SI_TRY(event_time(&end_ns, end));
    SI_TRY(si_require_host(elapsed_ms, "the result"));
    *elapsed_ms = (float)((double)(int64_t)(end_ns - start_ns) / 1e6);
    return CUDA_SUCCESS;
}
