#include "collectors/tools/onnxruntime/plan.h"

#include "collectors/tools/model.h"
#include "collectors/tools/onnxruntime/library.h"
#include "core/text.h"

#include <stdio.h>

static int settle_precision(const char **out, const struct ks_drive *drive, bool builds,
                            struct ks_error *err)
{
    const json_t *model = json_object_get(drive->state, "model");
    const char *asked = ks_json_text(drive->params, "precision");
    const char *has = json_is_true(json_object_get(model, "quantized"))
                          ? "int8"
                          : ks_json_text(model, "precision");
    /* A file without weights computes in the type of its inputs. */
    const json_t *inputs = json_object_get(model, "inputs");
    for (size_t i = 0; !has && i < json_array_size(inputs); i++) {
        const char *type = ks_json_text(json_array_get(inputs, i), "type");
        has = ks_text_starts(type, "fp") || ks_text_is(type, "bf16") ? type : NULL;
    }
    has = has ? has : "fp32";
    *out = asked ? asked : has;
    bool half = ks_text_is(asked, "fp16") || ks_text_is(asked, "bf16");
    if (!drive->file || ks_text_is(*out, has) ||
        (ks_text_is(has, "fp32") && (ks_text_is(asked, "tf32") || (half && builds))))
        return 0;
    return ks_fail(err, KS_E_UNSUPPORTED,
                   "the file is in %s, and ONNX Runtime would not run it in %s; leave precision "
                   "out, or give a file that is %s",
                   has, asked, ks_text_is(asked, "int8") ? "quantised" : "converted");
}

/* A name that stands for two sizes is as good as none. */
static int fix_dimensions(json_t *fixed, struct ks_drive *drive, const json_t *inputs,
                          struct ks_error *err)
{
    size_t open = 0, left = 0;
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const json_t *input = json_array_get(inputs, i), *dims = json_object_get(input, "dims");
        for (size_t axis = 0; axis < json_array_size(dims); axis++) {
            const char *name = json_string_value(json_array_get(dims, axis));
            json_t *size = json_array_get(json_object_get(input, "shape"), axis);
            const json_t *earlier = name ? json_object_get(fixed, name) : NULL;
            open += name != NULL;
            left += name && (!*name || (earlier && !json_equal(earlier, size)));
            if (name && *name &&
                ks_json_put(fixed, name,
                            !earlier || json_equal(earlier, size) ? json_incref(size) : json_null(),
                            err))
                return -1;
        }
    }
    const char *name;
    json_t *size;
    void *next;
    bool dynamic = ks_text_is(ks_json_text(drive->params, "shape"), "dynamic");
    json_object_foreach_safe (fixed, next, name, size)
        if (dynamic || json_is_null(size))
            json_object_del(fixed, name);
    if (dynamic && !open)
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "the file fixes all its inputs' dimensions, so shape cannot be dynamic");
    return !dynamic && left
               ? ks_run_note(&drive->run->head, "shape", err,
                             "ONNX Runtime fixes a dimension by its name, so %zu of the file's %zu "
                             "open ones, which have no name of their own, stay dynamic.",
                             left, open)
               : 0;
}

static int level_of(const char *optimization)
{
    return ks_text_is(optimization, "none")       ? KS_ORT_LEVEL_NONE
           : ks_text_is(optimization, "basic")    ? KS_ORT_LEVEL_BASIC
           : ks_text_is(optimization, "extended") ? KS_ORT_LEVEL_EXTENDED
                                                  : KS_ORT_LEVEL_ALL;
}

static int make_plan(json_t **out, struct ks_drive *drive, const char *library,
                     struct ks_error *err)
{
    bool gpu = drive->device.kind == KS_DEVICE_GPU;
    const char *provider = ks_json_text(drive->params, "provider"), *precision;
    const char *asked = ks_json_text(drive->params, "precision");
    provider = provider ? provider : gpu ? "cuda" : "cpu";
    if (ks_json_put(drive->run->head.params, "provider", json_string(provider), err) ||
        ks_model_obtain(drive, !asked || ks_text_is(asked, "tf32") ? "fp32" : asked, err))
        return -1;
    const json_t *model = json_object_get(drive->state, "model");
    json_t *inputs = json_object_get(model, "inputs");
    if (!inputs)
        return ks_fail(err, KS_E_UNSUPPORTED, "ONNX Runtime reads only ONNX files");
    if (settle_precision(&precision, drive, ks_text_is(provider, "tensorrt"), err))
        return -1;
    int64_t threads = gpu ? ks_max(ks_json_int(drive->settings, "cpu_threads"), 1) : drive->threads;
    *out = json_pack("{ss sO sO sO sO ss ss sb sI si s{} s{}}", "library", library, "model",
                     json_object_get(model, "path"), "inputs", inputs, "outputs",
                     json_object_get(model, "outputs"), "nodes", json_object_get(model, "nodes"),
                     "provider", provider, "precision", precision, "by_name", !drive->file,
                     "threads", (json_int_t)threads, "level",
                     level_of(ks_json_text(drive->params, "optimization")), "dimensions", "env");
    return ks_json_put(drive->state, "plan", *out, err) ||
                   ks_json_put(drive->run->head.params, "precision", json_string(precision), err) ||
                   fix_dimensions(json_object_get(*out, "dimensions"), drive, inputs, err)
               ? -1
               : 0;
}

int ks_ort_plan(struct ks_drive *drive, struct ks_error *err)
{
    const char *library = ks_json_text(drive->device.libraries, "onnxruntime"), *version;
    struct ks_run_head *head = &drive->run->head;
    json_t *plan;
    if (ks_ort_open(&version, library, err) ||
        ks_json_put(head->environment, "onnxruntime", json_string(version), err) ||
        make_plan(&plan, drive, library, err))
        return -1;
    if (ks_text_is(ks_json_text(drive->params, "sparsity"), "2:4") &&
        !ks_text_is(ks_json_text(plan, "provider"), "tensorrt") &&
        ks_run_note(head, "sparsity", err,
                    "The weights are pruned to 2:4, but only the provider tensorrt has sparse "
                    "kernels, so this run multiplies by the zeros."))
        return -1;
    return drive->device.kind == KS_DEVICE_GPU ? ks_ort_plan_gpu(plan, drive, err) : 0;
}
