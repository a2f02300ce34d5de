/* Amdahl's law: a gain in a part of the work is capped by the rest. */
#include "analysis/findings/changes.h"

#include "core/text.h"

#include <math.h>

/* Below this share of test's time, removing all the rest would gain little more. */
static const double least_untouched_share = 0.15;
/* A changed tactic is evidence of itself, so it needs only to beat a kernel's usual 10 % noise. */
static const double least_tactic_gain = 1.1;
/* What a verdict on single captures needs. */
static const double least_gain = 1.05;
/* Of the whole. Half of what is material elsewhere, since a slight gain is the very question. */
static const double least_sparse_gain = 0.005;
/* Below this the latency's ceiling is close to that of the kernels. */
static const double least_idle_share = 0.2;

struct parts {
    struct ks_change sum[2]; /* untouched and touched, as are the next */
    struct ks_operation_times operations[2];
    double touched_net_ns;
};

static bool became_sparse(const struct ks_change *change)
{
    return change->item[1] && change->item[1]->traits.sparse == 1 &&
           !(change->item[0] && change->item[0]->traits.sparse == 1);
}

/* Marks the rows that sparsity reached, whatever they gained, if they hold most of the gain. */
static bool mark_sparse(struct ks_changes *changes)
{
    struct ks_change sparse = {0};
    const struct ks_breakdown *side = changes->of->side;
    for (size_t i = 0; i < 2 * changes->count; i++)
        if (became_sparse(&changes->items[i / 2]))
            sparse.ns[i % 2] += changes->items[i / 2].ns[i % 2];
    double gain_ns = -ks_change_ns(changes, &sparse);
    double whole_gain_ns =
        -ks_change_ns(changes, &(struct ks_change){.ns = {side[0].ns, side[1].ns}});
    if (!(1 / ks_change_ratio(changes, &sparse) >= least_gain) || 2 * gain_ns < whole_gain_ns ||
        !(gain_ns >= least_sparse_gain * changes->whole_ns))
        return false;
    for (size_t i = 0; i < changes->count; i++)
        changes->items[i].real = became_sparse(&changes->items[i]);
    return true;
}

/* Marks the rows that gained, and those whose precision or tactic changed with a lesser gain. */
static void mark_gains(struct ks_changes *changes)
{
    const struct ks_explanation *of = changes->of;
    bool any = false;
    ks_changes_judge(changes, -1,
                     of->clock_ns < 0 ? (double)of->pair->base->head.sm_mhz.median /
                                            (double)of->pair->test->head.sm_mhz.median
                                      : 1);
    for (size_t i = 0; i < changes->count; i++)
        any |= changes->items[i].real;
    for (size_t i = 0; any && i < changes->count; i++) {
        struct ks_change *change = &changes->items[i];
        change->real |=
            !change->item[1] || (of->work.rows[change->row].tactic_changed &&
                                 !ks_items_run_the_same(change->item[0], change->item[1]) &&
                                 1 / ks_change_ratio(changes, change) >= least_tactic_gain);
    }
}

/* Each kernel that both sides launch alike becomes a change of its own, and `rest` keeps the
 * others.
 */
static void split_off_shared(struct ks_changes *changes, struct ks_change *rest)
{
    size_t first = changes->count, kept = first;
    double longest_ns[2] = {0};
    ks_changes_add_kernels(changes, rest->row);
    for (size_t i = first; i < changes->count; i++) {
        struct ks_change kernel = changes->items[i];
        bool shared = ks_launched_alike(changes, &kernel);
        for (int s = 0; s < 2; s++) {
            rest->ns[s] -= shared ? kernel.ns[s] : 0;
            if (!shared && kernel.ns[s] > longest_ns[s]) {
                longest_ns[s] = kernel.ns[s];
                rest->item[s] = kernel.item[s];
            }
        }
        if (shared && kernel.ns[0] > 0)
            changes->items[kept++] = kernel;
    }
    changes->count = kept;
    rest->is_part = kept > first;
    rest->ns[1] = fmax(rest->ns[1], 0);
}

/* Work that only test has is no part of base's time. */
static void collect(struct ks_changes *changes)
{
    const struct ks_work_rows *work = &changes->of->work;
    for (size_t i = 0; i < work->count; i++) {
        const struct ks_row_side *side = work->rows[i].side;
        struct ks_change change = {
            i, {ks_side_lead(&side[0]), ks_side_lead(&side[1])}, .ns = {side[0].ns, side[1].ns}};
        if (side[0].count > 1 && side[1].count && change.item[0]->kernel && change.item[1]->kernel)
            split_off_shared(changes, &change);
        if (change.ns[0] >= 1)
            ks_changes_add(changes, change);
    }
}

static struct parts parts_of(const struct ks_changes *changes)
{
    struct parts parts = {0};
    for (size_t i = 0; i < changes->count; i++) {
        const struct ks_change *change = &changes->items[i];
        ks_operation_times_add(&parts.operations[change->real], change);
        for (int s = 0; s < 2; s++)
            parts.sum[change->real].ns[s] += change->ns[s];
        const struct ks_row_side *base = changes->of->work.rows[change->row].side;
        parts.touched_net_ns += change->real * change->ns[0] * base->net_ns / base->ns;
    }
    ks_operation_times_sort(&parts.operations[0], false);
    ks_operation_times_sort(&parts.operations[1], true);
    return parts;
}

/* Lists the longest untouched rows, and returns the longest of the operation. */
static const struct ks_change *
list_untouched(struct ks_finding *out, const struct ks_changes *changes, const char *operation)
{
    const struct ks_change *longest[KS_MAX_LISTED + 1], *of_operation = NULL;
    size_t count = 0;
    for (const struct ks_change *each = changes->items; each < changes->items + changes->count;
         each++) {
        if (each->real)
            continue;
        size_t at = count;
        for (; at && longest[at - 1]->ns[0] < each->ns[0]; at--)
            longest[at] = longest[at - 1];
        longest[at] = each;
        count += count < KS_MAX_LISTED;
        if ((!of_operation || each->ns[0] > of_operation->ns[0]) &&
            !strcmp(ks_change_operation(each), operation))
            of_operation = each;
    }
    for (size_t i = 0; i < count; i++)
        ks_list_change(out, "untouched", changes, longest[i]);
    return of_operation;
}

static const char *other_than(const char *gained, const struct ks_operation_time *operation)
{
    return ks_text_is(gained, operation->name) ? "the other " : "";
}

/* `gained` is the operation that the gain was said to be in, or NULL. */
static void say_untouched(struct ks_finding *out, const struct ks_changes *changes,
                          const struct ks_operation_times *rest, const char *gained)
{
    const struct ks_operation_time *top = rest->each;
    const struct ks_change *longest = list_untouched(out, changes, top->name);
    if (!longest)
        return;
    const struct ks_item *item = longest->item[0];
    struct ks_phrase name = ks_say_label(longest->is_part ? item->name : ks_item_label(item));
    double whole_ns = changes->of->side[0].ns;
    if (ks_is_classified(top))
        ks_buf_printf(&out->message, " The largest untouched work is %s%s (%s, led by %s)",
                      other_than(gained, top), ks_say_operation(top->name),
                      ks_say_share(top->ns[0] / whole_ns).text, name.text);
    else
        ks_buf_printf(&out->message, " The largest untouched work is %s (%s)", name.text,
                      ks_say_share(longest->ns[0] / whole_ns).text);
    if (rest->count > 1 && ks_is_classified(&top[1]) && 4 * top[1].ns[0] >= top->ns[0])
        ks_buf_printf(&out->message, ", then %s%s (%s)", other_than(gained, &top[1]),
                      ks_say_operation(top[1].name), ks_say_share(top[1].ns[0] / whole_ns).text);
    ks_buf_puts(&out->message, ".");
    ks_buf_printf(&out->next, "Work on %s%s%s next: it bounds any further gain.",
                  ks_is_classified(top) ? "the time in " : "", other_than(gained, top),
                  ks_is_classified(top) ? ks_say_operation(top->name) : name.text);
}

/* NaN unless base's GPU idles for much of an iteration. */
static double latency_ceiling(const struct ks_breakdown *base, double touched_net_ns)
{
    double latency_ns = ks_run_cost_ns(&base->run->head, KS_LATENCY) * base->devices;
    return !base->whole_capture && latency_ns > touched_net_ns &&
                   base->idle_ns >= least_idle_share * latency_ns
               ? latency_ns / (latency_ns - touched_net_ns)
               : NAN;
}

static void describe(struct ks_finding *out, const struct ks_changes *changes,
                     const struct parts *parts, bool sparse)
{
    const struct ks_explanation *of = changes->of;
    const struct ks_change *rest = &parts->sum[0], *touched = &parts->sum[1];
    const struct ks_operation_time *top = parts->operations[1].each;
    double whole_ns = of->side[0].ns, share = touched->ns[0] / whole_ns;
    double ceiling = whole_ns / rest->ns[0], ratio = ks_change_ratio(changes, touched);
    double of_latency = latency_ceiling(&of->side[0], parts->touched_net_ns);
    ks_buf_printf(&out->message, "%s %s of base's %s time",
                  sparse ? "Sparse kernels took over" : "The gain is in", ks_say_share(share).text,
                  ks_item_noun(&of->side[0]));
    bool named = !sparse && ks_is_classified(top) && 2 * top->ns[0] > touched->ns[0];
    if (named)
        ks_buf_printf(&out->message, " (%s%s)", top->ns[0] < 0.9 * touched->ns[0] ? "mostly " : "",
                      ks_say_operation(top->name));
    ks_buf_printf(&out->message, ", now %s, which puts a ceiling of %s on the speed-up",
                  ratio > 0 ? ks_say_speed(ratio).text : "gone", ks_say_factor(ceiling).text);
    if (!isnan(of_latency))
        ks_buf_printf(&out->message, " (%s in latency, as the GPU idles)",
                      ks_say_factor(of_latency).text);
    ks_buf_puts(&out->message, ".");
    ks_add_evidence(
        out,
        json_pack("{so so so so so so so sb so so}", "share", ks_json_from_real(share), "ceiling",
                  ks_json_from_real(ceiling), "latency_ceiling", ks_json_from_real(of_latency),
                  "speedup", ks_json_from_real(whole_ns / of->side[1].ns), "touched_speedup",
                  ks_json_from_real(1 / ratio), "touched_ns", ks_json_from_ns(touched->ns[0]),
                  "untouched_ns", ks_json_from_ns(rest->ns[0]), "sparse", sparse,
                  "touched_operations", ks_operation_times_json(&parts->operations[1], of),
                  "untouched_operations", ks_operation_times_json(&parts->operations[0], of)));
    say_untouched(out, changes, &parts->operations[0], named ? top->name : NULL);
    out->at_stake_ns = rest->ns[0] * changes->of->scale[0];
}

/* A share means nothing of a partial list or a noisy profile, nor between iterations of different
 * sizes. */
void ks_find_capped_gain(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_breakdown *side = of->side;
    struct ks_changes changes = ks_changes_of(of);
    if (!of->rows_compare || of->profiles.noisy || side[1].ns >= side[0].ns ||
        changes.of->scale[0] != changes.of->scale[1] || of->work.rows->matched_by == KS_BY_CALL ||
        ks_breakdown_is_partial(&side[0]) || ks_breakdown_is_partial(&side[1]))
        return;
    collect(&changes);
    bool sparse = mark_sparse(&changes);
    if (!sparse)
        mark_gains(&changes);
    struct parts parts = parts_of(&changes);
    const struct ks_change *rest = &parts.sum[0], *touched = &parts.sum[1];
    /* If the rest gained much too, the gain is not confined to a part. */
    bool confined = ks_change_ns(&changes, touched) <= 2 * ks_change_ns(&changes, rest) &&
                    (sparse || ks_is_clear_ratio(ks_change_ratio(&changes, touched)));
    if (touched->ns[0] > 0 && confined && rest->ns[0] >= least_untouched_share * side[1].ns)
        describe(out, &changes, &parts, sparse);
    ks_changes_clear(&changes, out);
}
