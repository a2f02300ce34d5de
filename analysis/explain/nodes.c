#include "analysis/explain/nodes.h"

#include "analysis/explain/operators.h"
#include "core/text.h"

#include <ctype.h>
#include <string.h>

static size_t before_digits(const char *name, size_t length)
{
    while (length && isdigit((unsigned char)name[length - 1]))
        length--;
    return length;
}

size_t ks_layer_stem(const char *name)
{
    size_t length = strlen(name), at = before_digits(name, length);
    if (at == length || !at || name[at - 1] != '_')
        return length;
    at = before_digits(name, at - 1);
    return at >= 4 && strncmp(name + at - 4, "_myl", 4) == 0 ? at - 4 : length;
}

bool ks_layer_is_inserted(const char *name)
{
    return ks_text_starts(name, "Reformatting CopyNode") ||
           (name && strstr(name, "put reformatter "));
}

bool ks_layer_is_region(const char *name)
{
    return ks_text_starts(name, "{ForeignNode[");
}

bool ks_node_is_numbered(const char *text, size_t length)
{
    size_t letters = 0;
    while (letters < length && isalpha((unsigned char)text[letters]))
        letters++;
    return ks_text_starts(text, "(Unnamed Layer*") ||
           (isupper((unsigned char)*text) && letters + 1 < length && text[letters] == '_' &&
            before_digits(text, length) == letters + 1);
}

struct ks_nodes ks_nodes_of(const struct ks_item *item)
{
    const char *name = item->layer, *end = name + ks_layer_stem(name);
    /* Myelin names these after their operations, not after any node. */
    return (struct ks_nodes){.at = ks_text_starts(name, "__myl_") ? end : name,
                             .end = end,
                             .of_engine = item->engine_layer || *end};
}

/* Myelin joins nodes with a bare plus. In a range that a person named, that is part of the name. */
static size_t separator_at(const struct ks_nodes *nodes, const char *at)
{
    switch (*at) {
    case ' ':
        return ks_text_starts(at, " + ") ? 3 : ks_text_starts(at, " || ") ? 4 : 0;
    case '+':
        return nodes->of_engine || at[1] == '/';
    case '.':
        return nodes->wrappers && ks_text_starts(at, "...") ? 3 : 0;
    default:
        return nodes->wrappers && (*at == ',' || *at == ')' || *at == ']');
    }
}

bool ks_nodes_next(struct ks_nodes *nodes)
{
    while (nodes->at < nodes->end) {
        const char *start = nodes->at, *at = start;
        if ((*at == 'P' && ks_text_starts(at, "PWN(")) || (*at == '{' && ks_layer_is_region(at))) {
            nodes->at += strcspn(at, "([") + 1;
            nodes->wrappers++;
            continue;
        }
        size_t skip = separator_at(nodes, at);
        skip += !skip && (*at == ' ' || *at == '}');
        for (size_t depth = 0; !skip && at < nodes->end;) {
            depth += *at == '(' || *at == '[';
            depth -= depth && (*at == ')' || *at == ']');
            at++;
            skip = depth ? 0 : separator_at(nodes, at);
        }
        nodes->wrappers -= skip && (*at == ')' || *at == ']');
        nodes->at = at + skip > nodes->end ? nodes->end : at + skip;
        nodes->text = start;
        nodes->length = (size_t)(at - start);
        if (at > start)
            return true;
    }
    return false;
}

/* A child of a list repeats the list's name, as "conv.0" after "conv". */
size_t ks_node_module(char *out, size_t size, const char *text, size_t length)
{
    static const char root[] = "(model)";
    if (!length || *text != '/' || length + sizeof root > size)
        return 0;
    size_t used = 0, last = 0;
    for (const char *at = text + 1, *end; (end = memchr(at, '/', length - (size_t)(at - text)));
         at = end + 1) {
        size_t part = (size_t)(end - at);
        if (last && part > last && at[last] == '.' && !memcmp(at, out + used - last, last))
            used -= last;
        else if (used)
            out[used++] = '.';
        memcpy(out + used, at, part);
        used += last = part;
    }
    if (!used)
        memcpy(out, root, used = sizeof root - 1);
    return used;
}

/* ONNX's, and some of TensorFlow's. The first that a fused layer holds gives it its operation. */
static const struct {
    const char *name;
    enum ks_op op;
    enum ks_variant variant;
} operators[] = {
    {"Conv", .op = KS_OP_CONV},
    {"Conv2D", .op = KS_OP_CONV},
    {"ConvTranspose", .op = KS_OP_CONV},
    {"Gemm", .op = KS_OP_GEMM},
    {"MatMul", .op = KS_OP_GEMM},
    {"BatchNormalization", .op = KS_OP_NORM},
    {"InstanceNormalization", .op = KS_OP_NORM},
    {"LayerNormalization", .op = KS_OP_NORM},
    {"Softmax", .op = KS_OP_SOFTMAX},
    {"MaxPool", .op = KS_OP_POOL},
    {"AveragePool", .op = KS_OP_POOL},
    {"GlobalAveragePool", .op = KS_OP_POOL},
    {"Add", .op = KS_OP_ELEMENTWISE},
    {"Sub", .op = KS_OP_ELEMENTWISE},
    {"Mul", .op = KS_OP_ELEMENTWISE},
    {"Div", .op = KS_OP_ELEMENTWISE},
    {"Clip", .op = KS_OP_ELEMENTWISE},
    {"Relu", .op = KS_OP_ELEMENTWISE},
    {"LeakyRelu", .op = KS_OP_ELEMENTWISE},
    {"Sigmoid", .op = KS_OP_ELEMENTWISE},
    {"Tanh", .op = KS_OP_ELEMENTWISE},
    {"Gelu", .op = KS_OP_ELEMENTWISE},
    {"Cast", KS_OP_ELEMENTWISE, KS_VARIANT_CAST},
    {"QuantizeLinear", KS_OP_ELEMENTWISE, KS_VARIANT_QUANTIZE},
    {"DequantizeLinear", KS_OP_ELEMENTWISE, KS_VARIANT_QUANTIZE},
    {"DynamicQuantizeLinear", KS_OP_ELEMENTWISE, KS_VARIANT_QUANTIZE},
};

static uint64_t operator_named(const char *text, size_t length)
{
    for (size_t i = 0; length && isupper((unsigned char)*text) && i < KS_COUNT(operators); i++)
        if (*operators[i].name == *text && !strncmp(operators[i].name, text, length) &&
            !operators[i].name[length])
            return UINT64_C(1) << i;
    return 0;
}

/* Exporters name a node "Conv_12", "/block/Conv" or "/block/Conv_1". */
uint64_t ks_item_operators(const struct ks_item *item, bool *all_known)
{
    uint64_t found = 0;
    *all_known = !ks_layer_is_region(item->layer);
    for (struct ks_nodes nodes = ks_nodes_of(item); ks_nodes_next(&nodes);) {
        size_t end = before_digits(nodes.text, nodes.length), start;
        end = end && nodes.text[end - 1] == '_' ? end - 1 : nodes.length;
        for (start = end; start && nodes.text[start - 1] != '/';)
            start--;
        uint64_t own = operator_named(nodes.text + start, end - start);
        *all_known &= own != 0;
        found |= own;
    }
    return found;
}

void ks_item_add_nodes(struct ks_item *item)
{
    struct ks_traits *traits = &item->traits;
    const char *type = item->engine_layer->type;
    /* "Linear" in these types is the kind of quantisation, and no matrix product. */
    bool quantized = ks_text_starts(type, "QLinear"), all_known = true;
    type += quantized ? strlen("QLinear") : 0;
    uint64_t found = type && (quantized || strstr(type, "uantizeLinear"))
                         ? operator_named(type, strlen(type))
                         : 0;
    bool by_type = found;
    if (!by_type && !ks_op_multiplies(traits->op) && !ks_layer_is_inserted(item->layer) &&
        !ks_layer_is_region(item->layer))
        found = ks_item_operators(item, &all_known);
    if (!found)
        return;
    size_t first = (size_t)__builtin_ctzll(found);
    enum ks_op op = operators[first].op;
    /* TensorRT runs a quantisation as a layer of another type, such as a scaling. */
    bool converts = operators[first].variant && all_known && !ks_item_converts(item);
    if (by_type ? op != traits->op || converts
                : converts || (!traits->op && (all_known || ks_op_multiplies(op)))) {
        traits->op = op;
        traits->variant = operators[first].variant;
        traits->origin.op = by_type ? KS_ORIGIN_LOGGED : KS_ORIGIN_NAME;
    }
}

bool ks_layer_is_on_cpu(const struct ks_layer *layer)
{
    return ks_text_is(layer->provider, "CPUExecutionProvider");
}

bool ks_layer_computes_shapes(const struct ks_layer *layer)
{
    enum { MOST_ELEMENTS = 64, MOST_INPUTS = 16 };
    if (ks_text_is(layer->type, "Shape") || ks_text_is(layer->type, "Size"))
        return true;
    for (size_t input = 0; input < MOST_INPUTS; input++) {
        int64_t sizes[KS_MAX_RANK];
        double elements = 1;
        for (size_t rank = ks_shape_input(sizes, layer->shape, input); rank--;)
            elements *= (double)sizes[rank];
        if (elements > MOST_ELEMENTS)
            return false;
    }
    return layer->shape;
}
