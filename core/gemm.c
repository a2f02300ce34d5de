#include "core/gemm.h"

#include "core/text.h"

static const char *const sparsities[] = {"dense", "2:4", NULL};

enum { MAX_SIDE = 1 << 24, MAX_BATCH = 1 << 20 };

static const struct ks_param params[] = {
    {"m", KS_P_INT, "1024", "Rows of A and of the result", .min = 1, .max = MAX_SIDE},
    {"n", KS_P_INT, "1024", "Columns of B and of the result", .min = 1, .max = MAX_SIDE},
    {"k", KS_P_INT, "1024", "Columns of A and rows of B", .min = 1, .max = MAX_SIDE},
    {"batch", KS_P_INT, "1", "Independent products in one call", .min = 1, .max = MAX_BATCH},
    KS_PRECISION_PARAM("fp32"),
    {"sparsity", KS_P_CHOICE, "dense", "Whether A is pruned along k", .choices = sparsities},
    KS_TACTIC_PARAM,
    KS_CACHE_PARAM,
    {0},
};

struct ks_gemm ks_gemm_from_params(const json_t *given)
{
    enum ks_precision precision = ks_precision_from_params(given);
    return (struct ks_gemm){
        .m = ks_json_int(given, "m"),
        .n = ks_json_int(given, "n"),
        .k = ks_json_int(given, "k"),
        .batch = ks_json_int(given, "batch"),
        .precision = precision,
        .sparse = ks_text_is(ks_json_text(given, "sparsity"), "2:4"),
        .input_bytes = ks_precision_input_bytes(precision),
        .output_bytes = ks_precision_output_bytes(precision),
    };
}

static int check(const json_t *given, struct ks_error *err)
{
    struct ks_gemm g = ks_gemm_from_params(given);
    double largest = (double)g.batch * (double)ks_max(g.m * g.n, ks_max(g.m, g.n) * g.k);
    return ks_builtin_check_size(largest, "m, n, k and batch make a matrix", err);
}

static struct ks_work work(const json_t *given)
{
    struct ks_gemm g = ks_gemm_from_params(given);
    double m = (double)g.m, n = (double)g.n, k = (double)g.k, batch = (double)g.batch;
    double a_bytes = m * k * (double)g.input_bytes;
    if (g.sparse) /* half of the values, and 4 bits of index for each group of 4 (2 for tf32) */
        a_bytes = a_bytes / 2 + m * k / (g.precision == KS_TF32 ? 4 : 8);
    return (struct ks_work){
        .items = batch,
        .flops = 2 * m * n * k * batch,
        .bytes = batch * (a_bytes + n * k * (double)g.input_bytes + m * n * (double)g.output_bytes),
    };
}

const struct ks_workload ks_gemm_workload = {
    .name = "gemm",
    .summary = "Matrix product on cuBLASLt, cuSPARSELt (2:4) or oneDNN (CPU)",
    .params = params,
    .devices = KS_ON_CPU | KS_ON_GPU,
    .check = check,
    .work = work,
};
