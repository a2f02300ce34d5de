/* The layers of a network as OpenVINO writes it: a model's .xml file, or an execution graph. */
#ifndef KS_OPENVINO_XML_H
#define KS_OPENVINO_XML_H
#include "core/json.h"

/* Gets an object of strings: the attributes of a <layer> and of its <data>. "inputs" and "outputs"
 * are lists with the dimensions of each port, in which an open one is -1. */
typedef int ks_openvino_layer_taker(void *context, json_t *layer, struct ks_error *err);

/* Passes on each layer but those in the body of another. Whether the file is well formed is for
 * OpenVINO to say. */
int ks_openvino_xml_read(const char *path, ks_openvino_layer_taker *take, void *context,
                         struct ks_error *err);

/* fp32 for f32 or FP32, and so on; NULL for what ONNX has no name for. */
const char *ks_openvino_type_name(const char *type);
#endif
