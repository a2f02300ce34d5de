#include "collectors/tools/values.h"

#include "collectors/bench/minifloat.h"
#include "collectors/bench/operands.h"
#include "collectors/tools/tool.h"
#include "core/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum { REALS = 1024, CHUNK = 1 << 17, MAX_FILE_BYTES = 1 << 30 };
/* A model by name has so many tokens. Of a file's table only two rows are certain. */
enum { ROWS_BY_NAME = 100, ROWS_OF_FILE = 2 };

static const struct ks_value_type {
    const char *name;
    int onnx, bytes;
    struct ks_minifloat real; /* zeros for an integer */
} types[] = {
    {"fp32", 1, 4, {8, 23}},   {"fp16", 10, 2, {5, 10}},   {"bf16", 16, 2, {8, 7}},
    {"fp64", 11, 8, {11, 52}}, {"int8", 3, .bytes = 1},    {"uint8", 2, .bytes = 1},
    {"int16", 5, .bytes = 2},  {"uint16", 4, .bytes = 2},  {"int32", 6, .bytes = 4},
    {"int64", 7, .bytes = 8},  {"uint32", 12, .bytes = 4}, {"uint64", 13, .bytes = 8},
    {"bool", 9, .bytes = 1},
};

enum content { RANDOM, ONES, ZEROS, POSITIONS };

/* A lone real is a scale, a lone flag turns something unusual on, and a vector of integers holds
 * lengths or steps. */
static enum content content_of(const struct ks_values *values, size_t rank)
{
    const char *name = values->name;
    bool lone = rank < 2 && values->elements == 1;
    if (strcasestr(name, "mask"))
        return ONES;
    if (values->type->real.exponent_bits)
        return lone ? ONES : RANDOM;
    if (strcasestr(name, "type") || strcasestr(name, "segment"))
        return ZEROS;
    if (values->type->bytes == 1)
        return lone ? ZEROS : RANDOM;
    return strcasestr(name, "position") ? POSITIONS : rank < 2 ? ONES : RANDOM;
}

static int64_t product(int64_t left, int64_t right)
{
    return __builtin_mul_overflow(left, right, &left) ? INT64_MAX : left;
}

int ks_values_open(struct ks_values *out, const json_t *inputs, size_t index, const char *type,
                   bool by_name, struct ks_error *err)
{
    const json_t *input = json_array_get(inputs, index), *shape = json_object_get(input, "shape");
    *out =
        (struct ks_values){ks_json_text(input, "name"), .elements = 1, .row = 1, .seed = index + 1};
    type = type ? type : ks_json_text(input, "type");
    for (size_t i = 0; i < KS_COUNT(types); i++)
        out->type = ks_text_is(types[i].name, type) ? &types[i] : out->type;
    if (!out->type)
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "no values can be made up for the input \"%.100s\" of the type %.40s",
                       out->name, type ? type : "unknown");
    for (size_t axis = 0; axis < json_array_size(shape); axis++) {
        out->row = json_integer_value(json_array_get(shape, axis));
        out->elements = product(out->elements, out->row);
    }
    out->onnx_type = out->type->onnx;
    out->bytes = product(out->elements, out->type->bytes);
    out->fits_file = out->bytes <= MAX_FILE_BYTES;
    out->content = content_of(out, json_array_size(shape));
    out->choices = out->type->real.exponent_bits ? REALS
                   : ks_text_is(type, "bool")    ? 2
                   : out->type->bytes == 1       ? 256
                   : by_name                     ? ROWS_BY_NAME
                                                 : ROWS_OF_FILE;
    out->plain = out->content == RANDOM && (out->type->real.exponent_bits || out->type->bytes == 1);
    return 0;
}

static uint64_t encode(const struct ks_value_type *type, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return !type->real.exponent_bits ? (uint64_t)value
           : type->bytes == 8        ? bits
                                     : ks_minifloat_encode(type->real, value);
}

/* The host is little-endian, so an element is the front of its 64 bits. */
void ks_values_fill(void *data, const struct ks_values *values, int64_t from, int64_t count)
{
    const struct ks_value_type *type = values->type;
    uint64_t choices[REALS] = {0}, fixed = values->content == ONES ? encode(type, 1) : 0;
    for (uint64_t i = 0; i < values->choices; i++)
        choices[i] = type->real.exponent_bits ? encode(type, (2 * (double)i + 1) / REALS - 1) : i;
    char *at = data;
    for (int64_t i = from; i < from + count; i++, at += type->bytes) {
        uint64_t bits = values->content == POSITIONS ? (uint64_t)(i % values->row) : fixed;
        if (values->content == RANDOM)
            bits =
                choices[(ks_random_bits(values->seed, (uint64_t)i) >> 32) * values->choices >> 32];
        memcpy(at, &bits, (size_t)type->bytes);
    }
}

int ks_values_write(char name[32], const struct ks_values *values, struct ks_error *err)
{
    static uint64_t chunk[CHUNK];
    if (!values->fits_file)
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "the input \"%.100s\" is over %d MiB, too large for a file of valid values; "
                       "lower the batch",
                       values->name, MAX_FILE_BYTES >> 20);
    char path[64];
    snprintf(name, 32, "input%" PRIu64 ".bin", values->seed - 1);
    snprintf(path, sizeof path, KS_TOOL_FOLDER "/%s", name);
    FILE *file = fopen(path, "we");
    for (int64_t from = 0; file && !ferror(file) && from < values->elements; from += CHUNK) {
        int64_t count = ks_min(values->elements - from, CHUNK);
        ks_values_fill(chunk, values, from, count);
        fwrite(chunk, (size_t)values->type->bytes, (size_t)count, file);
    }
    if (!file || (ferror(file) | fclose(file)))
        return ks_fail(err, KS_E_FAILED, "cannot write the values of \"%.100s\": %s", values->name,
                       strerror(errno));
    return 0;
}
