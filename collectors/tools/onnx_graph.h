/* The content of an ONNX file, apart from where it lies. */
#ifndef KS_ONNX_GRAPH_H
#define KS_ONNX_GRAPH_H
#include "core/json.h"

/* Sets *out as ks_onnx_describe does, except that "external" is an object: the bytes that each file
 * must have, by its path in the one spelling of ks_model_file_path. An error's message goes on from
 * the file's name. */
int ks_onnx_read_graph(json_t **out, int fd, int64_t offset, int64_t size, struct ks_error *err);
#endif
