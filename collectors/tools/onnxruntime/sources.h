/* Which of the model's nodes each of ONNX Runtime's does the work of. */
#ifndef KS_ONNXRUNTIME_SOURCES_H
#define KS_ONNXRUNTIME_SOURCES_H
#include "core/json.h"

struct ks_list;
/* Gives the profile's layers their `sources`, from the plan's model and the file of the graph that
 * ran. A node without a name is called after its first output, as in OpenVINO. */
int ks_ort_add_sources(struct ks_list *layers, const json_t *plan, const char *optimized,
                       struct ks_error *err);

/* graph.c. Sets *out to the main graph's nodes, in the file's order. Each has its name, op, inputs
 * and outputs, and "activation" if it has that attribute. */
int ks_ort_read_nodes(json_t **out, const char *path, struct ks_error *err);
#endif
