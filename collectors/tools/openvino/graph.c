/* The execution graph: each layer's precision, shapes and the nodes that it was made from. */
#include "analysis/names.h"
#include "collectors/tools/openvino/openvino.h"
#include "collectors/tools/openvino/xml.h"
#include "core/text.h"

#include <unistd.h>

enum { MAX_SHAPE_BYTES = 1024 };
static const char graph_path[] = KS_TOOL_FOLDER "/" KS_OPENVINO_GRAPH;

static int keep_node(void *nodes, json_t *node, struct ks_error *err)
{
    const char *name = ks_json_text(node, "name"), *type = ks_json_text(node, "type");
    if (!name || ks_text_is(type, "Const") || json_object_get(nodes, name))
        return 0;
    return ks_json_put(nodes, name, json_incref(node), err);
}

/* A GPU's graph keeps the open dimensions, and only the CPU's shows what they were. */
static int check_input(const json_t *input, const json_t *nodes, struct ks_error *err)
{
    const char *name = ks_json_text(input, "name");
    const json_t *node = json_object_get(nodes, name), *asked = json_object_get(input, "shape");
    const json_t *ran = json_array_get(json_object_get(node, "outputs"), 0);
    if (!ks_text_is(ks_json_text(node, "type"), "Input") ||
        json_array_size(ran) != json_array_size(asked))
        return 0;
    for (size_t axis = 0; axis < json_array_size(ran); axis++) {
        json_t *dim = json_array_get(ran, axis), *wanted = json_array_get(asked, axis);
        if (json_integer_value(dim) > 0 && !json_equal(dim, wanted))
            return ks_fail(
                err, KS_E_UNSUPPORTED,
                "benchmark_app ran \"%.100s\" with %lld instead of %lld as dimension %zu", name,
                json_integer_value(dim), json_integer_value(wanted), axis + 1);
    }
    return 0;
}

static int set_shape(struct ks_layer *layer, const json_t *ports, struct ks_error *err)
{
    struct ks_buf shape = KS_BUF(MAX_SHAPE_BYTES);
    for (size_t i = 0; i < json_array_size(ports); i++) {
        ks_buf_puts(&shape, i ? "," : "");
        ks_openvino_write_dims(&shape, json_array_get(ports, i), "x");
    }
    while (shape.size && shape.data[shape.size - 1] == ',')
        shape.data[--shape.size] = '\0';
    int status =
        ks_text_set(&layer->shape, shape.size && !shape.over_limit ? shape.data : NULL, err);
    ks_buf_free(&shape);
    return status;
}

/* An implementation's name ends with the type that it computes in. On the CPU, runtimePrecision is
 * instead that of the weights if they are stored in a smaller one. */
static const char *precision_of(const struct ks_layer *layer, const json_t *node)
{
    const char *ending = layer->tactic ? strrchr(layer->tactic, '_') : NULL;
    const char *precision = ending ? ks_openvino_type_name(ending + 1) : NULL;
    if (!precision)
        precision = ks_openvino_type_name(ks_json_text(node, "runtimePrecision"));
    return ks_text_is(precision, "uint8") ? "int8" : precision;
}

/* Not every implementation says so in its name. Grouped weights have the dimensions groups, outputs
 * of a group, inputs of a group, and then the filter's. */
static bool is_depthwise(const struct ks_layer *layer, const json_t *ports)
{
    const json_t *data = json_array_get(ports, 0), *weights = json_array_get(ports, 1);
    return ks_text_is(layer->type, "GroupConvolution") &&
           json_array_size(weights) == json_array_size(data) + 1 &&
           json_integer_value(json_array_get(weights, 0)) > 1 &&
           json_integer_value(json_array_get(weights, 2)) == 1;
}

/* `node` may be NULL. */
static int describe(struct ks_layer *layer, const json_t *node, struct ks_error *err)
{
    const char *sources = ks_json_text(node, "originalLayersNames");
    const json_t *ports = json_object_get(node, "inputs");
    if (ks_text_set(&layer->precision, precision_of(layer, node), err) ||
        ks_text_set(&layer->sources, sources && *sources ? sources : NULL, err) ||
        (is_depthwise(layer, ports) && ks_text_set(&layer->type, "DepthwiseConvolution", err)))
        return -1;
    for (char *at = layer->sources; at && (at = strchr(at, ','));)
        *at = '\n';
    return set_shape(layer, ports, err);
}

/* The property only says what was allowed. The convolutions and matrix products say what ran. */
static int check_precision(const struct ks_run *found, struct ks_drive *drive, struct ks_error *err)
{
    const char *asked = ks_json_text(drive->params, "precision"), *other = NULL;
    bool matched = false, int8 = ks_text_is(asked, "int8");
    int64_t all_ns = 0, other_ns = 0;
    for (size_t i = 0; i < found->layers.count; i++) {
        const struct ks_layer *layer = ks_list_at(&found->layers, i);
        struct ks_traits traits = ks_layer_traits(layer);
        const char *ran = ks_operand_names[traits.precision];
        if (!ran || !ks_op_multiplies(traits.op))
            continue;
        all_ns += layer->mean_ns;
        if (ks_text_is(ran, asked)) {
            matched = true;
            continue;
        }
        if (!int8 && traits.precision != KS_OPERAND_FP32)
            return ks_fail(
                err, KS_E_UNSUPPORTED,
                "OpenVINO ran the layer \"%.200s\" in %s, not %s; ask for that precision",
                layer->name, ran, asked);
        other = ran;
        other_ns += layer->mean_ns;
    }
    if (other && !matched)
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "OpenVINO ran every convolution and matrix product in %s, not %s%s", other,
                       asked, int8 ? "; int8 needs a model with quantised activations" : "");
    bool stated = !int8 && json_object_get(found->head.params, "precision");
    if (!matched && !stated && !ks_text_is(asked, "fp32"))
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "nothing in benchmark_app's reports shows that %s ran", asked);
    if (!other_ns)
        return 0;
    return ks_run_note(&drive->run->head, "precision", err,
                       "%.0f %% of the time of convolutions and matrix products is in %s, not %s.",
                       100.0 * (double)other_ns / (double)all_ns, other, asked);
}

int ks_openvino_inspect(struct ks_run *found, struct ks_drive *drive, struct ks_error *err)
{
    json_auto_t *nodes = json_object();
    const json_t *inputs = ks_openvino_inputs(drive);
    if (!access(graph_path, F_OK) && ks_openvino_xml_read(graph_path, keep_node, nodes, err))
        return -1;
    for (size_t i = 0; i < json_array_size(inputs); i++)
        if (check_input(json_array_get(inputs, i), nodes, err))
            return -1;
    for (size_t i = 0; i < found->layers.count; i++) {
        struct ks_layer *layer = ks_list_at(&found->layers, i);
        if (describe(layer, json_object_get(nodes, layer->name), err))
            return -1;
    }
    if (found->layers.count && !json_object_size(nodes) &&
        ks_run_note(&drive->run->head, "sources", err,
                    "benchmark_app wrote no execution graph, so the layers have no shapes or "
                    "source nodes."))
        return -1;
    return check_precision(found, drive, err);
}
