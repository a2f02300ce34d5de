/* The values of a model's inputs: seeded, valid for the model, and the same for every engine. */
#ifndef KS_TOOLS_VALUES_H
#define KS_TOOLS_VALUES_H
#include "core/json.h"

struct ks_values {
    const char *name;
    int onnx_type;
    int64_t elements, bytes; /* of the whole tensor; INT64_MAX for more */
    bool plain;              /* any values of its type would be valid */
    bool fits_file;

    const struct ks_value_type *type;
    int content;
    int64_t row;
    uint64_t seed, choices;
};

/* For the input at `index` of a list as of ks_model_obtain. `type` is NULL, or what the tool makes
 * of the input's own. Fails with KS_E_UNSUPPORTED for a type that has no values. */
int ks_values_open(struct ks_values *out, const json_t *inputs, size_t index, const char *type,
                   bool by_name, struct ks_error *err);
void ks_values_fill(void *data, const struct ks_values *values, int64_t from, int64_t count);
/* Writes them all to a file in KS_TOOL_FOLDER, and gives its name there. */
int ks_values_write(char name[32], const struct ks_values *values, struct ks_error *err);
#endif
