/* Work that both runs do, in another time: the same kernel, or a layer whose tactic is unknown. */
#include "analysis/findings/changes.h"

#include "core/text.h"

#include <math.h>

enum { MAX_NAMED = 3, MAX_WORDS_BYTES = 4096, ROOM_FOR_NAMES = 90 };

/* A row whose launches differ in number shows a kernel's speed only in those that both have. */
static bool keep_common_launches(const struct ks_changes *changes, struct ks_change *change)
{
    const double *launches = change->launches;
    double each[2] = {launches[0] * changes->of->scale[0], launches[1] * changes->of->scale[1]};
    if (!change->item[0] || !change->item[1])
        return false;
    if (ks_launched_alike(changes, change))
        return true;
    int more = each[1] > each[0];
    change->ns[more] *= each[!more] / each[more];
    change->is_part = true;
    return !changes->of->work.rows[change->row].tactic_changed;
}

static bool lacks_time(const struct ks_item *item)
{
    return !item || (item->engine_layer && item->engine_layer->mean_ns < 0);
}

/* Those that did not change are kept too, since they show the noise and how general a change is. */
static void collect(struct ks_changes *changes, bool same_kernel)
{
    const struct ks_explanation *of = changes->of;
    for (size_t i = 0; of->rows_compare && i < of->work.count; i++) {
        const struct ks_work_row *row = &of->work.rows[i];
        struct ks_change change = ks_change_of_row(of, i);
        if (lacks_time(change.item[0]) || lacks_time(change.item[1]) ||
            row->matched_by == KS_BY_OUTSIDE)
            continue;
        if (!change.item[0]->kernel || !change.item[1]->kernel) {
            bool same = row->cause_ns[KS_CAUSE_LAYER_CHANGED] == 0 &&
                        (row->cause_ns[KS_CAUSE_SAME_KERNEL_SLOWER] != 0 ||
                         row->cause_ns[KS_CAUSE_SAME_KERNEL_FASTER] != 0 ||
                         ks_items_run_the_same(change.item[0], change.item[1]));
            if (same == same_kernel && !row->tactic_changed && row->cause_ns[KS_CAUSE_FUSION] == 0)
                ks_changes_add(changes, change);
        } else if (same_kernel && !(row->tactic_changed && row->matched_by == KS_BY_CALL)) {
            size_t kept = changes->count;
            ks_changes_add_kernels(changes, i);
            for (size_t k = kept; k < changes->count; k++)
                if (keep_common_launches(changes, &changes->items[k]))
                    changes->items[kept++] = changes->items[k];
            changes->count = kept;
        }
    }
}

/* How much of a row's change is not hidden behind other kernels. */
static double shown_share(const struct ks_changes *changes, const struct ks_change *change)
{
    const struct ks_row_side *side = changes->of->work.rows[change->row].side;
    double summed_ns = ks_change_ns(changes, &(struct ks_change){.ns = {side[0].ns, side[1].ns}});
    double net_ns =
        ks_change_ns(changes, &(struct ks_change){.ns = {side[0].net_ns, side[1].net_ns}});
    return changes->of->pair->metric > KS_THROUGHPUT || summed_ns == net_ns
               ? 1
               : fmin(fmax(net_ns / summed_ns, 0), 1);
}

struct found {
    struct ks_change all;
    const struct ks_change *named[MAX_NAMED];
    size_t count;
    double shown_ns, clock_ns;
    bool alike, one_kernel;
};

static struct found find(struct ks_finding *out, const char *key, struct ks_changes *changes,
                         int sign, double allowed)
{
    struct found found = {.alike = ks_changes_judge(changes, sign, allowed), .one_kernel = true};
    for (size_t i = 0; i < changes->count; i++) {
        const struct ks_change *change = &changes->items[i];
        if (!change->real)
            continue;
        double clock_ns = change->ns[0] * changes->of->scale[0] * (allowed - 1);
        if (found.count < MAX_NAMED)
            found.named[found.count] = change;
        found.one_kernel &=
            ks_text_is(ks_item_tactic(change->item[0]), ks_item_tactic(found.named[0]->item[0]));
        found.shown_ns += (ks_change_ns(changes, change) - clock_ns) * shown_share(changes, change);
        found.clock_ns += clock_ns;
        for (int s = 0; s < 2; s++)
            found.all.ns[s] += change->ns[s];
        if (found.count++ < KS_MAX_LISTED)
            json_object_set_new(ks_list_change(out, key, changes, change), "changes",
                                ks_launch_changes(NULL, change));
    }
    return found;
}

/* Appends such as "A 5.93x, B 3.39x and 4 more". */
static void say_named(struct ks_buf *out, const struct ks_changes *changes,
                      const struct found *found, bool with_kernels)
{
    size_t said = 0, start = out->size;
    for (; said < found->count && said < MAX_NAMED && out->size - start < ROOM_FOR_NAMES; said++) {
        const struct ks_item *item = found->named[said]->item[0];
        ks_buf_puts(out, !said ? "" : said + 1 == found->count ? " and " : ", ");
        if (with_kernels)
            ks_buf_printf(out, "%s%s", ks_say_name(ks_item_tactic(item)).text,
                          item->layer ? " in " : "");
        ks_buf_printf(out, "%s%s%s", item->layer ? ks_say_label(item->layer).text : "",
                      item->layer || with_kernels ? " " : "",
                      ks_say_factor(ks_change_ratio(changes, found->named[said])).text);
    }
    if (said < found->count)
        ks_buf_printf(out, " and %zu more", found->count - said);
}

static void say_circumstances(struct ks_finding *out, const struct ks_changes *changes,
                              const struct found *found)
{
    struct ks_buf launch = KS_BUF(MAX_WORDS_BYTES);
    json_decref(ks_launch_changes(&launch, found->named[0]));
    if (launch.size)
        ks_buf_printf(&out->message, " %s: %s.",
                      found->count > 1 ? "Changed in the largest" : "Changed with it", launch.data);
    bool other_problem = ks_say_other_problem(out, changes->of->pair);
    if (found->alike && !found->one_kernel && !other_problem && !launch.size) {
        ks_buf_puts(&out->message,
                    " That points at the device or a setting of the whole run, not at one kernel.");
        const struct ks_pair *pair = changes->of->pair;
        ks_buf_printf(&out->next,
                      "Check the clocks, the precision and what else used the device, and %s.",
                      ks_runs_are_paired(pair->base, pair->test) ? "run the job again"
                                                                 : "run both as arms of one job");
    }
    ks_buf_free(&launch);
}

static void say_same_kernel(struct ks_buf *out, const struct ks_changes *changes,
                            const struct found *found, const char *way)
{
    const struct ks_item *first = found->named[0]->item[0];
    const char *each = changes->of->scale[0] != changes->of->scale[1] ? " an item" : "";
    struct ks_phrase kernel = ks_say_name(ks_item_tactic(first)),
                     factor = ks_say_factor(ks_change_ratio(changes, &found->all)),
                     times = ks_say_times(found->all.ns);
    if (found->count == 1) {
        ks_buf_printf(out, "The same kernel, %s, is %s %s%s%s%s (%s).", kernel.text, factor.text,
                      way, each, first->layer ? " in " : "",
                      first->layer ? ks_say_label(first->layer).text : "", times.text);
        return;
    }
    if (found->one_kernel)
        ks_buf_printf(out, "The same kernel, %s, is %s%s in %zu %s (%s): ", kernel.text, way, each,
                      found->count, first->layer ? "layers" : "places", times.text);
    else if (found->alike)
        ks_buf_printf(out,
                      "%zu of the %zu kernels that both runs use are %s alike, about %s%s (%s).",
                      found->count, changes->count, way, factor.text, each, times.text);
    else
        ks_buf_printf(out,
                      "%zu of the %zu kernels that both runs use are %s%s (%s): ", found->count,
                      changes->count, way, each, times.text);
    if (found->alike && !found->one_kernel)
        return;
    say_named(out, changes, found, !found->one_kernel);
    ks_buf_puts(out, ".");
}

static void find_same_kernel(struct ks_finding *out, const struct ks_explanation *of, int sign)
{
    enum ks_cause cause = sign > 0 ? KS_CAUSE_SAME_KERNEL_SLOWER : KS_CAUSE_SAME_KERNEL_FASTER;
    if (of->cause_ns[cause] == 0)
        return;
    /* A kernel that is bound by arithmetic follows the clock fully, and others less. */
    double allowed = sign * of->clock_ns > 0 ? (double)of->pair->base->head.sm_mhz.median /
                                                   (double)of->pair->test->head.sm_mhz.median
                                             : 1;
    struct ks_changes changes = ks_changes_of(of);
    collect(&changes, true);
    struct found found = find(out, "kernels", &changes, sign, allowed);
    if (found.count) {
        double change_ns = ks_change_ns(&changes, &found.all);
        say_same_kernel(&out->message, &changes, &found, sign > 0 ? "slower" : "faster");
        say_circumstances(out, &changes, &found);
        if (ks_is_material(&changes, found.clock_ns))
            ks_buf_printf(&out->message, " The clock explains %s of that.",
                          ks_say_ns(found.clock_ns).text);
        else if (fabs(found.shown_ns) < fabs(change_ns) / 2)
            ks_buf_puts(&out->message, " Most of that is hidden behind concurrent kernels.");
        ks_add_evidence(out, json_pack("{sI sI so so so sb}", "count", (json_int_t)found.count,
                                       "of", (json_int_t)changes.count, "base_ns",
                                       ks_json_from_ns(found.all.ns[0]), "test_ns",
                                       ks_json_from_ns(found.all.ns[1]), "clock_ns",
                                       ks_json_from_ns(allowed != 1 ? found.clock_ns : NAN),
                                       "alike", found.alike));
        ks_claim(out, of, cause, found.shown_ns);
    }
    ks_changes_clear(&changes, out);
}

void ks_find_same_kernel_slower(struct ks_finding *out, const struct ks_explanation *of)
{
    find_same_kernel(out, of, 1);
}

void ks_find_same_kernel_faster(struct ks_finding *out, const struct ks_explanation *of)
{
    find_same_kernel(out, of, -1);
}

void ks_find_layer_changed(struct ks_finding *out, const struct ks_explanation *of)
{
    static const char *const ways[] = {"faster", "slower"};
    struct ks_changes changes = ks_changes_of(of);
    if (of->side[0].kind == KS_ITEMS_LAYERS || of->side[1].kind == KS_ITEMS_LAYERS)
        collect(&changes, false);
    double shown_ns = 0;
    for (int i = 0; i < 2; i++) {
        int slower = (of->cause_ns[KS_CAUSE_LAYER_CHANGED] > 0) != i;
        struct found found = find(out, "layers", &changes, slower ? 1 : -1, 1);
        if (!found.count)
            continue;
        ks_buf_printf(&out->message, "%s%zu of %s %s %s%s%s%s (%s): ", out->message.size ? " " : "",
                      found.count, ks_say_count((double)changes.count, "layer").text,
                      found.count == 1 ? "is" : "are", ways[slower],
                      found.alike ? " alike, about " : "",
                      found.alike ? ks_say_factor(ks_change_ratio(&changes, &found.all)).text : "",
                      changes.of->scale[0] != changes.of->scale[1] ? " an item" : "",
                      ks_say_times(found.all.ns).text);
        say_named(&out->message, &changes, &found, false);
        ks_buf_puts(&out->message, ".");
        ks_add_evidence(out, json_pack("{sI s{sI so so}}", "of", (json_int_t)changes.count,
                                       ways[slower], "count", (json_int_t)found.count, "base_ns",
                                       ks_json_from_ns(found.all.ns[0]), "test_ns",
                                       ks_json_from_ns(found.all.ns[1])));
        shown_ns += found.shown_ns;
    }
    if (out->message.size) {
        if (!ks_say_other_problem(out, of->pair))
            ks_buf_puts(&out->message, " The runs do not say whether the tactics changed.");
        if (!out->next.size && !ks_pair_has_model(of->pair) &&
            ks_text_is(of->pair->base->head.workload, "onnxruntime"))
            ks_buf_puts(&out->next, "ONNX Runtime's profile names no kernels; on a GPU, trace both "
                                    "programs with kernscope trace.");
        ks_claim(out, of, KS_CAUSE_LAYER_CHANGED, shown_ns);
    }
    ks_changes_clear(&changes, out);
}
