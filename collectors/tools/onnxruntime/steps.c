#include "collectors/tools/onnxruntime/steps.h"

#include "analysis/explain/nodes.h"
#include "collectors/import/import.h"
#include "collectors/tools/onnxruntime/library.h"
#include "collectors/tools/onnxruntime/pass.h"
#include "collectors/tools/onnxruntime/plan.h"
#include "collectors/tools/onnxruntime/session.h"
#include "collectors/tools/onnxruntime/sources.h"
#include "collectors/tools/tool.h"
#include "core/absorb.h"
#include "core/text.h"

#include <unistd.h>

/* Executes a pass with ONNX Runtime's profiler, and imports its profile as the batch's one run. */
static struct ks_run *profile_pass(struct ks_batch *batch, struct ks_drive *drive,
                                   struct ks_ort_pass pass, struct ks_error *err)
{
    static const char *const paths[] = {KS_TOOL_FOLDER "/" KS_ORT_PROFILE_FILE, NULL};
    json_auto_t *result = NULL;
    pass.extras |= KS_ORT_PROFILES;
    ks_batch_clear(batch);
    if (ks_ort_pass_run(&result, drive, json_object_get(drive->state, "plan"), pass, err) ||
        ks_put_int(&batch->given, "warmup", pass.repeats ? KS_ORT_PASS_WARMUP : 0, err))
        return NULL;
    if (!ks_import_paths(batch, paths, err))
        return &batch->pieces[0]->run;
    ks_error_set(err, KS_E_FAILED, "ONNX Runtime's profile cannot be read: %s", err->message);
    return NULL;
}

/* A provider takes only the nodes that it has kernels for, and says nothing of the others. */
static int check_provider(struct ks_drive *drive, const struct ks_run *found, struct ks_error *err)
{
    const char *provider = ks_json_text(json_object_get(drive->state, "plan"), "provider");
    const char *wanted = ks_ort_provider_name(provider);
    const struct ks_layer *on_cuda = NULL, *any = NULL;
    size_t taken = 0, left = 0;
    for (size_t i = 0; i < found->layers.count; i++) {
        const struct ks_layer *layer = ks_list_at(&found->layers, i);
        if (ks_text_starts(layer->type, "Memcpy"))
            continue;
        any = any ? any : layer;
        if (ks_text_is(layer->provider, wanted)) {
            taken++;
        } else if (ks_text_is(layer->provider, ks_ort_provider_name("cuda"))) {
            on_cuda = on_cuda ? on_cuda : layer;
            left++;
        }
    }
    if (any && !taken)
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "the provider %s takes none of the model's nodes; %.200s (%.60s) would run "
                       "under %.60s",
                       provider, any->name, any->type ? any->type : "a node",
                       any->provider ? any->provider : "another");
    return on_cuda ? ks_run_note(&drive->run->head, "provider", err,
                                 "TensorRT took the model in parts (%zu), and left nodes to the "
                                 "CUDA provider (%zu), such as %.200s.",
                                 taken, left, on_cuda->name)
                   : 0;
}

/* Where a provider lacks a kernel for the type, ONNX Runtime puts casts around the node. */
static int check_precision(struct ks_drive *drive, const struct ks_run *found, struct ks_error *err)
{
    const char *asked = ks_json_text(json_object_get(drive->state, "plan"), "precision");
    size_t products = 0, in_fp32 = 0;
    for (size_t i = 0; i < found->layers.count; i++) {
        const struct ks_layer *layer = ks_list_at(&found->layers, i);
        /* These take fp32 and quantise it themselves. */
        bool quantizes =
            layer->type && (strstr(layer->type, "Quant") || strstr(layer->type, "Bits"));
        bool multiplies = ks_op_multiplies(ks_layer_traits(layer).op);
        products += multiplies;
        in_fp32 += multiplies && !quantizes && ks_text_is(layer->precision, "fp32");
    }
    if (!in_fp32 || ks_text_is(asked, "fp32") || ks_text_is(asked, "tf32"))
        return 0;
    return ks_run_note(&drive->run->head, "precision", err,
                       "The model is in %s, but %zu of its %zu convolutions and matrix products "
                       "ran in fp32; each layer has the precision that it ran in.",
                       asked, in_fp32, products);
}

int ks_ort_prepare(struct ks_drive *drive, struct ks_error *err)
{
    struct ks_batch batch = {0};
    json_t **figures = &drive->run->head.figures;
    const struct ks_run *found =
        ks_ort_plan(drive, err) ? NULL : profile_pass(&batch, drive, (struct ks_ort_pass){0}, err);
    bool failed =
        !found || check_provider(drive, found, err) || check_precision(drive, found, err) ||
        ks_put_int(figures, "read_ns", ks_json_int(found->head.figures, "read_ns"), err) ||
        ks_put_int(figures, "compile_ns", ks_json_int(found->head.figures, "initialization_ns"),
                   err);
    ks_batch_clear(&batch);
    return failed ? -1 : 0;
}

/* The graph that runs is saved, to be held against the model's own. That fails for one with
 * compiled nodes, and may for want of space; the layers are then as good, but have no sources. */
static struct ks_run *profile_nodes(struct ks_batch *batch, struct ks_drive *drive,
                                    struct ks_error *err)
{
    static const char graph[] = KS_TOOL_FOLDER "/" KS_ORT_GRAPH_FILE;
    const json_t *plan = json_object_get(drive->state, "plan");
    struct ks_ort_pass pass = {json_object_get(plan, "tensorrt") ? 0 : KS_ORT_SAVES_GRAPH, true,
                               false};
    struct ks_run *found = profile_pass(batch, drive, pass, err);
    if (!pass.extras || (!found && (err->code == KS_E_TIMEOUT || err->code == KS_E_INTERRUPTED)))
        return found;
    bool failed = !found || ks_ort_add_sources(&found->layers, plan, graph, err);
    unlink(graph);
    unlink(KS_TOOL_FOLDER "/" KS_ORT_GRAPH_FILE ".data");
    if (failed &&
        ks_run_note(&drive->run->head, "sources", err,
                    "The layers have no sources, so fewer may be matched: %.400s.", err->message))
        return NULL;
    pass.extras = 0;
    return found ? found : profile_pass(batch, drive, pass, err);
}

/* The nodes join any layers that TensorRT marked for the tracer. What the host spent on a GPU's
 * node is no time of the node's. */
static int keep_gpu_nodes(struct ks_drive *drive, struct ks_run *found, struct ks_error *err)
{
    for (size_t i = 0; i < found->layers.count; i++) {
        struct ks_layer *from = ks_list_at(&found->layers, i);
        struct ks_layer *layer = ks_list_add(&drive->run->layers, err);
        if (!layer)
            return -1;
        *layer = *from;
        ks_record_init(&ks_layer_schema, from);
        if (!ks_layer_is_on_cpu(layer))
            layer->mean_ns = layer->median_ns = layer->total_ns = KS_NULL;
    }
    return ks_run_note(&drive->run->head, "layers", err,
                       "ONNX Runtime times a node on the host, so those on the GPU have only "
                       "host_ns, which is mostly launching; the GPU's time is in the kernels.");
}

static int keep_profile(struct ks_drive *drive, struct ks_run *found, struct ks_error *err)
{
    static const char *const topics[] = {"fallback", "nesting", "shapes"};
    struct ks_run_head *head = &drive->run->head;
    for (size_t i = 0; i < KS_COUNT(topics); i++)
        if (ks_put_text(&head->notes, topics[i], ks_json_text(found->head.notes, topics[i]), err))
            return -1;
    if (drive->device.kind == KS_DEVICE_GPU)
        return keep_gpu_nodes(drive, found, err)
                   ? -1
                   : ks_put_int(&head->figures, "cpu_fallback_ns",
                                ks_max(ks_json_int(found->head.figures, "cpu_fallback_ns"), 0),
                                err);
    ks_run_swap_part(drive->run, found, KS_PART_LAYERS);
    head->layer_ns = found->head.layer_ns;
    head->latency_ns.median = found->head.latency_ns.median;
    return 0;
}

/* The tracer has a pass to itself, as the profiler would open gaps between the kernels. */
int ks_ort_profile(struct ks_drive *drive, struct ks_error *err)
{
    json_auto_t *traced = NULL;
    const char *pass = ks_json_text(drive->request, "pass");
    bool logged = ks_text_is(pass, "logged");
    if (logged || ks_text_is(pass, "traced")) {
        if (ks_ort_pass_run(&traced, drive, json_object_get(drive->state, "plan"),
                            (struct ks_ort_pass){.repeats = !logged, .observed = true}, err))
            return -1;
        if (logged)
            return 0;
        drive->run->head.latency_ns.median = ks_json_int(traced, "median_ns");
    }
    struct ks_batch batch = {0};
    struct ks_run *found = profile_nodes(&batch, drive, err);
    int status = found ? keep_profile(drive, found, err) : -1;
    ks_batch_clear(&batch);
    return status;
}
