#include "core/conv.h"

#include "core/text.h"

#include <inttypes.h>
#include <math.h>

const char *const ks_conv_pass_names[] = {"forward", "backward_data", "backward_weights", "all",
                                          NULL};
static const char *const layouts[] = {"nchw", "nhwc", NULL};
static const char *const depthwise[] = {"depthwise", NULL};
static const char *const same[] = {"same", NULL};

enum { MAX_COUNT = 1 << 20, MAX_SIZE = 1 << 16, MAX_STEP = 256 };

static const struct ks_param params[] = {
    {"batch", KS_P_INT, "1", "Images in one call", .min = 1, .max = MAX_COUNT},
    {"channels", KS_P_INT, "64", "Channels of the input", .min = 1, .max = MAX_COUNT},
    {"out_channels", KS_P_INT, NULL, "Channels of the output; by default as many as the input has",
     .min = 1, .max = MAX_COUNT},
    {"size", KS_P_INT, "56", "Height and width of the input", .min = 1, .max = MAX_SIZE},
    {"kernel", KS_P_INT, "3", "Height and width of a filter", .min = 1, .max = MAX_STEP},
    {"stride", KS_P_INT, "1", "Step from one position of a filter to the next", .min = 1,
     .max = MAX_STEP},
    {"groups", KS_P_INT, "1", "Separate groups of channels; a number, or one for each channel",
     .min = 1, .max = MAX_COUNT, .choices = depthwise},
    {"padding", KS_P_INT, "same", "Zeros on each side; a number, or half of what a filter spans",
     .max = MAX_SIZE, .choices = same},
    {"dilation", KS_P_INT, "1", "Step between a filter's taps", .min = 1, .max = MAX_STEP},
    {"layout", KS_P_CHOICE, "nhwc", "Order of the images' axes in memory", .choices = layouts},
    KS_PRECISION_PARAM("fp32"),
    {"pass", KS_P_CHOICE, "forward", "The output, a gradient, or all three as in training",
     .choices = ks_conv_pass_names},
    KS_TACTIC_PARAM,
    KS_CACHE_PARAM,
    {0},
};

static int64_t number_or(const json_t *given, const char *name, int64_t otherwise)
{
    const json_t *value = json_object_get(given, name);
    return json_is_integer(value) ? json_integer_value(value) : otherwise;
}

static int64_t span(const struct ks_conv *c)
{
    return c->dilation * (c->kernel - 1) + 1;
}

struct ks_conv ks_conv_from_params(const json_t *given)
{
    enum ks_conv_pass pass = ks_builtin_choice(given, "pass", ks_conv_pass_names);
    struct ks_conv c = {
        .batch = ks_json_int(given, "batch"),
        .channels = ks_json_int(given, "channels"),
        .size = ks_json_int(given, "size"),
        .kernel = ks_json_int(given, "kernel"),
        .stride = ks_json_int(given, "stride"),
        .dilation = ks_json_int(given, "dilation"),
        .nhwc = ks_text_is(ks_json_text(given, "layout"), "nhwc"),
        .precision = ks_precision_from_params(given),
        .first_pass = pass == KS_CONV_PASSES ? KS_FORWARD : pass,
        .last_pass = pass == KS_CONV_PASSES ? KS_BACKWARD_WEIGHTS : pass,
    };
    c.out_channels = number_or(given, "out_channels", c.channels);
    c.groups = number_or(given, "groups", c.channels);
    c.padding = number_or(given, "padding", span(&c) / 2);
    c.out_size = (c.size + 2 * c.padding - span(&c)) / c.stride + 1;
    return c;
}

struct elements {
    double input, filters, output;
};

static struct elements count_elements(const struct ks_conv *c)
{
    int64_t depth = c->channels / c->groups;
    return (struct elements){
        (double)(c->batch * c->channels) * (double)(c->size * c->size),
        (double)(c->out_channels * depth) * (double)(c->kernel * c->kernel),
        (double)(c->batch * c->out_channels) * (double)(c->out_size * c->out_size),
    };
}

static int check_groups(const char *name, int64_t channels, int64_t groups, struct ks_error *err)
{
    if (channels % groups == 0)
        return 0;
    return ks_fail(err, KS_E_INVALID, "%s (%" PRId64 ") must be a multiple of groups (%" PRId64 ")",
                   name, channels, groups);
}

static int check(const json_t *given, struct ks_error *err)
{
    struct ks_conv c = ks_conv_from_params(given);
    if (check_groups("channels", c.channels, c.groups, err) ||
        check_groups("out_channels", c.out_channels, c.groups, err))
        return -1;
    if (span(&c) > c.size + 2 * c.padding)
        return ks_fail(err, KS_E_INVALID,
                       "kernel and dilation make a filter that spans %" PRId64
                       ", but size and padding give only %" PRId64
                       "; use a smaller kernel or more padding",
                       span(&c), c.size + 2 * c.padding);
    struct elements e = count_elements(&c);
    if (ks_builtin_check_size(e.input, "batch, channels and size make an input", err) ||
        ks_builtin_check_size(e.filters, "out_channels, channels and kernel make filters", err))
        return -1;
    return ks_builtin_check_size(e.output, "batch, out_channels and size make an output", err);
}

/* Each pass reads two of the tensors, writes the third, and makes the same products. */
static struct ks_work work(const json_t *given)
{
    struct ks_conv c = ks_conv_from_params(given);
    struct elements e = count_elements(&c);
    const double written[KS_CONV_PASSES] = {e.output, e.input, e.filters};
    size_t written_bytes = c.precision == KS_INT8 ? 1 : ks_precision_output_bytes(c.precision);
    /* A stride beyond the filter's size steps over input that is never read. */
    double share = fmin((double)(c.out_size * c.kernel) / (double)c.size, 1),
           touched = e.input * share * share;
    struct ks_work total = {.items = (double)c.batch};
    for (enum ks_conv_pass pass = c.first_pass; pass <= c.last_pass; pass++) {
        double read = (pass == KS_BACKWARD_DATA ? 0 : touched) +
                      (pass == KS_BACKWARD_WEIGHTS ? 0 : e.filters) +
                      (pass == KS_FORWARD ? 0 : e.output);
        total.flops += 2 * e.output * e.filters / (double)c.out_channels;
        total.bytes += read * (double)ks_precision_input_bytes(c.precision) +
                       written[pass] * (double)written_bytes;
    }
    return total;
}

const struct ks_workload ks_conv_workload = {
    .name = "conv",
    .summary = "2-D convolution on cuDNN or oneDNN (CPU)",
    .params = params,
    .devices = KS_ON_CPU | KS_ON_GPU,
    .check = check,
    .work = work,
};
