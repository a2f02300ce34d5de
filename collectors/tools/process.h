/* Runs a program to its end, and to that of all its descendants. The caller has no other child. */
#ifndef KS_PROCESS_H
#define KS_PROCESS_H
#include "collectors/tools/output.h"
#include "collectors/tools/spawn.h"

struct ks_process {
    struct ks_spawn *spawn;
    struct ks_output *output;
    /* Called from another thread now and then, and at the end; true has the program killed. */
    bool (*must_stop)(void *context);
    void *context;
    bool one_pipe; /* both outputs keep their order, and count as the standard one */

    /* Results. */
    int64_t wall_ns, began_at, ended_at; /* KS_NULL if it did not start */
    int64_t oom_kills;                   /* before it started */
    int status;                          /* as from waitpid */
    bool stopped, outlived;              /* by must_stop; by descendants, which were killed */
};

enum { KS_LEFTOVER_GRACE_S = 2 };

/* Fails only if the program does not start. */
int ks_process_run(struct ks_process *process, struct ks_error *err);
/* How a program with a status other than 0 ended. */
void ks_process_describe_exit(struct ks_error *out, const struct ks_process *process,
                              const char *name);
#endif
