/* Splits each row's change by cause. */
#include "analysis/explain/rows.h"

#include "core/sort.h"
#include "core/text.h"

#include <math.h>

enum likeness { UNKNOWN, SAME, DIFFERENT };

struct splitting {
    struct ks_explanation *explanation;
    const struct ks_item **items; /* room for a row's */
    double same_kernel_ns;        /* base's time in the kernels that test runs too */
};

static bool differ(const char *a, const char *b)
{
    return a && b && strcmp(a, b) != 0;
}

static enum likeness likeness(const struct ks_item *a, const struct ks_item *b)
{
    if (differ(a->runs, b->runs) ||
        (a->traits.precision && b->traits.precision && a->traits.precision != b->traits.precision))
        return DIFFERENT;
    const struct ks_layer *first = a->engine_layer, *second = b->engine_layer;
    if (first && second &&
        (differ(first->tactic_id, second->tactic_id) || differ(first->provider, second->provider)))
        return DIFFERENT;
    if (a->runs && b->runs)
        return SAME;
    if (!first || !second || !first->tactic_id || !second->tactic_id)
        return UNKNOWN;
    /* Small ids repeat from one kind of layer to the next. */
    return differ(first->type, second->type) ? DIFFERENT : SAME;
}

bool ks_items_run_the_same(const struct ks_item *a, const struct ks_item *b)
{
    return likeness(a, b) == SAME;
}

static void add_same_kernel(struct splitting *splitting, struct ks_work_row *row, double base_ns,
                            double test_ns)
{
    row->cause_ns[test_ns > base_ns ? KS_CAUSE_SAME_KERNEL_SLOWER : KS_CAUSE_SAME_KERNEL_FASTER] +=
        test_ns - base_ns;
    splitting->same_kernel_ns += base_ns;
}

static int order_of(const struct ks_item *a, const struct ks_item *b)
{
    int order = strcmp(a->name, b->name);
    return order ? order : ks_order(a->traits.precision, b->traits.precision);
}

static int by_kernel(const void *left, const void *right)
{
    return order_of(*(const struct ks_item *const *)left, *(const struct ks_item *const *)right);
}

static bool are_equal(const double counts[2])
{
    return fabs(counts[0] - counts[1]) < 1e-9 * counts[0];
}

static bool is_one_layer(const struct ks_row_side *side)
{
    for (size_t i = 1; i < side->count; i++)
        if (differ(side->items[0]->layer, side->items[i]->layer))
            return false;
    return true;
}

/* A kernel that is launched as often on both sides shows its own speed. The others are a change of
 * tactic if each side has more of some, and otherwise a change of work, or of fusion where
 * the nodes of one range now take several. */
static void split_kernels(struct splitting *splitting, struct ks_work_row *row,
                          const struct ks_row_side side[2])
{
    const double *scale = splitting->explanation->scale;
    size_t at[2] = {0};
    double uneven_ns[2] = {0}, extra_ns[2] = {0};
    bool has_extra[2] = {0};
    for (int s = 0; s < 2; s++)
        ks_sort((void *)side[s].items, side[s].count, sizeof(void *), by_kernel);
    while (at[0] < side[0].count || at[1] < side[1].count) {
        int first =
            at[0] == side[0].count ||
            (at[1] < side[1].count && order_of(side[1].items[at[1]], side[0].items[at[0]]) < 0);
        const struct ks_item *kernel = side[first].items[at[first]];
        double ns[2] = {0}, launches[2] = {0};
        for (int s = 0; s < 2; s++) {
            for (; at[s] < side[s].count && !order_of(side[s].items[at[s]], kernel); at[s]++) {
                ns[s] += side[s].items[at[s]]->ns * scale[s];
                launches[s] += side[s].items[at[s]]->launches;
            }
        }
        /* A larger batch takes either longer launches or more of them. */
        double each[2] = {launches[0] * scale[0], launches[1] * scale[1]};
        if (are_equal(launches) || are_equal(each)) {
            add_same_kernel(splitting, row, ns[0], ns[1]);
            continue;
        }
        int more = each[1] > each[0];
        has_extra[more] = true;
        extra_ns[more] += ns[more] * (1 - each[!more] / each[more]);
        for (int s = 0; s < 2; s++)
            uneven_ns[s] += ns[s];
    }
    row->tactic_changed = has_extra[0] && has_extra[1];
    if (row->tactic_changed) {
        row->cause_ns[KS_CAUSE_TACTIC_CHANGED] += uneven_ns[1] - uneven_ns[0];
        return;
    }
    bool regrouped = row->matched_by == KS_BY_SOURCES && !is_one_layer(&side[has_extra[1]]) &&
                     is_one_layer(&side[!has_extra[1]]);
    row->cause_ns[regrouped      ? KS_CAUSE_FUSION
                  : has_extra[0] ? KS_CAUSE_WORK_REMOVED
                                 : KS_CAUSE_WORK_ADDED] += extra_ns[1] - extra_ns[0];
    add_same_kernel(splitting, row, uneven_ns[0] - extra_ns[0], uneven_ns[1] - extra_ns[1]);
}

static int by_tactic(const void *left, const void *right)
{
    const struct ks_item *a = *(const struct ks_item *const *)left,
                         *b = *(const struct ks_item *const *)right;
    return strcmp(a->runs ? a->runs : "", b->runs ? b->runs : "");
}

/* Noise may change which of a row's layers is the longest. This reorders them. */
static bool run_the_same_tactics(const struct ks_row_side side[2])
{
    bool same = side[0].count == side[1].count;
    for (int s = 0; same && s < 2; s++)
        ks_sort((void *)side[s].items, side[s].count, sizeof(void *), by_tactic);
    for (size_t i = 0; same && i < side[0].count; i++)
        same = ks_items_run_the_same(side[0].items[i], side[1].items[i]);
    return same;
}

/* The same nodes in more layers: the split costs what the further layers take. That is the whole
 * change if the main layer's tactic stayed, and no more than the change if the tactic is unknown.
 */
static void split_layers(struct splitting *splitting, struct ks_work_row *row,
                         const struct ks_row_side side[2])
{
    int more = side[1].count > side[0].count;
    size_t common = side[!more].count;
    bool regrouped = row->matched_by == KS_BY_SOURCES && side[more].count > common &&
                     side[0].items[0]->engine_layer && side[1].items[0]->engine_layer;
    enum likeness alike = likeness(side[0].items[0], side[1].items[0]);
    if (!regrouped && side[more].count > 1)
        alike = run_the_same_tactics(side) ? SAME : alike == SAME ? UNKNOWN : alike;
    double ns[2] = {side[0].ns * splitting->explanation->scale[0],
                    side[1].ns * splitting->explanation->scale[1]};
    row->tactic_changed = alike == DIFFERENT;
    double change_ns = ns[1] - ns[0], fusion_ns = 0;
    for (size_t i = alike == UNKNOWN ? 1 : common; regrouped && i < side[more].count; i++)
        fusion_ns +=
            (more ? 1 : -1) * side[more].items[i]->ns * splitting->explanation->scale[more];
    if (regrouped && alike == SAME)
        fusion_ns = change_ns;
    else if (alike == UNKNOWN)
        fusion_ns = fmin(fmax(change_ns, fmin(fusion_ns, 0)), fmax(fusion_ns, 0));
    row->cause_ns[KS_CAUSE_FUSION] += fusion_ns;
    if (alike == SAME && !regrouped)
        add_same_kernel(splitting, row, ns[0], ns[1]);
    else
        row->cause_ns[row->tactic_changed ? KS_CAUSE_TACTIC_CHANGED : KS_CAUSE_LAYER_CHANGED] +=
            change_ns - fusion_ns;
}

/* Only as much of a change counts as shows in the time that the device is busy. */
static void count_overlap_once(struct ks_work_row *row, const double scale[2])
{
    const struct ks_row_side *side = row->side;
    if (side[0].net_ns == side[0].ns && side[1].net_ns == side[1].ns)
        return;
    double summed_ns = side[1].ns * scale[1] - side[0].ns * scale[0];
    double net_ns = side[1].net_ns * scale[1] - side[0].net_ns * scale[0];
    double shown = summed_ns != 0 ? fmin(fmax(net_ns / summed_ns, 0), 1) : 0;
    for (int cause = 0; cause < KS_CAUSES; cause++)
        row->cause_ns[cause] *= shown;
    row->cause_ns[KS_CAUSE_OVERLAP] = net_ns - summed_ns * shown;
}

static void split(struct splitting *splitting, struct ks_work_row *row)
{
    const struct ks_breakdown *of = splitting->explanation->side;
    const double *scale = splitting->explanation->scale;
    if (row->matched_by == KS_BY_OUTSIDE ||
        (row->matched_by == KS_BY_BASE_ONLY && ks_breakdown_is_partial(&of[1])) ||
        (row->matched_by == KS_BY_TEST_ONLY && ks_breakdown_is_partial(&of[0])))
        return;
    struct ks_row_side work[2] = {{.items = splitting->items},
                                  {.items = splitting->items + row->side[0].count}};
    for (int s = 0; s < 2; s++) {
        for (size_t i = 0; i < row->side[s].count; i++) {
            const struct ks_item *item = row->side[s].items[i];
            if (ks_item_converts(item))
                row->cause_ns[KS_CAUSE_CONVERSIONS] += (s ? 1 : -1) * item->ns * scale[s];
            else
                ks_row_side_add(&work[s], item);
        }
    }
    double change_ns = work[1].ns * scale[1] - work[0].ns * scale[0];
    if (!work[0].count || !work[1].count) {
        row->cause_ns[work[0].count ? KS_CAUSE_WORK_REMOVED : KS_CAUSE_WORK_ADDED] += change_ns;
    } else if (row->matched_by == KS_BY_CALL &&
               differ(of[0].run->head.tactic, of[1].run->head.tactic)) {
        row->tactic_changed = true;
        row->cause_ns[KS_CAUSE_TACTIC_CHANGED] += change_ns;
    } else if (work[0].items[0]->kernel && work[1].items[0]->kernel) {
        split_kernels(splitting, row, work);
    } else {
        split_layers(splitting, row, work);
    }
    if (splitting->explanation->pair->metric <= KS_THROUGHPUT)
        count_overlap_once(row, scale);
}

/* Requests that run at once lengthen the latency, but do not add to an iteration's work. */
static double items_of(const struct ks_run_head *head)
{
    double item_ns = ks_run_cost_ns(head, KS_THROUGHPUT),
           latency_ns = ks_run_cost_ns(head, KS_LATENCY);
    double stated = ks_json_real(head->figures, KS_ITEMS_FIGURE) / head->throughput;
    double batch = ks_json_real(head->params, "batch");
    if (stated >= 1 && isfinite(stated))
        return stated;
    if (item_ns <= 0 || latency_ns <= 0 || ks_json_real(head->params, "requests") > 1)
        return fmax(batch, 1);
    double implied = fmax(round(latency_ns / item_ns), 1);
    return fabs(log(implied / batch)) < log(2) ? batch : implied;
}

/* If every kernel took as many cycles as before. */
static double clock_effect(const struct ks_explanation *explanation, double same_kernel_ns)
{
    const struct ks_run_head *base = &explanation->pair->base->head,
                             *test = &explanation->pair->test->head;
    if (base->sm_mhz.median <= 0 || test->sm_mhz.median <= 0 || differ(base->device, test->device))
        return 0;
    double expected_ns =
        same_kernel_ns * ((double)base->sm_mhz.median / (double)test->sm_mhz.median - 1);
    double found_ns = explanation->cause_ns[KS_CAUSE_SAME_KERNEL_SLOWER] +
                      explanation->cause_ns[KS_CAUSE_SAME_KERNEL_FASTER];
    return expected_ns * found_ns <= 0          ? 0
           : fabs(expected_ns) < fabs(found_ns) ? expected_ns
                                                : found_ns;
}

static double change_of(double base_ns, double test_ns, const double scale[2])
{
    double change_ns = test_ns * scale[1] - base_ns * scale[0];
    return isnan(change_ns) ? 0 : change_ns;
}

int ks_find_causes(struct ks_explanation *explanation, struct ks_error *err)
{
    const struct ks_breakdown *side = explanation->side;
    enum ks_metric metric = explanation->pair->metric;
    struct splitting splitting = {
        explanation, .items = (const struct ks_item **)calloc(side[0].count + side[1].count + 1,
                                                              sizeof(void *))};
    if (!splitting.items)
        return ks_fail_memory(err);
    for (int s = 0; s < 2; s++)
        explanation->scale[s] = 1 / (metric <= KS_THROUGHPUT ? side[s].devices : 1) /
                                (metric == KS_THROUGHPUT ? items_of(&side[s].run->head) : 1);
    for (size_t i = 0; i < explanation->work.count; i++) {
        struct ks_work_row *row = &explanation->work.rows[i];
        split(&splitting, row);
        if (!explanation->rows_compare)
            memset(row->cause_ns, 0, sizeof row->cause_ns);
        for (int cause = 0; cause < KS_CAUSES; cause++)
            explanation->cause_ns[cause] += row->cause_ns[cause];
    }
    free((void *)splitting.items);
    if (!explanation->rows_compare)
        return 0;
    explanation->cause_ns[KS_CAUSE_COPIES] =
        change_of(side[0].copy_ns, side[1].copy_ns, explanation->scale);
    explanation->cause_ns[KS_CAUSE_IDLE] =
        change_of(side[0].idle_ns, side[1].idle_ns, explanation->scale);
    explanation->clock_ns = clock_effect(explanation, splitting.same_kernel_ns);
    return 0;
}
