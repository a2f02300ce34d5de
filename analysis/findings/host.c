/* The GPU waits for the host. waits.c finds how long and where; this puts it into words. */
#include "analysis/findings/rule.h"
#include "analysis/findings/waits.h"
#include "core/text.h"

#include <math.h>

/* A change of the wait counts from this share of base's time, which is what a single capture's
 * verdict needs, and this share of the difference. Without a verdict, it and the change of work
 * that offsets it must each be `offsetting_share` of base's time. */
static const double material_share = 0.05, of_difference = 0.2, offsetting_share = 0.15;
/* Of two whole captures of the same work, one idles for this much more of its length. */
static const double idler_share = 0.25;

static const char *const side_names[] = {"Base", "Test"};

static bool is_launch_bound(const struct ks_wait *wait)
{
    return wait->basis == KS_WAIT_CALL || wait->basis == KS_WAIT_ENQUEUE ||
           (wait->short_kernels && !wait->place.loads_data);
}

static const char *state_of(const struct ks_wait *wait)
{
    return is_launch_bound(wait) ? "launch-bound" : "host-bound";
}

/* Evidence that has another reading. */
static bool is_doubtful(const struct ks_wait *wait)
{
    return wait->basis == KS_WAIT_CAPTURE || wait->basis == KS_WAIT_ENQUEUE || wait->devices > 1;
}

static void say_place(struct ks_buf *out, const char *lead, const struct ks_wait_place *place)
{
    if (place->name)
        ks_buf_printf(out, " %s %s of that time %s %s.", lead, ks_say_share(place->share).text,
                      place->before ? "it waits for the launches of" : "the host is in",
                      ks_say_name(place->name).text);
}

/* Follows "The run", "Base" or "Test". */
static void say_wait(struct ks_buf *out, const struct ks_wait *wait, bool with_place)
{
    ks_buf_printf(out, " %s %s: ", is_doubtful(wait) ? "looks" : "is", state_of(wait));
    struct ks_phrase share = ks_say_share(wait->share),
                     span = ks_say_ns(wait->span_ns / wait->devices);
    if (wait->basis == KS_WAIT_ENQUEUE)
        ks_buf_printf(out,
                      "the host takes %s to enqueue an inference and the GPU %s to compute it, "
                      "so the GPU may be waiting for launches.",
                      ks_say_ns(wait->enqueue_ns).text, span.text);
    else if (wait->basis == KS_WAIT_EVENTS)
        ks_buf_printf(out,
                      "a call takes %s on the GPU, but calls in a row take %s each. %s of a "
                      "timing by events or by the host would be launching.",
                      ks_say_ns(wait->span_ns - wait->idle_ns).text, span.text, share.text);
    else if (wait->basis == KS_WAIT_CALL)
        ks_buf_printf(out, "%s of a call's %s is gaps between its kernels.", share.text, span.text);
    else if (wait->basis == KS_WAIT_CAPTURE)
        ks_buf_printf(out, "the GPU idles for %s of the capture, any start-up and pauses included.",
                      share.text);
    else
        ks_buf_printf(out, "the %s for %s of an iteration's %s.",
                      wait->devices > 1 ? "GPUs wait for the host or each other"
                                        : "GPU waits for the host",
                      share.text, span.text);
    if (is_launch_bound(wait) && wait->basis <= KS_WAIT_CAPTURE)
        ks_buf_printf(out, " Its %.0f kernels take only %s on average.", wait->launches,
                      ks_say_ns(wait->kernel_ns).text);
    if (with_place)
        say_place(out, "For", &wait->place);
}

static void advise(struct ks_finding *out, const struct ks_wait *wait,
                   const struct ks_wait_place *place, const struct ks_run *run)
{
    if (ks_is_driven(&run->head)) {
        ks_buf_printf(&out->next, "Raise the batch, or compare with %s.",
                      ks_text_is(run->head.workload, "tensorrt") &&
                              !json_is_true(json_object_get(run->head.params, "cuda_graph"))
                          ? "cuda_graph=true"
                          : "metric=kernel, which leaves the host out");
        return;
    }
    ks_buf_puts(
        &out->next,
        wait->basis == KS_WAIT_ENQUEUE ? "Run trtexec with --useCudaGraph, and compare."
        : place->loads_data
            ? "Feed it one batch that is already on the GPU to see the most to gain; "
              "then add loader workers, pinned memory and prefetching."
        : wait->basis == KS_WAIT_CAPTURE ? "Mark the iterations, to leave start-up and pauses out."
        : is_launch_bound(wait) ? "Give each launch more work, fuse kernels, or replay them as a "
                                  "CUDA graph."
                                : "Shorten the host's work there or overlap it with the GPU's, and "
                                  "look for calls that synchronise.");
    if (ks_text_is(run->head.source, "import") && wait->basis == KS_WAIT_ITERATIONS)
        ks_buf_puts(&out->next, " A profiler slows the host, so time it without one too.");
}

static json_t *place_to_json(const struct ks_wait_place *place)
{
    if (!place->name)
        return json_null();
    return json_pack("{ss ss so}", "name", place->name, "relation",
                     place->before ? "before" : "inside", "share", ks_json_from_real(place->share));
}

static json_t *wait_to_json(const struct ks_wait *wait)
{
    return json_pack(
        "{ss? ss? so so so so so so so}", "state", wait->bound ? state_of(wait) : NULL, "basis",
        ks_wait_basis_names[wait->basis], "idle_ns", ks_json_from_ns(wait->idle_ns), "span_ns",
        ks_json_from_ns(wait->span_ns), "idle_share", ks_json_from_real(wait->share), "launches",
        ks_json_from_real(wait->launches), "mean_kernel_ns", ks_json_from_ns(wait->kernel_ns),
        "enqueue_ns", ks_json_from_ns(wait->enqueue_ns), "range", place_to_json(&wait->place));
}

/* A capture's idling is no iteration's. */
static double stake_of(const struct ks_wait *wait)
{
    return wait->bound && wait->basis != KS_WAIT_CAPTURE ? wait->idle_ns / wait->devices : NAN;
}

void ks_find_host_bound(struct ks_finding *out, const struct ks_breakdown *of)
{
    struct ks_wait wait;
    out->message.no_memory |= !ks_wait_of(&wait, of);
    if (!wait.bound)
        return;
    ks_buf_puts(&out->message, "The run");
    say_wait(&out->message, &wait, true);
    advise(out, &wait, &wait.place, of->run);
    out->evidence = wait_to_json(&wait);
    out->at_stake_ns = stake_of(&wait);
}

/* A breakdown by layers leaves idling out, so it is taken again by kernels. */
static bool wait_of_side(struct ks_wait *out, const struct ks_breakdown *side)
{
    if (!isnan(side->idle_ns) || side->run->head.idle_ns < 0)
        return ks_wait_of(out, side);
    struct ks_breakdown by_kernels;
    struct ks_error unused;
    bool done =
        !ks_breakdown_of(&by_kernels, side->run, false, &unused) && ks_wait_of(out, &by_kernels);
    ks_breakdown_clear(&by_kernels);
    return done;
}

static bool wait_changed(const struct ks_explanation *of, const struct ks_wait *longer)
{
    double change_ns = fabs((double)of->accounting_ns[KS_CAUSE_IDLE]),
           delta_ns = (double)of->delta_ns;
    if (change_ns == 0 || of->profiles.doubted || !ks_wait_is_for_host(longer) ||
        longer->basis == KS_WAIT_EVENTS)
        return false;
    double base_ns = (double)ks_pair_time_ns(of->pair, 0);
    if (of->pair->verdict == KS_FASTER || of->pair->verdict == KS_SLOWER)
        return change_ns >= of_difference * fabs(delta_ns) && change_ns >= material_share * base_ns;
    double work_ns = delta_ns - (double)of->accounting_ns[KS_CAUSE_IDLE] -
                     (double)of->accounting_ns[KS_CAUSE_UNEXPLAINED];
    return fmin(change_ns, fabs(work_ns)) >= offsetting_share * base_ns;
}

/* One capture alone cannot tell waiting from start-up, but its like without that idling can. */
static bool idles_more(const struct ks_explanation *of, const struct ks_wait wait[2], int longer)
{
    return of->rows_compare && wait[0].basis == KS_WAIT_CAPTURE &&
           wait[1].basis == KS_WAIT_CAPTURE && !wait[!longer].bound &&
           ks_wait_is_for_host(&wait[longer]) &&
           wait[longer].share - wait[!longer].share >= idler_share &&
           wait[longer].idle_ns >= 2 * wait[!longer].idle_ns;
}

static void say_sides(struct ks_buf *out, const struct ks_wait wait[2], int worse, bool with_place)
{
    struct ks_phrase share[] = {ks_say_share(wait[0].share), ks_say_share(wait[1].share)};
    bool alike = wait[0].bound && wait[1].bound && wait[0].basis == wait[1].basis;
    if (alike && wait[0].basis == KS_WAIT_ITERATIONS && !is_doubtful(&wait[0]) &&
        !is_doubtful(&wait[1])) {
        bool launches = is_launch_bound(&wait[0]) && is_launch_bound(&wait[1]);
        ks_buf_printf(out, "Both runs are %s: the GPU waits for the host for %s of an iteration",
                      launches ? "launch-bound" : "host-bound", share[0].text);
        bool alike_shares = ks_text_is(share[0].text, share[1].text);
        if (!alike_shares)
            ks_buf_printf(out, " in base and %s in test", share[1].text);
        ks_buf_puts(out, ".");
        if (with_place)
            say_place(out,
                      alike_shares && wait[0].place.share == wait[1].place.share ? "For"
                      : worse                                                    ? "In test, for"
                                                                                 : "In base, for",
                      &wait[worse].place);
        return;
    }
    ks_buf_puts(out, side_names[worse]);
    say_wait(out, &wait[worse], with_place);
    if (wait[!worse].bound)
        ks_buf_printf(out, " %s %s %s too.", side_names[!worse],
                      is_doubtful(&wait[!worse]) ? "looks" : "is", state_of(&wait[!worse]));
}

static void say_change(struct ks_buf *out, const struct ks_explanation *of,
                       const struct ks_wait *longer, const struct ks_wait_place *place)
{
    double change_ns = of->cause_ns[KS_CAUSE_IDLE];
    bool whole = longer->basis == KS_WAIT_CAPTURE;
    ks_buf_join(out, " ", "In test the GPU");
    ks_buf_printf(out, " %s %s %s%s.", whole || longer->devices > 1 ? "idles" : "waits",
                  ks_say_ns(change_ns).text, change_ns > 0 ? "longer" : "less",
                  whole                               ? ", start-up and pauses included"
                  : of->pair->metric == KS_THROUGHPUT ? " an item"
                                                      : " an iteration");
    say_place(out, change_ns > 0 ? "For" : "In base, for", place);
}

void ks_find_host_bound_pair(struct ks_finding *out, const struct ks_explanation *of)
{
    struct ks_wait wait[2];
    if (!wait_of_side(&wait[0], &of->side[0]) || !wait_of_side(&wait[1], &of->side[1])) {
        out->message.no_memory = true;
        return;
    }
    int longer = of->cause_ns[KS_CAUSE_IDLE] > 0;
    bool changed = wait_changed(of, &wait[longer]);
    bool idler = !changed && !wait[longer].bound && idles_more(of, wait, longer);
    if (idler) {
        wait[longer].bound = true;
        out->message.no_memory |=
            !ks_wait_place_of(&wait[longer].place, of->side[longer].run, NULL);
    }
    bool bound = wait[0].bound || wait[1].bound;
    if (!changed && !bound)
        return;
    int worse = !wait[0].bound || (wait[1].bound && !(wait[0].share > wait[1].share));
    struct ks_wait_place place = wait[worse].place;
    if (bound)
        say_sides(&out->message, wait, worse, !changed);
    if (changed) {
        worse = longer;
        out->message.no_memory |=
            !ks_wait_place_of(&place, of->side[longer].run, of->side[!longer].run);
        say_change(&out->message, of, &wait[longer], &place);
        out->explains_ns = of->cause_ns[KS_CAUSE_IDLE];
    } else if (idler) {
        ks_buf_printf(&out->message, " In %s it idles for %s of the capture.",
                      longer ? "base" : "test", ks_say_share(wait[!longer].share).text);
    } else if (of->pair->metric > KS_THROUGHPUT && wait[worse].basis == KS_WAIT_ITERATIONS) {
        ks_buf_puts(&out->message, " Summed GPU time leaves the wait out.");
    }
    advise(out, &wait[worse], &place, of->side[worse].run);
    out->at_stake_ns = wait[1].bound ? stake_of(&wait[1]) : stake_of(&wait[0]);
    out->evidence = json_pack("{so so so}", "base", wait_to_json(&wait[0]), "test",
                              wait_to_json(&wait[1]), "range", place_to_json(&place));
}
