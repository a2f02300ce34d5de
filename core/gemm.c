#include "core/gemm.h"

#include "core/text.h"

const char *const ks_precision_names[] = {"fp32", "tf32", "fp16", "bf16", "fp8", "int8", NULL};
static const char *const sparsities[] = {"dense", "2:4", NULL};
static const char *const caches[] = {"cold", "warm", NULL};

enum { MAX_SIDE = 1 << 24, MAX_BATCH = 1 << 20 };
/* Far above any device's memory, and far below where byte counts overflow. */
static const double max_elements = 0x1p46;

static const struct ks_param params[] = {
    {"m", KS_P_INT, "1024", "Rows of A and of the result", .min = 1, .max = MAX_SIDE},
    {"n", KS_P_INT, "1024", "Columns of B and of the result", .min = 1, .max = MAX_SIDE},
    {"k", KS_P_INT, "1024", "Columns of A and rows of B", .min = 1, .max = MAX_SIDE},
    {"batch", KS_P_INT, "1", "Independent products in one call", .min = 1, .max = MAX_BATCH},
    {"precision", KS_P_CHOICE, "fp32", "Type of the inputs; fp32 never means TF32",
     .choices = ks_precision_names},
    {"sparsity", KS_P_CHOICE, "dense", "Whether A is pruned along k", .choices = sparsities},
    {"tactic", KS_P_TEXT, "fastest",
     "\"fastest\", \"default\" (the library's pick) or a name from a run's tactics", .min = 1,
     .max = 200},
    {"cache", KS_P_CHOICE, "cold", "Whether the operands are evicted before each iteration",
     .choices = caches},
    {0},
};

struct ks_gemm ks_gemm_from_params(const json_t *given)
{
    /* fp8 gives fp16 and int8 gives int32, dense and sparse alike. */
    static const size_t inputs[] = {4, 4, 2, 2, 1, 1}, outputs[] = {4, 4, 2, 2, 2, 4};
    int64_t precision =
        ks_max(ks_text_index(ks_precision_names, ks_json_text(given, "precision")), 0);
    return (struct ks_gemm){
        .m = ks_json_int(given, "m"),
        .n = ks_json_int(given, "n"),
        .k = ks_json_int(given, "k"),
        .batch = ks_json_int(given, "batch"),
        .precision = (enum ks_precision)precision,
        .sparse = ks_text_is(ks_json_text(given, "sparsity"), "2:4"),
        .input_bytes = inputs[precision],
        .output_bytes = outputs[precision],
    };
}

static int check(const json_t *given, struct ks_error *err)
{
    struct ks_gemm g = ks_gemm_from_params(given);
    double largest = (double)g.batch * (double)ks_max(g.m * g.n, ks_max(g.m, g.n) * g.k);
    if (largest > max_elements)
        return ks_fail(err, KS_E_INVALID,
                       "m, n, k and batch make a matrix of %.3g elements, too large for the limit "
                       "of %.3g; use smaller sizes",
                       largest, max_elements);
    return 0;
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
    .check = check,
    .work = work,
};
