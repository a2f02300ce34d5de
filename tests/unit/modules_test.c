/* The class of a kernel that a PyTorch module or operator launched. */
#include "analysis/breakdown.h"
#include "core/text.h"
#include "tests/unit/support.h"

#define DEPTHWISE_SIZES ", sizes = [[8, 32, 56, 56], [32, 1, 3, 3], [], []]"
#define POINTWISE_SIZES ", sizes = [[8, 96, 7, 7], [8, 32, 7, 7], [96, 32, 1, 1], []]"

static const struct {
    const char *workload, *layer, *type, *kernel, *operation;
} cases[] = {
    {"pytorch", "a", "DepthwiseConv2d", "vendor_kernel", "depthwise_conv"},
    {"pytorch", "a", "DepthwiseConv2d", "implicit_convolve_sgemm", "depthwise_conv"},
    {"pytorch", "a", "PointwiseConv2d", "ampere_sgemm_128x64_nn", "pointwise_conv"},
    {"pytorch", "a", "Conv2d", "ampere_sgemm_128x64_nn", "conv"},
    {"pytorch", "a", "PointwiseConv2d", "vectorized_elementwise_kernel", "elementwise"},
    {"pytorch", "a", "PointwiseConv2d", "nchwToNhwcKernel", "conversion"},
    {"pytorch", "a", "Linear", "ampere_sgemm_128x64_nn", "gemm"},
    {"pytorch", "(optimizer)", "SGD", "vectorized_elementwise_kernel", "optimizer"},
    {"pytorch", "a", NULL, "vendor_kernel", "unknown"},
    {"tensorrt", "a", "Convolution", "ampere_sgemm_128x64_nn", "gemm"},
    {"pytorch", "aten::cudnn_convolution" DEPTHWISE_SIZES, NULL, "implicit_convolve_sgemm",
     "depthwise_conv"},
    {"command", "aten::convolution_backward" POINTWISE_SIZES, NULL, "ampere_sgemm_128x64_nn",
     "pointwise_conv"},
};

static void what_launched_a_kernel_tells_the_kind_of_convolution(void **state)
{
    (void)state;
    for (size_t i = 0; i < KS_COUNT(cases); i++) {
        struct ks_run run;
        struct ks_breakdown of;
        ks_run_init(&run);
        struct ks_kernel *kernel = ks_list_add(&run.kernels, &err);
        struct ks_layer *layer = ks_list_add(&run.layers, &err);
        assert_false(ks_text_set(&run.head.workload, cases[i].workload, &err) ||
                     ks_text_set(&kernel->name, cases[i].kernel, &err) ||
                     ks_text_set(&kernel->layer, cases[i].layer, &err) ||
                     ks_text_set(&layer->name, cases[i].layer, &err) ||
                     ks_text_set(&layer->type, cases[i].type, &err));
        assert_ok(ks_breakdown_of(&of, &run, false, &err));
        assert_string_equal(ks_item_operation(of.items), cases[i].operation);
        ks_breakdown_clear(&of);
        ks_run_clear(&run);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_launched_a_kernel_tells_the_kind_of_convolution),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
