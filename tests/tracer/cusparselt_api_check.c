/* Holds the product's own declarations of cuSPARSELt against the real header. */
#include "collectors/bench/cusparselt_api.h"

#include <cusparseLt.h>

#define SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours)
SAME(KS_SPLT_ALLOC_FAILED, CUSPARSE_STATUS_ALLOC_FAILED);
SAME(KS_SPLT_INVALID_VALUE, CUSPARSE_STATUS_INVALID_VALUE);
SAME(KS_SPLT_ARCH_MISMATCH, CUSPARSE_STATUS_ARCH_MISMATCH);
SAME(KS_SPLT_NOT_SUPPORTED, CUSPARSE_STATUS_NOT_SUPPORTED);
SAME(KS_SPLT_ORDER_ROW, CUSPARSE_ORDER_ROW);
SAME(KS_SPLT_PLAIN, CUSPARSE_OPERATION_NON_TRANSPOSE);
SAME(KS_SPLT_TRANSPOSED, CUSPARSE_OPERATION_TRANSPOSE);
SAME(KS_SPLT_SPARSITY_50_PERCENT, CUSPARSELT_SPARSITY_50_PERCENT);
SAME(KS_SPLT_COMPUTE_32I, CUSPARSE_COMPUTE_32I);
SAME(KS_SPLT_COMPUTE_32F, CUSPARSE_COMPUTE_32F);
SAME(KS_SPLT_NUM_BATCHES, CUSPARSELT_MAT_NUM_BATCHES);
SAME(KS_SPLT_BATCH_STRIDE, CUSPARSELT_MAT_BATCH_STRIDE);
SAME(KS_SPLT_ALG_DEFAULT, CUSPARSELT_MATMUL_ALG_DEFAULT);
SAME(KS_SPLT_CONFIG_ID, CUSPARSELT_MATMUL_ALG_CONFIG_ID);
SAME(KS_SPLT_CONFIG_MAX_ID, CUSPARSELT_MATMUL_ALG_CONFIG_MAX_ID);

#define FITS(type) \
    _Static_assert( \
        sizeof(type) <= KS_SPLT_OBJECT_BYTES && _Alignof(type) <= KS_SPLT_OBJECT_ALIGNMENT, #type)
FITS(cusparseLtHandle_t);
FITS(cusparseLtMatDescriptor_t);
FITS(cusparseLtMatmulDescriptor_t);
FITS(cusparseLtMatmulAlgSelection_t);
FITS(cusparseLtMatmulPlan_t);

/* The compiler reports a cast between function types unless their parameters are passed alike. */
#pragma GCC diagnostic error "-Wcast-function-type"
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CAST(name, parameters) \
    int(*const ks_checked_##name) parameters = (int(*) parameters)cusparseLt##name;
/* NOLINTEND(bugprone-macro-parentheses) */
KS_SPLT_FUNCTIONS(CAST)
