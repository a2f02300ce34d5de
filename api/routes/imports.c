/* Other tools' files. */
#include "api/routes/handler.h"

static const char *const decimal_marks[] = {"point", "comma", NULL};

const struct ks_param ks_import_query[] = {
    {"label.KEY", KS_P_TEXT, NULL, "A label for the runs", .max = 1024},
    {"param.KEY", KS_P_TEXT, NULL, "A parameter of the runs", .max = 1024},
    {"env.KEY", KS_P_TEXT, NULL, "A part of the runs' environment", .max = 1024},
    {"name", KS_P_TEXT, NULL, "The file's name, if the body is one file", .min = 1, .max = 4096},
    {"date", KS_P_TEXT, NULL, "When the runs were measured, as 2026-03-01 or 2026-03-01T12:00:00Z",
     .min = 1, .max = 64},
    {"device", KS_P_TEXT, NULL, "The GPU's model, for files that name none", .min = 1, .max = 256},
    {"iterations", KS_P_INT, NULL, "How many a capture without iteration marks holds", .min = 1,
     .max = 1e12},
    {"columns", KS_P_TEXT, NULL, "Of a wide table: the key whose values head its columns", .min = 1,
     .max = 1024},
    {"value", KS_P_TEXT, NULL, "Of a wide table: what its cells hold, such as latency_ms", .min = 1,
     .max = 1024},
    {"rows", KS_P_TEXT, NULL, "Of a wide table: the keys that its leading columns hold", .min = 1,
     .max = 1024},
    {"decimal", KS_P_CHOICE, NULL, "The decimal mark, where a table's numbers leave it open",
     .choices = decimal_marks},
    {0}};

KS_HANDLER(post_import)
{
    char scratch[KS_SCALAR_SIZE]; /* the worker takes only texts */
    const char *count = ks_json_scalar(json_object_get(request->query, "iterations"), scratch);
    if (count && ks_json_put(request->query, "iterations", json_string(count), err))
        return -1;
    return ks_upload_finish(&reply->json, request->upload, err);
}

/* A browser hears of a refusal only once it has sent the whole body, so it asks first. */
KS_HANDLER(get_limits)
{
    json_int_t max_bytes = (json_int_t)ks_service_settings(request->service)->max_upload_mb << 20;
    return ks_reply_json(reply, json_pack("{sI}", "max_bytes", max_bytes), err);
}

static const struct ks_shape shapes[] = {
    {"ImportLimits",
     {{"max_bytes", "integer", "Of a request's body, and of each file once unpacked"}}},
    {0},
};

static const struct ks_route routes[] = {
    {"POST", KS_API "/imports", "importRuns", "Store the runs of a file, all or none",
     KS_SCOPE_SUBMIT, post_import, "Import", ks_import_query, .takes_file = true, .status = 201},
    {"GET", KS_API "/imports/limits", "getImportLimits", "How much an import may hold",
     KS_SCOPE_READ, get_limits, .schema = "ImportLimits"},
    {0},
};

const struct ks_route_group ks_imports_routes = {"Imports", routes, shapes};
