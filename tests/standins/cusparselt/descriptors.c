/* cuSPARSELt's matrix and matmul descriptors: which problems it accepts. */
#include <string.h>

#include "cusparselt/objects.h"
#include "gpu/number.h"

struct matrix {
    struct si_matrix layout;
    bool structured;
};

static const struct si_kind matrix_kind = {"cuSPARSELt matrix descriptor", sizeof(struct matrix),
                                           true, false};
static const struct si_kind matmul_kind = {"cuSPARSELt matmul descriptor",
                                           sizeof(struct si_sparse_matmul), false, false};

/* Sparse tensor cores have no true fp32: float inputs run as TF32. */
static const struct combination {
    cudaDataType input, output;
    cusparseComputeType compute;
    enum si_precision precision;
} combinations[] = {
    {CUDA_R_32F, CUDA_R_32F, CUSPARSE_COMPUTE_32F, SI_TF32},
    {CUDA_R_16F, CUDA_R_16F, CUSPARSE_COMPUTE_32F, SI_FP16},
    {CUDA_R_16BF, CUDA_R_16BF, CUSPARSE_COMPUTE_32F, SI_BF16},
    {CUDA_R_8F_E4M3, CUDA_R_16F, CUSPARSE_COMPUTE_32F, SI_FP8},
    {CUDA_R_8F_E4M3, CUDA_R_16BF, CUSPARSE_COMPUTE_32F, SI_FP8},
    {CUDA_R_8F_E4M3, CUDA_R_32F, CUSPARSE_COMPUTE_32F, SI_FP8},
    {CUDA_R_8I, CUDA_R_32I, CUSPARSE_COMPUTE_32I, SI_INT8},
};

static cusparseStatus_t init_matrix(const cusparseLtHandle_t *handle,
                                    cusparseLtMatDescriptor_t *descriptor, int64_t rows,
                                    int64_t cols, int64_t ld, uint32_t alignment, cudaDataType type,
                                    cusparseOrder_t order, bool structured)
{
    struct si_matrix layout = {.type = type,
                               .row_major = order == CUSPARSE_ORDER_ROW,
                               .batches = 1,
                               .rows = rows,
                               .cols = cols,
                               .ld = ld};
    SI_TRY(si_sparse_enter(handle));
    if (order != CUSPARSE_ORDER_ROW && order != CUSPARSE_ORDER_COL)
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "there is no order %d", order);
    if (alignment == 0 || alignment % SI_SPARSE_ALIGNMENT != 0)
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "the alignment must be a multiple of 16");
    if (!si_matrix_check(&layout, "the matrix"))
        return CUSPARSE_STATUS_INVALID_VALUE;
    int64_t multiple = (structured ? 32 : 16) / (int64_t)si_type_bytes(type);
    if (rows % multiple != 0 || cols % multiple != 0 || ld % multiple != 0)
        return CUSPARSE_STATUS_NOT_SUPPORTED;

    struct matrix *matrix = si_sparse_add(&matrix_kind, descriptor);
    if (!matrix)
        return CUSPARSE_STATUS_INVALID_VALUE;
    *matrix = (struct matrix){layout, structured};
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseLtDenseDescriptorInit(const cusparseLtHandle_t *handle,
                                               cusparseLtMatDescriptor_t *descriptor, int64_t rows,
                                               int64_t cols, int64_t ld, uint32_t alignment,
                                               cudaDataType type, cusparseOrder_t order)
{
    SI_CALL;
    return init_matrix(handle, descriptor, rows, cols, ld, alignment, type, order, false);
}

cusparseStatus_t cusparseLtStructuredDescriptorInit(const cusparseLtHandle_t *handle,
                                                    cusparseLtMatDescriptor_t *descriptor,
                                                    int64_t rows, int64_t cols, int64_t ld,
                                                    uint32_t alignment, cudaDataType type,
                                                    cusparseOrder_t order,
                                                    cusparseLtSparsity_t sparsity)
{
    SI_CALL;
    if (sparsity != CUSPARSELT_SPARSITY_50_PERCENT)
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "there is no sparsity %d", sparsity);
    return init_matrix(handle, descriptor, rows, cols, ld, alignment, type, order, true);
}

cusparseStatus_t cusparseLtMatDescriptorDestroy(const cusparseLtMatDescriptor_t *descriptor)
{
    SI_CALL;
    return si_sparse_destroy(&matrix_kind, descriptor);
}

cusparseStatus_t cusparseLtMatDescSetAttribute(const cusparseLtHandle_t *handle,
                                               cusparseLtMatDescriptor_t *descriptor,
                                               cusparseLtMatDescAttribute_t attribute,
                                               const void *value, size_t bytes)
{
    SI_CALL;
    SI_TRY(si_sparse_enter(handle));
    if (attribute > CUSPARSELT_MAT_BATCH_STRIDE)
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "there is no attribute %d", attribute);
    bool stride = attribute == CUSPARSELT_MAT_BATCH_STRIDE;
    struct matrix *matrix = si_sparse_get(&matrix_kind, descriptor);
    if (!matrix ||
        !si_sparse_check_value(attribute, value, bytes, stride ? sizeof(int64_t) : sizeof(int32_t)))
        return CUSPARSE_STATUS_INVALID_VALUE;

    struct si_matrix layout = matrix->layout;
    memcpy(stride ? (void *)&layout.batch_stride : (void *)&layout.batches, value, bytes);
    if (!si_matrix_check(&layout, "the matrix"))
        return CUSPARSE_STATUS_INVALID_VALUE;
    if (layout.batch_stride != 0 &&
        layout.batch_stride < (layout.row_major ? layout.rows : layout.cols) * layout.ld)
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "the batch stride is under one matrix");
    matrix->layout = layout;
    return CUSPARSE_STATUS_SUCCESS;
}

static bool find_precision(struct si_sparse_matmul *matmul, cusparseComputeType compute)
{
    cudaDataType input = matmul->shapes.a.type, output = matmul->shapes.d.type;
    for (size_t i = 0; i < SI_COUNT(combinations); i++) {
        const struct combination *row = &combinations[i];
        if (row->input == input && row->output == output && row->compute == compute) {
            matmul->precision = row->precision;
            return true;
        }
    }
    return SI_REJECT(false, "no kernel has types: input %d, output %d, compute %d", input, output,
                     compute);
}

static bool get_matrices(const struct matrix *out[4], const struct si_sparse_matmul *matmul)
{
    for (size_t i = 0; i < SI_COUNT(matmul->matrices); i++) {
        out[i] = si_sparse_get(&matrix_kind, matmul->matrices[i]);
        if (!out[i])
            return false;
    }
    return true;
}

cusparseStatus_t cusparseLtMatmulDescriptorInit(
    const cusparseLtHandle_t *handle, cusparseLtMatmulDescriptor_t *descriptor,
    cusparseOperation_t op_a, cusparseOperation_t op_b, const cusparseLtMatDescriptor_t *a,
    const cusparseLtMatDescriptor_t *b, const cusparseLtMatDescriptor_t *c,
    const cusparseLtMatDescriptor_t *d, cusparseComputeType compute)
{
    SI_CALL;
    struct si_sparse_matmul matmul = {.matrices = {a, b, c, d}};
    const struct matrix *matrices[4];
    SI_TRY(si_sparse_enter(handle));
    if (!get_matrices(matrices, &matmul))
        return CUSPARSE_STATUS_INVALID_VALUE;
    if (op_a > CUSPARSE_OPERATION_TRANSPOSE || op_b > CUSPARSE_OPERATION_TRANSPOSE)
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "an operation is neither N nor T");
    matmul.structured_a = matrices[0]->structured;
    if (matmul.structured_a == matrices[1]->structured || matrices[2]->structured ||
        matrices[3]->structured)
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "just one of A and B must be structured");
    matmul.shapes =
        (struct si_shapes){si_matrix_op(matrices[0]->layout, op_a == CUSPARSE_OPERATION_TRANSPOSE),
                           si_matrix_op(matrices[1]->layout, op_b == CUSPARSE_OPERATION_TRANSPOSE),
                           matrices[2]->layout, matrices[3]->layout};
    if (!si_shapes_check(&matmul.shapes))
        return CUSPARSE_STATUS_INVALID_VALUE;
    if (matmul.shapes.c.ld != matmul.shapes.d.ld)
        return SI_REJECT(CUSPARSE_STATUS_INVALID_VALUE, "C and D differ in ld");
    if (!find_precision(&matmul, compute) || !si_shapes_check_8bit(&matmul.shapes) ||
        !si_device_supports(matmul.precision))
        return CUSPARSE_STATUS_NOT_SUPPORTED;

    struct si_sparse_matmul *state = si_sparse_add(&matmul_kind, descriptor);
    if (!state)
        return CUSPARSE_STATUS_INVALID_VALUE;
    *state = matmul;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t si_sparse_matmul_get(struct si_sparse_matmul *out,
                                      const cusparseLtHandle_t *handle,
                                      const cusparseLtMatmulDescriptor_t *descriptor)
{
    const struct matrix *matrices[4];
    SI_TRY(si_sparse_enter(handle));
    const struct si_sparse_matmul *matmul = si_sparse_get(&matmul_kind, descriptor);
    if (!matmul || !get_matrices(matrices, matmul))
        return CUSPARSE_STATUS_INVALID_VALUE;
    *out = *matmul;
    return CUSPARSE_STATUS_SUCCESS;
}
