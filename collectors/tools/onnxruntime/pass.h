/* A pass over the model in a process of its own, `kernscope-worker onnxruntime FILE`, which has the
 * limits and the tracer that any tool has. */
#ifndef KS_ONNXRUNTIME_PASS_H
#define KS_ONNXRUNTIME_PASS_H
#include "collectors/tools/driver.h"

struct ks_ort_pass {
    unsigned extras; /* of ks_ort_session_open; the files are left in KS_TOOL_FOLDER */
    bool repeats;    /* it warms up and runs for about a second; else it runs once */
    bool observed;   /* as in struct ks_invocation */
};
enum { KS_ORT_PASS_WARMUP = 3 };

/* Sets *out to an object with the median_ns after the warm-up, and the pass's whole wall_ns. The
 * plan also has the variables to set, as "env", and the count of the model's "nodes". */
int ks_ort_pass_run(json_t **out, struct ks_drive *drive, const json_t *plan,
                    struct ks_ort_pass pass, struct ks_error *err);
/* The other end. Returns the exit status. */
int ks_ort_pass_main(const char *path);

/* Writes `content` to a file in the current folder. Sets *out to the words that run this program
 * with the command and that file. */
int ks_ort_own_command(json_t **out, const char *command, const json_t *content,
                       struct ks_error *err);
#endif
