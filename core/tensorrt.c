#include "core/model.h"

static const struct ks_param params[] = {
    KS_MODEL_PARAM,
    KS_BATCH_PARAM,
    KS_SEQUENCE_PARAM,
    KS_INPUT_PARAM,
    KS_PRECISION_PARAM("fp32"),
    KS_MODEL_SPARSITY_PARAM(ks_model_sparsity_names),
    KS_SHAPE_PARAM,
    KS_LIMIT_PARAM,
    {0},
};

const struct ks_workload ks_tensorrt_workload = {
    .name = "tensorrt",
    .summary = "A model in TensorRT, through trtexec",
    .params = params,
    .kind = KS_TOOL,
    .devices = KS_ON_GPU,
    .complete = ks_model_complete,
};
