/* Work that one run has more of: kernels or layers, conversions, and copies. */
#include "analysis/findings/changes.h"

#include "core/text.h"

#include <math.h>

/* The part of each row's work that `side` alone does. */
static void collect_extra(struct ks_changes *changes, int side, struct ks_finding *out)
{
    const struct ks_explanation *of = changes->of;
    struct ks_changes kernels = ks_changes_of(of);
    for (size_t i = 0; i < of->work.count; i++) {
        if (of->work.rows[i].cause_ns[side ? KS_CAUSE_WORK_ADDED : KS_CAUSE_WORK_REMOVED] == 0)
            continue;
        kernels.count = 0;
        ks_changes_add_kernels(&kernels, i);
        for (size_t k = 0; k < kernels.count; k++) {
            struct ks_change extra = kernels.items[k];
            double common = extra.launches[!side] * changes->of->scale[!side] /
                            (extra.launches[side] * changes->of->scale[side]);
            extra.ns[side] *= 1 - common;
            extra.ns[!side] = 0;
            if (!ks_launched_alike(changes, &extra) && extra.ns[side] > 0)
                ks_changes_add(changes, extra);
        }
    }
    ks_changes_clear(&kernels, out);
    ks_changes_sort(changes);
}

static void say_extra(struct ks_finding *out, const struct ks_changes *changes, int side)
{
    const struct ks_change *largest = changes->items;
    const char *key = side ? "added" : "removed";
    double ns = 0;
    for (size_t i = 0; i < changes->count; i++) {
        ns += largest[i].ns[side];
        if (i < KS_MAX_LISTED)
            json_object_update_new(ks_list_change(out, key, changes, &largest[i]),
                                   json_pack("{sf sf}", "base_launches", largest[i].launches[0],
                                             "test_launches", largest[i].launches[1]));
    }
    ks_add_evidence(out, json_pack("{s+ o s+ I}", key, "_ns", ks_json_from_ns(ns), key, "_count",
                                   (json_int_t)changes->count));
    const struct ks_item *item = largest->item[side];
    ks_buf_join(&out->message, " ", side ? "Test adds" : "Test drops");
    ks_buf_printf(&out->message, " %s of work", ks_say_ns(ns).text);
    if (changes->count > 1)
        ks_buf_printf(&out->message, " in %zu %ss, the largest being ", changes->count,
                      ks_item_noun(&changes->of->side[side]));
    else
        ks_buf_puts(&out->message, ": ");
    if (item->kernel && item->layer)
        ks_buf_printf(&out->message, "%s in ", ks_say_label(item->name).text);
    ks_buf_puts(&out->message, ks_say_name(ks_item_label(item)).text);
    if (largest->item[!side])
        ks_buf_printf(&out->message, ", with %s instead of %.6g",
                      ks_say_count(largest->launches[1], "launch").text,
                      round(10 * largest->launches[0]) / 10);
    if (changes->count > 1)
        ks_buf_printf(&out->message, " (%s)", ks_say_ns(largest->ns[side]).text);
    ks_buf_puts(&out->message, ".");
}

void ks_find_work_changed(struct ks_finding *out, const struct ks_explanation *of)
{
    const double ns[] = {of->cause_ns[KS_CAUSE_WORK_REMOVED], of->cause_ns[KS_CAUSE_WORK_ADDED]};
    int larger = ns[1] >= -ns[0], said = 0;
    double said_ns = 0;
    for (int i = 0; i < 2; i++) {
        int side = larger != i;
        struct ks_changes changes = ks_changes_of(of);
        if (ks_is_material(&changes, ns[side]))
            collect_extra(&changes, side, out);
        if (changes.count) {
            say_extra(out, &changes, side);
            said_ns += ns[side];
            said++;
        }
        ks_changes_clear(&changes, out);
    }
    if (said && of->side[!larger].kind == KS_ITEMS_LAYERS)
        ks_buf_puts(&out->message, " An engine may have fused such a layer into another.");
    if (said == 2 && !ks_pair_has_model(of->pair))
        ks_buf_puts(&out->next, "One may replace the other under a new name; compare with "
                                "group=operation, or put NVTX ranges around both.");
    if (said)
        ks_claim(out, of, larger ? KS_CAUSE_WORK_ADDED : KS_CAUSE_WORK_REMOVED, said_ns);
}

struct conversions {
    struct ks_change all; /* its launches count an engine's layers too */
    bool has[KS_VARIANTS];
    size_t regrouped, layers[2]; /* rows whose nodes are fused differently, and their layers */
};

static struct conversions collect_conversions(struct ks_changes *changes)
{
    const struct ks_explanation *of = changes->of;
    struct conversions found = {0};
    for (size_t i = 0; i < of->work.count; i++) {
        const struct ks_work_row *row = &of->work.rows[i];
        struct ks_change change = {.row = i};
        bool regrouped = row->cause_ns[KS_CAUSE_FUSION] != 0;
        found.regrouped += regrouped;
        for (int s = 0; s < 2; s++) {
            for (size_t k = 0; k < row->side[s].count; k++) {
                const struct ks_item *item = row->side[s].items[k];
                found.layers[s] += regrouped && !ks_item_converts(item);
                if (!ks_item_converts(item) || item->launches == 0)
                    continue;
                change.item[s] = change.item[s] ? change.item[s] : item;
                change.ns[s] += item->ns;
                found.all.ns[s] += item->ns;
                found.all.launches[s] += item->launches;
                found.has[item->traits.variant] = true;
            }
        }
        if (change.ns[0] != change.ns[1])
            ks_changes_add(changes, change);
    }
    return found;
}

static void say_conversions(struct ks_buf *out, const struct ks_explanation *of,
                            const struct conversions *found, int more)
{
    static const char *const kinds[] = {"Conversions",
                                        "Casts",
                                        "Quantisation steps",
                                        "Casts and quantisation steps",
                                        "Reformats",
                                        "Casts and reformats",
                                        "Reformats and quantisation steps",
                                        "Casts, reformats and quantisation steps"};
    const double *ns = found->all.ns, *count = found->all.launches;
    const char *noun = of->side[more].kind == KS_ITEMS_LAYERS ? "layer" : "launch";
    const char *kind = kinds[found->has[KS_VARIANT_CAST] + 2 * found->has[KS_VARIANT_QUANTIZE] +
                             4 * found->has[KS_VARIANT_REFORMAT]];
    bool in_step = count[more] >= count[!more] && ns[more] > ns[!more];
    if (count[!more] == 0)
        ks_buf_printf(out, "%s are %s: %s (%s), where %s has none.", kind, more ? "added" : "gone",
                      ks_say_count(count[more], noun).text, ks_say_ns(ns[more]).text,
                      more ? "base" : "test");
    else if (count[0] == count[1])
        ks_buf_printf(out, "%s went from %s, in %s on each side.", kind, ks_say_times(ns).text,
                      ks_say_count(count[0], noun).text);
    else
        ks_buf_printf(out, "%s %s from %s (%s) to %s (%s).", kind,
                      !in_step ? "went"
                      : more   ? "grew"
                               : "shrank",
                      ks_say_count(count[0], noun).text, ks_say_ns(ns[0]).text,
                      ks_say_count(count[1], noun).text, ks_say_ns(ns[1]).text);
}

static void say_cost(struct ks_buf *out, const struct ks_changes *changes, double growth_ns)
{
    double gain_ns = growth_ns;
    for (int cause = 0; cause < KS_CAUSE_COPIES; cause++)
        gain_ns -= changes->of->cause_ns[cause];
    if (growth_ns < 0)
        ks_buf_printf(out, " So base has %s of overhead that test avoids.",
                      ks_say_ns(growth_ns).text);
    else if (gain_ns <= 0 || !ks_is_material(changes, gain_ns))
        ks_buf_printf(out, " That costs %s.", ks_say_ns(growth_ns).text);
    else
        ks_buf_printf(out, " That costs %s, %s%s the %s that the rest gained.",
                      ks_say_ns(growth_ns).text,
                      growth_ns > gain_ns ? "more" : ks_say_share(growth_ns / gain_ns).text,
                      growth_ns > gain_ns ? " than" : " of", ks_say_ns(gain_ns).text);
}

static void list_conversions(struct ks_finding *out, struct ks_changes *changes, double growth_ns)
{
    const struct ks_explanation *of = changes->of;
    ks_changes_sort(changes);
    for (size_t i = 0; i < changes->count; i++)
        if (ks_change_ns(changes, &changes->items[i]) * growth_ns > 0 &&
            !ks_list_change(out, "conversions", changes, &changes->items[i]))
            break;
    for (size_t i = 0; i < of->work.count; i++) {
        struct ks_change change = of->work.rows[i].cause_ns[KS_CAUSE_FUSION] != 0
                                      ? ks_change_of_row(of, i)
                                      : (struct ks_change){0};
        if (change.item[0] && !ks_list_change(out, "fusions", changes, &change))
            break;
    }
}

void ks_find_conversion_overhead(struct ks_finding *out, const struct ks_explanation *of)
{
    struct ks_changes changes = ks_changes_of(of);
    double converting_ns = of->cause_ns[KS_CAUSE_CONVERSIONS],
           fusion_ns = of->cause_ns[KS_CAUSE_FUSION];
    if (!ks_is_material(&changes, converting_ns) && !ks_is_material(&changes, fusion_ns) &&
        !ks_is_material(&changes, converting_ns + fusion_ns))
        return;
    struct conversions found = collect_conversions(&changes);
    const double *count = found.all.launches;
    bool real = (count[1] - count[0]) * converting_ns > 0 ||
                (ks_rounds_bear_out(of, converting_ns) &&
                 (ks_decides_verdict(of, converting_ns) ||
                  ks_is_clear_ratio(ks_change_ratio(&changes, &found.all))));
    double growth_ns = (real ? converting_ns : 0) + fusion_ns;
    if (ks_is_material(&changes, growth_ns)) {
        /* One that is under a tenth of the other is left to the evidence. */
        if (real && 10 * fabs(converting_ns) >= fabs(fusion_ns))
            say_conversions(&out->message, of, &found, converting_ns > 0);
        if (10 * fabs(fusion_ns) >= fabs(growth_ns - fusion_ns)) {
            ks_buf_join(&out->message, " ", "Fusion");
            ks_buf_printf(&out->message, " %s: the same nodes run as %s instead of %zu.",
                          found.layers[1] > found.layers[0]   ? "was lost"
                          : found.layers[1] < found.layers[0] ? "was gained"
                                                              : "changed",
                          ks_say_count((double)found.layers[1], "layer").text, found.layers[0]);
        }
        say_cost(&out->message, &changes, growth_ns);
        bool by_fusion = fabs(fusion_ns) > fabs(converting_ns);
        if (growth_ns < 0)
            ks_buf_puts(&out->next, "Keep what removed it, and see what is left with "
                                    "group=operation.");
        else if (by_fusion)
            ks_buf_puts(&out->next, "Look for what now stands between those nodes: a quantisation "
                                    "node, a marked output or a forced precision.");
        ks_add_evidence(out, json_pack("{sf sf so so so sI}", "base_count", count[0], "test_count",
                                       count[1], "base_ns", ks_json_from_ns(found.all.ns[0]),
                                       "test_ns", ks_json_from_ns(found.all.ns[1]), "fusion_ns",
                                       ks_json_from_ns(fusion_ns), "fusion_count",
                                       (json_int_t)found.regrouped));
        list_conversions(out, &changes, growth_ns);
        ks_claim(out, of, by_fusion ? KS_CAUSE_FUSION : KS_CAUSE_CONVERSIONS, growth_ns);
    }
    ks_changes_clear(&changes, out);
}

void ks_find_copies_changed(struct ks_finding *out, const struct ks_explanation *of)
{
    struct ks_changes changes = ks_changes_of(of);
    struct ks_change exposed = {0}, all = {0};
    for (int s = 0; s < 2; s++) {
        const struct ks_run_head *head = &of->side[s].run->head;
        exposed.ns[s] = of->side[s].copy_ns;
        all.ns[s] = (double)head->copy_ns / (double)ks_max(head->iterations, 1);
        if (of->pair->verdict != KS_INCOMPARABLE)
            changes.whole_ns = fmax(changes.whole_ns, (double)ks_pair_time_ns(of->pair, s));
    }
    double change_ns = of->cause_ns[KS_CAUSE_COPIES];
    /* The copies themselves must have changed, or else less of them is hidden, beyond doubt. */
    bool longer = ks_is_clear_ratio(ks_change_ratio(&changes, &all)) &&
                  ks_change_ns(&changes, &all) * change_ns > 0;
    if (!ks_is_material(&changes, change_ns) || !(longer || ks_decides_verdict(of, change_ns)) ||
        !ks_rounds_bear_out(of, change_ns))
        return;
    ks_buf_printf(&out->message, "Memory copies that no kernel hides went from %s %s.",
                  ks_say_times(exposed.ns).text,
                  of->side[0].whole_capture ? "in the capture" : "an iteration");
    if (change_ns < 0)
        ks_buf_puts(&out->next, "Check that test still moves the inputs and results that real use "
                                "would.");
    out->evidence =
        json_pack("{so so so so}", "base_ns", ks_json_from_ns(exposed.ns[0]), "test_ns",
                  ks_json_from_ns(exposed.ns[1]), "base_all_ns", ks_json_from_ns(all.ns[0]),
                  "test_all_ns", ks_json_from_ns(all.ns[1]));
    ks_claim(out, of, KS_CAUSE_COPIES, change_ns);
}
