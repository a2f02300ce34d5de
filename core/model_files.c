#include "core/model_files.h"

#include "core/model.h"
#include "core/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool ks_model_file_path(char out[KS_MODEL_FILE_SIZE], const char *location)
{
    if (*location == '/' || strlen(location) >= KS_MODEL_FILE_SIZE || !ks_text_is_utf8(location))
        return false;
    /* To ONNX Runtime, a location between stars means an address in its memory. */
    for (const char *at = location; *at; at++)
        if ((unsigned char)*at < ' ' || strchr("\\*\"", *at))
            return false;
    size_t used = 0;
    for (size_t length; *location; location += length + (location[length] == '/')) {
        length = strcspn(location, "/");
        if (length == 2 && ks_text_starts(location, ".."))
            return false;
        if (length > 1 || (length && *location != '.'))
            used += (size_t)snprintf(out + used, KS_MODEL_FILE_SIZE - used, "%s%.*s",
                                     used ? "/" : "", (int)length, location);
    }
    return used > 0;
}

bool ks_model_file_inside(char *out, const char *folder, const char *path)
{
    char root[PATH_MAX], joined[2 * PATH_MAX];
    if (!realpath(folder, root))
        return false;
    snprintf(joined, sizeof joined, "%s/%s", *path == '/' ? "" : root, path);
    size_t length = root[1] ? strlen(root) : 0;
    return realpath(joined, out) && ks_text_starts(out, root) && out[length] == '/';
}

/* A program's own parameter may be called model too. */
static bool takes_files(const char *name)
{
    struct ks_error unknown;
    const struct ks_workload *workload = name ? ks_workload_find(name, &unknown) : NULL;
    return workload && ks_workload_is_tool(workload);
}

static int add_file(json_t *list, json_t *model, struct ks_error *err)
{
    return json_is_string(model) && ks_model_is_file(json_string_value(model))
               ? ks_json_push(list, json_incref(model), err)
               : 0;
}

int ks_model_files_of_job(json_t **out, const json_t *job, struct ks_error *err)
{
    const char *usual = ks_json_text(job, "workload");
    bool any = takes_files(usual);
    size_t i;
    json_t *item;
    *out = json_array();
    json_array_foreach (json_object_get(job, "compare"), i, item) {
        const char *own = ks_json_text(item, "workload");
        bool takes = takes_files(own ? own : usual);
        any |= takes;
        if (takes && add_file(*out, json_object_get(item, "model"), err))
            return -1;
    }
    if (!any)
        return 0;
    json_array_foreach (json_object_get(json_object_get(job, "sweep"), "model"), i, item)
        if (add_file(*out, item, err))
            return -1;
    return add_file(*out, json_object_get(json_object_get(job, "params"), "model"), err);
}

void ks_model_show_inputs(struct ks_buf *out, const json_t *inputs, size_t most)
{
    size_t i;
    json_t *input;
    json_array_foreach (inputs, i, input) {
        const json_t *dims = json_object_get(input, "dims");
        ks_buf_join(out, ", ", i < most ? ks_json_text(input, "name") : "...");
        if (i == most)
            return;
        ks_buf_printf(out, " %s [%s", ks_json_text(input, "type"),
                      json_is_array(dims) ? "" : "...");
        for (size_t axis = 0; axis < json_array_size(dims); axis++) {
            char scratch[KS_SCALAR_SIZE];
            const char *dim = ks_json_scalar(json_array_get(dims, axis), scratch);
            ks_buf_printf(out, "%s%s", axis ? ", " : "", dim && *dim ? dim : "?");
        }
        ks_buf_puts(out, "]");
    }
}
