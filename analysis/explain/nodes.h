/* The model's nodes that a layer's name holds, and their operators. */
#ifndef KS_NODES_H
#define KS_NODES_H
#include "analysis/breakdown.h"

/* The length of a layer's name without Myelin's suffix, which shifts between builds. */
size_t ks_layer_stem(const char *name);
/* Whether TensorRT inserted the layer as a copy. Its name then holds that of another layer. */
bool ks_layer_is_inserted(const char *name);
/* Whether it is a Myelin region, which names only its first and last node. */
bool ks_layer_is_region(const char *name);
/* Conv_12 and (Unnamed Layer* 12) are named by their position in the model. */
bool ks_node_is_numbered(const char *text, size_t length);

/* Splits "A + B", "A || B", "PWN(PWN(a), b)" and "{ForeignNode[first...last]}". */
struct ks_nodes {
    const char *text; /* the node that ks_nodes_next found */
    size_t length;
    const char *at, *end;
    size_t wrappers;
    bool of_engine;
};
struct ks_nodes ks_nodes_of(const struct ks_item *item); /* which must have a layer */
bool ks_nodes_next(struct ks_nodes *nodes);

/* The PyTorch module that an exported node lies in: "/features/features.2/conv/conv.0/Conv" is in
 * "features.2.conv.0", and "/Flatten" in "(model)". Returns the length, or 0 for another name. */
size_t ks_node_module(char *out, size_t size, const char *text, size_t length);

/* Gives an engine's layer the operation that its nodes' names show, where its type does not. */
void ks_item_add_nodes(struct ks_item *item);
/* A bit for each kind of operator among its nodes. `all_known` is false if one has none. */
uint64_t ks_item_operators(const struct ks_item *item, bool *all_known);

/* Whether ONNX Runtime ran the layer on the CPU. */
bool ks_layer_is_on_cpu(const struct ks_layer *layer);
/* Whether it only works out a shape or an index: it reads no more than a few numbers. */
bool ks_layer_computes_shapes(const struct ks_layer *layer);
#endif
