#include "gpu/gemm.h"

#include <string.h>

#include "gpu/number.h"

/* The README lists these. Sparse and dense fp16 break even near 2048^3, as on an H100. */
enum { DENSE_FIXED_NS = 3000, SPARSE_FIXED_NS = 10000, HELPER_KERNEL_NS = 2000 };
static const double SPARSE_SPEEDUP = 1.5;
static const struct {
    double tflops;
    long first_capability;
} precisions[SI_PRECISIONS] = {
    [SI_FP32] = {50, 0},   [SI_TF32] = {350, 80}, [SI_FP16] = {700, 0},
    [SI_BF16] = {700, 80}, [SI_FP8] = {1400, 89}, [SI_INT8] = {1400, 0},
};

/* The recipe for D. */
struct product {
    struct si_source source;
    struct si_shapes shapes;
    double alpha, beta;
    struct si_content *a, *b, *c;
    struct si_content *padding; /* what D's range held before, if D has gaps */
    bool tf32, wrong;
};

/* Accumulates in float as the hardware does, so that a client's tolerance meets real rounding. */
static double dot(const struct product *product, int64_t batch, int64_t row, int64_t col)
{
    enum { CHUNK = 512 };
    const struct si_matrix *a = &product->shapes.a, b = si_matrix_op(product->shapes.b, true);
    size_t size = si_type_bytes(a->type);
    uint8_t left[CHUNK * sizeof(float)], right[CHUNK * sizeof(float)];
    double sum = 0;
    for (int64_t k = 0; k < a->cols; k += CHUNK) {
        int64_t count = SI_MIN(CHUNK, a->cols - k);
        si_matrix_read(a, product->a, batch, row, k, count, left);
        si_matrix_read(&b, product->b, batch, col, k, count, right);
        for (int64_t i = 0; i < count; i++) {
            double x = si_number_load(a->type, left + i * size);
            double y = si_number_load(a->type, right + i * size);
            sum += product->tf32 ? si_round_tf32(x) * si_round_tf32(y) : x * y;
            if (a->type != CUDA_R_8I)
                sum = (float)sum;
        }
    }
    return sum;
}

static void evaluate(const struct product *product, size_t index, uint8_t *element)
{
    const struct si_matrix *c = &product->shapes.c, *d = &product->shapes.d;
    int64_t batch, row, col;
    if (!si_matrix_locate(d, index, &batch, &row, &col)) {
        size_t size = si_type_bytes(d->type);
        si_content_read(product->padding, index * size, element, size);
        return;
    }
    double value = product->alpha * dot(product, batch, row, col);
    if (product->c) {
        si_matrix_read(c, product->c, batch, row, col, 1, element);
        value += product->beta * si_number_load(c->type, element);
    }
    si_number_store(d->type, element, product->wrong ? 2 * value + 1 : value);
}

static void read_product(const struct si_source *source, size_t offset, uint8_t *out, size_t bytes)
{
    const struct product *product = (const struct product *)source;
    size_t size = si_type_bytes(product->shapes.d.type);
    for (size_t done = 0; done < bytes;) {
        uint8_t element[sizeof(float)];
        size_t skip = (offset + done) % size, part = SI_MIN(size - skip, bytes - done);
        evaluate(product, (offset + done) / size, element);
        memcpy(out + done, element + skip, part);
        done += part;
    }
}

static void clear_product(struct si_source *source)
{
    struct product *product = (struct product *)source;
    si_content_release(product->a);
    si_content_release(product->b);
    si_content_release(product->c);
    si_content_release(product->padding);
}

/* Looks through an earlier product of the same shape, so that relaunches form no chain. */
static struct si_content *padding_of(const struct si_gemm *gemm)
{
    if (si_matrix_is_packed(&gemm->shapes.d))
        return NULL;
    struct si_content *old = si_range_peek(&gemm->d);
    const struct product *earlier = (const struct product *)si_content_sole_source(old);
    if (!earlier || earlier->source.read != read_product ||
        !si_matrix_equal(&earlier->shapes.d, &gemm->shapes.d))
        return old;
    struct si_content *padding = si_content_keep(earlier->padding);
    si_content_release(old);
    return padding;
}

static struct si_content *read_input(const struct si_range *range, struct si_content *expanded,
                                     const struct si_stream *stream)
{
    struct si_content *stored = si_range_read(range, stream);
    if (!expanded)
        return stored;
    si_content_release(stored);
    return si_content_keep(expanded);
}

static void write_product(const struct si_gemm *gemm, const struct si_stream *stream,
                          enum si_fault fault)
{
    struct product *product = si_alloc(sizeof *product);
    *product = (struct product){
        .source = {.read = read_product, .clear = clear_product},
        .shapes = gemm->shapes,
        .alpha = gemm->alpha,
        .beta = gemm->beta,
        .tf32 = gemm->tactic.precision == SI_TF32 || fault == SI_FAULT_SECRET_TF32,
        .wrong = fault == SI_FAULT_WRONG_OUTPUT,
    };
    product->a = read_input(&gemm->a, gemm->expanded_a, stream);
    product->b = read_input(&gemm->b, gemm->expanded_b, stream);
    product->c = gemm->beta != 0 ? si_range_read(&gemm->c, stream) : NULL;
    product->padding = padding_of(gemm);
    si_range_write(&gemm->d, stream, &product->source);
}

bool si_device_supports(enum si_precision precision)
{
    return si_config()->compute_capability >= precisions[precision].first_capability;
}

CUresult si_gemm_set_output(struct si_gemm *gemm, const void *c, size_t c_alignment, const void *d,
                            size_t d_alignment)
{
    const struct si_shapes *shapes = &gemm->shapes;
    if (c == d && !si_matrix_equal(&shapes->c, &shapes->d))
        return SI_REJECT(CUDA_ERROR_INVALID_VALUE, "in place, C and D need the same layout");
    if (c || gemm->beta != 0)
        SI_TRY(
            si_range_get(&gemm->c, (CUdeviceptr)c, si_matrix_bytes(&shapes->c), c_alignment, "C"));
    return si_range_get(&gemm->d, (CUdeviceptr)d, si_matrix_bytes(&shapes->d), d_alignment, "D");
}

struct si_work si_gemm_kernel(const struct si_gemm *gemm, double factor, int tile_m, int tile_n)
{
    const struct si_matrix *d = &gemm->shapes.d;
    double flops = 2.0 * d->batches * (double)d->rows * (double)d->cols * gemm->shapes.a.cols;
    double dense_ns = flops / (precisions[gemm->tactic.precision].tflops * 1e3);
    double model_ns = gemm->tactic.sparse ? SPARSE_FIXED_NS + dense_ns / SPARSE_SPEEDUP
                                          : DENSE_FIXED_NS + dense_ns;
    return (struct si_work){
        .kind = SI_WORK_KERNEL,
        .model_ns = model_ns * factor,
        .grid = {(d->rows + tile_m - 1) / tile_m, (d->cols + tile_n - 1) / tile_n, d->batches},
        .block = {384, 1, 1},
        .registers = 168,
        .shared_bytes = (tile_m + tile_n) * 128,
    };
}

struct si_work si_helper_kernel(const char *name)
{
    return (struct si_work){.kind = SI_WORK_KERNEL,
                            .model_ns = HELPER_KERNEL_NS,
                            .name = si_kernel_name("%s", name),
                            .grid = {SI_SM_COUNT, 1, 1},
                            .block = {256, 1, 1},
                            .registers = 32};
}

CUresult si_gemm_launch(const struct si_gemm *gemm, struct si_stream *stream, struct si_work *works,
                        size_t count)
{
    const struct si_range *written[] = {&gemm->d, &gemm->workspace};
    const struct si_range *others[] = {&gemm->a, &gemm->b, &gemm->d};
    for (size_t i = 0; i < SI_COUNT(written); i++)
        for (size_t j = 0; j < SI_COUNT(others); j++)
            if (written[i] != others[j] && si_ranges_overlap(written[i], others[j]))
                return SI_REJECT(CUDA_ERROR_INVALID_VALUE, "%s overlaps %s", written[i]->what,
                                 others[j]->what);

    enum si_fault fault = si_fault_take(&gemm->tactic);
    if (fault != SI_FAULT_LAUNCH_ERROR && fault != SI_FAULT_NO_OUTPUT) {
        write_product(gemm, stream, fault);
        if (gemm->workspace.bytes > 0)
            si_range_write(&gemm->workspace, stream, si_source_junk());
    }
    return si_launch(stream, works, count, fault);
}
