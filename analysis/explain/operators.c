#include "analysis/explain/operators.h"

#include "analysis/explain/nodes.h"
#include "core/set.h"
#include "core/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

size_t ks_shape_input(int64_t dimensions[KS_MAX_RANK], const char *shape, size_t input)
{
    if (!shape)
        return 0;
    const char *at = shape + (*shape == '[');
    for (int depth = 0; input && *at; at++) {
        depth += (*at == '[') - (*at == ']');
        input -= *at == ',' && !depth;
    }
    at += *at == ' ';
    char separator = *at == '[' ? ',' : 'x';
    size_t rank = 0;
    for (at += *at == '['; isdigit((unsigned char)at[*at == '-']);) {
        char *end;
        if (rank == KS_MAX_RANK)
            return 0;
        dimensions[rank++] = strtoll(at, &end, 10);
        if (*end != separator)
            break;
        at = end + 1 + (end[1] == ' ');
    }
    return rank;
}

static bool is_type(const char *word, size_t length)
{
    static const char *const types[] = {"fp64", "fp32", "fp16", "fp8", "f64",    "f32",   "f16",
                                        "tf32", "bf16", "int8", "i8",  "double", "float", "half"};
    for (size_t i = 0; i < KS_COUNT(types); i++)
        if (*types[i] == *word && !strncmp(types[i], word, length) && !types[i][length])
            return true;
    return false;
}

uint64_t ks_function_key(const char *name)
{
    char function[256];
    if (strpbrk(name, "<(")) {
        ks_name_shorten(function, sizeof function, name);
        name = function;
    }
    uint64_t key = 0;
    for (size_t length; *name; name += length + (name[length] != '\0')) {
        length = strcspn(name, "_");
        if (!is_type(name, length))
            key = 31 * key + ks_hash(name, length);
    }
    return key;
}

static void set_convolution(struct ks_traits *traits, bool depthwise, bool pointwise)
{
    if (depthwise || traits->op != KS_OP_DEPTHWISE_CONV)
        traits->op = depthwise ? KS_OP_DEPTHWISE_CONV : KS_OP_CONV;
    if (depthwise || (pointwise && traits->op == KS_OP_CONV))
        traits->variant = depthwise ? KS_VARIANT_DEPTHWISE : KS_VARIANT_POINTWISE;
    traits->origin.op = KS_ORIGIN_LOGGED;
}

/* PyTorch's convolutions, by the end of their names, and which of their inputs is the weight. */
static const struct {
    const char *ending;
    size_t data, weight;
} convolutions[] = {
    {"convolution", 0, 1},
    {"convolution_relu", 0, 1},
    {"convolution_add_relu", 0, 1},
    {"conv_depthwise2d", 0, 1},
    {"conv2d_forward", 0, 1},
    {"convolution_backward", 1, 2},
    {"convolution_backward_input", 1, 2},
};

/* A library runs many a 1x1 convolution as a plain matrix product, so only the shapes tell. */
static void add_pytorch(struct ks_item *item)
{
    static const char mark[] = ", sizes = "; /* a traced range keeps them in its name */
    const char *sizes = strstr(item->layer, mark);
    const char *shape = sizes ? sizes + strlen(mark) : item->shape;
    size_t length = sizes ? (size_t)(sizes - item->layer) : strlen(item->layer);
    for (size_t i = 0; i < KS_COUNT(convolutions); i++) {
        size_t ending = strlen(convolutions[i].ending);
        if (ending > length ||
            strncmp(item->layer + length - ending, convolutions[i].ending, ending) != 0)
            continue;
        int64_t data[KS_MAX_RANK], weight[KS_MAX_RANK];
        size_t rank = ks_shape_input(weight, shape, convolutions[i].weight);
        bool known = rank >= 3 && ks_shape_input(data, shape, convolutions[i].data) == rank;
        bool one_tap = known;
        for (size_t axis = 2; axis < rank; axis++)
            one_tap &= weight[axis] == 1;
        set_convolution(&item->traits, known && weight[1] == 1 && data[1] > 1, one_tap);
    }
}

static void add_conv_workload(struct ks_item *item, const json_t *params)
{
    int64_t groups = ks_json_int(params, "groups");
    set_convolution(&item->traits,
                    ks_text_is(ks_json_text(params, "groups"), "depthwise") ||
                        (groups > 1 && groups == ks_json_int(params, "channels")),
                    ks_json_int(params, "kernel") == 1);
}

static bool is_pytorch_conv(const struct ks_run_head *head)
{
    return ks_text_is(head->workload, "pytorch") &&
           ks_text_is(ks_json_text(head->params, "model"), "conv");
}

void ks_item_add_module(struct ks_item *item, const struct ks_layer *module)
{
    struct ks_traits *traits = &item->traits;
    struct ks_traits typed = ks_layer_traits(&(struct ks_layer){.type = module->type});
    if (ks_op_multiplies(traits->op) || (!traits->op && !traits->variant)) {
        if (typed.op == KS_OP_CONV || typed.op == KS_OP_DEPTHWISE_CONV)
            set_convolution(traits, typed.op == KS_OP_DEPTHWISE_CONV,
                            typed.variant == KS_VARIANT_POINTWISE);
    } else if (typed.variant == KS_VARIANT_OPTIMIZER) {
        traits->variant = KS_VARIANT_OPTIMIZER;
    }
}

void ks_item_add_operator(struct ks_item *item, const struct ks_run_head *head)
{
    if (item->engine_layer)
        ks_item_add_nodes(item);
    if (!ks_op_multiplies(item->traits.op)) {
        if (!ks_item_converts(item) && ks_layer_is_inserted(item->layer)) {
            item->traits.op = KS_OP_LAYOUT;
            item->traits.variant = KS_VARIANT_REFORMAT;
        }
    } else if (ks_text_is(head->workload, "conv") || is_pytorch_conv(head)) {
        add_conv_workload(item, head->params);
    } else if (ks_text_starts(item->layer, "aten::")) {
        add_pytorch(item);
    }
}
