/* The worker's side of storing a model. It only reads; the daemon writes and hashes.
 *
 *   model  path -> description
 *   model  content_type, file -> description, file, parts
 *
 * The second is about a request's body, which is the worker's standard input and a file. Each of
 * the parts has its offset and bytes there, and its path among the model's files. */
#ifndef KS_ONNX_UPLOAD_H
#define KS_ONNX_UPLOAD_H
#include "core/json.h"

int ks_onnx_answer(json_t **reply, const json_t *request, struct ks_error *err);
#endif
