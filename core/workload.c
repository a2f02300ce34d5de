#include "core/workload.h"

#include "core/attention.h"
#include "core/bandwidth.h"
#include "core/conv.h"
#include "core/gemm.h"
#include "core/model.h"
#include "core/program.h"
#include "core/text.h"

#include <strings.h>

const struct ks_workload *const ks_workloads[] = {
    &ks_gemm_workload,      &ks_conv_workload,        &ks_attention_workload,
    &ks_bandwidth_workload, &ks_pytorch_workload,     &ks_tensorrt_workload,
    &ks_openvino_workload,  &ks_onnxruntime_workload, &ks_ckprofiler_workload,
    &ks_recipe_workload,    &ks_command_workload,     NULL};

const struct ks_workload *ks_workload_named(const char *name)
{
    size_t i = 0;
    while (ks_workloads[i] && (!name || strcasecmp(ks_workloads[i]->name, name) != 0))
        i++;
    return ks_workloads[i];
}

const struct ks_workload *ks_workload_find(const char *name, struct ks_error *err)
{
    const struct ks_workload *found = ks_workload_named(name);
    struct ks_hint hint = {.given = name ? name : ""};
    for (size_t i = 0; !found && ks_workloads[i]; i++)
        ks_hint_offer(&hint, ks_workloads[i]->name);
    if (!found)
        ks_hint_error(&hint, "workload", err);
    return found;
}
