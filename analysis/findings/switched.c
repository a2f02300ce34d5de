/* The layers that run another tactic. */
#include "analysis/findings/changes.h"

#include "core/text.h"

#include <math.h>

/* Where the rows do not compare, launch counts say nothing, and only names can. */
static bool has_switched(const struct ks_explanation *of, const struct ks_change *change)
{
    const struct ks_work_row *row = &of->work.rows[change->row];
    return row->tactic_changed &&
           (of->rows_compare || row->matched_by == KS_BY_CALL ||
            (row->matched_by <= KS_BY_OPERATOR && of->side[0].kind == of->side[1].kind &&
             !ks_items_run_the_same(change->item[0], change->item[1])));
}

/* A row may hold kernels that stayed, beside those that took each other's place. */
static void narrow_to_switched(struct ks_change *change, struct ks_changes *scratch)
{
    const struct ks_work_row *row = &scratch->of->work.rows[change->row];
    if (!change->item[0]->kernel || !change->item[1]->kernel || row->matched_by == KS_BY_CALL ||
        row->side[0].count + row->side[1].count == 2)
        return;
    double longest_ns[2] = {0};
    scratch->count = 0;
    ks_changes_add_kernels(scratch, change->row);
    for (size_t i = 0; i < scratch->count; i++) {
        const struct ks_change *kernel = &scratch->items[i];
        int more = kernel->launches[1] > kernel->launches[0];
        if (ks_launched_alike(scratch, kernel)) {
            change->is_part = true;
            for (int s = 0; s < 2; s++)
                change->ns[s] = fmax(change->ns[s] - kernel->ns[s], 0);
        } else if (kernel->ns[more] > longest_ns[more]) {
            longest_ns[more] = kernel->ns[more];
            change->item[more] = kernel->item[more];
        }
    }
}

static const char *tactic_of(const struct ks_explanation *of, const struct ks_change *change,
                             int side)
{
    const struct ks_item *item = change->item[side];
    if (of->work.rows[change->row].matched_by == KS_BY_CALL &&
        !ks_text_is(of->pair->base->head.tactic, of->pair->test->head.tactic))
        return of->side[side].run->head.tactic;
    const char *tactic = ks_item_tactic(item);
    const struct ks_item *other = change->item[!side];
    if (!item->engine_layer || !other->engine_layer ||
        (tactic && !ks_text_is(tactic, ks_item_tactic(other))))
        return tactic;
    const struct ks_layer *own = item->engine_layer, *others = other->engine_layer;
    return own->tactic_id && !ks_text_is(own->tactic_id, others->tactic_id) ? own->tactic_id
           : own->provider && !ks_text_is(own->provider, others->provider)  ? own->provider
                                                                            : tactic;
}

/* Appends " from A to B", if the names tell the two apart. */
static void say_tactics(struct ks_buf *out, const struct ks_explanation *of,
                        const struct ks_change *change)
{
    const char *from = tactic_of(of, change, 0), *to = tactic_of(of, change, 1);
    if (!from || !to || ks_text_is(from, to))
        return;
    if (ks_text_is(ks_say_name(from).text, ks_say_name(to).text))
        ks_buf_printf(out, " to another variant of %s", ks_say_name(to).text);
    else
        ks_buf_printf(out, " from %s to %s", ks_say_name(from).text, ks_say_name(to).text);
}

struct totals {
    struct ks_change all;
    struct ks_operation_times operations;
    size_t switched, matched;
    double moved_ns[2]; /* gained and lost */
    bool by_layer;
};

static void collect(struct ks_changes *changes, struct totals *totals, struct ks_finding *out)
{
    const struct ks_explanation *of = changes->of;
    struct ks_changes scratch = ks_changes_of(of);
    totals->by_layer = true;
    for (size_t i = 0; i < of->work.count; i++) {
        struct ks_change change = ks_change_of_row(of, i);
        const struct ks_work_row *row = &of->work.rows[i];
        if (!change.item[0] || !change.item[1] || row->matched_by == KS_BY_OUTSIDE)
            continue;
        size_t count = change.item[0]->layer ? 1 : row->side[0].count;
        totals->matched += count;
        totals->by_layer &= change.item[0]->layer != NULL;
        if (!has_switched(of, &change))
            continue;
        double ns = row->cause_ns[KS_CAUSE_TACTIC_CHANGED];
        narrow_to_switched(&change, &scratch);
        ks_changes_add(changes, change);
        ks_operation_times_add(&totals->operations, &change);
        totals->switched += count;
        totals->moved_ns[ns > 0] += fabs(ns);
        for (int s = 0; s < 2; s++)
            totals->all.ns[s] += change.ns[s];
    }
    ks_changes_clear(&scratch, out);
    ks_operation_times_sort(&totals->operations, true);
}

/* One row's verdict, where it has one, says whether its times differ at all. */
static void say_one(struct ks_buf *out, const struct ks_changes *changes)
{
    const struct ks_explanation *of = changes->of;
    const struct ks_change *change = changes->items;
    const struct ks_work_row *row = &of->work.rows[change->row];
    if (row->matched_by == KS_BY_CALL)
        ks_buf_puts(out, "The tactic changed");
    else if (change->item[0]->layer)
        ks_buf_printf(out, "%s changed tactic", ks_say_label(change->item[0]->layer).text);
    else
        ks_buf_puts(out, "A kernel changed");
    say_tactics(out, of, change);
    if (!of->rows_compare)
        return;
    bool clear = row->verdict == KS_FASTER || row->verdict == KS_SLOWER ||
                 (change->is_part && !of->profiles.doubted) ||
                 ks_decides_verdict(of, ks_change_ns(changes, change));
    ks_buf_printf(out, ": %s%s (%s)",
                  clear ? ks_say_speed(ks_change_ratio(changes, change)).text
                        : "no clear change in time",
                  changes->of->scale[0] != changes->of->scale[1] ? " an item" : "",
                  ks_say_times(change->ns).text);
}

static void say_many(struct ks_buf *out, const struct ks_changes *changes,
                     const struct totals *totals)
{
    ks_buf_printf(out, "%zu of %zu %s", totals->switched, totals->matched,
                  totals->by_layer ? "layers changed tactic" : "kernels were replaced");
    if (!changes->of->rows_compare ||
        (changes->of->profiles.doubted && !changes->of->profiles.sign))
        return;
    const double *moved_ns = totals->moved_ns;
    double lesser_ns = fmin(moved_ns[0], moved_ns[1]);
    ks_buf_printf(out, " (%s)", ks_say_times(totals->all.ns).text);
    if (4 * lesser_ns >= fmax(moved_ns[0], moved_ns[1]) && ks_is_material(changes, lesser_ns)) {
        ks_buf_printf(out, ": some gained %s and others lost %s", ks_say_ns(moved_ns[0]).text,
                      ks_say_ns(moved_ns[1]).text);
        return;
    }
    const struct ks_operation_time *top = totals->operations.each;
    bool named = ks_is_classified(top);
    struct ks_change told =
        named ? (struct ks_change){.ns = {top->ns[0], top->ns[1]}} : totals->all;
    if (ks_is_material(changes, ks_change_ns(changes, &told)))
        ks_buf_printf(out, ": %s%s%s are %s%s", named ? "the " : "they",
                      named ? ks_say_operation(top->name) : "", named ? " among them" : "",
                      ks_say_speed(ks_change_ratio(changes, &told)).text,
                      changes->of->scale[0] != changes->of->scale[1] ? " an item" : "");
    else
        ks_buf_puts(out, ", with little effect on the time");
}

static void suggest(struct ks_buf *next, const struct ks_explanation *of, bool arithmetic)
{
    const struct ks_run_head *base = &of->pair->base->head;
    bool of_model = ks_pair_has_model(of->pair);
    if (!of_model && (!of->side[0].timed || !of->side[1].timed))
        ks_buf_puts(next, "Time the layers on both sides (trtexec --dumpProfile, benchmark_app "
                          "-pc), and import those files too.");
    else if (arithmetic)
        ks_buf_printf(next, "The arithmetic changed, so check the accuracy too.%s",
                      of->work.count > 1 ? " group=operation shows which kinds of work gained."
                                         : "");
    else if (of_model)
        ks_buf_puts(next, ks_text_is(base->workload, "tensorrt") &&
                                  ks_text_is(of->pair->test->head.workload, "tensorrt")
                              ? "Set builds=3, to tell the builder's luck from the rest."
                              : "");
    else if (base->tactic && ks_text_is(base->source, "job"))
        ks_buf_puts(next, "Run both arms with one tactic=, to tell the library's choice from the "
                          "rest; GET /runs/{id}/tactics lists the candidates.");
    else if (ks_text_is(base->workload, "tensorrt"))
        ks_buf_puts(next, "Build both engines from one timing cache (--timingCacheFile), to tell "
                          "the builder's choices from the rest.");
}

static void describe(struct ks_finding *out, const struct ks_changes *changes,
                     const struct totals *totals)
{
    const struct ks_explanation *of = changes->of;
    const struct ks_change *largest = changes->items;
    ks_add_evidence(
        out, json_pack("{sI sI so so so so so}", "count", (json_int_t)totals->switched, "of",
                       (json_int_t)totals->matched, "base_ns",
                       ks_json_from_ns(of->side[0].timed ? totals->all.ns[0] : NAN), "test_ns",
                       ks_json_from_ns(of->side[1].timed ? totals->all.ns[1] : NAN), "gained_ns",
                       ks_json_from_ns(of->rows_compare ? totals->moved_ns[0] : NAN), "lost_ns",
                       ks_json_from_ns(of->rows_compare ? totals->moved_ns[1] : NAN), "operations",
                       ks_operation_times_json(&totals->operations, of)));
    bool one = changes->count == 1 &&
               (totals->switched == 1 || of->work.rows[largest->row].matched_by == KS_BY_CALL);
    if (one)
        say_one(&out->message, changes);
    else
        say_many(&out->message, changes, totals);
    bool arithmetic =
        ks_say_turns(out, changes, of->rows_compare ? totals->operations.each->name : NULL);
    if (!one) {
        const char *layer = largest->item[0]->layer;
        ks_buf_printf(&out->message, ". %s%s%s%s switched",
                      of->rows_compare ? "The largest" : "One", layer ? ", " : "",
                      layer ? ks_say_label(layer).text : "", layer ? "," : "");
        say_tactics(&out->message, of, largest);
    }
    ks_buf_puts(&out->message, ".");
    for (size_t i = 0; i < changes->count && i < KS_MAX_LISTED; i++)
        json_object_update_new(ks_list_change(out, "layers", changes, &largest[i]),
                               json_pack("{ss? ss?}", "base_tactic", tactic_of(of, &largest[i], 0),
                                         "test_tactic", tactic_of(of, &largest[i], 1)));
    suggest(&out->next, of, arithmetic);
    ks_claim(out, of, KS_CAUSE_TACTIC_CHANGED, of->cause_ns[KS_CAUSE_TACTIC_CHANGED]);
}

void ks_find_tactic_changed(struct ks_finding *out, const struct ks_explanation *of)
{
    if (of->pair->base->head.status != KS_RUN_OK || of->pair->test->head.status != KS_RUN_OK)
        return;
    struct ks_changes changes = ks_changes_of(of);
    struct totals totals = {0};
    collect(&changes, &totals, out);
    ks_changes_sort(&changes);
    if (changes.count)
        describe(out, &changes, &totals);
    ks_changes_clear(&changes, out);
}
