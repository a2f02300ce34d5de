#include <cusparseLt.h>
#include <dlfcn.h>
#include <math.h>

#include "selftest/operands.h"

enum { CONFIGS = 4, INVALID = CUSPARSE_STATUS_INVALID_VALUE };

static cusparseLtHandle_t handle;
static cusparseLtMatDescriptor_t matrices[3];
static cusparseLtMatmulDescriptor_t matmul;
static cusparseLtMatmulAlgSelection_t selection;
static cusparseLtMatmulPlan_t plan;
static struct operand a, b, d;
static void *compressed, *scratch, *workspace;
static float alpha = 1, beta;

static void open_library(void)
{
    open_gpu();
    OK(cusparseLtInit(&handle));
}

static void shape(cudaDataType input, cudaDataType output, int m, int n, int k)
{
    a = (struct operand){input, m, k, .batches = 1, .row_major = true, .pruned_rows = true};
    b = (struct operand){input, k, n, .batches = 1, .seed = 2};
    d = (struct operand){output, m, n, .batches = 1, .row_major = true, .seed = 3};
}

static void upload(void)
{
    operand_upload(&a);
    operand_upload(&b);
    operand_upload(&d);
}

/* Describes everything in row order, a column-major input being a transposed one. */
static cusparseStatus_t describe(void)
{
    const struct operand *operands[] = {&a, &b, &d};
    for (size_t i = 0; i < COUNT(operands); i++) {
        const struct operand *x = operands[i];
        int rows = x->row_major ? x->rows : x->cols, cols = x->row_major ? x->cols : x->rows;
        int64_t ld = operand_ld(x), stride = operand_stride(x);
        if (x->pruned_rows || x->pruned_cols)
            OK(cusparseLtStructuredDescriptorInit(&handle, &matrices[i], rows, cols, ld, 16,
                                                  x->type, CUSPARSE_ORDER_ROW,
                                                  CUSPARSELT_SPARSITY_50_PERCENT));
        else
            OK(cusparseLtDenseDescriptorInit(&handle, &matrices[i], rows, cols, ld, 16, x->type,
                                             CUSPARSE_ORDER_ROW));
        OK(cusparseLtMatDescSetAttribute(&handle, &matrices[i], CUSPARSELT_MAT_NUM_BATCHES,
                                         &x->batches, sizeof x->batches));
        OK(cusparseLtMatDescSetAttribute(&handle, &matrices[i], CUSPARSELT_MAT_BATCH_STRIDE,
                                         &stride, sizeof stride));
    }
    return cusparseLtMatmulDescriptorInit(
        &handle, &matmul, !a.row_major, !b.row_major, &matrices[0], &matrices[1], &matrices[2],
        &matrices[2], a.type == CUDA_R_8I ? CUSPARSE_COMPUTE_32I : CUSPARSE_COMPUTE_32F);
}

static void forget_matrices(void)
{
    for (size_t i = 0; i < COUNT(matrices); i++)
        OK(cusparseLtMatDescriptorDestroy(&matrices[i]));
}

static cusparseStatus_t choose(int config)
{
    return cusparseLtMatmulAlgSetAttribute(&handle, &selection, CUSPARSELT_MATMUL_ALG_CONFIG_ID,
                                           &config, sizeof config);
}

static void make_plan(int config)
{
    size_t bytes;
    OK(cusparseLtMatmulAlgSelectionInit(&handle, &selection, &matmul,
                                        CUSPARSELT_MATMUL_ALG_DEFAULT));
    OK(choose(config));
    OK(cusparseLtMatmulPlanInit(&handle, &plan, &matmul, &selection));
    OK(cusparseLtMatmulGetWorkspace(&handle, &plan, &bytes));
    workspace = bytes ? (void *)device_alloc(bytes) : NULL;
}

static void forget_plan(void)
{
    OK(cusparseLtMatmulPlanDestroy(&plan));
    OK(cusparseLtMatmulAlgSelectionDestroy(&selection));
}

static cusparseStatus_t compress(void)
{
    size_t bytes, scratch_bytes;
    OK(cusparseLtSpMMACompressedSize(&handle, &plan, &bytes, &scratch_bytes));
    compressed = (void *)device_alloc(bytes);
    scratch = (void *)device_alloc(scratch_bytes);
    return cusparseLtSpMMACompress(&handle, &plan, a.pruned_rows ? a.device : b.device, compressed,
                                   scratch, stream);
}

static cusparseStatus_t multiply(void)
{
    return cusparseLtMatmul(&handle, &plan, &alpha, a.pruned_rows ? compressed : a.device,
                            a.pruned_rows ? b.device : compressed, &beta, d.device, d.device,
                            workspace, &stream, 1);
}

static void launch(void)
{
    OK(multiply());
}

static void numbers(void)
{
    static const cudaDataType types[][2] = {{CUDA_R_32F, CUDA_R_32F},
                                            {CUDA_R_16F, CUDA_R_16F},
                                            {CUDA_R_16BF, CUDA_R_16BF},
                                            {CUDA_R_8F_E4M3, CUDA_R_16F},
                                            {CUDA_R_8I, CUDA_R_32I}};
    open_library();
    alpha = 2;
    beta = 3;
    for (int i = 0; i < 2 * (int)COUNT(types); i++) {
        shape(types[i / 2][0], types[i / 2][1], 32, 64, 96);
        a.pruned_rows = i % 2 == 0;
        b.pruned_cols = i % 2 == 1;
        a.batches = b.batches = d.batches = 2;
        upload();
        OK(describe());
        make_plan(i % CONFIGS);
        OK(compress());
        launch();
        expect_product(&a, &b, &d, 2, 3);
        forget_plan();
        forget_matrices();
    }
    OK(cusparseLtDestroy(&handle));
    close_gpu();
}

static void timing(void)
{
    static const double factors[CONFIGS] = {1.08, 1.15, 1.00, 1.30};
    enum { SIZE = 4096, BYTES = 2 * SIZE * SIZE };
    open_library();
    shape(CUDA_R_16F, CUDA_R_16F, SIZE, SIZE, SIZE);
    a.device = b.device = (void *)device_alloc(BYTES);
    d.device = (void *)device_alloc(BYTES);
    OK(cuMemsetD32Async((CUdeviceptr)a.device, 0x3800, BYTES / 4, stream));
    OK(describe());
    for (int config = 0; config < CONFIGS; config++) {
        make_plan(config);
        OK(compress());
        assert_true(fabs(time_launches(launch, 4) / factors[config] / 0.1419 - 1) < 0.02);
        forget_plan();
    }
}

static int prune_check(void)
{
    int invalid;
    CUdeviceptr result = device_alloc(sizeof invalid);
    OK(cusparseLtSpMMAPruneCheck(&handle, &matmul, a.device, (int *)result, stream));
    OK(cuStreamSynchronize(stream));
    OK(cuMemcpyDtoH(&invalid, result, sizeof invalid));
    return invalid;
}

static void pruning(void)
{
    int on_host;
    open_library();
    shape(CUDA_R_32F, CUDA_R_32F, 32, 32, 32);
    upload();
    OK(describe());
    make_plan(0);
    assert_int_equal(prune_check(), 0);
    MISUSE(cusparseLtSpMMAPruneCheck(&handle, &matmul, a.device, &on_host, stream), INVALID,
           "not device memory");
    /* This is 2:4, but float needs 1:2. */
    OK(cuMemcpyHtoD((CUdeviceptr)a.device, (float[]){1, 1, 0, 0}, 4 * sizeof(float)));
    OK(cuCtxSynchronize());
    assert_int_equal(prune_check(), 1);
    MISUSE(compress(), INVALID, "not pruned");
}

static void plans(void)
{
    int max_id;
    open_library();
    shape(CUDA_R_16F, CUDA_R_16F, 32, 32, 32);
    upload();
    OK(describe());
    make_plan(3);
    OK(cusparseLtMatmulAlgGetAttribute(&handle, &selection, CUSPARSELT_MATMUL_ALG_CONFIG_MAX_ID,
                                       &max_id, sizeof max_id));
    assert_int_equal(choose(max_id), INVALID);
    MISUSE(choose(max_id + 1), INVALID, "cannot be set");
    OK(compress());
    workspace = NULL;
    MISUSE(multiply(), INVALID, "the workspace");
    OK(choose(0));
    MISUSE(multiply(), INVALID, "changed under its plan");
    forget_plan();
    make_plan(0);
    MISUSE(multiply(), INVALID, "compressed for config 3");
    compressed = a.device;
    MISUSE(multiply(), INVALID, "not compressed");
    forget_matrices();
    MISUSE(multiply(), INVALID, "not a live cuSPARSELt matrix");
    OK(cusparseLtMatmulPlanDestroy(&plan));
    OK(cusparseLtDestroy(&handle));
    close_gpu();
    expect_violation("selection is still alive");
}

static cusparseStatus_t dense(const cusparseLtHandle_t *with, int64_t rows, uint32_t alignment)
{
    return cusparseLtDenseDescriptorInit(with, &matrices[0], rows, 8, 8, alignment, CUDA_R_16F,
                                         CUSPARSE_ORDER_ROW);
}

static void descriptors(void)
{
    open_library();
    cusparseLtHandle_t copy = handle;
    MISUSE(dense(&copy, 8, 16), INVALID, "not a live cuSPARSELt handle");
    MISUSE(cusparseLtInit((void *)((uintptr_t)matrices + 8)), INVALID, "not aligned");
    MISUSE(dense(&handle, 8, 8), INVALID, "multiple of 16");
    assert_int_equal(dense(&handle, 12, 16), CUSPARSE_STATUS_NOT_SUPPORTED);
    OK(dense(&handle, 8, 16));
    MISUSE(dense(&handle, 8, 16), 0, "was not destroyed");
    MISUSE(cusparseLtMatDescSetAttribute(&handle, &matrices[0], CUSPARSELT_MAT_BATCH_STRIDE,
                                         &(int){64}, sizeof(int)),
           INVALID, "takes 8 bytes");
    OK(cusparseLtMatDescriptorDestroy(&matrices[0]));

    shape(CUDA_R_8I, CUDA_R_32I, 32, 32, 32);
    b.row_major = true;
    MISUSE(describe(), CUSPARSE_STATUS_NOT_SUPPORTED, "along k");
    forget_matrices();
    b.pruned_cols = true;
    MISUSE(describe(), INVALID, "just one of A and B");
    handle.data[sizeof handle - 1]++;
    MISUSE(cusparseLtDestroy(&handle), INVALID, "overwritten");
}

static void old_device(void)
{
    open_gpu();
    assert_int_equal(cusparseLtInit(&handle), CUSPARSE_STATUS_ARCH_MISMATCH);
}

static void old_library(void)
{
    static _Alignas(16) uint8_t storage[13072 + 1];
    __typeof__(cusparseLtInit) *init;
    void *old = dlopen(OLD_CUSPARSELT, RTLD_NOW);
    assert_non_null(old);
    assert_null(dlsym(old, "cusparseLtMatmulAlgSelectionDestroy"));
    assert_null(dlsym(old, "cusparseLtGetErrorString"));
    *(void **)&init = dlsym(old, "cusparseLtInit");
    open_gpu();
    OK(init((cusparseLtHandle_t *)storage));
    assert_true(storage[13071] != 0 && storage[13072] == 0);
}

const struct test_case cusparselt_cases[] = {
    CASE(numbers, ""),     CASE(timing, ""),
    CASE(pruning, ""),     CASE(plans, ""),
    CASE(descriptors, ""), CASE(old_device, "compute_capability=75"),
    CASE(old_library, ""), {0},
};
