/* The steps of an arm. `prepare` makes a short trial, which shows whether the tool does as told and
 * how many iterations the later executions need. */
#include "collectors/tools/openvino/openvino.h"
#include "core/absorb.h"
#include "core/text.h"

#include <inttypes.h>
#include <math.h>

enum {
    TRIAL_ITERATIONS = 3, /* this and the next, for each request */
    FEWEST_ITERATIONS = 5,
    MOST_ITERATIONS = 1000000,
    /* A GPU runs a dynamic model on general kernels while it builds ones for the shape at hand. */
    SETTLING_S = 5,
};
/* Where a figure includes cold inferences: the share that they may have, and how long an execution
 * may grow to dilute them. */
static const double cold_share = 0.03, longest_dilution_s = 8;

typedef int step(struct ks_run *found, struct ks_drive *drive, struct ks_error *err);

static int64_t requests_of(const struct ks_drive *drive)
{
    return ks_json_int(drive->params, "requests");
}

static bool settles(const struct ks_drive *drive)
{
    return drive->device.kind != KS_DEVICE_CPU && ks_openvino_is_dynamic(drive);
}

/* What the first inference took beyond a warm one. */
static int64_t cold_ns(const struct ks_run_head *head, int64_t warm_ns)
{
    return ks_max(ks_json_int(head->figures, "first_inference_ns"), warm_ns) - warm_ns;
}

/* The tool leaves out one first inference. Its counters include even that one, and with parallel
 * requests the other streams start cold. */
static struct ks_openvino_pass plan(const struct ks_drive *drive, bool counters)
{
    double latency_s = (double)ks_json_int(drive->state, "latency_ns") / (double)KS_S;
    double cold_s = (double)ks_json_int(drive->state, "cold_ns") / (double)KS_S;
    double seconds = fmax(drive->duration_s, counters ? 0.5 : 0.05);
    if (counters || requests_of(drive) > 1)
        seconds = fmax(seconds, fmin(cold_s / cold_share, longest_dilution_s));
    double each = fmin(fmax(ceil(seconds / latency_s), FEWEST_ITERATIONS), MOST_ITERATIONS);
    return (struct ks_openvino_pass){(int64_t)each * requests_of(drive),
                                     settles(drive) ? SETTLING_S : 0, counters, .quiet = true};
}

/* Each execution tells the next how long an iteration takes, with the tool's own loop around it. */
static int remember(struct ks_drive *drive, const struct ks_run_head *head, struct ks_error *err)
{
    int64_t warm_ns = ks_max(head->latency_ns.median, 5 * KS_US);
    int64_t loop_ns = ks_max(ks_json_int(head->figures, "duration_ns"), 0) /
                      ks_max(head->iterations / requests_of(drive), 1);
    /* A few cold requests can dominate a short loop. */
    int64_t latency_ns = ks_clamp(loop_ns, warm_ns, 4 * warm_ns);
    return ks_json_put(drive->state, "latency_ns", json_integer(latency_ns), err) ||
                   ks_json_put(drive->state, "cold_ns", json_integer(cold_ns(head, warm_ns)), err)
               ? -1
               : 0;
}

static int check_request(struct ks_drive *drive, struct ks_error *err)
{
    const char *precision = ks_json_text(drive->params, "precision");
    if (ks_openvino_check_precision(precision, drive->device.kind, err) ||
        ks_openvino_obtain(drive, err))
        return -1;
    const json_t *quantized = json_object_get(json_object_get(drive->state, "model"), "quantized");
    if (json_is_false(quantized) && ks_text_is(precision, "int8"))
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "precision int8 needs a quantised model, and this one has no quantising "
                       "operators; quantise it, for example with NNCF");
    if (json_is_true(quantized) && !ks_text_is(precision, "int8"))
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "the model is quantised, so it would not run in %s; ask for precision int8",
                       precision);
    return ks_openvino_plan_values(drive, err);
}

static int add_notes(struct ks_drive *drive, const json_t *ran, struct ks_error *err)
{
    struct ks_run_head *head = &drive->run->head;
    int64_t threads = ks_json_int(ran, "threads"), streams = ks_json_int(ran, "streams");
    if (ks_text_is(ks_json_text(drive->params, "sparsity"), "2:4") &&
        ks_run_note(head, "sparsity", err,
                    "OpenVINO has no 2:4 kernels, so the pruned weights ran on dense ones."))
        return -1;
    if (drive->device.kind == KS_DEVICE_CPU && threads > 0 && threads != drive->threads &&
        ks_run_note(head, "threads", err,
                    "OpenVINO used %" PRId64 " threads, though it was given %" PRId64 ".", threads,
                    drive->threads))
        return -1;
    if (streams > 0 && streams < requests_of(drive) &&
        ks_run_note(head, "streams", err,
                    "The %" PRId64 " requests shared %" PRId64 " stream%s, and so queued.",
                    requests_of(drive), streams, streams > 1 ? "s" : ""))
        return -1;
    if (!settles(drive))
        return 0;
    return ks_run_note(head, "settling", err,
                       "A GPU starts a dynamic model on general kernels and replaces them as it "
                       "runs, so each round lasted at least %d s.",
                       SETTLING_S);
}

static int try_out(struct ks_run *found, struct ks_drive *drive, struct ks_error *err)
{
    struct ks_openvino_pass pass = {TRIAL_ITERATIONS * requests_of(drive), .counters = true};
    if (check_request(drive, err) || ks_openvino_execute(found, drive, pass, err) ||
        ks_openvino_inspect(found, drive, err))
        return -1;
    return remember(drive, &found->head, err) ||
                   ks_run_update(&drive->run->head.environment, found->head.environment, err) ||
                   add_notes(drive, found->head.params, err)
               ? -1
               : 0;
}

static int count_layers(struct ks_run *found, struct ks_drive *drive, struct ks_error *err)
{
    struct ks_run_head *head = &found->head;
    if (ks_openvino_execute(found, drive, plan(drive, true), err) ||
        ks_openvino_inspect(found, drive, err) || remember(drive, head, err))
        return -1;
    if (!found->layers.count)
        return ks_fail(err, KS_E_FAILED, "benchmark_app's counters list no executed layer");
    int64_t warm_ns = ks_max(head->latency_ns.median, 1);
    double cold = (double)cold_ns(head, warm_ns) * (double)requests_of(drive);
    double share = cold / (cold + (double)warm_ns * (double)head->iterations);
    if (head->latency_ns.median > 0 && share > 2 * cold_share &&
        ks_run_note(head, "warmup", err,
                    "The layers' means include the cold first inference, which may be %.0f %% of "
                    "their sum.",
                    100 * share))
        return -1;
    /* Those of the rounds are the ones without counters. */
    json_object_clear(head->figures);
    return ks_tool_keep(drive, found, err);
}

static int time_round(struct ks_run *found, struct ks_drive *drive, struct ks_error *err)
{
    struct ks_run_head *head = &found->head;
    if (ks_openvino_execute(found, drive, plan(drive, false), err) || remember(drive, head, err))
        return -1;
    if (head->latency_ns.median == KS_NULL)
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "benchmark_app gave no median latency above 0.00 ms; raise the batch");
    struct ks_round *round = ks_list_add(&drive->run->rounds, err);
    if (!round)
        return -1;
    round->iterations = head->iterations;
    /* The tool's own figure counts a batch as one frame unless it knows the layout. */
    int64_t duration_ns = ks_json_int(head->figures, "duration_ns");
    int64_t batch = ks_max(ks_json_int(json_object_get(drive->state, "model"), "batch"), 1);
    if (requests_of(drive) > 1 && duration_ns <= 0)
        return ks_fail(err, KS_E_FAILED, "benchmark_app gave no duration, and so no throughput");
    if (requests_of(drive) > 1)
        round->throughput =
            (double)head->iterations * (double)batch * (double)KS_S / (double)duration_ns;
    json_object_del(head->figures, "duration_ns");
    return ks_tool_keep(drive, found, err);
}

static int take(step *body, struct ks_drive *drive, struct ks_error *err)
{
    struct ks_run found;
    ks_run_init(&found);
    int status = body(&found, drive, err);
    ks_run_clear(&found);
    return status;
}

static int prepare(struct ks_drive *drive, struct ks_error *err)
{
    return take(try_out, drive, err);
}

static int profile(struct ks_drive *drive, struct ks_error *err)
{
    return take(count_layers, drive, err);
}

static int measure(struct ks_drive *drive, struct ks_error *err)
{
    return take(time_round, drive, err);
}

const struct ks_driver ks_openvino_driver = {
    .workload = "openvino",
    .survey = ks_openvino_survey,
    .supports = ks_openvino_supports,
    .prepare = prepare,
    .profile = profile,
    .time = measure,
};
