/* What an ONNX file says about itself. No weight is loaded, and no code. */
#ifndef KS_ONNX_H
#define KS_ONNX_H
#include "core/json.h"

/* Sets *out to an object:
 *
 *   inputs     those that are no weights, each with its name, type (fp32, fp16, bf16, fp64, int8,
 *              uint8, int32, int64, bool or another word) and dims: a number, or for an open
 *              dimension its name or "". dims is null if the file gives no rank
 *   outputs    the same
 *   precision  the floating-point type that most of the weights' elements have; or null
 *   quantized  whether it has quantising operators
 *   external   the files that hold its weights, relative to its folder
 *   opset, nodes, parameters, producer
 *
 * A damaged file, and external data outside the file's folder, are KS_E_INVALID. */
int ks_onnx_describe(json_t **out, const char *path, struct ks_error *err);
/* The same for a stretch of an open file, which messages call `name`. Its external files are not
 * looked for, and "external" is an object with the bytes that each must have. */
int ks_onnx_read(json_t **out, int fd, int64_t offset, int64_t size, const char *name,
                 struct ks_error *err);
/* Makes that object the list, once each file has proved long enough. `sizes` has the bytes of those
 * that exist. */
int ks_onnx_check_external(json_t *description, const json_t *sizes, const char *name,
                           struct ks_error *err);

/* Gives each of the description's inputs a "shape" of numbers, from the parameters `batch`,
 * `sequence` and `input`, and the description its "batch" and, if it has one, "sequence". Fails if
 * they contradict the model or each other, or leave a dimension open. */
int ks_onnx_settle_shapes(json_t *description, const json_t *params, struct ks_error *err);
/* Of an input whose shape is settled. */
static inline size_t ks_onnx_rank(const json_t *input)
{
    return json_array_size(json_object_get(input, "shape"));
}
#endif
