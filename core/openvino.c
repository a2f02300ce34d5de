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

const struct ks_workload ks_openvino_workload = {
    .name = "openvino",
    .summary = "A model in OpenVINO, through benchmark_app",
    .params = params,
    .kind = KS_TOOL,
    .devices = KS_ON_CPU | KS_ON_INTEL,
    .complete = ks_model_complete,
};
