/* Which matmuls cuBLASLt accepts. A shape or a device that rules one out is a refusal; anything
 * that would be wrong on every device is a violation too. */
#include "cublaslt/descriptors.h"

#include "gpu/number.h"

static const struct combination {
    cudaDataType input, output;
    cublasComputeType_t compute;
    cudaDataType scale;
    enum si_precision precision;
} combinations[] = {
    {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, CUDA_R_32F, SI_FP32},
    {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_PEDANTIC, CUDA_R_32F, SI_FP32},
    {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F, SI_TF32},
    {CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_16F, CUDA_R_16F, SI_FP16},
    {CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_32F, CUDA_R_32F, SI_FP16},
    {CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F, CUDA_R_32F, SI_FP16},
    {CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F, CUDA_R_32F, SI_BF16},
    {CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F, CUDA_R_32F, SI_BF16},
    {CUDA_R_8F_E4M3, CUDA_R_16F, CUBLAS_COMPUTE_32F, CUDA_R_32F, SI_FP8},
    {CUDA_R_8F_E4M3, CUDA_R_16BF, CUBLAS_COMPUTE_32F, CUDA_R_32F, SI_FP8},
    {CUDA_R_8F_E4M3, CUDA_R_32F, CUBLAS_COMPUTE_32F, CUDA_R_32F, SI_FP8},
    {CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, CUDA_R_32I, SI_INT8},
};

static bool find_precision(struct si_lt_problem *problem)
{
    const struct si_lt_operation *operation = &problem->operation;
    cudaDataType input = problem->shapes.a.type, output = problem->shapes.d.type;
    for (size_t i = 0; i < SI_COUNT(combinations); i++) {
        const struct combination *row = &combinations[i];
        if (row->input == input && row->output == output &&
            (int32_t)row->compute == operation->compute_type &&
            (int32_t)row->scale == operation->scale_type) {
            problem->precision = row->precision;
            return true;
        }
    }
    return SI_REJECT(false, "no kernel has types: input %d, output %d, compute %d, scale %d", input,
                     output, operation->compute_type, operation->scale_type);
}

static bool check_operation(const struct si_lt_operation *operation)
{
    if ((uint32_t)operation->transpose_a > CUBLAS_OP_C ||
        (uint32_t)operation->transpose_b > CUBLAS_OP_C)
        return SI_REJECT(false, "a transposition is not a cublasOperation_t");
    if (operation->pointer_mode != CUBLASLT_POINTER_MODE_HOST ||
        operation->epilogue != CUBLASLT_EPILOGUE_DEFAULT)
        return SI_REJECT(false, "only the default pointer mode and epilogue are modelled");
    return true;
}

static bool has_fitting_multiples(const struct si_lt_problem *problem)
{
    const struct si_shapes *shapes = &problem->shapes;
    const struct si_matrix *all[] = {&shapes->a, &shapes->b, &shapes->c, &shapes->d};
    bool fp8 = problem->precision == SI_FP8;
    if (!fp8 && problem->precision != SI_INT8)
        return true;
    /* fp8 counts 16 bytes and int8 counts 4 elements. */
    for (size_t i = 0; i < SI_COUNT(all); i++) {
        int64_t multiple = fp8 ? 16 / (int64_t)si_type_bytes(all[i]->type) : 4;
        if (all[i]->ld % multiple != 0 || all[i]->batch_stride % multiple != 0)
            return false;
    }
    return shapes->a.rows % (fp8 ? 16 : 4) == 0 && shapes->a.cols % (fp8 ? 16 : 4) == 0;
}

cublasStatus_t si_lt_problem_get(struct si_lt_problem *out, cublasLtHandle_t handle,
                                 cublasLtMatmulDesc_t operation_handle, cublasLtMatrixLayout_t a,
                                 cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
                                 cublasLtMatrixLayout_t d)
{
    CUresult context = si_require_context();
    if (context == CUDA_ERROR_ILLEGAL_ADDRESS)
        return CUBLAS_STATUS_EXECUTION_FAILED;
    if (context != CUDA_SUCCESS || !si_object_get(&si_lt_handle_kind, handle))
        return CUBLAS_STATUS_NOT_INITIALIZED;

    struct si_shapes *shapes = &out->shapes;
    const struct si_lt_operation *operation =
        si_object_get(&si_lt_operation_kind, operation_handle);
    if (!operation || !check_operation(operation) || !si_lt_layout_get(&shapes->a, a) ||
        !si_lt_layout_get(&shapes->b, b) || !si_lt_layout_get(&shapes->c, c) ||
        !si_lt_layout_get(&shapes->d, d))
        return CUBLAS_STATUS_INVALID_VALUE;
    out->operation = *operation;
    shapes->a = si_matrix_op(shapes->a, operation->transpose_a != CUBLAS_OP_N);
    shapes->b = si_matrix_op(shapes->b, operation->transpose_b != CUBLAS_OP_N);
    if (!si_shapes_check(shapes))
        return CUBLAS_STATUS_INVALID_VALUE;

    if (!find_precision(out) || !si_shapes_check_8bit(shapes))
        return CUBLAS_STATUS_NOT_SUPPORTED;
    if (out->precision != SI_FP8 &&
        (operation->scale_a || operation->scale_b || operation->fast_accumulation))
        return SI_REJECT(CUBLAS_STATUS_INVALID_VALUE, "scales and fast accumulation are for fp8");
    if (!si_device_supports(out->precision) || !has_fitting_multiples(out))
        return CUBLAS_STATUS_NOT_SUPPORTED;
    return CUBLAS_STATUS_SUCCESS;
}
