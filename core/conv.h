/* The conv workload: a 2-D cross-correlation of square images with square filters, without bias.
 * In int8 the sums are scaled back to int8, as between the layers of a quantized model. */
#ifndef KS_CONV_H
#define KS_CONV_H
#include "core/builtin.h"

/* In the order in which pass=all runs them. */
enum ks_conv_pass { KS_FORWARD, KS_BACKWARD_DATA, KS_BACKWARD_WEIGHTS, KS_CONV_PASSES };
extern const char *const ks_conv_pass_names[]; /* the passes, then "all" */

extern const char *const ks_conv_layout_names[], *const ks_conv_groups_names[],
                                                     *const ks_conv_padding_names[];

enum { KS_CONV_MAX_COUNT = 1 << 20, KS_CONV_MAX_SIZE = 1 << 16, KS_CONV_MAX_STEP = 256 };

/* Rows of a table of parameters. Each default goes through the macro FALLBACK. */
/* clang-format off */
#define KS_CONV_PARAMS(FALLBACK) \
    {"channels", KS_P_INT, FALLBACK("64"), "Channels of the input", .min = 1, \
     .max = KS_CONV_MAX_COUNT}, \
    {"out_channels", KS_P_INT, NULL, "Channels of the output; by default as many as the input has", \
     .min = 1, .max = KS_CONV_MAX_COUNT}, \
    {"size", KS_P_INT, FALLBACK("56"), "Height and width of the input", .min = 1, \
     .max = KS_CONV_MAX_SIZE}, \
    {"kernel", KS_P_INT, FALLBACK("3"), "Height and width of a filter", .min = 1, \
     .max = KS_CONV_MAX_STEP}, \
    {"stride", KS_P_INT, FALLBACK("1"), "Step from one position of a filter to the next", \
     .min = 1, .max = KS_CONV_MAX_STEP}, \
    {"groups", KS_P_INT, FALLBACK("1"), \
     "Separate groups of channels; a number, or one for each channel", .min = 1, \
     .max = KS_CONV_MAX_COUNT, .choices = ks_conv_groups_names}, \
    {"padding", KS_P_INT, FALLBACK("same"), \
     "Zeros on each side; a number, or half of what a filter spans", .max = KS_CONV_MAX_SIZE, \
     .choices = ks_conv_padding_names}, \
    {"dilation", KS_P_INT, FALLBACK("1"), "Step between a filter's taps", .min = 1, \
     .max = KS_CONV_MAX_STEP}
#define KS_CONV_PASS_PARAM(fallback) \
    {"pass", KS_P_CHOICE, fallback, "The output, a gradient, or all three as in training", \
     .choices = ks_conv_pass_names}
/* clang-format on */

struct ks_conv {
    int64_t batch, channels, out_channels, size, kernel, stride, groups, padding, dilation;
    int64_t out_size;
    bool nhwc;
    enum ks_precision precision;
    enum ks_conv_pass first_pass, last_pass;
};

extern const struct ks_workload ks_conv_workload;

struct ks_conv ks_conv_from_params(const json_t *params);
#endif
