/* A rewrite of the graph keeps the names of most tensors. So each node that runs ends at a tensor
 * of the model, and stands for all the nodes before that tensor which no earlier one stands for. */
#include "collectors/tools/onnxruntime/sources.h"

#include "core/run.h"
#include "core/text.h"

enum { MAX_SOURCES_BYTES = 16 << 10 };

/* Both lists of nodes are in an order of execution. The other members are maps by a name. */
struct graphs {
    json_t *model, *optimized;
    json_t *named;     /* the model's node */
    json_t *producers; /* of the tensors that depend on the inputs' values; null for an input */
    json_t *consumers; /* a list of the model's nodes */
    json_t *computed;  /* every tensor that one of the model's nodes writes */
    json_t *same;      /* for a tensor that ONNX Runtime made, the model's that has its content */
};

static const char *tensor_of(const json_t *node, const char *side, size_t position)
{
    const char *name = json_string_value(json_array_get(json_object_get(node, side), position));
    return name ? name : "";
}

static size_t count_of(const json_t *node, const char *side)
{
    return json_array_size(json_object_get(node, side));
}

static bool multiplies(const json_t *node)
{
    const char *op = ks_json_text(node, "op");
    return strstr(op, "Conv") || strstr(op, "Gemm") || strstr(op, "MatMul") ||
           strstr(op, "Attention");
}

/* Whether ONNX Runtime put the node in, only to move or convert data. */
static bool is_inserted(const struct graphs *graphs, const json_t *node)
{
    static const char *const ops[] = {
        "ReorderInput", "ReorderOutput", "MemcpyFromHost", "MemcpyToHost",
        "Cast",         "Reshape",       "Transpose",      NULL};
    const json_t *own = json_object_get(graphs->computed, tensor_of(node, "outputs", 0));
    return ks_text_index(ops, ks_json_text(node, "op")) >= 0 &&
           !json_object_get(graphs->named, ks_json_text(node, "name")) &&
           !ks_text_is(ks_json_text(own, "op"), ks_json_text(node, "op"));
}

static int index_node(struct graphs *graphs, json_t *node)
{
    const char *name = ks_json_text(node, "name");
    bool varies = false;
    int failed = *name && json_object_set(graphs->named, name, node);
    for (size_t i = 0; i < count_of(node, "inputs"); i++) {
        const char *tensor = tensor_of(node, "inputs", i);
        varies |= json_object_get(graphs->producers, tensor) != NULL;
        if (!json_object_get(graphs->consumers, tensor))
            failed |= json_object_set_new(graphs->consumers, tensor, json_array());
        failed |= json_array_append(json_object_get(graphs->consumers, tensor), node);
    }
    varies &= !ks_text_is(ks_json_text(node, "op"), "Shape");
    for (size_t i = 0; i < count_of(node, "outputs"); i++) {
        const char *tensor = tensor_of(node, "outputs", i);
        failed |= *tensor && (json_object_set(graphs->computed, tensor, node) ||
                              (varies && json_object_set(graphs->producers, tensor, node)));
    }
    return failed;
}

/* The model's name for a tensor, or NULL. */
static const char *in_model(const struct graphs *graphs, const char *tensor)
{
    bool own = *tensor && (json_object_get(graphs->computed, tensor) ||
                           json_object_get(graphs->consumers, tensor));
    return own ? tensor : ks_json_text(graphs->same, tensor);
}

/* The first node of that operator which reads the tensor and is not spoken for, or NULL. */
static json_t *reader_of(const struct graphs *graphs, const char *tensor, const char *op)
{
    const json_t *nodes = tensor ? json_object_get(graphs->consumers, tensor) : NULL;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);
        if (ks_text_is(ks_json_text(node, "op"), op) && !json_object_get(node, "taken"))
            return node;
    }
    return NULL;
}

/* A node in the blocked layout is named after the tensor that it wrote when it was converted. A sum
 * and an activation may have been fused into it since. */
static json_t *last_of_blocked(const struct graphs *graphs, const json_t *node)
{
    static const char *const endings[] = {"_nchwc", "_bn_nchwc", "_mul_nchwc"};
    const char *name = ks_json_text(node, "name"), *activation = ks_json_text(node, "activation");
    json_t *last = NULL, *next;
    for (size_t i = 0; !last && i < KS_COUNT(endings); i++) {
        const char *ending = strstr(name, endings[i]);
        json_auto_t *stem = ending ? json_stringn(name, (size_t)(ending - name)) : NULL;
        last = stem ? json_object_get(graphs->computed, json_string_value(stem)) : NULL;
    }
    if (last && *tensor_of(node, "inputs", 3) &&
        ((next = reader_of(graphs, tensor_of(last, "outputs", 0), "Add")) ||
         (next = reader_of(graphs, tensor_of(last, "outputs", 0), "Sum"))))
        last = next;
    if (last && activation && (next = reader_of(graphs, tensor_of(last, "outputs", 0), activation)))
        last = next;
    return last;
}

static json_t *only_reader(const struct graphs *graphs, const char *tensor)
{
    const json_t *nodes = json_object_get(graphs->consumers, tensor);
    return json_array_size(nodes) == 1 ? json_array_get(nodes, 0) : NULL;
}

/* A quantised product that was put into another layout keeps no name but those of its weights. */
static json_t *owner_of_weights(const struct graphs *graphs, const json_t *node)
{
    for (size_t i = 1; multiplies(node) && i < count_of(node, "inputs"); i++) {
        const char *weights = tensor_of(node, "inputs", i);
        json_t *reader = *weights && !json_object_get(graphs->producers, weights)
                             ? only_reader(graphs, weights)
                             : NULL;
        if (ks_text_is(ks_json_text(reader, "op"), "DequantizeLinear") &&
            ks_text_is(tensor_of(reader, "inputs", 0), weights))
            reader = only_reader(graphs, tensor_of(reader, "outputs", 0));
        if (reader && multiplies(reader))
            return reader;
    }
    return NULL;
}

/* The last of the model's nodes that the node stands for, or NULL. */
static json_t *last_of(const struct graphs *graphs, const json_t *node)
{
    const char *output = in_model(graphs, tensor_of(node, "outputs", 0));
    json_t *last =
        output ? json_object_get(graphs->computed, output) : last_of_blocked(graphs, node);
    if (!last)
        last = json_object_get(graphs->named, ks_json_text(node, "name"));
    if (!last)
        last = owner_of_weights(graphs, node);
    return last ? last
                : reader_of(graphs, in_model(graphs, tensor_of(node, "inputs", 0)),
                            ks_json_text(node, "op"));
}

/* Goes back from `last`, and lists what it takes from first to last. */
static int take_sources(struct graphs *graphs, json_t *node, json_t *last)
{
    json_auto_t *taken = json_array(), *open = json_pack("[O]", last);
    int failed = !taken || !open;
    for (size_t at = 0; !failed && at < json_array_size(open); at++) {
        json_t *each = json_array_get(open, at);
        if (json_object_get(each, "taken") || (multiplies(each) && !multiplies(node)))
            continue;
        failed = json_object_set(each, "taken", json_true()) || json_array_append(taken, each);
        for (size_t i = 0; i < count_of(each, "inputs"); i++) {
            json_t *earlier = json_object_get(graphs->producers, tensor_of(each, "inputs", i));
            failed |= json_is_object(earlier) && json_array_append(open, earlier);
        }
    }
    struct ks_buf lines = KS_BUF(MAX_SOURCES_BYTES);
    for (size_t i = json_array_size(taken); i--;) {
        const json_t *each = json_array_get(taken, i);
        const char *name = ks_json_text(each, "name");
        ks_buf_join(&lines, "\n", *name ? name : tensor_of(each, "outputs", 0));
    }
    failed |= lines.size && json_object_set_new(node, "sources", json_string(lines.data));
    ks_buf_free(&lines);
    return failed;
}

static int pass_on(struct graphs *graphs, const char *known, const char *tensor)
{
    return known && !in_model(graphs, tensor) &&
           json_object_set_new(graphs->same, tensor, json_string(known));
}

static int trace_nodes(struct graphs *graphs, const json_t *inputs)
{
    int failed = 0;
    for (size_t i = 0; i < json_array_size(inputs); i++)
        failed |= json_object_set(graphs->producers,
                                  ks_json_text(json_array_get(inputs, i), "name"), json_null());
    for (size_t i = 0; i < json_array_size(graphs->model); i++)
        failed |= index_node(graphs, json_array_get(graphs->model, i));
    for (size_t i = json_array_size(graphs->optimized); i--;) {
        const json_t *node = json_array_get(graphs->optimized, i);
        if (is_inserted(graphs, node))
            failed |= pass_on(graphs, in_model(graphs, tensor_of(node, "outputs", 0)),
                              tensor_of(node, "inputs", 0));
    }
    for (size_t i = 0; i < json_array_size(graphs->optimized); i++) {
        json_t *node = json_array_get(graphs->optimized, i);
        bool inserted = is_inserted(graphs, node);
        json_t *last = inserted ? NULL : last_of(graphs, node);
        failed |= pass_on(graphs,
                          inserted ? in_model(graphs, tensor_of(node, "inputs", 0))
                          : last   ? tensor_of(last, "outputs", 0)
                                   : NULL,
                          tensor_of(node, "outputs", 0));
        failed |= last && take_sources(graphs, node, last);
    }
    return failed;
}

static int by_order(const void *left, const void *right)
{
    return ks_order(((const struct ks_layer *)left)->order,
                    ((const struct ks_layer *)right)->order);
}

/* The profile calls an unnamed node by its operator and a number that the file does not hold. So
 * those of one operator are paired in order, if there are as many on both sides. */
static int give_sources(struct ks_list *layers, json_t *optimized, struct ks_error *err)
{
    json_auto_t *named = json_object(), *unnamed = json_object(), *asked = json_object();
    int failed = 0;
    for (size_t i = 0; i < json_array_size(optimized); i++) {
        json_t *node = json_array_get(optimized, i);
        const char *name = ks_json_text(node, "name"), *op = ks_json_text(node, "op");
        if (!*name && !json_object_get(unnamed, op))
            failed |= json_object_set_new(unnamed, op, json_array());
        failed |= *name ? json_object_set(named, name, node)
                        : json_array_append(json_object_get(unnamed, op), node);
    }
    ks_list_sort(layers, by_order);
    for (size_t i = 0; i < layers->count; i++) {
        const struct ks_layer *layer = ks_list_at(layers, i);
        if (layer->type && !json_object_get(named, layer->name))
            failed |= json_object_set_new(
                asked, layer->type, json_integer(ks_max(ks_json_int(asked, layer->type), 0) + 1));
    }
    for (size_t i = 0; !failed && i < layers->count; i++) {
        struct ks_layer *layer = ks_list_at(layers, i);
        const json_t *node = json_object_get(named, layer->name);
        json_t *alike = node || !layer->type ? NULL : json_object_get(unnamed, layer->type);
        size_t count = json_array_size(alike);
        int64_t next = ks_max(ks_json_int(json_array_get(alike, 0), "next"), 0);
        if (count && (int64_t)count == ks_json_int(asked, layer->type)) {
            node = json_array_get(alike, (size_t)next);
            failed = json_object_set_new(json_array_get(alike, 0), "next", json_integer(next + 1));
        }
        if (ks_text_set(&layer->sources, ks_json_text(node, "sources"), err))
            return -1;
    }
    return failed ? ks_fail_memory(err) : 0;
}

int ks_ort_add_sources(struct ks_list *layers, const json_t *plan, const char *optimized,
                       struct ks_error *err)
{
    json_auto_t *before = NULL, *after = NULL, *named = json_object(), *producers = json_object(),
                *consumers = json_object(), *computed = json_object(), *same = json_object();
    if (ks_ort_read_nodes(&before, ks_json_text(plan, "model"), err) ||
        ks_ort_read_nodes(&after, optimized, err))
        return -1;
    struct graphs graphs = {before, after, named, producers, consumers, computed, same};
    return trace_nodes(&graphs, json_object_get(plan, "inputs")) ? ks_fail_memory(err)
                                                                 : give_sources(layers, after, err);
}
