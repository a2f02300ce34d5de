/* What the operator around a kernel tells of it, beyond its name. */
#ifndef KS_OPERATORS_H
#define KS_OPERATORS_H
#include "analysis/breakdown.h"

void ks_item_add_operator(struct ks_item *item, const struct ks_run_head *head);
/* The same from the type of the PyTorch module that launched it. Within a convolution, products and
 * kernels whose names say nothing are that convolution; biases and conversions are not. */
void ks_item_add_module(struct ks_item *item, const struct ks_layer *module);

enum { KS_MAX_RANK = 8 };
/* Reads the dimensions of one input from "[[8,3],[3]]" or "8x3,3". Returns how many, or 0. */
size_t ks_shape_input(int64_t dimensions[KS_MAX_RANK], const char *shape, size_t input);

/* Equal for one function with other types or sizes, as template arguments or as words of its name.
 */
uint64_t ks_function_key(const char *name);
#endif
