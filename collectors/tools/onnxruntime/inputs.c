/* Inputs that a model accepts, and on which it does its usual work. */
#include "collectors/bench/host.h"
#include "collectors/bench/minifloat.h"
#include "collectors/bench/operands.h"
#include "collectors/tools/onnxruntime/library.h"
#include "collectors/tools/onnxruntime/session.h"
#include "core/text.h"

enum { REAL_VALUES = 4096 };

static const struct type {
    const char *name;
    int code;
    size_t bytes;
    struct ks_minifloat real; /* zeros for an integer */
} types[] = {
    {"fp32", KS_ORT_FP32, 4, {8, 23}},   {"fp16", KS_ORT_FP16, 2, {5, 10}},
    {"bf16", KS_ORT_BF16, 2, {8, 7}},    {"fp64", KS_ORT_FP64, 8, {11, 52}},
    {"int8", KS_ORT_INT8, .bytes = 1},   {"uint8", KS_ORT_UINT8, .bytes = 1},
    {"int16", KS_ORT_INT16, .bytes = 2}, {"uint16", KS_ORT_UINT16, .bytes = 2},
    {"int32", KS_ORT_INT32, .bytes = 4}, {"uint32", KS_ORT_UINT32, .bytes = 4},
    {"int64", KS_ORT_INT64, .bytes = 8}, {"uint64", KS_ORT_UINT64, .bytes = 8},
    {"bool", KS_ORT_BOOL, .bytes = 1},
};

enum content { RANDOM, ONES, ZEROS, POSITIONS };

/* A lone number is a size, a scale or a step, and a lone flag turns something unusual on. */
static enum content content_of(const char *name, const struct type *type, int64_t elements)
{
    if (strcasestr(name, "mask"))
        return ONES;
    if (!type->real.exponent_bits && (strcasestr(name, "type") || strcasestr(name, "segment")))
        return ZEROS;
    if (!type->real.exponent_bits && strcasestr(name, "position"))
        return POSITIONS;
    return elements != 1 ? RANDOM : type->code == KS_ORT_BOOL ? ZEROS : ONES;
}

static uint64_t encode(const struct type *type, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return type->code == KS_ORT_FP64  ? bits
           : type->real.exponent_bits ? ks_minifloat_encode(type->real, value)
                                      : (uint64_t)value;
}

/* The host is little-endian, so an element is the front of its 64 bits. */
static void fill(char *data, const struct type *type, enum content content, int64_t elements,
                 int64_t row, int64_t ids, uint64_t seed)
{
    uint64_t reals[REAL_VALUES], one = encode(type, 1);
    uint64_t limit = type->code == KS_ORT_BOOL ? 2 : type->bytes == 1 ? 256 : (uint64_t)ids;
    for (int i = 0; type->real.exponent_bits && i < REAL_VALUES; i++)
        reals[i] = encode(type, (2 * i + 1.0) / REAL_VALUES - 1);
    for (int64_t i = 0; i < elements; i++, data += type->bytes) {
        uint64_t random = ks_random_bits(seed, (uint64_t)i);
        uint64_t bits = content == POSITIONS       ? (uint64_t)(i % row)
                        : content != RANDOM        ? one * (content == ONES)
                        : type->real.exponent_bits ? reals[random % REAL_VALUES]
                                                   : random % limit;
        memcpy(data, &bits, type->bytes);
    }
}

int ks_ort_input_make(void **out, void *allocator, const json_t *input, int64_t ids, uint64_t seed,
                      struct ks_error *err)
{
    const char *name = ks_json_text(input, "name"), *word = ks_json_text(input, "type");
    const struct type *type = types;
    while (type < types + KS_COUNT(types) && !ks_text_is(type->name, word))
        type++;
    if (type == types + KS_COUNT(types))
        return ks_fail(
            err, KS_E_UNSUPPORTED,
            "the input \"%.200s\" has the type %.40s, for which no values can be made up", name,
            word ? word : "unknown");
    struct ks_ints shape = {0};
    int status = ks_ints_from_json(&shape, json_object_get(input, "shape"), err);
    double elements = 1;
    for (size_t i = 0; i < shape.count; i++)
        elements *= (double)shape.items[i];
    int64_t free_bytes = ks_host_memory_bytes("MemAvailable");
    if (!status && free_bytes > 0 && elements * (double)type->bytes > (double)free_bytes)
        status =
            ks_fail(err, KS_E_NO_MEMORY,
                    "the input \"%.200s\" needs %.0f MiB, and the host has %.0f MiB free", name,
                    elements * (double)type->bytes / 0x1p20, (double)free_bytes / 0x1p20);
    void *data;
    if (status ||
        ks_ort_check(
            ks_ort.CreateTensorAsOrtValue(allocator, shape.items, shape.count, type->code, out),
            "allocate an input", err) ||
        ks_ort_check(ks_ort.GetTensorMutableData(*out, &data), "fill an input", err))
        status = -1;
    else
        fill(data, type, content_of(name, type, (int64_t)elements), (int64_t)elements,
             shape.count ? shape.items[shape.count - 1] : 1, ids, seed);
    ks_ints_free(&shape);
    return status;
}
