/* cuSPARSELt's work on the device: checking the pattern, compressing and multiplying. */
#include <string.h>

#include "cusparselt/objects.h"
#include "cusparselt/pattern.h"

enum { SCRATCH_BYTES = 4096 };

static const struct config {
    double factor;
    int tile_m, tile_n;
    size_t workspace_bytes;
} configs[SI_SPARSE_CONFIGS] = {
    {1.08, 128, 128, 0},
    {1.15, 128, 64, 0},
    {1.00, 256, 128, 1 << 20},
    {1.30, 64, 64, 2 << 20},
};

/* The recipe for a compressed operand: meaningless to read, and good for one config only. */
struct compressed {
    struct si_source source;
    struct si_matrix matrix;
    int config;
    struct si_content *dense;
};

static void read_compressed(const struct si_source *source, size_t offset, uint8_t *out,
                            size_t bytes)
{
    (void)source;
    (void)offset;
    memset(out, 0x7f, bytes);
}

static void clear_compressed(struct si_source *source)
{
    si_content_release(((struct compressed *)source)->dense);
}

/* The structured operand, turned so that its rows run along k. */
static struct si_matrix structured(const struct si_sparse_matmul *matmul)
{
    return matmul->structured_a ? matmul->shapes.a : si_matrix_op(matmul->shapes.b, true);
}

/* Half the values, an eighth as much again for their positions, and a header that varies. */
static size_t compressed_bytes(const struct si_sparse_plan *plan)
{
    struct si_matrix matrix = structured(&plan->matmul);
    return si_matrix_bytes(&matrix) / 16 * 9 + 256 * (size_t)(plan->config + 1);
}

static CUresult get_range(struct si_range *out, const void *address, size_t bytes, const char *what)
{
    return si_range_get(out, (CUdeviceptr)address, bytes, SI_SPARSE_ALIGNMENT, what);
}

static void submit_helper(struct si_stream *stream, const char *name)
{
    struct si_work kernel = si_helper_kernel(name);
    si_submit(stream, &kernel, 1);
}

cusparseStatus_t cusparseLtSpMMAPruneCheck(const cusparseLtHandle_t *handle,
                                           const cusparseLtMatmulDescriptor_t *descriptor,
                                           const void *dense, int *invalid,
                                           cudaStream_t stream_handle)
{
    SI_CALL;
    struct si_sparse_matmul matmul;
    struct si_stream *stream;
    struct si_range input, output;
    SI_TRY(si_sparse_matmul_get(&matmul, handle, descriptor));
    struct si_matrix matrix = structured(&matmul);
    if (si_stream_get(&stream, stream_handle) ||
        get_range(&input, dense, si_matrix_bytes(&matrix), "the matrix") ||
        si_range_get(&output, (CUdeviceptr)invalid, sizeof(int), sizeof(int), "the result"))
        return CUSPARSE_STATUS_INVALID_VALUE;
    struct si_content *content = si_range_read(&input, stream);
    si_range_write(&output, stream, si_source_fill(!si_pattern_holds(&matrix, content)));
    si_content_release(content);
    submit_helper(stream, "_ZN7standin11prune_checkEPKvPi");
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseLtSpMMACompressedSize(const cusparseLtHandle_t *handle,
                                               const cusparseLtMatmulPlan_t *object, size_t *bytes,
                                               size_t *scratch_bytes)
{
    SI_CALL;
    struct si_sparse_plan plan;
    SI_TRY(si_sparse_plan_get(&plan, handle, object));
    if (si_require_host(bytes, "the size") || si_require_host(scratch_bytes, "the buffer size"))
        return CUSPARSE_STATUS_INVALID_VALUE;
    *bytes = compressed_bytes(&plan);
    *scratch_bytes = SCRATCH_BYTES;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseLtSpMMACompress(const cusparseLtHandle_t *handle,
                                         const cusparseLtMatmulPlan_t *object, const void *dense,
                                         void *result, void *buffer, cudaStream_t stream_handle)
{
    SI_CALL;
    struct si_sparse_plan plan;
    struct si_stream *stream;
    struct si_range input, output, scratch;
    SI_TRY(si_sparse_plan_get(&plan, handle, object));
    struct si_matrix matrix = structured(&plan.matmul);
    if (si_stream_get(&stream, stream_handle) ||
        get_range(&input, dense, si_matrix_bytes(&matrix), "the matrix") ||
        get_range(&output, result, compressed_bytes(&plan), "the compressed matrix") ||
        get_range(&scratch, buffer, SCRATCH_BYTES, "the compression buffer"))
        return CUSPARSE_STATUS_INVALID_VALUE;
    if (si_ranges_overlap(&input, &output) || si_ranges_overlap(&input, &scratch) ||
        si_ranges_overlap(&output, &scratch))
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "compression cannot work in place");

    struct si_content *content = si_range_read(&input, stream);
    if (!si_pattern_holds(&matrix, content)) {
        si_content_release(content);
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "the matrix is not pruned along k");
    }
    struct compressed *compressed = si_alloc(sizeof *compressed);
    *compressed = (struct compressed){
        {.read = read_compressed, .clear = clear_compressed}, matrix, plan.config, content};
    si_range_write(&output, stream, &compressed->source);
    si_range_write(&scratch, stream, si_source_junk());
    submit_helper(stream, "_ZN7standin8compressEPKvPv");
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseLtMatmulGetWorkspace(const cusparseLtHandle_t *handle,
                                              const cusparseLtMatmulPlan_t *object, size_t *bytes)
{
    SI_CALL;
    struct si_sparse_plan plan;
    SI_TRY(si_sparse_plan_get(&plan, handle, object));
    if (si_require_host(bytes, "the size"))
        return CUSPARSE_STATUS_INVALID_VALUE;
    *bytes = configs[plan.config].workspace_bytes;
    return CUSPARSE_STATUS_SUCCESS;
}

/* The values behind a compressed operand, borrowed from its memory; NULL after a violation. */
static struct si_content *expand(const struct si_range *range, const struct si_sparse_plan *plan)
{
    struct si_matrix matrix = structured(&plan->matmul);
    struct si_content *content = si_range_peek(range);
    const struct compressed *found = (const struct compressed *)si_content_sole_source(content);
    si_content_release(content);
    if (!found || found->source.read != read_compressed)
        return SI_REJECT(NULL, "%s is not compressed for this plan", range->what);
    if (found->config != plan->config || !si_matrix_equal(&found->matrix, &matrix))
        return SI_REJECT(NULL, "%s is compressed for config %d of some matmul, not for this plan",
                         range->what, found->config);
    return found->dense;
}

static CUresult set_inputs(struct si_gemm *gemm, const struct si_sparse_plan *plan, const void *a,
                           const void *b)
{
    bool on_a = plan->matmul.structured_a;
    size_t packed = compressed_bytes(plan);
    SI_TRY(get_range(&gemm->a, a, on_a ? packed : si_matrix_bytes(&gemm->shapes.a), "A"));
    SI_TRY(get_range(&gemm->b, b, on_a ? si_matrix_bytes(&gemm->shapes.b) : packed, "B"));
    struct si_content *values = expand(on_a ? &gemm->a : &gemm->b, plan);
    *(on_a ? &gemm->expanded_a : &gemm->expanded_b) = values;
    return values ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

cusparseStatus_t cusparseLtMatmul(const cusparseLtHandle_t *handle,
                                  const cusparseLtMatmulPlan_t *object, const void *alpha,
                                  const void *a, const void *b, const void *beta, const void *c,
                                  void *d, void *workspace, cudaStream_t *streams,
                                  int32_t stream_count)
{
    SI_CALL;
    struct si_sparse_plan plan;
    struct si_stream *stream;
    SI_TRY(si_sparse_plan_get(&plan, handle, object));
    if (stream_count < 0 || (stream_count > 0 && !streams) || !c)
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "the array of streams or C is missing");
    if (si_require_host(alpha, "alpha") || si_require_host(beta, "beta"))
        return CUSPARSE_STATUS_INVALID_VALUE;

    const struct config *config = &configs[plan.config];
    struct si_gemm gemm = {.tactic = {plan.matmul.precision, true, plan.config},
                           .shapes = plan.matmul.shapes,
                           .alpha = *(const float *)alpha, /* float even for int8 */
                           .beta = *(const float *)beta};
    if (si_stream_get(&stream, stream_count > 0 ? streams[0] : NULL) ||
        set_inputs(&gemm, &plan, a, b) ||
        si_gemm_set_output(&gemm, c, SI_SPARSE_ALIGNMENT, d, SI_SPARSE_ALIGNMENT) ||
        (config->workspace_bytes > 0 &&
         get_range(&gemm.workspace, workspace, config->workspace_bytes, "the workspace")))
        return CUSPARSE_STATUS_INVALID_VALUE;

    struct si_work kernel = si_gemm_kernel(&gemm, config->factor, config->tile_m, config->tile_n);
    kernel.name =
        si_kernel_name("standin_xmma_sparse_gemm_%s_tilesize%dx%d",
                       si_precision_name(plan.matmul.precision), config->tile_m, config->tile_n);
    CUresult result = si_gemm_launch(&gemm, stream, &kernel, 1);
    if (result == CUDA_ERROR_LAUNCH_FAILED)
        return CUSPARSE_STATUS_EXECUTION_FAILED;
    return result == CUDA_SUCCESS ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_INVALID_VALUE;
}
