/* cuBLASLt's objects, and the matmul that a set of them describes. */
#ifndef SI_LT_DESCRIPTORS_H
#define SI_LT_DESCRIPTORS_H
#include <cublasLt.h>

#include "gpu/gemm.h"

/* The fields of these two are the stored attributes, with the sizes that the API demands. */
struct si_lt_operation {
    int32_t compute_type, scale_type, pointer_mode, transpose_a, transpose_b;
    uint32_t epilogue;
    CUdeviceptr scale_a, scale_b;
    int8_t fast_accumulation;
};

struct si_lt_preference {
    uint64_t workspace_bytes, implementations;
    uint32_t reductions;
    uint32_t alignments[4]; /* of A, B, C and D */
};

struct si_lt_problem {
    struct si_lt_operation operation;
    struct si_shapes shapes;
    enum si_precision precision;
};

/* Maps a member of a struct to an attribute. */
struct si_lt_attribute {
    int id;
    size_t offset, bytes;
};
#define SI_LT_ATTRIBUTE(id, type, member) \
    { \
        id, offsetof(type, member), sizeof(((type *)0)->member) \
    }

extern const struct si_kind si_lt_handle_kind, si_lt_operation_kind, si_lt_layout_kind,
    si_lt_preference_kind;

/* The entry for `id` if it has this size; NULL after a violation. A size of 0 matches any. */
const struct si_lt_attribute *si_lt_attribute_find(const struct si_lt_attribute *table,
                                                   size_t count, int id, size_t bytes);
/* Reads a layout; false after a violation. */
bool si_lt_layout_get(struct si_matrix *out, cublasLtMatrixLayout_t handle);
/* Checks the handle and the descriptors, alone and against each other and the device. */
cublasStatus_t si_lt_problem_get(struct si_lt_problem *out, cublasLtHandle_t handle,
                                 cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a,
                                 cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
                                 cublasLtMatrixLayout_t d);
#endif
