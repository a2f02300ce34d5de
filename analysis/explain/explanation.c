#include "analysis/explanation.h"

#include "analysis/explain/matching.h"
#include "analysis/explain/rows.h"
#include "core/both.h"
#include "core/text.h"

const char *const ks_matched_by_names[] = {"call",      "layer",   "sources",   "operator",
                                           "kernel",    "order",   "operation", "base_only",
                                           "test_only", "outside", "group",     NULL};
const char *const ks_cause_names[] = {"tactic_changed",
                                      "same_kernel_slower",
                                      "same_kernel_faster",
                                      "layer_changed",
                                      "work_added",
                                      "work_removed",
                                      "fusion",
                                      "conversions",
                                      "overlap",
                                      "copies",
                                      "idle",
                                      "unexplained",
                                      NULL};

static bool is_complete(const struct ks_breakdown *side)
{
    const struct ks_run_head *head = &side->run->head;
    return side->timed && head->status == KS_RUN_OK &&
           (side->kind != KS_ITEMS_KERNELS || head->capture != KS_CAPTURE_TRUNCATED);
}

static bool rows_compare(const struct ks_explanation *explanation)
{
    const struct ks_breakdown *side = explanation->side;
    enum ks_obstacle obstacle = side[0].kind == KS_ITEMS_KERNELS && side[1].kind == KS_ITEMS_KERNELS
                                    ? ks_pair_obstacle(explanation->pair, KS_KERNEL)
                                    : KS_NO_OBSTACLE;
    return is_complete(&side[0]) && is_complete(&side[1]) && obstacle <= KS_NO_KERNELS &&
           side[0].whole_capture == side[1].whole_capture &&
           (side[0].kind == KS_ITEMS_TACTIC) == (side[1].kind == KS_ITEMS_TACTIC);
}

/* A whole capture's kernels lie within its latency only where that is the whole program's. */
static bool rows_are_in_metric(const struct ks_explanation *explanation)
{
    const struct ks_pair *pair = explanation->pair;
    return pair->metric > KS_THROUGHPUT || !explanation->side[0].whole_capture ||
           ks_text_is(pair->base->head.latency_method, "wall_time");
}

static void account(struct ks_explanation *out)
{
    const struct ks_pair *pair = out->pair;
    if (pair->verdict == KS_INCOMPARABLE)
        return;
    int64_t rest_ns = out->delta_ns = ks_pair_time_ns(pair, 1) - ks_pair_time_ns(pair, 0);
    int counted = !rows_are_in_metric(out) || ks_pair_is_twins(pair) ? 0
                  : pair->metric > KS_THROUGHPUT                     ? KS_CAUSE_COPIES
                                                                     : KS_CAUSE_UNEXPLAINED;
    for (int cause = 0; cause < counted; cause++)
        rest_ns -= out->accounting_ns[cause] = ks_whole_ns(out->cause_ns[cause]);
    out->accounting_ns[KS_CAUSE_UNEXPLAINED] = rest_ns;
}

struct side {
    struct ks_explanation *of;
    int which;
};

static int break_down(void *context, struct ks_error *err)
{
    const struct side *side = context;
    const struct ks_pair *pair = side->of->pair;
    const struct ks_run *run = side->which ? pair->test : pair->base,
                        *other = side->which ? pair->base : pair->test;
    bool by_layers = pair->metric == KS_LAYERS || (run->head.layer_ns > 0 && !other->kernels.count);
    return ks_breakdown_of(&side->of->side[side->which], run, by_layers, err);
}

int ks_explain(struct ks_explanation *out, const struct ks_pair *pair, struct ks_error *err)
{
    *out = (struct ks_explanation){.pair = pair};
    if (ks_do_both((struct ks_half){break_down, &(struct side){out, 0}},
                   (struct ks_half){break_down, &(struct side){out, 1}},
                   pair->base->kernels.count + pair->base->layers.count, err))
        return -1;
    out->rows_compare = rows_compare(out);
    ks_weigh_profiles(out);
    if (ks_match_work(&out->work, out->side, err) ||
        ks_rows_sort(&out->work, out->rows_compare, err) || ks_find_causes(out, err) ||
        ks_rows_judge(&out->work, out, err))
        return -1;
    account(out);
    return 0;
}

void ks_explanation_clear(struct ks_explanation *explanation)
{
    ks_rows_clear(&explanation->work);
    for (int s = 0; s < 2; s++)
        ks_breakdown_clear(&explanation->side[s]);
}
