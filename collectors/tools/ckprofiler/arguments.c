#include "collectors/tools/ckprofiler/arguments.h"

#include "core/ckprofiler.h"
#include "core/conv.h"
#include "core/gemm.h"

#include <inttypes.h>

/* For each instance of a GEMM's search. Its own 1 and 10 often choose by noise. */
enum { SEARCH_WARMUP = 3, SEARCH_REPEATS = 20 };
enum { PACKED = -1 }; /* as a stride */

static enum ks_ck_op op_of(const json_t *params)
{
    return (enum ks_ck_op)ks_builtin_choice(params, "op", ks_ck_op_names);
}

const char *ks_ck_operation(const json_t *params)
{
    return op_of(params) == KS_CK_CONV ? "grouped_conv_fwd" : ks_ck_op_names[op_of(params)];
}

/* It came with the arguments for the counts. */
bool ks_ck_times_best_again(const json_t *params, const char *usage)
{
    return op_of(params) == KS_CK_GEMM && strstr(usage, "arg15");
}

static int push(json_t *argv, const int64_t *numbers, size_t count, struct ks_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (ks_json_push(argv, json_sprintf("%" PRId64, numbers[i]), err))
            return -1;
    return 0;
}
#define PUSH(argv, err, ...) \
    push(argv, (const int64_t[]){__VA_ARGS__}, \
         sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t), err)

/* Sums of small integers are exact, so a correct instance cannot fail by rounding. */
static int push_controls(json_t *argv, const json_t *params, bool verify, struct ks_error *err)
{
    int data = verify ? KS_CK_INTEGER : ks_builtin_choice(params, "data", ks_ck_data_names);
    return PUSH(argv, err, verify, data, /* print the tensors */ false, /* time */ !verify);
}

static int push_gemm(json_t *argv, const json_t *params, const char *usage, bool verify,
                     struct ks_error *err)
{
    struct ks_gemm g = ks_gemm_from_params(params);
    if (ks_max(g.m * g.n, ks_max(g.m, g.n) * g.k) > INT32_MAX)
        return ks_fail(err, KS_E_UNSUPPORTED, "ckProfiler cannot index a matrix of 2^31 elements");
    if (PUSH(argv, err, ks_builtin_choice(params, "layout", ks_ck_layout_names)) ||
        push_controls(argv, params, verify, err) ||
        PUSH(argv, err, g.m, g.n, g.k, PACKED, PACKED, PACKED))
        return -1;
    if (op_of(params) == KS_CK_BATCHED_GEMM)
        return PUSH(argv, err, PACKED, PACKED, PACKED, g.batch);
    return ks_ck_times_best_again(params, usage) ? PUSH(argv, err, SEARCH_WARMUP, SEARCH_REPEATS)
                                                 : 0;
}

static int push_conv(json_t *argv, const json_t *params, const char *usage, bool verify,
                     struct ks_error *err)
{
    enum { NHWGC = 1, NGCHW_GKYXC, NGCHW_GKCYX, DIMENSIONS = 2 };
    json_auto_t *forward = json_copy((json_t *)params);
    if (ks_json_put(forward, "pass", json_string("forward"), err))
        return -1;
    struct ks_conv c = ks_conv_from_params(forward);
    int64_t pixels = ks_max(c.channels * c.size * c.size, c.out_channels * c.out_size * c.out_size);
    bool wide = pixels > INT32_MAX / c.batch, has_index = strstr(usage, "indexing data type");
    if (wide && !has_index)
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "this ckProfiler cannot index a tensor of 2^31 elements");
    int layout = c.nhwc                                   ? NHWGC
                 : strstr(usage, "Weight[G, K, C, Y, X]") ? NGCHW_GKCYX
                                                          : NGCHW_GKYXC;
    /* The index's type follows the layout, also where the usage lists them the other way round.
     * Channels are counted within a group. */
    return PUSH(argv, err, layout) || (has_index && PUSH(argv, err, wide)) ||
                   push_controls(argv, params, verify, err) ||
                   PUSH(argv, err, DIMENSIONS, c.groups, c.batch, c.out_channels / c.groups,
                        c.channels / c.groups, c.kernel, c.kernel, c.size, c.size, c.stride,
                        c.stride, c.dilation, c.dilation, c.padding, c.padding, c.padding,
                        c.padding)
               ? -1
               : 0;
}

int ks_ck_arguments(json_t *argv, const json_t *params, const char *usage, bool verify,
                    struct ks_error *err)
{
    static const int types[] = {
        [KS_FP32] = 0, [KS_FP16] = 1, [KS_BF16] = 2, [KS_INT8] = 3, [KS_FP8] = 4};
    enum ks_precision precision = ks_precision_from_params(params);
    if (precision == KS_TF32)
        return ks_fail(err, KS_E_UNSUPPORTED, KS_CK_NO_TF32);
    if (ks_json_push(argv, json_string(ks_ck_operation(params)), err) ||
        PUSH(argv, err, types[precision]))
        return -1;
    return (op_of(params) == KS_CK_CONV ? push_conv : push_gemm)(argv, params, usage, verify, err);
}
