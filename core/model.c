#include "core/model.h"

#include "core/text.h"

#include <string.h>

const char *const ks_model_shape_names[] = {"static", "dynamic", NULL};
const char *const ks_model_sparsity_names[] = {"dense", "2:4", NULL};

bool ks_model_is_file(const char *model)
{
    return ks_text_starts(model, "sha256:") || strchr(model, '/') || strstr(model, ".onnx") ||
           strstr(model, ".xml");
}

int ks_model_complete(json_t *params, struct ks_error *err)
{
    const char *model = ks_json_text(params, "model");
    if (!model)
        return ks_fail(err, KS_E_INVALID, "\"model\" is missing; name one, such as resnet50");
    if (ks_model_is_file(model) || json_object_get(params, "batch"))
        return 0;
    return ks_json_put(params, "batch", json_integer(1), err);
}
