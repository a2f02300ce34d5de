/* As in the real library, a descriptor takes any value of the right size; problem.c judges it. */
#include "cublaslt/descriptors.h"

#include <string.h>

struct layout {
    uint32_t type;
    int32_t order, batches;
    int64_t rows, cols, ld, batch_stride;
};

const struct si_kind si_lt_handle_kind = {"cuBLASLt handle", 0, true, true};
const struct si_kind si_lt_operation_kind = {"cuBLASLt matmul descriptor",
                                             sizeof(struct si_lt_operation), true, false};
const struct si_kind si_lt_layout_kind = {"cuBLASLt layout", sizeof(struct layout), true, false};
const struct si_kind si_lt_preference_kind = {"cuBLASLt preference",
                                              sizeof(struct si_lt_preference), true, false};

#define OPERATION(name, member) \
    SI_LT_ATTRIBUTE(CUBLASLT_MATMUL_DESC_##name, struct si_lt_operation, member)
static const struct si_lt_attribute operation_attributes[] = {
    OPERATION(COMPUTE_TYPE, compute_type),    OPERATION(SCALE_TYPE, scale_type),
    OPERATION(POINTER_MODE, pointer_mode),    OPERATION(TRANSA, transpose_a),
    OPERATION(TRANSB, transpose_b),           OPERATION(EPILOGUE, epilogue),
    OPERATION(A_SCALE_POINTER, scale_a),      OPERATION(B_SCALE_POINTER, scale_b),
    OPERATION(FAST_ACCUM, fast_accumulation),
};

#define LAYOUT(name, member) SI_LT_ATTRIBUTE(CUBLASLT_MATRIX_LAYOUT_##name, struct layout, member)
static const struct si_lt_attribute layout_attributes[] = {
    LAYOUT(TYPE, type),
    LAYOUT(ORDER, order),
    LAYOUT(ROWS, rows),
    LAYOUT(COLS, cols),
    LAYOUT(LD, ld),
    LAYOUT(BATCH_COUNT, batches),
    LAYOUT(STRIDED_BATCH_OFFSET, batch_stride),
};

#define PREFERENCE(name, member) \
    SI_LT_ATTRIBUTE(CUBLASLT_MATMUL_PREF_##name, struct si_lt_preference, member)
static const struct si_lt_attribute preference_attributes[] = {
    PREFERENCE(MAX_WORKSPACE_BYTES, workspace_bytes),
    PREFERENCE(IMPL_MASK, implementations),
    PREFERENCE(REDUCTION_SCHEME_MASK, reductions),
    PREFERENCE(MIN_ALIGNMENT_A_BYTES, alignments[0]),
    PREFERENCE(MIN_ALIGNMENT_B_BYTES, alignments[1]),
    PREFERENCE(MIN_ALIGNMENT_C_BYTES, alignments[2]),
    PREFERENCE(MIN_ALIGNMENT_D_BYTES, alignments[3]),
};

const struct si_lt_attribute *si_lt_attribute_find(const struct si_lt_attribute *table,
                                                   size_t count, int id, size_t bytes)
{
    for (const struct si_lt_attribute *entry = table; entry < table + count; entry++) {
        if (entry->id != id)
            continue;
        if (bytes != 0 && bytes != entry->bytes)
            return SI_REJECT(NULL, "attribute %d takes %zu bytes, not %zu", id, entry->bytes,
                             bytes);
        return entry;
    }
    return SI_REJECT(NULL, "attribute %d is not modelled", id);
}

static cublasStatus_t set(char *state, const struct si_lt_attribute *table, size_t count, int id,
                          const void *value, size_t bytes)
{
    if (!value || bytes == 0)
        return SI_REJECT(CUBLAS_STATUS_INVALID_VALUE, "attribute %d has no value", id);
    const struct si_lt_attribute *entry = si_lt_attribute_find(table, count, id, bytes);
    if (!state || !entry)
        return CUBLAS_STATUS_INVALID_VALUE;
    memcpy(state + entry->offset, value, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

/* Stores a new handle in `result`; the object starts as a copy of `initial`, if any. */
static cublasStatus_t create(const struct si_kind *kind, void *result, const void *initial)
{
    if (si_require_host(result, "the result") != CUDA_SUCCESS)
        return CUBLAS_STATUS_INVALID_VALUE;
    void *handle = si_handle_new(), *state = si_object_add(kind, handle);
    if (initial)
        memcpy(state, initial, kind->state_bytes);
    memcpy(result, &handle, sizeof handle);
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t destroy(const struct si_kind *kind, const void *handle)
{
    return si_object_remove(kind, handle) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle)
{
    SI_CALL;
    if (si_require_context() != CUDA_SUCCESS)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    return create(&si_lt_handle_kind, handle, NULL);
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle)
{
    SI_CALL;
    return si_object_remove(&si_lt_handle_kind, handle) ? CUBLAS_STATUS_SUCCESS
                                                        : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *handle, cublasComputeType_t compute,
                                        cudaDataType_t scale)
{
    SI_CALL;
    struct si_lt_operation initial = {
        .compute_type = compute, .scale_type = scale, .epilogue = CUBLASLT_EPILOGUE_DEFAULT};
    return create(&si_lt_operation_kind, handle, &initial);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t handle)
{
    SI_CALL;
    return destroy(&si_lt_operation_kind, handle);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle,
                                              cublasLtMatmulDescAttributes_t id, const void *value,
                                              size_t bytes)
{
    SI_CALL;
    return set(si_object_get(&si_lt_operation_kind, handle), operation_attributes,
               SI_COUNT(operation_attributes), id, value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *handle, cudaDataType type,
                                          uint64_t rows, uint64_t cols, int64_t ld)
{
    SI_CALL;
    struct layout initial = {type, CUBLASLT_ORDER_COL, 1, (int64_t)rows, (int64_t)cols, ld, 0};
    return create(&si_lt_layout_kind, handle, &initial);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t handle)
{
    SI_CALL;
    return destroy(&si_lt_layout_kind, handle);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                                cublasLtMatrixLayoutAttribute_t id,
                                                const void *value, size_t bytes)
{
    SI_CALL;
    return set(si_object_get(&si_lt_layout_kind, handle), layout_attributes,
               SI_COUNT(layout_attributes), id, value, bytes);
}

bool si_lt_layout_get(struct si_matrix *out, cublasLtMatrixLayout_t handle)
{
    const struct layout *layout = si_object_get(&si_lt_layout_kind, handle);
    if (!layout)
        return false;
    if (layout->order != CUBLASLT_ORDER_COL && layout->order != CUBLASLT_ORDER_ROW)
        return SI_REJECT(false, "order %d is not available on Hopper", layout->order);
    *out = (struct si_matrix){.type = (cudaDataType)layout->type,
                              .row_major = layout->order == CUBLASLT_ORDER_ROW,
                              .batches = layout->batches,
                              .rows = layout->rows,
                              .cols = layout->cols,
                              .ld = layout->ld,
                              .batch_stride = layout->batch_stride};
    return true;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *handle)
{
    SI_CALL;
    struct si_lt_preference initial = {.implementations = UINT64_MAX,
                                       .reductions = CUBLASLT_REDUCTION_SCHEME_MASK,
                                       .alignments = {256, 256, 256, 256}};
    return create(&si_lt_preference_kind, handle, &initial);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t handle)
{
    SI_CALL;
    return destroy(&si_lt_preference_kind, handle);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t id,
                                                    const void *value, size_t bytes)
{
    SI_CALL;
    return set(si_object_get(&si_lt_preference_kind, handle), preference_attributes,
               SI_COUNT(preference_attributes), id, value, bytes);
}
