#include "collectors/tools/onnx_upload.h"

#include "collectors/import/multipart.h"
#include "collectors/tools/onnx.h"
#include "core/model_files.h"
#include "core/text.h"

#include <sys/stat.h>
#include <unistd.h>

enum { MAX_DESCRIPTION_BYTES = 512 << 10 };

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static int add_part(json_t *list, const char *name, int64_t offset, int64_t bytes,
                    struct ks_error *err)
{
    return ks_json_push(list,
                        json_pack("{ss? sI sI}", "name", name, "offset", (json_int_t)offset,
                                  "bytes", (json_int_t)bytes),
                        err);
}

static int split(json_t *list, struct ks_multipart *parts, struct ks_error *err)
{
    char chunk[1 << 16];
    struct ks_input file;
    int status;
    while ((status = ks_multipart_next(&file, parts, err)) > 0) {
        int64_t offset = ks_window_offset(&parts->body, parts->body.at), bytes = 0;
        for (size_t got = 1; got; bytes += (int64_t)got)
            if (file.read(&got, file.context, chunk, sizeof chunk, err))
                return -1;
        if (add_part(list, parts->name, offset, bytes, err))
            return -1;
    }
    return status;
}

static int find_parts(json_t *list, const json_t *request, struct ks_error *err)
{
    int fd = STDIN_FILENO;
    struct ks_multipart parts;
    struct stat body = {0};
    fstat(fd, &body);
    int status = ks_multipart_open(&parts, ks_input_from_fd(&fd),
                                   ks_json_text(request, "content_type"), err);
    if (!status)
        status = *parts.delimiter
                     ? split(list, &parts, err)
                     : add_part(list, ks_json_text(request, "file"), 0, body.st_size, err);
    ks_multipart_close(&parts);
    return status;
}

static json_t *find_graph(const json_t *parts)
{
    size_t i;
    json_t *part;
    json_array_foreach (parts, i, part)
        if (ks_text_ends(ks_json_text(part, "name"), ".onnx"))
            return part;
    return json_array_get(parts, 0);
}

/* Forms mostly carry no folders, so a base name will do where only one file has it. */
static const char *find_location(json_t *external, const char *path)
{
    const char *location, *found = NULL;
    json_t *needed;
    size_t alike = 0;
    json_object_foreach (external, location, needed) {
        if (ks_text_is(location, path))
            return location;
        if (ks_text_is(base_name(location), path)) {
            found = location;
            alike++;
        }
    }
    return alike == 1 ? found : NULL;
}

static int place_data(json_t *sizes, json_t *part, json_t *external, const char *model,
                      struct ks_error *err)
{
    char path[KS_MODEL_FILE_SIZE];
    const char *name = ks_json_text(part, "name");
    if (!ks_model_file_path(path, name))
        return ks_fail(err, KS_E_INVALID, "the file \"%s\" would lie outside the model's folder",
                       name);
    const char *location = find_location(external, path);
    if (!location)
        return ks_fail(err, KS_E_INVALID,
                       "%.200s does not refer to \"%s\"; send one model, with its external data "
                       "under the names that it has for them",
                       model, name);
    if (json_object_get(sizes, location))
        return ks_fail(err, KS_E_INVALID, "the body has \"%s\" twice", location);
    return ks_json_put(part, "path", json_string(location), err) ||
                   ks_json_put(sizes, location, json_integer(ks_json_int(part, "bytes")), err)
               ? -1
               : 0;
}

static int read_body(json_t **reply, const json_t *request, struct ks_error *err)
{
    json_auto_t *parts = json_array(), *description = NULL, *sizes = json_object();
    if (find_parts(parts, request, err))
        return -1;
    json_t *graph = find_graph(parts), *part;
    const char *sent = ks_json_text(graph, "name"), *file = sent ? base_name(sent) : NULL;
    const char *model = file ? file : "the upload";
    if (ks_onnx_read(&description, STDIN_FILENO, ks_json_int(graph, "offset"),
                     ks_json_int(graph, "bytes"), model, err) ||
        ks_json_put(graph, "path", json_string(KS_MODEL_GRAPH), err))
        return -1;
    size_t i;
    json_array_foreach (parts, i, part)
        if (part != graph &&
            place_data(sizes, part, json_object_get(description, "external"), model, err))
            return -1;
    if (ks_onnx_check_external(description, sizes, model, err))
        return ks_fail(
            err, err->code,
            "%s; send all its files as multipart/form-data, as `kernscope model add` does",
            err->message);
    json_object_del(description, "external");
    if (json_dumpb(description, NULL, 0, JSON_COMPACT) > MAX_DESCRIPTION_BYTES)
        return ks_fail(err, KS_E_INVALID, "the inputs and outputs of %.200s take more than %d KiB",
                       model, MAX_DESCRIPTION_BYTES >> 10);
    *reply = json_pack("{sO ss? sO}", "description", description, "file", file, "parts", parts);
    return 0;
}

int ks_onnx_answer(json_t **reply, const json_t *request, struct ks_error *err)
{
    const char *path = ks_json_text(request, "path");
    json_auto_t *description = NULL;
    if (!path)
        return read_body(reply, request, err);
    if (ks_onnx_describe(&description, path, err))
        return -1;
    *reply = json_pack("{sO}", "description", description);
    return 0;
}
