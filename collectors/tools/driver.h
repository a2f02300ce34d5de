/* A driver turns a workload's parameters into executions of a tool, and its reports into a run. It
 * is one folder here, and a row in drivers.c.
 *
 * For each arm of each point the daemon asks for `prepare`, then `profile`, then rounds. Each step
 * has a fresh worker, whose current folder is its scratch folder. A round of a KS_TOOL is one
 * `time`. A round of a KS_RESIDENT is `load`, any number of `iterate` and `unload`; that worker may
 * then get the `load` of another point, and other arms' workers are alive beside it.
 *
 * A failure's code is the run's status: KS_E_UNSUPPORTED, KS_E_NO_MEMORY, or else failed. */
#ifndef KS_DRIVER_H
#define KS_DRIVER_H
#include "collectors/probe.h"
#include "core/run.h"

/* One step of one arm. */
struct ks_drive {
    const json_t *request;
    json_t *params;         /* complete; on one of several devices, with its share of `batch` */
    const json_t *settings; /* the daemon's that concern tools, by name */
    struct ks_device device;
    int64_t threads;    /* on the CPU, the cores that all steps but `prepare` are pinned to */
    const char *file;   /* the absolute path that `model` names, or NULL for a model by name */
    const char *cache;  /* the folder of collectors/tools/cache.h */
    json_t *state;      /* an object, which `prepare` fills for the later steps */
    int64_t round;      /* from 0 */
    double duration_s;  /* about how long `time` should time */
    struct ks_run *run; /* empty, with empty params and environment; see each step */
};

/* What a machine has. Drivers are asked in turn, and see the devices that earlier ones added. */
struct ks_survey {
    struct ks_probe probe;
    const json_t *settings;
    json_t *facts; /* an object for the driver's own use, from `survey` to `supports` */
};

/* After every step the daemon keeps the run's `environment`, `notes`, `figures` (the median, of
 * those that several rounds give) and sparse_* counts; its kernels, layers, tactics and tactic, if
 * it has any; and those of its `params` that the arm lacks, which settle what was left open. */
struct ks_driver {
    const char *workload;

    /* Notes the tool as a component, adds devices that only it knows, and puts its path among the
     * `libraries` of the devices. It runs at every start of the daemon, so it must be quick. */
    int (*survey)(struct ks_survey *survey, struct ks_error *err);
    /* Asked for each device of a kind that the workload takes. `why` is the reason that a run gets:
     * it names what is missing, and quotes what the tool said. It may add "parameter=value": reason
     * to `unsupported`, which the daemon then enforces. */
    bool (*supports)(json_t *unsupported, const struct ks_survey *survey,
                     const struct ks_device *device, struct ks_error *why);

    /* Exports, builds and checks. Settles `batch` in the run's params if the arm has none. With
     * state["builds"], there are at least so many rounds. */
    int (*prepare)(struct ks_drive *drive, struct ks_error *err);
    /* Gives layers and layer_ns, or kernels with their totals and `iterations`, or both; and
     * latency_ns.median while it profiled, if known. After a plain failure, rounds are still run.
     */
    int (*profile)(struct ks_drive *drive, struct ks_error *err);

    /* Sets latency_method, command and latency_ns (the median at least), and adds one round: its
     * iterations; its samples_ns if the tool gives them; its throughput, unless that is the batch
     * over the latency; and its build, if there are several. */
    int (*time)(struct ks_drive *drive, struct ks_error *err);

    /* Loads and warms up. Replies with iteration_ns and latency_method, and optionally environment,
     * figures and notes as objects, tactic and the sparse_* counts. It may instead use
     * ks_tool_become, and that program replies. */
    int (*load)(json_t **reply, struct ks_drive *drive, struct ks_error *err);
    /* Runs `warmup` iterations and then appends the times of `count`. Each is waited for. */
    int (*iterate)(struct ks_ints *samples_ns, int64_t warmup, int64_t count, struct ks_error *err);
    void (*unload)(void);
};

extern const struct ks_driver ks_pytorch_driver, ks_tensorrt_driver, ks_openvino_driver,
    ks_onnxruntime_driver, ks_ckprofiler_driver;

extern const struct ks_driver *const ks_drivers[];          /* ends with NULL */
const struct ks_driver *ks_driver_of(const char *workload); /* NULL if it is no tool */

/* The requests. "drive" and "load" have workload, params, settings, device, file, cache, state and
 * the limits of collectors/tools/execute.h.
 *
 *   survey   devices, settings, programs_only -> devices, components
 *   drive    step, pass, round, duration_s -> state; the run is left in the outbox
 *   load     -> as above
 *   iterate  warmup, iterations -> samples_ns
 *   unload   -> nothing */
int ks_drivers_survey(json_t **reply, const json_t *request, struct ks_error *err);
int ks_drivers_drive(json_t **reply, const json_t *request, struct ks_error *err);
int ks_drivers_load(json_t **reply, const json_t *request, struct ks_error *err);
int ks_drivers_iterate(json_t **reply, const json_t *request, struct ks_error *err);
int ks_drivers_unload(json_t **reply, const json_t *request, struct ks_error *err);
void ks_drivers_close(void);
#endif
