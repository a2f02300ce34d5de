#include "collectors/bench/gemm_data.h"

#include "collectors/bench/minifloat.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { SEED_PALETTE = 1, SEED_A, SEED_B, SEED_PROBES };
enum { CHUNK_ELEMENTS = 1 << 20, REFERENCE_TERMS = 1 << 23, MIN_PROBES = 8 };

/* An error is measured against the size of the result plus that of its terms (the root of their
 * summed squares). A wrong result is off by about that much, so a quarter still catches it.
 * `rounding` covers inputs and output, with a margin of 8; `drift` is added for each step of k,
 * since tensor cores truncate when they accumulate, and for fp8 keep only 14 bits. */
static const double max_tolerance = 0.25;
static const struct {
    struct ks_minifloat input, output;
    double rounding, drift;
} formats[] = {
    [KS_FP32] = {{8, 23}, {8, 23}, 0x1p-21, 0},
    [KS_TF32] = {{8, 23}, {8, 23}, 0x1p-7, 0x1p-24},
    [KS_FP16] = {{5, 10}, {5, 10}, 0x1p-8, 0x1p-24},
    [KS_BF16] = {{8, 7}, {8, 7}, 0x1p-5, 0x1p-24},
    [KS_FP8] = {{4, 3}, {5, 10}, 0x1p-4, 0x1p-16},
};

/* The SplitMix64 finaliser. */
static uint64_t hash(uint64_t seed, uint64_t position)
{
    uint64_t x = (position + (seed << 56)) * UINT64_C(0x9E3779B97F4A7C15);
    x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
    return x ^ x >> 31;
}

/* Entry 0 is zero, for pruned elements. Random inputs matter: zeros draw less power and run
 * faster. Without VNNI, oneDNN saturates on int8 values beyond [-64, 63]. */
static void make_palette(struct ks_gemm_data *data, bool narrow_int8)
{
    for (size_t i = 1; i < KS_GEMM_PALETTE; i++) {
        double unit = ldexp((double)(hash(SEED_PALETTE, i) >> 11), -52) - 1;
        if (data->shape.precision == KS_INT8) {
            data->values[i] = narrow_int8 ? floor(unit * 64) : round(unit * 127);
            data->bits[i] = (uint8_t)(int8_t)data->values[i];
        } else {
            struct ks_minifloat format = formats[data->shape.precision].input;
            data->bits[i] = ks_minifloat_encode(format, unit);
            data->values[i] = ks_minifloat_decode(format, data->bits[i]);
        }
    }
}

/* Palette indexes of the four elements from position 4 * group, 16 bits each. */
static uint64_t group_entries(const struct ks_gemm *shape, uint64_t seed, uint64_t group)
{
    /* The first four also keep one of each two, which is the hardware's pattern for tf32. */
    static const uint64_t kept[] = {0x0000FFFF0000FFFF, 0x0000FFFFFFFF0000, 0xFFFF00000000FFFF,
                                    0xFFFF0000FFFF0000, 0x00000000FFFFFFFF, 0xFFFFFFFF00000000};
    uint64_t random = hash(seed, group), entries = random & 0x0FFF0FFF0FFF0FFF;
    if (!shape->sparse || seed != SEED_A)
        return entries;
    uint64_t spare = (random >> 12 & 0xF) | (random >> 24 & 0xF0);
    return entries & kept[shape->precision == KS_TF32 ? spare % 4 : spare % 6];
}

static double element(const struct ks_gemm_data *data, uint64_t seed, int64_t position)
{
    uint64_t entries = group_entries(&data->shape, seed, (uint64_t)position / 4);
    return data->values[entries >> position % 4 * 16 & 0xFFFF];
}

static void generate(const struct ks_gemm_data *data, uint64_t seed, size_t first, size_t count,
                     void *chunk)
{
    size_t width = data->shape.input_bytes;
    for (size_t i = 0; i < count; i += 4) {
        uint64_t entries = group_entries(&data->shape, seed, (first + i) / 4);
        for (size_t at = i; at < i + 4; at++, entries >>= 16) {
            uint32_t bits = data->bits[entries & 0xFFFF];
            if (width == 4)
                ((uint32_t *)chunk)[at] = bits;
            else if (width == 2)
                ((uint16_t *)chunk)[at] = (uint16_t)bits;
            else
                ((uint8_t *)chunk)[at] = (uint8_t)bits;
        }
    }
}

static int upload(const struct ks_gemm_data *data, char *to, uint64_t seed, size_t total,
                  struct ks_error *err)
{
    size_t width = data->shape.input_bytes;
    void *chunk = malloc(CHUNK_ELEMENTS * width);
    int status = chunk ? 0 : ks_fail_memory(err);
    for (size_t done = 0; !status && done < total; done += CHUNK_ELEMENTS) {
        size_t count = (size_t)ks_min((int64_t)(total - done), CHUNK_ELEMENTS);
        generate(data, seed, done, count, chunk);
        status = data->backend->write(to + done * width, chunk, count * width, err);
    }
    free(chunk);
    return status;
}

static double tolerance(const struct ks_gemm *shape, double expected, double terms)
{
    if (shape->precision == KS_INT8) /* exact, but cuSPARSELt scales through a float */
        return 0.5 + fabs(expected) * 0x1p-22;
    double k = (double)shape->k;
    /* A long k is split into parts, and some tactics add those up in the output type. */
    double splits = shape->precision == KS_FP32 ? 1 : fmax(sqrt(k / 2048), 1);
    /* The root term is fp32's own accumulation. Up to k = 65536 it is small enough to tell TF32
     * from fp32. The constant is the step of fp16's subnormals. */
    double share = formats[shape->precision].rounding * splits +
                   formats[shape->precision].drift * k + 0x1p-22 * sqrt(k);
    return fmin(share, max_tolerance) * (fabs(expected) + terms) + 0x1p-24;
}

/* The four corners, where partial tiles go wrong, then random places. */
static void make_probes(struct ks_gemm_data *data, bool column_major)
{
    const struct ks_gemm *g = &data->shape;
    data->probe_count = (size_t)ks_clamp(REFERENCE_TERMS / g->k, MIN_PROBES, KS_GEMM_PROBES);
    for (size_t i = 0; i < data->probe_count; i++) {
        struct ks_gemm_probe *probe = &data->probes[i];
        const int64_t sizes[] = {g->m, g->n, g->batch};
        int64_t at[3];
        for (size_t axis = 0; axis < 3; axis++)
            at[axis] = i < 4 ? (int64_t)(i >> axis % 2 & 1) * (sizes[axis] - 1)
                             : (int64_t)(hash(SEED_PROBES, 3 * i + axis) % (uint64_t)sizes[axis]);
        *probe = (struct ks_gemm_probe){.row = at[0], .column = at[1], .batch = at[2]};
        probe->offset =
            at[2] * g->m * g->n + (column_major ? at[1] * g->m + at[0] : at[0] * g->n + at[1]);
        double squares = 0;
        for (int64_t step = 0; step < g->k; step++) {
            double term = element(data, SEED_A, (at[2] * g->m + at[0]) * g->k + step) *
                          element(data, SEED_B, (at[2] * g->n + at[1]) * g->k + step);
            probe->expected += term;
            squares += term * term;
        }
        probe->tolerance = tolerance(g, probe->expected, sqrt(squares));
    }
}

static size_t result_bytes(const struct ks_gemm *g)
{
    return (size_t)(g->batch * g->m * g->n) * g->output_bytes;
}

int ks_gemm_data_open(struct ks_gemm_data *data, const struct ks_engine_setup *setup,
                      bool column_major_result, struct ks_error *err)
{
    data->shape = ks_gemm_from_params(setup->params);
    data->backend = setup->backend;
    const struct ks_gemm *g = &data->shape;
    size_t a_count = (size_t)(g->batch * g->m * g->k), b_count = (size_t)(g->batch * g->n * g->k);
    make_palette(data, setup->device->kind == KS_DEVICE_CPU);
    if (data->backend->allocate(&data->a, a_count * g->input_bytes, err) ||
        data->backend->allocate(&data->b, b_count * g->input_bytes, err) ||
        data->backend->allocate(&data->d, result_bytes(g), err) ||
        upload(data, data->a, SEED_A, a_count, err) || upload(data, data->b, SEED_B, b_count, err))
        return -1;
    make_probes(data, column_major_result);
    return 0;
}

int ks_gemm_data_spoil(const struct ks_gemm_data *data, struct ks_error *err)
{
    /* Finite in every output type, so that beta = 0 clears it even where a kernel multiplies, and
     * far larger than any real result. */
    return data->backend->fill(data->d, 0x7B, result_bytes(&data->shape), err);
}

int ks_gemm_data_verify(void *state, double *worst, struct ks_error *err)
{
    const struct ks_gemm_data *data = state;
    const struct ks_gemm *g = &data->shape;
    *worst = 0;
    for (size_t i = 0; i < data->probe_count; i++) {
        const struct ks_gemm_probe *probe = &data->probes[i];
        union {
            uint16_t half;
            uint32_t word;
            int32_t integer;
        } raw = {.word = 0};
        if (data->backend->read(&raw, (char *)data->d + (size_t)probe->offset * g->output_bytes,
                                g->output_bytes, err))
            return -1;
        double got = g->precision == KS_INT8
                         ? raw.integer
                         : ks_minifloat_decode(formats[g->precision].output,
                                               g->output_bytes == 2 ? raw.half : raw.word);
        double share = fabs(got - probe->expected) / probe->tolerance;
        if (!(share <= 1))
            return ks_fail(err, KS_E_FAILED,
                           "wrong output: row %" PRId64 ", column %" PRId64 " of product %" PRId64
                           " is %.9g, but the reference is %.9g (tolerance %.3g)",
                           probe->row, probe->column, probe->batch, got, probe->expected,
                           probe->tolerance);
        *worst = fmax(*worst, share);
    }
    return 0;
}

void ks_gemm_data_close(struct ks_gemm_data *data)
{
    if (!data->backend)
        return;
    data->backend->release(data->a);
    data->backend->release(data->b);
    data->backend->release(data->d);
}

int ks_gemm_need_multiple(const struct ks_gemm *shape, const char *who, const char *name,
                          int64_t size, int64_t multiple, struct ks_error *err)
{
    if (size % multiple == 0)
        return 0;
    return ks_fail(err, KS_E_UNSUPPORTED,
                   "%s needs %s to be a multiple of %" PRId64 " for %s, and it is %" PRId64, who,
                   name, multiple, ks_precision_names[shape->precision], size);
}
