/* Reads what a program prints: for the pattern, for the log, and for a failure's message. */
#ifndef KS_OUTPUT_H
#define KS_OUTPUT_H
#include "collectors/tools/samples.h"

#include <stdio.h>

enum { KS_MAX_LINE = 65536, KS_TAIL_LINES = 8, KS_TAIL_WIDTH = 240 };

/* Starts as 0, apart from `pattern`, `copy` and `show`. */
struct ks_output {
    struct ks_pattern *pattern; /* may be NULL */
    FILE *copy;                 /* gets whole lines; may be NULL */
    bool show;
    _Atomic int64_t heard_ns; /* when it last printed */
    bool refused_cupti;       /* a line reports that CUPTI has another subscriber */
    int64_t long_lines;       /* over KS_MAX_LINE, which the pattern did not see */

    struct ks_stream {
        char line[KS_MAX_LINE + 1], tail[KS_TAIL_LINES][KS_TAIL_WIDTH];
        size_t size, lines;
        bool too_long;
    } streams[2];
    struct ks_buf backlog; /* to be shown, from `shown` on */
    size_t shown;
    int64_t left_out;
};

/* Reads the pipes of standard output and standard error until `stop_fd` is readable and they are
 * drained. If the worker's own output is slow it shows less, rather than hold the program up. */
void ks_output_pump(struct ks_output *output, const int pipes[2], int stop_fd);

/* Whether the last lines report that CUDA ran out of memory. */
bool ks_output_shows_no_memory(const struct ks_output *output);
/* Ends the message with as many of the last lines as fit. */
void ks_output_quote(struct ks_error *failure, const struct ks_output *output);
#endif
