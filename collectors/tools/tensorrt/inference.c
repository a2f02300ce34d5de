/* The executions that load an engine: to try it, for its layers, for its kernels, and to time it.
 */
#include "collectors/import/batch.h"
#include "collectors/tools/tensorrt/trtexec.h"
#include "core/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* trtexec runs in KS_TOOL_FOLDER. */
#define LOG KS_TOOL_FOLDER "/trtexec.log"
#define TIMES "times.json"
#define PROFILE "profile.json"
#define LAYERS "layers.json"

/* TensorRT's NVTX range around an inference's launches; some versions add V2 or V3. trtexec has
 * none of its own. */
#define ENQUEUE_RANGE "ExecutionContext::enqueue(V[0-9])?$"

enum { WARMUP_MS = 200, LEAST_ITERATIONS = 10, LEAST_WARMUP = 3, MOST_TRACED = 200 };
static const double profile_s = 0.3;

struct pace {
    bool graph;
    int64_t streams, warmup_ms, iterations;
    double seconds;
};

static struct pace pace_of(const struct ks_drive *drive, double seconds)
{
    return (struct pace){json_is_true(json_object_get(drive->params, "cuda_graph")),
                         ks_max(ks_json_int(drive->params, "requests"), 1), WARMUP_MS,
                         LEAST_ITERATIONS, seconds};
}

/* Version 11 turned three defaults round. Where the flag for the other way exists, this one is the
 * default. */
static void add_timed_region(struct ks_trtexec_line *line, struct pace pace)
{
    if (!ks_trtexec_has(line->trtexec, "--includeDataTransfers"))
        ks_trtexec_add(line, "--noDataTransfers");
    if (!ks_trtexec_has(line->trtexec, "--noSpinWait"))
        ks_trtexec_offer(line, "--useSpinWait");
    if (!pace.graph)
        ks_trtexec_offer(line, "--noCudaGraph");
    else if (!ks_trtexec_has(line->trtexec, "--noCudaGraph"))
        ks_trtexec_add(line, "--useCudaGraph");
    /* Without --exposeDMA it queues an inference before the last has ended, also with no copies. */
    if (pace.streams == 1)
        ks_trtexec_offer(line, "--exposeDMA");
    else
        ks_trtexec_add(line, "--infStreams=%" PRId64, pace.streams);
}

static struct ks_trtexec_line line_for(struct ks_drive *drive, const char *engine, struct pace pace)
{
    struct ks_trtexec_line line = ks_trtexec_line(drive);
    ks_trtexec_add(&line, "--loadEngine=%s", engine);
    ks_trtexec_add_inputs(&line, drive);
    add_timed_region(&line, pace);
    ks_trtexec_add(&line, "--warmUp=%" PRId64, pace.warmup_ms);
    ks_trtexec_add(&line, "--duration=%.3g", pace.seconds);
    ks_trtexec_add(&line, "--iterations=%" PRId64, pace.iterations);
    return line;
}

/* It only warns of what it will not do, so what it says that it did is checked. */
static int check_pace(const struct ks_run *run, struct pace pace, struct ks_error *err)
{
    const json_t *said = run->head.params;
    json_auto_t *asked = json_pack("{sb sb sI}", "cuda_graph", pace.graph, "data_transfers", false,
                                   "requests", (json_int_t)pace.streams);
    const char *key;
    json_t *value;
    json_object_foreach (asked, key, value) {
        char scratch[KS_SCALAR_SIZE];
        json_t *stated = json_object_get(said, key);
        if (stated && !json_equal(stated, value))
            return ks_fail(err, KS_E_UNSUPPORTED,
                           "this trtexec ran with %s=%s, and its help has no flag against that",
                           key, ks_json_scalar(stated, scratch));
    }
    return 0;
}

static int read_timing(struct ks_run *out, const char *times, struct pace pace,
                       struct ks_error *err)
{
    /* The summary stands without its samples. */
    if (ks_tool_read(out, (const char *[]){LOG, times, NULL}, err) &&
        (!times || ks_tool_read(out, (const char *[]){LOG, NULL}, err)))
        return -1;
    if (out->head.status != KS_RUN_OK)
        return ks_fail(err, out->head.status == KS_RUN_OUT_OF_MEMORY ? KS_E_NO_MEMORY : KS_E_FAILED,
                       "trtexec failed: %s", out->head.reason ? out->head.reason : "");
    if (out->head.latency_ns.median <= 0)
        return ks_fail(err, KS_E_FAILED, "trtexec passed, but reported no GPU compute time");
    return check_pace(out, pace, err);
}

int ks_trtexec_try(struct ks_drive *drive, const char *engine, struct ks_error *err)
{
    struct ks_trtexec_line line =
        line_for(drive, engine, (struct pace){.streams = 1, .iterations = 1});
    return ks_trtexec_run(drive, &line, (struct ks_invocation){.log = LOG, .quiet = true}, err);
}

static int profile_layers(struct ks_run *out, struct ks_drive *drive, const char *engine,
                          struct ks_error *err)
{
    struct pace pace = pace_of(drive, profile_s);
    pace.streams = 1; /* only the first stream is profiled, and the others would slow it */
    struct ks_trtexec_line line = line_for(drive, engine, pace);
    ks_trtexec_offer(&line, "--separateProfileRun");
    ks_trtexec_offer(&line, "--profilingVerbosity=detailed");
    ks_trtexec_offer(&line, "--exportLayerInfo=" LAYERS);
    ks_trtexec_add(&line, "--exportProfile=" PROFILE);
    return ks_trtexec_run(drive, &line, (struct ks_invocation){.log = LOG}, err) ||
                   ks_trtexec_read_build(out, drive, 0, KS_TOOL_FOLDER "/" LAYERS,
                                         KS_TOOL_FOLDER "/" PROFILE, err)
               ? -1
               : 0;
}

static void drop_kernels(struct ks_run *run)
{
    struct ks_run_head *head = &run->head;
    ks_list_free(&run->kernels);
    ks_list_free(&run->timeline);
    head->capture = KS_CAPTURE_UNTRACED;
    head->iterations = head->warmup_iterations = head->launches = head->excluded_launches = KS_NULL;
    head->kernel_ns = head->busy_ns = head->copy_ns = head->idle_ns = KS_NULL;
    json_object_del(head->notes, "warmup");
}

/* A kernel counts for the range that launched it, so the figures hold although no range waits for
 * the GPU; but only if the ranges are trtexec's inferences, one each. Its count leaves out a
 * first one that began before its clock did, and from 11.1 has one more than was asked for. */
static int settle_trace(struct ks_drive *drive, const struct ks_run *said, int64_t asked,
                        struct ks_error *err)
{
    struct ks_run *run = drive->run;
    struct ks_run_head *head = &run->head;
    if (!run->kernels.count)
        return 0;
    int64_t marked =
        head->warmup_iterations == KS_NULL ? 0 : head->warmup_iterations + head->iterations;
    bool cut = head->capture == KS_CAPTURE_TRUNCATED && marked && marked < said->head.iterations;
    if (marked != said->head.iterations && marked != asked && !cut)
        return ks_fail(err, KS_E_FAILED,
                       "TensorRT marked %" PRId64 " inferences with NVTX, but trtexec ran %" PRId64,
                       marked, ks_max(said->head.iterations, 0));
    struct pace timed = pace_of(drive, 0);
    if (!timed.graph && timed.streams == 1) {
        /* Against the rounds of other builds, it would not show what tracing costs. */
        if (ks_json_int(drive->state, "builds") == 1)
            head->latency_ns.median = said->head.latency_ns.median;
        return 0;
    }
    head->idle_ns = KS_NULL;
    return ks_run_note(head, "kernels", err,
                       "Kernels were traced on one stream and without a CUDA graph, unlike the "
                       "timed inferences, so the idle time is not known.");
}

/* A graph's replay has no ranges, and streams slow each other's kernels. The inferences are
 * counted rather than timed, since the tracer must know how many are warm-up. */
static int trace_kernels(struct ks_drive *drive, const char *engine, int64_t layer_ns,
                         struct ks_error *err)
{
    int64_t each_ns = ks_max(layer_ns, 1),
            warmup = ks_clamp(WARMUP_MS * KS_MS / each_ns, LEAST_WARMUP, MOST_TRACED),
            count = ks_clamp(llround(profile_s * KS_S) / each_ns, LEAST_ITERATIONS, MOST_TRACED);
    struct pace pace = {.streams = 1, .iterations = warmup + count};
    struct ks_trtexec_line line = line_for(drive, engine, pace);
    struct ks_invocation how = {
        .log = LOG, .quiet = true, .observed = true, .iteration = ENQUEUE_RANGE, .warmup = warmup};
    struct ks_run said;
    ks_run_init(&said);
    bool failed = ks_trtexec_run(drive, &line, how, err) || read_timing(&said, NULL, pace, err) ||
                  settle_trace(drive, &said, pace.iterations, err);
    ks_run_clear(&said);
    ks_list_free(&drive->run->layers);
    if (!failed || err->code == KS_E_INTERRUPTED || err->code == KS_E_LOST)
        return failed ? -1 : 0;
    drop_kernels(drive->run);
    struct ks_error why = *err;
    return ks_run_note(&drive->run->head, "capture", err, "The run has layers but no kernels: %s.",
                       why.message);
}

int ks_trtexec_profile(struct ks_drive *drive, struct ks_error *err)
{
    char engine[PATH_MAX];
    struct ks_run layers;
    ks_run_init(&layers);
    bool traced = ks_text_is(ks_json_text(drive->request, "pass"), "traced");
    bool failed = ks_trtexec_engine(engine, drive, 0, err) ||
                  profile_layers(&layers, drive, engine, err) ||
                  (traced && trace_kernels(drive, engine, layers.head.layer_ns, err)) ||
                  ks_tool_keep(drive, &layers, err);
    ks_run_clear(&layers);
    return failed ? -1 : 0;
}

static int keep_round(struct ks_drive *drive, struct ks_run *timed, int64_t build,
                      struct ks_error *err)
{
    static const char *const figures[] = {"load_ns", "enqueue_median_ns"};
    struct ks_run *run = drive->run;
    struct ks_round *round = ks_list_add(&run->rounds, err);
    const struct ks_round *read = timed->rounds.count ? ks_list_at(&timed->rounds, 0) : NULL;
    if (!round || (read && ks_ints_extend(&round->samples_ns, &read->samples_ns, err)))
        return -1;
    run->head.latency_ns = timed->head.latency_ns;
    round->iterations = timed->head.iterations;
    round->build = build;
    for (size_t i = 0; i < KS_COUNT(figures); i++)
        if (ks_put_int(&run->head.figures, figures[i], ks_json_int(timed->head.figures, figures[i]),
                       err))
            return -1;
    int64_t streams = pace_of(drive, 0).streams;
    if (streams > 1) {
        if (!(timed->head.throughput > 0))
            return ks_fail(err, KS_E_FAILED, "trtexec passed, but reported no throughput");
        round->throughput =
            timed->head.throughput *
            (double)ks_max(ks_json_int(json_object_get(drive->state, "model"), "batch"), 1);
        if (ks_run_note(&run->head, "requests", err,
                        "%" PRId64
                        " inferences share the GPU, which lengthens each; compare by throughput.",
                        streams))
            return -1;
    }
    return ks_put_text(&run->head.environment, "tensorrt",
                       ks_json_text(timed->head.environment, "tensorrt"), err) ||
                   ks_text_set(&run->head.latency_method, timed->head.latency_method, err)
               ? -1
               : 0;
}

int ks_trtexec_time(struct ks_drive *drive, struct ks_error *err)
{
    int64_t builds = ks_max(ks_json_int(drive->state, "builds"), 1), build = drive->round % builds;
    char engine[PATH_MAX];
    if (ks_trtexec_engine(engine, drive, build, err))
        return -1;
    struct pace pace = pace_of(drive, fmin(fmax(drive->duration_s, 0.01), 600));
    struct ks_trtexec_line line = line_for(drive, engine, pace);
    ks_trtexec_add(&line, "--exportTimes=" TIMES);
    struct ks_run timed;
    ks_run_init(&timed);
    remove(KS_TOOL_FOLDER "/" TIMES);
    bool failed =
        ks_trtexec_run(drive, &line, (struct ks_invocation){.log = LOG, .quiet = true}, err) ||
        read_timing(&timed, KS_TOOL_FOLDER "/" TIMES, pace, err) ||
        keep_round(drive, &timed, builds > 1 ? build : KS_NULL, err);
    ks_run_clear(&timed);
    return failed ? -1 : 0;
}
