#include "collectors/tools/output.h"

#include "core/clock.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BACKLOG_BYTES = 8 << 20, CHUNK_BYTES = 65536 };

/* Once a piece is left out, so is all that follows until the backlog is empty: there is one gap. */
static void queue(struct ks_output *output, const char *text, size_t size)
{
    if (!output->show)
        return;
    if (output->left_out || output->backlog.size + size >= BACKLOG_BYTES)
        output->left_out += (int64_t)size;
    else
        ks_buf_add(&output->backlog, text, size);
}

/* Writes no more than a descriptor that polls as writable takes without blocking. */
static void show_some(struct ks_output *output)
{
    struct ks_buf *backlog = &output->backlog;
    size_t size = (size_t)ks_min((int64_t)(backlog->size - output->shown), PIPE_BUF);
    ssize_t sent = write(STDOUT_FILENO, backlog->data + output->shown, size);
    if (sent < 0 && (errno == EINTR || errno == EAGAIN))
        return;
    output->shown = sent < 0 ? backlog->size : output->shown + (size_t)sent;
    if (output->shown < backlog->size)
        return;
    ks_buf_free(backlog);
    if (output->left_out)
        ks_buf_printf(backlog, "\n[%" PRId64 " bytes of output came too fast to be shown]\n",
                      output->left_out);
    output->shown = 0;
    output->left_out = 0;
}

/* Passes on what the stream holds, which is a whole line if `ending` is not NUL. */
static void flush(struct ks_output *output, struct ks_stream *stream, char ending)
{
    size_t size = stream->size;
    stream->line[size] = ending;
    queue(output, stream->line, size + (ending != '\0'));
    if (output->copy)
        fwrite(stream->line, 1, size + (ending != '\0'), output->copy);
    stream->line[size] = '\0';
    if (!stream->too_long) {
        const char *text = stream->line + strspn(stream->line, " \t");
        size_t width = strnlen(text, KS_TAIL_WIDTH - 1);
        if (width)
            *(char *)mempcpy(stream->tail[stream->lines++ % KS_TAIL_LINES], text, width) = '\0';
        output->refused_cupti |= strstr(text, "MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED") != NULL;
        if (!ending)
            output->long_lines++;
        else if (output->pattern)
            ks_pattern_read(output->pattern, stream->line);
    }
    stream->too_long = !ending;
    stream->size = 0;
}

/* Returns how many bytes it read; 0 at the end. */
static ssize_t read_some(struct ks_output *output, struct ks_stream *stream, int fd)
{
    char chunk[CHUNK_BYTES];
    ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk));
    output->heard_ns = ks_monotonic_ns();
    for (ssize_t i = 0; i < got; i++) {
        if (chunk[i] == '\n' || chunk[i] == '\r') {
            flush(output, stream, chunk[i]);
            continue;
        }
        if (stream->size == KS_MAX_LINE)
            flush(output, stream, '\0');
        stream->line[stream->size++] = (char)(chunk[i] ? chunk[i] : '?');
    }
    return ks_max(got, 0);
}

void ks_output_pump(struct ks_output *output, const int pipes[2], int stop_fd)
{
    enum { SHOW = 2, STOP };
    struct pollfd fds[] = {
        {pipes[0], POLLIN, 0}, {pipes[1], POLLIN, 0}, {-1, POLLOUT, 0}, {stop_fd, POLLIN, 0}};
    output->backlog = KS_BUF(BACKLOG_BYTES);
    while (!fds[STOP].revents) {
        fds[SHOW].fd = output->backlog.size ? STDOUT_FILENO : -1;
        if (poll(fds, KS_COUNT(fds), -1) < 0)
            continue;
        for (int i = 0; i < 2; i++)
            if (fds[i].revents && !read_some(output, &output->streams[i], pipes[i]))
                fds[i].fd = -1;
        if (fds[SHOW].revents)
            show_some(output);
    }
    /* The end of the file never comes if a pipe was passed to a process that is no descendant. */
    for (int i = 0; i < 2; i++) {
        struct ks_stream *stream = &output->streams[i];
        int waiting = 0;
        ioctl(pipes[i], FIONREAD, &waiting);
        for (ssize_t got = 1; waiting > 0 && got; waiting -= (int)got)
            got = read_some(output, stream, pipes[i]);
        if (stream->size)
            flush(output, stream, '\n');
    }
    while (output->backlog.size)
        show_some(output);
}

bool ks_output_shows_no_memory(const struct ks_output *output)
{
    static const char *const signs[] = {
        "CUDA out of memory",       "CUDA error: out of memory",  "cudaErrorMemoryAllocation",
        "CUDA_ERROR_OUT_OF_MEMORY", "CUBLAS_STATUS_ALLOC_FAILED", "cuda.memory.OutOfMemoryError"};
    for (int i = 0; i < 2; i++)
        for (size_t line = 0; line < KS_TAIL_LINES; line++)
            for (size_t sign = 0; sign < KS_COUNT(signs); sign++)
                if (strcasestr(output->streams[i].tail[line], signs[sign]))
                    return true;
    return false;
}

/* Puts the stream's last lines before `at`, not below `limit`, and returns where they start. */
static char *prepend_tail(char *at, const char *limit, const struct ks_stream *stream)
{
    static const char separator[] = {' ', '|', ' '};
    for (size_t back = 1; back <= stream->lines && back <= KS_TAIL_LINES; back++) {
        const char *line = stream->tail[(stream->lines - back) % KS_TAIL_LINES];
        int64_t size = (int64_t)strlen(line), room = at - limit - (int64_t)sizeof separator;
        if (room <= 0 || (size > room && back > 1))
            break;
        for (int64_t i = ks_min(size, room); i--;)
            *--at = (char)(iscntrl((unsigned char)line[i]) ? ' ' : line[i]);
        at = memcpy(at - sizeof separator, separator, sizeof separator);
    }
    return at;
}

/* Buffering loses the order between the streams, so standard error comes last, with most room. */
void ks_output_quote(struct ks_error *failure, const struct ks_output *output)
{
    static const char lead[] = "; it last printed:";
    char text[sizeof failure->message] = "", *end = text + sizeof text - 1;
    const char *limit =
        text + ks_min((int64_t)(strlen(failure->message) + sizeof lead), end - text);
    int64_t kept_back = output->streams[0].lines ? (end - limit) / 4 : 0;
    char *at = prepend_tail(end, limit + kept_back, &output->streams[1]);
    at = prepend_tail(at, limit, &output->streams[0]);
    if (at < end)
        ks_error_set(failure, failure->code, "%s%s%s", failure->message, lead, at + 2);
}
