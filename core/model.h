/* What the model tools share: the models that are known by name, and parameters that mean the same
 * in each. */
#ifndef KS_MODEL_H
#define KS_MODEL_H
#include "core/builtin.h"

extern const struct ks_workload ks_pytorch_workload, ks_tensorrt_workload, ks_openvino_workload,
    ks_onnxruntime_workload, ks_ckprofiler_workload;

extern const char *const ks_model_shape_names[];    /* static, dynamic */
extern const char *const ks_model_sparsity_names[]; /* dense, 2:4 */

/* Rows of a table of parameters. */
#define KS_MODEL_PARAM \
    { \
        "model", KS_P_TEXT, NULL, \
            "A name such as resnet50, a stored model's id or name, or a file in a model folder", \
            .min = 1, .max = 1024 \
    }
#define KS_BATCH_PARAM \
    { \
        "batch", KS_P_INT, NULL, "Items in one inference; by default 1, or what a file fixes", \
            .min = 1, .max = 1 << 20 \
    }
#define KS_SEQUENCE_PARAM \
    { \
        "sequence", KS_P_INT, NULL, "Tokens in an item of a text model; by default 128", \
            .min = 1, .max = 1 << 20 \
    }
#define KS_INPUT_PARAM \
    { \
        "input", KS_P_TEXT, NULL, \
            "The inputs' dimensions, batch included, as 1x3x224x224 or ids:1x128,mask:1x128", \
            .min = 1, .max = 1024 \
    }
#define KS_SHAPE_PARAM \
    { \
        "shape", KS_P_CHOICE, "static", "Whether the model is compiled for this one shape", \
            .choices = ks_model_shape_names \
    }
#define KS_MODEL_SPARSITY_PARAM(names) \
    { \
        "sparsity", KS_P_CHOICE, "dense", "2:4 prunes the weights and allows sparse kernels", \
            .choices = (names) \
    }
#define KS_LIMIT_PARAM \
    { \
        "limit_s", KS_P_REAL, NULL, \
            "Seconds that one execution of the tool may take; by default set by step_timeout_s", \
            .min = 0.001, .max = KS_WEEK_S \
    }

/* Whether it is a stored model or a file, rather than one that the PyTorch runner makes. */
bool ks_model_is_file(const char *model);

/* One tensor of the parameter `input`. Its texts are part of the parameter's. */
struct ks_model_input {
    const char *name, *rest; /* `rest` is what follows the first dimension, as "x3x224x224" */
    int name_length, rest_length;
    size_t rank;
    int64_t leading[2]; /* the first dimensions */
};
/* Reads the tensor at *text, and moves that to the next one, or to NULL after the last. */
int ks_model_next_input(struct ks_model_input *out, const char **text, struct ks_error *err);

/* The `complete` hook of a model tool, or the start of it. Checks `model`, gives a known name its
 * one spelling, holds `input` against `batch` and `sequence`, and adds those two as `input` gives
 * them or as such a model has them by default. */
int ks_model_complete(json_t *params, struct ks_error *err);
#endif
