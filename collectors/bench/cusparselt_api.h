/* The part of cuSPARSELt that is used, for versions 0.6 and later. It is declared here because the
 * library is not in the CUDA toolkit and its header is not C before 0.8.1. A test compiles this
 * beside the real header and compares them. */
#ifndef KS_CUSPARSELT_API_H
#define KS_CUSPARSELT_API_H
#include <stddef.h>
#include <stdint.h>

/* The caller allocates the library's objects, whose size varies by version under one soname (13072
 * bytes in 0.6, 512 later). They are zeroed, aligned, and never moved. */
enum { KS_SPLT_OBJECT_BYTES = 16384, KS_SPLT_OBJECT_ALIGNMENT = 64 };

enum {
    KS_SPLT_ALLOC_FAILED = 2,
    KS_SPLT_INVALID_VALUE = 3,
    KS_SPLT_ARCH_MISMATCH = 4,
    KS_SPLT_NOT_SUPPORTED = 10,

    KS_SPLT_ORDER_ROW = 2,
    KS_SPLT_PLAIN = 0,
    KS_SPLT_TRANSPOSED = 1,
    KS_SPLT_SPARSITY_50_PERCENT = 0,
    KS_SPLT_COMPUTE_32I = 0,
    KS_SPLT_COMPUTE_32F = 2,
    KS_SPLT_NUM_BATCHES = 0,
    KS_SPLT_BATCH_STRIDE = 1,
    KS_SPLT_ALG_DEFAULT = 0,
    KS_SPLT_CONFIG_ID = 0,
    KS_SPLT_CONFIG_MAX_ID = 1,
};

/* Each returns a status. Names lack the prefix "cusparseLt". */
#define KS_SPLT_FUNCTIONS(X) \
    X(Init, (void *handle)) \
    X(Destroy, (const void *handle)) \
    X(StructuredDescriptorInit, \
      (const void *handle, void *matrix, int64_t rows, int64_t columns, int64_t ld, \
       uint32_t alignment, int type, int order, int sparsity)) \
    X(DenseDescriptorInit, (const void *handle, void *matrix, int64_t rows, int64_t columns, \
                            int64_t ld, uint32_t alignment, int type, int order)) \
    X(MatDescSetAttribute, \
      (const void *handle, void *matrix, int attribute, const void *value, size_t size)) \
    X(MatDescriptorDestroy, (const void *matrix)) \
    X(MatmulDescriptorInit, (const void *handle, void *matmul, int op_a, int op_b, const void *a, \
                             const void *b, const void *c, const void *d, int compute)) \
    X(MatmulAlgSelectionInit, (const void *handle, void *selection, const void *matmul, int alg)) \
    X(MatmulAlgSetAttribute, \
      (const void *handle, void *selection, int attribute, const void *value, size_t size)) \
    X(MatmulAlgGetAttribute, \
      (const void *handle, const void *selection, int attribute, void *value, size_t size)) \
    X(MatmulPlanInit, (const void *handle, void *plan, const void *matmul, const void *selection)) \
    X(MatmulPlanDestroy, (const void *plan)) \
    X(MatmulGetWorkspace, (const void *handle, const void *plan, size_t *bytes)) \
    X(SpMMAPruneCheck, \
      (const void *handle, const void *matmul, const void *dense, int *invalid, void *stream)) \
    X(SpMMACompressedSize, \
      (const void *handle, const void *plan, size_t *bytes, size_t *scratch_bytes)) \
    X(SpMMACompress, (const void *handle, const void *plan, const void *dense, void *compressed, \
                      void *scratch, void *stream)) \
    X(Matmul, (const void *handle, const void *plan, const void *alpha, const void *a, \
               const void *b, const void *beta, const void *c, void *d, void *workspace, \
               void *streams, int32_t stream_count))
#endif
