/* Stored models. */
#include "api/routes/handler.h"
#include "daemon/models_catalog.h"

#include <stdio.h>

#define MODEL_ID "A model's id, 12 or more of its digits, or its name"

static const struct ks_param model_query[] = {
    {"name", KS_P_TEXT, NULL, "What jobs may call it; .onnx is added if it lacks that", .min = 1,
     .max = 127},
    {"file", KS_P_TEXT, NULL, "The file's name, for lists and messages, if the body is one file",
     .min = 1, .max = 255},
    {0}};

KS_HANDLER(post_model)
{
    bool created;
    if (ks_upload_finish_model(&reply->json, &created, request->upload, err))
        return -1;
    reply->status = created ? 201 : 200;
    snprintf(reply->location, sizeof reply->location, KS_API "/models/%s",
             ks_json_text(reply->json, "id"));
    return 0;
}

KS_HANDLER(get_models)
{
    return ks_models_list(&reply->json, ks_models_shelf(request->service), ks_page_of(request),
                          err);
}

KS_HANDLER(get_model)
{
    return ks_models_get(&reply->json, ks_models_shelf(request->service), request->name, err);
}

KS_HANDLER(delete_model)
{
    return ks_models_delete(&reply->json, request->service, request->name, err);
}

static const struct ks_route routes[] = {
    {"POST", KS_API "/models", "addModel", "Store an ONNX file by its hash", KS_SCOPE_SUBMIT,
     post_model, "Model", model_query, .takes_file = true, .takes_model = true, .status = 201},
    {"GET", KS_API "/models", "listModels", "Stored models by id, then those in the model folders",
     KS_SCOPE_READ, get_models, "Model", ks_page_query, .paged = true},
    {"GET", KS_API "/models/{id}", "getModel", "A model", KS_SCOPE_READ, get_model, "Model",
     .id_text = MODEL_ID},
    {"DELETE", KS_API "/models/{id}", "removeModel",
     "Remove a stored model that no waiting or running job needs", KS_SCOPE_ADMIN, delete_model,
     "RemovedModel", .id_text = MODEL_ID},
    {0},
};

const struct ks_route_group ks_models_routes = {"Models", routes, ks_model_shapes};
