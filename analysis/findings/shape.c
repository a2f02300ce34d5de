/* Work whose sizes keep it from using the GPU. */
#include "analysis/findings/rule.h"
#include "analysis/problem.h"
#include "analysis/roofs.h"
#include "core/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Tensor-core kernels load 16 bytes at a time. Libraries have special kernels for an image's few
 * channels. Every NVIDIA multiprocessor since Kepler has this many registers. */
enum { VECTOR_BYTES = 16, IMAGE_CHANNELS = 4, SM_REGISTERS = 65536, MAX_LISTED = 10 };
/* The affected work must be this share of the GPU's time, and this share of the latency. */
static const double least_share = 0.15, least_latency_share = 0.05;
/* Well-shaped products reach 70 to 85 % of the published roofs, so little is lost above this. A
 * share far above 1 shows that the roof was not this work's. */
static const double good_share = 0.65, highest_share = 1.15;
/* A grid is small below the first share of the multiprocessors, and uneven below the second. */
static const double small_fill = 0.5, uneven_fill = 0.7;
/* Work is thin if the bandwidth roof lies below this share of the compute roof. */
static const double thin_share = 0.25;

enum flaw { SOUND, MISALIGNED, SMALL, UNEVEN, THIN, FLAWS };
static const struct {
    const char *name, *summary, *next;
} flaws[FLAWS] = {
    [MISALIGNED] = {"misaligned", "is misaligned for tensor cores",
                    "Pad the sizes to multiples of 16 bytes, and compare the two shapes."},
    [SMALL] = {"too_small", "is too small to fill the GPU",
               "Give each launch more work: sweep the batch size, fuse small kernels, or run "
               "several streams."},
    [UNEVEN] = {"partial_wave", "leaves much of the GPU idle in its last wave",
                "Sweep the sizes nearby, or try a tactic with smaller tiles or split-K."},
    [THIN] = {"memory_bound", "is bound by memory, not arithmetic",
              "Sweep the batch size or try a narrower precision: fewer bytes help here, and faster "
              "arithmetic does not."},
};

/* One launch or call, judged. What is not known is NaN. */
struct judged {
    const struct ks_item *item; /* NULL for a run that has none */
    enum flaw flaw;
    double ns;               /* an iteration's */
    struct ks_dimension odd; /* the misaligned one, if it is known */
    int64_t multiple,
        load_bytes; /* what it should be a multiple of; what the name says is loaded */
    double blocks, fill;
    bool by_tiles; /* the blocks are the result's tiles, for want of a grid */
    struct ks_problem problem;
    double tflops, gbps, roof_tflops, roof_share;
    bool memory_binds;
};

/* The bytes that the kernel loads at a time, or 0 if its name does not say. CUTLASS counts
 * elements; kernels that copy by TMA need whole vectors. */
static int64_t named_load_bytes(const struct ks_item *item)
{
    static const char *const whole[] = {"ldg8", "ldg16", "nvjet", "sm90_xmma", "sm100_xmma", NULL};
    if (!item || !item->runs || item->traits.tensor_core != 1 ||
        !ks_op_multiplies(item->traits.op) || item->traits.precision == KS_OPERAND_FP64)
        return 0;
    const char *at = strstr(item->runs, "_align");
    long elements = at ? strtol(at + strlen("_align"), NULL, 10) : 0;
    double bytes = (double)elements * ks_operand_bytes(item->traits.precision);
    if (bytes >= 1)
        return (int64_t)fmin(bytes, VECTOR_BYTES);
    return ks_name_holds(item->runs, whole) ? VECTOR_BYTES : 0;
}

static bool is_misaligned(struct judged *it, bool whole_run)
{
    const struct ks_problem *problem = &it->problem;
    it->load_bytes = named_load_bytes(it->item);
    bool narrow = it->load_bytes && it->load_bytes < VECTOR_BYTES;
    if (problem->precision < KS_OPERAND_TF32)
        return narrow;
    it->multiple = (int64_t)(VECTOR_BYTES / ks_operand_bytes(problem->precision));
    enum ks_contiguous least = narrow           ? KS_CONTIGUOUS_SELDOM
                               : it->load_bytes ? KS_CONTIGUOUS_ALWAYS
                                                : KS_CONTIGUOUS_MOSTLY;
    for (size_t i = 0; i < KS_DIMENSIONS; i++) {
        const struct ks_dimension *dimension = &problem->dimensions[i];
        /* A few rows are a vector and a few channels an image, which have kernels of their own. */
        bool few = problem->op == KS_OP_GEMM ? dimension->size < it->multiple && !narrow &&
                                                   dimension->contiguous != KS_CONTIGUOUS_ALWAYS
                                             : dimension->size <= IMAGE_CHANNELS && !whole_run;
        if (dimension->size > 1 && !few && dimension->size % it->multiple &&
            dimension->contiguous >= least &&
            (!it->odd.name || dimension->contiguous > it->odd.contiguous))
            it->odd = *dimension;
    }
    return narrow || it->odd.name;
}

static double product_of(const struct ks_ints *sizes)
{
    double product = sizes->count ? 1 : NAN;
    for (size_t i = 0; i < sizes->count; i++)
        product *= (double)sizes->items[i];
    return product >= 1 && product < 0x1p53 ? product : NAN;
}

/* Blocks that share a multiprocessor speed up as their neighbours end, so only those that need one
 * to themselves run in whole waves. */
static enum flaw judge_grid(struct judged *it, const struct ks_roofs *roofs)
{
    const struct ks_kernel *kernel = it->item ? it->item->kernel : NULL;
    it->blocks = kernel ? product_of(&kernel->grid) : NAN;
    if ((it->by_tiles = isnan(it->blocks)) && !it->problem.at_least && !isnan(it->roof_share))
        it->blocks = it->problem.tiles;
    it->fill = it->blocks / (ceil(it->blocks / roofs->sms) * roofs->sms);
    /* A collective keeps to a few multiprocessors on purpose. */
    if (isnan(it->fill) || (it->item && it->item->traits.op == KS_OP_COMM))
        return SOUND;
    if (it->blocks <= small_fill * roofs->sms)
        return SMALL;
    bool alone = kernel && !it->by_tiles && !isnan(roofs->shared_bytes) &&
                 (2 * (double)kernel->shared_bytes > roofs->shared_bytes ||
                  2 * (double)kernel->registers * product_of(&kernel->block) > SM_REGISTERS);
    return alone && it->fill <= uneven_fill ? UNEVEN : SOUND;
}

static void place_under_roofs(struct judged *it, const struct ks_roofs *roofs, double call_ns,
                              bool sparse)
{
    const struct ks_problem *problem = &it->problem;
    int64_t tensor_core = problem->op == KS_OP_DEPTHWISE_CONV ? 0
                          : it->item                          ? it->item->traits.tensor_core
                                                              : KS_NULL;
    it->tflops = problem->at_least || !(call_ns > 0) ? NAN : problem->flops / call_ns / 1e3;
    it->gbps = isnan(it->tflops) ? NAN : problem->bytes / call_ns;
    it->roof_tflops = ks_roof_tflops(roofs, problem->precision, tensor_core, sparse);
    double compute = it->tflops / it->roof_tflops, memory = it->gbps / roofs->gbps;
    it->memory_binds = memory > compute;
    it->roof_share = isnan(memory) || isnan(compute) ? NAN : fmax(compute, memory);
}

static void judge(struct judged *it, const struct ks_roofs *roofs, bool whole_run)
{
    /* The rate alone clears work whose other roof is not known. */
    bool good = it->roof_share >= good_share || it->tflops / it->roof_tflops >= good_share;
    double reachable_tflops = it->problem.flops / it->problem.bytes * roofs->gbps / 1e3;
    bool thin = it->roof_share <= highest_share && reachable_tflops <= thin_share * it->roof_tflops;
    enum flaw grid = judge_grid(it, roofs);
    it->flaw = !good && is_misaligned(it, whole_run) ? MISALIGNED
               : !good && grid                       ? grid
               : thin                                ? THIN
                                                     : SOUND;
}

struct tally {
    struct judged largest[FLAWS];
    double ns[FLAWS], total_ns;
    size_t count[FLAWS];
    json_t *listed;
};

static json_t *from_count(double count)
{
    return isnan(count) ? json_null() : json_integer((json_int_t)fmin(count, 0x1p53));
}

static json_t *describe(const struct judged *it)
{
    const struct ks_item *item = it->item;
    return json_pack("{ss ss? ss? ss? so ss? so so so so so so so so ss?}", "problem",
                     flaws[it->flaw].name, "name", item ? item->name : NULL, "layer",
                     item ? item->layer : NULL, "shape", item ? item->shape : NULL, "time_ns",
                     ks_json_from_ns(it->ns), "dimension", it->odd.name, "size",
                     ks_json_from_int(it->odd.name ? it->odd.size : KS_NULL), "multiple",
                     ks_json_from_int(it->odd.name ? it->multiple : KS_NULL), "blocks",
                     from_count(it->by_tiles ? NAN : it->blocks), "tflops",
                     ks_json_from_real(it->tflops), "gbps", ks_json_from_real(it->gbps),
                     "flops_per_byte", ks_json_from_real(it->tflops * 1e3 / it->gbps),
                     "roof_tflops", ks_json_from_real(it->roof_tflops), "roof_share",
                     ks_json_from_real(it->roof_share), "bound",
                     isnan(it->roof_share) ? NULL
                     : it->memory_binds    ? "bandwidth"
                                           : "compute");
}

static void add(struct tally *tally, const struct judged *it)
{
    if (it->flaw == SOUND || !(it->ns > 0))
        return;
    if (!tally->count[it->flaw]++ || it->ns > tally->largest[it->flaw].ns)
        tally->largest[it->flaw] = *it;
    tally->ns[it->flaw] += it->ns;
    if (json_array_size(tally->listed) < MAX_LISTED)
        json_array_append_new(tally->listed, describe(it));
}

/* A kernel that takes most of the call's time stands for it. */
static void tally_call(struct tally *tally, const struct ks_breakdown *of,
                       const struct ks_problem *problem, const struct ks_roofs *roofs)
{
    static const char *const pruned[] = {"spars", "2:4", NULL};
    const struct ks_run_head *head = &of->run->head;
    struct judged it = {of->count && 2 * of->items->ns >= of->ns ? of->items : NULL,
                        .ns = ks_typical_ns(head), .problem = *problem};
    place_under_roofs(&it, roofs, it.ns, ks_run_mentions(head, pruned));
    judge(&it, roofs, true);
    tally->total_ns = it.ns;
    add(tally, &it);
}

static void tally_items(struct tally *tally, const struct ks_breakdown *of,
                        const struct ks_roofs *roofs)
{
    unsigned split = ks_split_operators(of);
    tally->total_ns = of->net_ns;
    for (size_t i = 0; i < of->count; i++) {
        const struct ks_item *item = &of->items[i];
        struct judged it = {item, .ns = item->net_ns, .problem = ks_problem_of_item(item)};
        it.problem.at_least = ks_item_is_split(item, split);
        place_under_roofs(&it, roofs, item->ns / item->launches, item->traits.sparse == 1);
        judge(&it, roofs, false);
        add(tally, &it);
    }
}

static void say_flaw(struct ks_buf *out, const struct judged *it, const struct ks_roofs *roofs)
{
    if (it->flaw == MISALIGNED && it->odd.name)
        ks_buf_printf(out, "%s = %lld is not a multiple of %lld, as %s needs", it->odd.name,
                      (long long)it->odd.size, (long long)it->multiple,
                      ks_operand_names[it->problem.precision]);
    else if (it->flaw == MISALIGNED)
        ks_buf_printf(out, "it loads %lld bytes at a time, not %d", (long long)it->load_bytes,
                      VECTOR_BYTES);
    else if (it->flaw == THIN)
        ks_buf_printf(out, "it does %.*f FLOP a byte, and the compute roof needs %.0f",
                      it->tflops * 1e3 < 10 * it->gbps, it->tflops * 1e3 / it->gbps,
                      it->roof_tflops * 1e3 / roofs->gbps);
    else
        ks_buf_printf(out, "%s %.0f %s%s for %.0f multiprocessors",
                      it->by_tiles ? "its result has only" : "it has", it->blocks,
                      it->by_tiles ? "tile" : "block", it->blocks == 1 ? "" : "s", roofs->sms);
    ks_buf_puts(out, ".");
    if (!(it->roof_share <= highest_share))
        return;
    double rate = it->memory_binds ? it->gbps : it->tflops,
           roof = it->memory_binds ? roofs->gbps : it->roof_tflops;
    ks_buf_printf(out, " It reaches %.*f %s, %s of the %s roof of %.*f.", rate < 1 ? 2 : rate < 100,
                  rate, it->memory_binds ? "GB/s" : "TFLOP/s", ks_say_share(it->roof_share).text,
                  it->memory_binds ? "bandwidth" : "compute", roof < 100, roof);
}

static void say(struct ks_finding *out, const struct tally *tally, enum flaw flaw, bool whole_run,
                const struct ks_roofs *roofs)
{
    const struct judged *it = &tally->largest[flaw];
    if (whole_run) {
        ks_buf_printf(&out->message, "The shape %s: ", flaws[flaw].summary);
    } else {
        const struct ks_item *item = it->item;
        bool by_operator = item->kernel && item->layer && item->shape && it->problem.op;
        ks_buf_printf(&out->message, "%s of the %s is in work that %s. In %s%s, ",
                      ks_say_share(tally->ns[flaw] / tally->total_ns).text,
                      item->kernel ? "kernel time" : "layers' time", flaws[flaw].summary,
                      tally->count[flaw] > 1 ? "the largest, " : "",
                      ks_say_name(by_operator ? item->layer : item->name).text);
    }
    say_flaw(&out->message, it, roofs);
    int64_t padded = it->odd.name ? (it->odd.size / it->multiple + 1) * it->multiple : 0;
    if (it->odd.name)
        ks_buf_printf(&out->next, "Pad %s from %lld to %lld, and compare the two shapes.",
                      it->odd.name, (long long)it->odd.size, (long long)padded);
    else
        ks_buf_puts(&out->next, flaws[flaw].next);
    out->at_stake_ns =
        tally->ns[flaw] * (whole_run && it->roof_share >= 0 ? fmax(1 - it->roof_share, 0) : 1);
    size_t count = 0;
    for (int each = 0; each < FLAWS; each++)
        count += tally->count[each];
    out->evidence = describe(it);
    json_object_update_new(
        out->evidence,
        json_pack("{so sf so so sO sI}", "affected_ns", ks_json_from_ns(tally->ns[flaw]), "share",
                  tally->ns[flaw] / tally->total_ns, "sms", from_count(roofs->sms), "roof_gbps",
                  ks_json_from_real(roofs->gbps), "work", tally->listed, "work_count",
                  (json_int_t)count));
}

static bool ran_on_gpu(const struct ks_breakdown *of, const struct ks_roofs *roofs)
{
    static const char *const tools[] = {"tensorrt", "ckprofiler", NULL};
    const struct ks_run_head *head = &of->run->head;
    if (head->device_name)
        return ks_text_starts(head->device_name, "gpu");
    bool gpu = !isnan(roofs->limit.tflops[KS_OPERAND_UNKNOWN]) ||
               ks_text_index(tools, head->workload) >= 0;
    for (size_t i = 0; !gpu && i < of->count; i++)
        gpu = of->items[i].traits.tensor_core == 1 ||
              (of->items[i].kernel && of->items[i].kernel->grid.count);
    return gpu;
}

void ks_find_poor_shape(struct ks_finding *out, const struct ks_breakdown *of)
{
    const struct ks_run_head *head = &of->run->head;
    struct ks_roofs roofs = ks_roofs_of(of->run);
    if (head->status != KS_RUN_OK || !ran_on_gpu(of, &roofs))
        return;
    json_auto_t *listed = json_array();
    struct tally tally = {.listed = listed};
    struct ks_problem problem = ks_problem_of_run(head);
    /* A model's trace may carry such parameters too, but they describe only a part of it. */
    bool whole_run = problem.op && !isnan(ks_typical_ns(head)) && (!of->count || !of->items->shape);
    if (whole_run)
        tally_call(&tally, of, &problem, &roofs);
    whole_run &= !isnan(problem.flops) || json_array_size(listed);
    if (!whole_run)
        tally_items(&tally, of, &roofs);
    enum flaw worst = MISALIGNED;
    for (int flaw = MISALIGNED; flaw < FLAWS; flaw++)
        worst = tally.ns[flaw] > tally.ns[worst] ? (enum flaw)flaw : worst;
    double ns = tally.ns[worst],
           latency_ns = of->whole_capture && !whole_run ? NAN : ks_typical_ns(head);
    if (ns > 0 && tally.total_ns > 0 && ns >= least_share * tally.total_ns &&
        !(ns < least_latency_share * latency_ns))
        say(out, &tally, worst, whole_run, &roofs);
}
