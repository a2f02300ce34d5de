#include "collectors/tools/onnx.h"

#include "collectors/tools/onnx_graph.h"
#include "core/model_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXPORT "; export the model to ONNX"
#define UNPACK "; unpack it first"
#define MAGIC(text) (text), sizeof(text) - 1

/* What is taken for an ONNX file by mistake. */
static const struct stranger {
    size_t at;
    const char *magic;
    size_t size;
    const char *what;
} strangers[] = {
    {0, MAGIC("\x80\x02"), "a Python pickle, which is never loaded" EXPORT},
    {0, MAGIC("\x80\x03"), "a Python pickle, which is never loaded" EXPORT},
    {0, MAGIC("\x80\x04"), "a Python pickle, which is never loaded" EXPORT},
    {0, MAGIC("\x80\x05"), "a Python pickle, which is never loaded" EXPORT},
    {0, MAGIC("PK\x03\x04"),
     "a zip archive, such as PyTorch saves with a pickle inside, which is never loaded" EXPORT},
    {4, MAGIC("\0\0\0\0{"), "a safetensors file, which has weights but no graph" EXPORT},
    {0, MAGIC("version https://git-lfs"), "a Git LFS pointer; get the file with `git lfs pull`"},
    {0, MAGIC("ptrt"), "a TensorRT engine; give the ONNX file that it was built from"},
    {0, MAGIC("ftrt"), "a TensorRT engine; give the ONNX file that it was built from"},
    {4, MAGIC("ORTM"), "in ONNX Runtime's own format; give the ONNX file that it was made from"},
    {4, MAGIC("TFL3"), "a TensorFlow Lite model" EXPORT},
    {0, MAGIC("GGUF"), "a GGUF model" EXPORT},
    {0, MAGIC("\x89HDF"), "an HDF5 file, such as Keras saves" EXPORT},
    {0, MAGIC("\x1F\x8B"), "packed with gzip" UNPACK},
    {0, MAGIC("\x28\xB5\x2F\xFD"), "packed with zstd" UNPACK},
    {257, MAGIC("ustar"), "a tar archive" UNPACK},
    {0, MAGIC("<?xml"), "XML; OpenVINO's own files can be used only from a model folder"},
    {0, MAGIC("<!"), "a web page; download the file itself"},
    {0, MAGIC("{"), "JSON"},
};

static const char *recognise(int fd, int64_t offset, int64_t bytes)
{
    char head[512];
    ssize_t size = pread(fd, head, (size_t)ks_min(sizeof head, bytes), offset);
    for (const struct stranger *row = strangers; row < strangers + KS_COUNT(strangers); row++)
        if (size >= (ssize_t)(row->at + row->size) &&
            !memcmp(head + row->at, row->magic, row->size))
            return row->what;
    return NULL;
}

int ks_onnx_read(json_t **out, int fd, int64_t offset, int64_t size, const char *name,
                 struct ks_error *err)
{
    if (!size)
        return ks_fail(err, KS_E_INVALID, "%.200s is empty", name);
    if (!ks_onnx_read_graph(out, fd, offset, size, err))
        return 0;
    const char *what = recognise(fd, offset, size);
    if (what)
        return ks_fail(err, KS_E_INVALID, "%.200s is no ONNX file: it is %s", name, what);
    return err->code == KS_E_INVALID ? ks_fail(err, err->code, "%.200s %s", name, err->message)
                                     : -1;
}

int ks_onnx_check_external(json_t *description, const json_t *sizes, const char *name,
                           struct ks_error *err)
{
    json_auto_t *paths = json_array();
    const char *path;
    json_t *needed;
    json_object_foreach (json_object_get(description, "external"), path, needed) {
        int64_t size = ks_json_int(sizes, path);
        if (size == KS_NULL)
            return ks_fail(err, KS_E_INVALID,
                           "%.200s has external data in \"%s\", which is missing", name, path);
        if (size < json_integer_value(needed))
            return ks_fail(err, KS_E_INVALID,
                           "the external data in \"%s\" is cut short: it has %" PRId64
                           " bytes, and %.100s needs %" PRId64,
                           path, size, name, (int64_t)json_integer_value(needed));
        if (ks_json_push(paths, json_string(path), err))
            return -1;
    }
    return ks_json_put(description, "external", json_incref(paths), err);
}

static int measure_files(json_t *sizes, json_t *external, const char *folder, const char *name,
                         struct ks_error *err)
{
    const char *path;
    json_t *needed;
    json_object_foreach (external, path, needed) {
        char real[PATH_MAX];
        struct stat file;
        /* One message for both, so that it tells nothing about what is outside. */
        if (!ks_model_file_inside(real, folder, path) || stat(real, &file) ||
            !S_ISREG(file.st_mode))
            return ks_fail(err, KS_E_INVALID,
                           "%.100s has external data in \"%s\", which is missing or is a link that "
                           "leaves the model's folder; `cp -rL` undoes links",
                           name, path);
        if (ks_json_put(sizes, path, json_integer(file.st_size), err))
            return -1;
    }
    return 0;
}

int ks_onnx_describe(json_t **out, const char *path, struct ks_error *err)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char folder[PATH_MAX] = ".";
    if (slash)
        snprintf(folder, sizeof folder, "%.*s", (int)(name - path), path);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return ks_fail(err, KS_E_INVALID, "cannot open %.200s: %s", name, strerror(errno));
    json_auto_t *description = NULL, *sizes = json_object();
    struct stat file;
    int status = !fstat(fd, &file) && S_ISREG(file.st_mode)
                     ? ks_onnx_read(&description, fd, 0, file.st_size, name, err)
                     : ks_fail(err, KS_E_INVALID, "%.200s is not a file", name);
    close(fd);
    if (status ||
        measure_files(sizes, json_object_get(description, "external"), folder, name, err) ||
        ks_onnx_check_external(description, sizes, name, err))
        return -1;
    *out = json_incref(description);
    return 0;
}
