/* Why two runs, or their rows, cannot be set against each other. */
#include "analysis/findings/rule.h"

#include "core/text.h"

#include <math.h>

static void say_what_lacks(struct ks_buf *message, const struct ks_run *run, int side,
                           enum ks_metric metric)
{
    const struct ks_run_head *head = &run->head;
    if (ks_run_has_metric(run, metric))
        return;
    ks_buf_join(message, " ", side ? "The test run" : "The base run");
    if (head->status != KS_RUN_OK) {
        ks_buf_printf(message, " is %s: %s", ks_run_status_names[head->status],
                      head->reason ? head->reason : "no reason was recorded");
        ks_buf_puts(message, message->size && message->data[message->size - 1] == '.' ? "" : ".");
        return;
    }
    ks_buf_printf(message, " has no %s metric%s.", ks_metric_names[metric],
                  head->capture == KS_CAPTURE_EMPTY       ? ", and its capture holds no kernels"
                  : head->capture != KS_CAPTURE_TRUNCATED ? ""
                  : metric > KS_THROUGHPUT                ? ", since its capture is truncated"
                                                          : ", and its capture is truncated");
}

static void say_unequal_work(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_balance *balance = &of->pair->balance;
    double launches[2] = {balance->launches[0], balance->launches[1]};
    if (!balance->kernel[0]) {
        ks_buf_puts(&out->message,
                    "There was no memory to check that the captures hold equal work.");
        return;
    }
    double by_totals = of->side[0].ns / of->side[1].ns,
           by_work = by_totals * launches[1] / launches[0];
    ks_buf_printf(&out->message, "The captures launch %s", ks_say_name(balance->kernel[0]).text);
    if (!ks_text_is(balance->kernel[0], balance->kernel[1]))
        ks_buf_printf(&out->message, " and %s", ks_say_name(balance->kernel[1]).text);
    ks_buf_printf(&out->message, " %.0f and %.0f times, so they hold unequal work.", launches[0],
                  launches[1]);
    if (isfinite(by_totals) && by_totals > 0)
        ks_buf_printf(&out->message,
                      " Test's total is %s %s, but for each of those launches it takes %s %s.",
                      ks_say_share(1 / by_totals - 1).text, by_totals > 1 ? "lower" : "higher",
                      ks_say_share(1 / by_work - 1).text, by_work > 1 ? "less" : "more");
    ks_buf_puts(
        &out->next,
        "Capture the same number of iterations on both sides, or import each with iterations=.");
    json_object_update_new(
        out->evidence,
        json_pack("{ss ss sI sI so so}", "base_kernel", balance->kernel[0], "test_kernel",
                  balance->kernel[1], "base_launches", (json_int_t)ks_whole_ns(launches[0]),
                  "test_launches", (json_int_t)ks_whole_ns(launches[1]), "speedup_by_totals",
                  ks_json_from_real(by_totals), "speedup_by_launches", ks_json_from_real(by_work)));
}

static void say_obstacle(struct ks_finding *out, const struct ks_explanation *of,
                         enum ks_metric metric)
{
    const struct ks_pair *pair = of->pair;
    const struct ks_run_head *base = &pair->base->head, *test = &pair->test->head;
    out->evidence = json_pack("{ss ss}", "base_status", ks_run_status_names[base->status],
                              "test_status", ks_run_status_names[test->status]);
    switch (ks_pair_obstacle(pair, metric)) {
    case KS_NO_OBSTACLE:
        break;
    case KS_LACKS_METRIC:
        /* Beside a run that has no metric at all, the other's may be any. */
        if (test->status == KS_RUN_OK || base->status != KS_RUN_OK)
            say_what_lacks(&out->message, pair->base, 0, metric);
        if (base->status == KS_RUN_OK || test->status != KS_RUN_OK)
            say_what_lacks(&out->message, pair->test, 1, metric);
        break;
    case KS_NO_KERNELS:
        ks_buf_printf(&out->message, "The %s run's capture holds no kernels, and the other's does.",
                      ks_side_names[test->capture == KS_CAPTURE_EMPTY]);
        ks_buf_puts(&out->next, "Record the GPU's activity too. If that side is meant to run "
                                "without one, ask for metric=latency.");
        break;
    case KS_UNEQUAL_WORK:
        say_unequal_work(out, of);
        break;
    case KS_BATCH_UNKNOWN:
        ks_buf_puts(&out->message,
                    "Throughput counts batches here, and only one run states its batch.");
        break;
    case KS_ITERATIONS_UNKNOWN:
        ks_buf_printf(&out->message,
                      "The %s run does not say how many iterations its kernels make, and the other "
                      "does; import it with iterations=.",
                      ks_side_names[!ks_is_whole_capture(base) ||
                                    (metric == KS_LAYERS && base->layer_ns != KS_NULL)]);
        break;
    case KS_ITERATIONS_DIFFER:
        ks_buf_printf(&out->message,
                      "The programs' iterations are not the same thing: latency is by %s for base "
                      "and by %s for test, or their NVTX iteration ranges are not alike.",
                      ks_latency_method_of(pair->base), ks_latency_method_of(pair->test));
        break;
    case KS_LAYERS_INCOMPLETE:
        ks_buf_printf(&out->message, "Layers hold only %s of base's work and %s of test's.",
                      ks_say_share(ks_run_share_in_layers(pair->base)).text,
                      ks_say_share(ks_run_share_in_layers(pair->test)).text);
    }
}

void ks_find_not_comparable(struct ks_finding *out, const struct ks_explanation *of)
{
    if (of->pair->verdict == KS_INCOMPARABLE)
        say_obstacle(out, of, of->pair->metric);
}

/* A truncated capture has a finding of its own. */
void ks_find_rows_not_comparable(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_breakdown *side = of->side;
    if (of->pair->verdict == KS_INCOMPARABLE || of->rows_compare ||
        (!side[0].timed && !side[1].timed) ||
        of->pair->base->head.capture == KS_CAPTURE_TRUNCATED ||
        of->pair->test->head.capture == KS_CAPTURE_TRUNCATED)
        return;
    bool detailed[2] = {side[0].timed && side[0].kind != KS_ITEMS_TACTIC,
                        side[1].timed && side[1].kind != KS_ITEMS_TACTIC};
    if (detailed[0] != detailed[1])
        ks_buf_printf(&out->message, "Only the %s run has times for its kernels or layers.",
                      ks_side_names[detailed[1]]);
    else if (side[0].whole_capture != side[1].whole_capture)
        ks_buf_printf(&out->message,
                      "The %s run's rows are totals of its whole capture, and the other's are an "
                      "iteration's.",
                      ks_side_names[side[1].whole_capture]);
    else if (detailed[0])
        say_obstacle(out, of, KS_KERNEL);
    if (out->message.size)
        ks_buf_puts(&out->message, " So the difference is not accounted for.");
}

void ks_find_same_run(struct ks_finding *out, const struct ks_explanation *of)
{
    const struct ks_pair *pair = of->pair;
    if (pair->base->head.id != pair->test->head.id)
        return;
    ks_buf_puts(&out->message, "Both sides select the same run, so this says nothing.");
    out->evidence = json_pack("{sI}", "run", (json_int_t)pair->base->head.id);
}
