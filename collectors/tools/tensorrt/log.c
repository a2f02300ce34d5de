/* The cause of a failure, and the few other facts that only the driver needs from a log. */
#include "collectors/import/decimal.h"
#include "collectors/import/message.h"
#include "collectors/import/tensorrt/line.h"
#include "collectors/import/tensorrt/words.h"
#include "collectors/tools/tensorrt/trtexec.h"
#include "core/text.h"

#include <stdio.h>
#include <stdlib.h>

enum { QUOTES = 3, QUOTE_BYTES = 400 };

/* Errors that follow any cause, as each caller gives up in turn. */
static const char *const echoes[] = {"--- Begin node",
                                     "--- End node",
                                     "Failed to parse onnx file",
                                     "Parsing model failed",
                                     "Network And Config setup failed",
                                     "Engine could not be created from network",
                                     "Building engine failed",
                                     "Failed to create engine from model",
                                     "Engine creation failed",
                                     "Engine set up failed",
                                     "Got invalid engine",
                                     "Inference set up failed",
                                     "Error occurred during inference",
                                     NULL};
/* What it, the C++ runtime and the loader print without a tag as they end it. */
static const char *const last_words[] = {"Cuda failure", "what():", "error while loading", NULL};
/* The errors before one of these were survived. */
static const char *const recoveries[] = {"Skipping tactic", "Engine built in", "Starting inference",
                                         NULL};

struct scan {
    char quotes[QUOTES][QUOTE_BYTES], echo[QUOTE_BYTES], shortage[QUOTE_BYTES];
    char recent[2][QUOTE_BYTES]; /* other lines, the later one last */
    size_t count;
    bool goes_on; /* the last error ends in a colon */
};

static bool has_any(const char *text, const char *const *marks)
{
    while (*marks && !strstr(text, *marks))
        marks++;
    return *marks;
}

static char *quote_at(struct scan *scan, size_t back)
{
    return scan->quotes[(scan->count - back) % QUOTES];
}

static void read_error(struct scan *scan, struct ks_trt_line line)
{
    const char *message = line.message;
    bool goes_on = scan->goes_on && !line.level && !ks_text_starts(message, "&&&&");
    scan->goes_on = false;
    if (line.level != 'V' && line.level != 'I' && ks_says_out_of_memory(message))
        snprintf(scan->shortage, QUOTE_BYTES, "%s", message);
    if (has_any(message, recoveries)) {
        scan->count = 0;
        *scan->echo = '\0';
    } else if (goes_on) {
        size_t size = strlen(quote_at(scan, 1));
        snprintf(quote_at(scan, 1) + size, QUOTE_BYTES - size, " %s", message);
    } else if (line.level == 'E' && has_any(message, echoes)) {
        if (!*scan->echo)
            snprintf(scan->echo, QUOTE_BYTES, "%s", message);
    } else if (*message && (line.level == 'E' || (!line.level && has_any(message, last_words)))) {
        snprintf(quote_at(scan, 0), QUOTE_BYTES, "%s", message);
        scan->count += !scan->count || strcmp(quote_at(scan, 0), quote_at(scan, 1)) != 0;
        scan->goes_on = message[strlen(message) - 1] == ':';
    } else if (*message && !ks_text_starts(message, "&&&&")) {
        memcpy(scan->recent[0], scan->recent[1], QUOTE_BYTES);
        snprintf(scan->recent[1], QUOTE_BYTES / 2, "%s", message);
    }
}

/* The builder skips the tactics that it has no memory for, and then finds none for the layer. */
static void conclude(struct ks_trtexec_log *out, struct scan *scan)
{
    size_t room = sizeof out->quote - 1, kept = 0;
    while (kept < scan->count && kept < QUOTES && strlen(quote_at(scan, kept + 1)) + 3 <= room)
        room -= strlen(quote_at(scan, ++kept)) + 3;
    struct ks_buf text = KS_BUF(2 * sizeof out->quote);
    for (; kept; kept--)
        ks_buf_join(&text, " | ", quote_at(scan, kept));
    for (size_t back = 1; back <= scan->count && back <= QUOTES; back++)
        out->no_memory |= ks_says_out_of_memory(quote_at(scan, back));
    if (!out->no_memory && *scan->shortage &&
        strstr(ks_buf_text(&text), "Could not find any implementation")) {
        out->no_memory = true;
        ks_buf_join(&text, " | earlier: ", scan->shortage);
    }
    const char *otherwise[] = {scan->recent[0], scan->recent[1], scan->echo};
    for (size_t i = 0; i < KS_COUNT(otherwise) && !scan->count; i++)
        if (*otherwise[i])
            ks_buf_join(&text, " | ", otherwise[i]);
    out->has_error = scan->count;
    snprintf(out->quote, sizeof out->quote, "%s", ks_buf_text(&text));
    ks_buf_free(&text);
}

void ks_trtexec_scan(struct ks_trtexec_log *out, const char *path)
{
    *out = (struct ks_trtexec_log){.parse_ns = KS_NULL};
    struct scan scan = {0};
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t capacity = 0;
    while (file && getline(&text, &capacity, file) > 0) {
        struct ks_trt_line line = ks_trt_line_split(ks_text_trim(text));
        const char *seconds =
            ks_trt_after(line.message, "Finished parsing network model. Parse time:");
        if (seconds && !ks_decimal(&out->parse_ns, seconds, 9))
            out->parse_ns = KS_NULL;
        out->graph_refused |= line.level == 'W' && strstr(line.message, "without using CUDA graph");
        read_error(&scan, line);
    }
    free(text);
    if (file)
        fclose(file);
    conclude(out, &scan);
}
