/* Up to version 10, flags allow the builder narrower types than the model's. From 11 a model runs
 * in its own types. */
#include "collectors/tools/model.h"
#include "collectors/tools/tensorrt/trtexec.h"
#include "core/builtin.h"
#include "core/text.h"

#include <stdio.h>

/* Layers that lack an int8 tactic would otherwise run in FP32. No flag quantises to fp8, so such a
 * model is taken with its own types. */
static const struct {
    int64_t capability;
    const char *flags[2]; /* while there is weak typing */
} precisions[] = {
    [KS_FP32] = {0, {NULL}},
    [KS_TF32] = {80, {NULL}},
    [KS_FP16] = {53, {"--fp16"}},
    [KS_BF16] = {80, {"--bf16"}},
    [KS_FP8] = {89, {"--stronglyTyped"}},
    [KS_INT8] = {61, {"--int8", "--fp16"}},
};
enum { SPARSE_CAPABILITY = 80 };

static bool is_weakly_typed(const json_t *trtexec)
{
    return ks_trtexec_has(trtexec, "--fp16");
}

static int need_capability(json_t *unsupported, const char *key, const char *what, int64_t least,
                           const struct ks_device *device, struct ks_error *err)
{
    int64_t has = device->compute_capability;
    if (has == KS_NULL || has >= least)
        return 0;
    return ks_json_put(unsupported, key,
                       json_sprintf("%s needs compute capability %d.%d, and the GPU has %d.%d",
                                    what, (int)least / 10, (int)least % 10, (int)has / 10,
                                    (int)has % 10),
                       err);
}

int ks_trtexec_limits(json_t *unsupported, const json_t *trtexec, const struct ks_device *device,
                      struct ks_error *err)
{
    for (size_t i = 0; i < KS_COUNT(precisions); i++) {
        const char *name = ks_precision_names[i], *flag = precisions[i].flags[0];
        char key[32];
        snprintf(key, sizeof key, "precision=%s", name);
        if (flag && is_weakly_typed(trtexec) && !ks_trtexec_has(trtexec, flag) &&
            ks_json_put(
                unsupported, key,
                json_sprintf("%s needs a later TensorRT: this trtexec has no %s", name, flag), err))
            return -1;
        if (need_capability(unsupported, key, name, precisions[i].capability, device, err))
            return -1;
    }
    return need_capability(unsupported, "sparsity=2:4", "2:4 sparsity", SPARSE_CAPABILITY, device,
                           err) ||
                   need_capability(unsupported, "sparsity=forced", "2:4 sparsity",
                                   SPARSE_CAPABILITY, device, err)
               ? -1
               : 0;
}

static int check_limits(const struct ks_drive *drive, const json_t *trtexec, struct ks_error *err)
{
    static const char *const names[] = {"precision", "sparsity"};
    json_auto_t *unsupported = json_object();
    if (ks_trtexec_limits(unsupported, trtexec, &drive->device, err))
        return -1;
    for (size_t i = 0; i < KS_COUNT(names); i++) {
        char key[32];
        snprintf(key, sizeof key, "%s=%s", names[i], ks_json_text(drive->params, names[i]));
        if (ks_json_text(unsupported, key))
            return ks_fail(err, KS_E_UNSUPPORTED, "%s", ks_json_text(unsupported, key));
    }
    return 0;
}

static int need_quantised(enum ks_precision precision, struct ks_error *err)
{
    return ks_fail(err, KS_E_UNSUPPORTED,
                   "%s needs an ONNX file with QuantizeLinear nodes, since %s; quantise the model "
                   "and name that file",
                   ks_precision_names[precision],
                   precision == KS_FP8 ? "TensorRT never quantises to it"
                                       : "this trtexec runs a model only in its own types");
}

/* The floating-point type that a model must have, or that one by name is exported in. */
static const char *weights_for(enum ks_precision precision, bool weak)
{
    bool narrow = precision == KS_FP16 || precision == KS_BF16;
    return narrow && !weak ? ks_precision_names[precision] : "fp32";
}

static int check_model(struct ks_drive *drive, enum ks_precision precision, bool weak,
                       struct ks_error *err)
{
    const json_t *model = json_object_get(drive->state, "model");
    const char *has = ks_json_text(model, "precision"), *name = ks_precision_names[precision];
    bool quantised = json_is_true(json_object_get(model, "quantized")),
         eight_bits = precision == KS_INT8 || precision == KS_FP8;
    if (!json_object_get(model, "inputs"))
        return ks_fail(err, KS_E_UNSUPPORTED, "TensorRT reads only ONNX files");
    if (quantised && !eight_bits)
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "the model is quantised, so it cannot run in %s; use precision=int8 or fp8",
                       name);
    if (quantised)
        return 0;
    if (precision == KS_INT8 && weak)
        return ks_run_note(&drive->run->head, "precision", err,
                           "The model is not quantised, so trtexec made up the int8 scales: the "
                           "times stand, but the outputs mean nothing.");
    if (eight_bits)
        return need_quantised(precision, err);
    /* TensorRT reads doubles as floats. */
    if (!has || ks_text_is(has, name) ||
        ks_text_is(ks_text_is(has, "fp64") ? "fp32" : has, weights_for(precision, weak)))
        return 0;
    return ks_fail(err, KS_E_UNSUPPORTED,
                   "the model's weights are %s%s; use precision=%s, or convert the file to %s", has,
                   weak ? "" : ", and this trtexec runs a model only in its own types",
                   ks_text_is(has, "fp64") ? "fp32" : has, precision == KS_TF32 ? "fp32" : name);
}

int ks_trtexec_add_precision(struct ks_trtexec_line *line, struct ks_drive *drive,
                             struct ks_error *err)
{
    enum ks_precision precision = ks_precision_from_params(drive->params);
    bool weak = is_weakly_typed(line->trtexec);
    if (check_limits(drive, line->trtexec, err))
        return -1;
    if (!drive->file && (precision == KS_FP8 || (precision == KS_INT8 && !weak)))
        return need_quantised(precision, err);
    if (ks_model_obtain(drive, weights_for(precision, weak), err) ||
        check_model(drive, precision, weak, err))
        return -1;
    if (precision == KS_FP32)
        ks_trtexec_add(line, "--noTF32");
    for (size_t i = 0; weak && i < 2 && precisions[precision].flags[i]; i++)
        ks_trtexec_add(line, "%s", precisions[precision].flags[i]);
    const char *sparsity = ks_json_text(drive->params, "sparsity");
    if (!ks_text_is(sparsity, "dense"))
        ks_trtexec_add(line, "--sparsity=%s", ks_text_is(sparsity, "forced") ? "force" : "enable");
    return 0;
}

/* A file does not say at a glance which of the two it is quantised to, but its engine does. */
int ks_trtexec_check_precision(const struct ks_drive *drive, const struct ks_run *built,
                               struct ks_error *err)
{
    const char *asked = ks_json_text(drive->params, "precision");
    const char *other = ks_text_is(asked, "int8")  ? "fp8"
                        : ks_text_is(asked, "fp8") ? "int8"
                                                   : NULL;
    bool has_other = false;
    for (size_t i = 0; i < built->layers.count; i++) {
        const struct ks_layer *layer = ks_list_at(&built->layers, i);
        if (ks_text_is(layer->precision, asked))
            return 0;
        has_other |= ks_text_is(layer->precision, other);
    }
    return has_other ? ks_fail(err, KS_E_UNSUPPORTED,
                               "the model is quantised to %s, not %s; use precision=%s", other,
                               asked, other)
                     : 0;
}
