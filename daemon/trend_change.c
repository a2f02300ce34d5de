/* One change of a series, as the API has it. */
#include "analysis/words.h"
#include "core/clock.h"
#include "core/text.h"
#include "daemon/trend.h"

#include <math.h>

/* The runs to compare are among so many points next to the change, and so share its circumstances.
 */
enum { NEAR_POINTS = 8, NAMED_DIFFERENCES = 4, MAX_MESSAGE_BYTES = 1 << 16 };

bool ks_trend_is_regression(const struct ks_trend *trend, const struct ks_level_change *change)
{
    return (change->ratio > 1) != (trend->metric == KS_THROUGHPUT);
}

static double value_of(const struct ks_trend *trend, const struct ks_history_run *run)
{
    double ns = run->cost_ns[trend->metric];
    return trend->metric == KS_THROUGHPUT ? (double)KS_S / ns : ns;
}

/* Of the points [first, end), the run that is nearest to the level. */
static const struct ks_history_run *nearest(const struct ks_trend *trend,
                                            const struct ks_trend_points *points, size_t first,
                                            size_t end, double level)
{
    const struct ks_history_run *best = points->typical[first].run;
    for (size_t i = first + 1; i < end; i++)
        if (fabs(log(value_of(trend, points->typical[i].run) / level)) <
            fabs(log(value_of(trend, best) / level)))
            best = points->typical[i].run;
    return best;
}

/* The last runs on either side may be the noisiest, and could show the opposite of the change. So
 * the pair is one that has its size: from just outside its range, or else from the whole levels. */
static void choose_runs(const struct ks_history_run *out[2], const struct ks_trend *trend,
                        const struct ks_trend_points *points, const struct ks_level_change *change)
{
    size_t before = (size_t)ks_max((int64_t)change->earliest - NEAR_POINTS, (int64_t)change->from),
           after = (size_t)ks_min((int64_t)change->latest + NEAR_POINTS, (int64_t)change->to);
    out[0] = nearest(trend, points, before, change->earliest, change->before);
    out[1] = nearest(trend, points, change->latest, after, change->after);
    double shown = log(value_of(trend, out[1]) / value_of(trend, out[0])) / log(change->ratio);
    if (shown > 0.75 && shown < 1.25)
        return;
    out[0] = nearest(trend, points, change->from, change->index, change->before);
    out[1] = nearest(trend, points, change->index, change->to, change->after);
}

/* Two runs alone need more than many do for a verdict, and would call a small change "same". */
static json_t *link_to(const struct ks_history_run *const runs[2], const struct ks_trend *trend,
                       const struct ks_level_change *change)
{
    double threshold = fmin(floor(500 * expm1(fabs(log(change->ratio)))) / 10,
                            ks_default_threshold_percent(KS_REPEATED));
    return json_sprintf("/api/v1/compare?base=%lld&test=%lld&metric=%s&threshold=%g",
                        (long long)runs[0]->run, (long long)runs[1]->run,
                        ks_metric_names[trend->metric], threshold);
}

static json_t *mark(const struct ks_trend_points *points, size_t point, json_t *more)
{
    json_auto_t *out = json_pack("{sI sI so so}", "index", (json_int_t)point, "run",
                                 (json_int_t)points->typical[point].run->run, "at",
                                 ks_json_from_date(points->items[point].at), "label",
                                 ks_trend_text(points->items[point].label));
    return json_object_update_new(out, more) ? NULL : json_incref(out);
}

static json_t *level(const struct ks_trend_points *points, size_t point, double value, size_t count)
{
    return mark(points, point, json_pack("{sf sI}", "value", value, "points", (json_int_t)count));
}

static json_t *bound(const struct ks_trend *trend, const struct ks_trend_points *points,
                     size_t point, struct ks_error *err)
{
    json_t *labels =
        json_copy(ks_history_object(trend->walk->history, points->typical[point].run->labels, err));
    json_object_del(labels, "run.files");
    return mark(points, point, json_pack("{so}", "labels", labels));
}

static void say_place(struct ks_buf *out, const struct ks_trend_points *points, size_t point)
{
    char scratch[KS_SCALAR_SIZE], date[KS_DATE_SIZE];
    const char *label = ks_json_scalar(points->items[point].label, scratch);
    ks_date_format(date, points->items[point].at);
    if (label)
        ks_buf_puts(out, label);
    else
        ks_buf_printf(out, "%.10s %.5s", date, date + strlen("2026-03-01T"));
}

static void say_differences(struct ks_buf *out, const json_t *changed, size_t more)
{
    size_t count = json_array_size(changed);
    ks_buf_puts(out, count ? " What changed:" : " Nothing that is recorded changed with it");
    for (size_t i = 0; i < count && i < NAMED_DIFFERENCES; i++) {
        const json_t *entry = json_array_get(changed, i);
        bool tactic = ks_text_is(ks_json_text(entry, "kind"), "tactic");
        ks_buf_printf(out, "%s %s%s", i ? "," : "", tactic ? "the tactic of " : "",
                      tactic ? ks_say_name(ks_json_text(entry, "key")).text
                             : ks_json_text(entry, "key"));
        ks_buf_puts(out, json_is_true(json_object_get(entry, "likely")) ? " most likely" : "");
        for (int side = 0; side < 2; side++) {
            char scratch[KS_SCALAR_SIZE];
            const char *text =
                ks_json_scalar(json_object_get(entry, side ? "after" : "before"), scratch);
            ks_buf_printf(out, " %s %.120s", side ? "to" : "from",
                          !text    ? "none"
                          : tactic ? ks_say_name(text).text
                                   : text);
        }
    }
    if (count > NAMED_DIFFERENCES)
        ks_buf_printf(out, " and %zu more", count - NAMED_DIFFERENCES + more);
    ks_buf_puts(out, ".");
}

static json_t *message_of(const struct ks_trend *trend, const struct ks_trend_points *points,
                          const struct ks_level_change *change, const json_t *changed, size_t more)
{
    static const char *const subjects[] = {"Latency", "Throughput", "Kernel time", "Layer time"};
    struct ks_buf text = KS_BUF(MAX_MESSAGE_BYTES);
    ks_buf_printf(&text, "%s %s by %.1f %%, ", subjects[trend->metric],
                  change->ratio > 1 ? "rose" : "fell", 100 * fabs(change->ratio - 1));
    if (trend->metric == KS_THROUGHPUT)
        ks_buf_printf(&text, "from %.5g to %.5g a second", change->before, change->after);
    else
        ks_buf_printf(&text, "from %s to %s", ks_say_ns(change->before).text,
                      ks_say_ns(change->after).text);
    ks_buf_puts(&text, change->gradual ? ", gradually between " : ", between ");
    say_place(&text, points, change->earliest - 1);
    ks_buf_puts(&text, " and ");
    say_place(&text, points, change->latest);
    ks_buf_puts(&text, ".");
    say_differences(&text, changed, more);
    if (text.data)
        ks_text_make_utf8(text.data); /* a value may be cut within a character */
    json_t *message = text.no_memory ? NULL : json_string(ks_buf_text(&text));
    ks_buf_free(&text);
    return message;
}

json_t *ks_trend_change(const struct ks_trend *trend, const struct ks_trend_points *points,
                        const struct ks_level_change *change, struct ks_error *err)
{
    json_auto_t *changed = NULL;
    size_t more;
    const struct ks_history_run *runs[2];
    if (ks_trend_differences(&changed, &more, trend, points->typical, points->items, change, NULL,
                             err))
        return NULL;
    choose_runs(runs, trend, points, change);
    json_t *out =
        json_pack("{ss sb s{so so so} so so s{so so} sO sI sI sI so so}", "direction",
                  ks_trend_is_regression(trend, change) ? "regression" : "improvement", "gradual",
                  change->gradual, "percent", "value", ks_json_from_real(100 * (change->ratio - 1)),
                  "low", ks_json_from_real(100 * (change->low - 1)), "high",
                  ks_json_from_real(100 * (change->high - 1)), "before",
                  level(points, change->index - 1, change->before, change->index - change->from),
                  "after", level(points, change->index, change->after, change->to - change->index),
                  "range", "from", bound(trend, points, change->earliest - 1, err), "to",
                  bound(trend, points, change->latest, err), "changed", changed, "changed_more",
                  (json_int_t)more, "base", (json_int_t)runs[0]->run, "test",
                  (json_int_t)runs[1]->run, "compare", link_to(runs, trend, change), "message",
                  message_of(trend, points, change, changed, more));
    if (!out)
        (void)ks_fail_memory(err);
    return out;
}
