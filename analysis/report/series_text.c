#include "analysis/report/series.h"
#include "analysis/words.h"
#include "core/text.h"

#include <math.h>

/* A picture spans at least this share of its values, so that small noise looks small. */
static const double least_span = 0.1;

static void say(struct ks_buf *out, const char *lead, const char *text)
{
    ks_buf_puts(out, lead);
    ks_report_text(out, KS_FORMAT_TEXT, text ? text : "none");
}

static void say_member(struct ks_buf *out, const char *lead, const json_t *object, const char *key)
{
    char scratch[KS_SCALAR_SIZE];
    say(out, lead, ks_json_scalar(json_object_get(object, key), scratch));
}

static void say_place(struct ks_buf *out, const char *lead, const json_t *point, const char *date)
{
    char scratch[KS_SCALAR_SIZE], day[sizeof "2026-03-01"] = "";
    const char *label = ks_json_scalar(json_object_get(point, "label"), scratch),
               *at = ks_json_text(point, date);
    memcpy(day, at ? at : "", at ? strnlen(at, sizeof day - 1) : 0);
    say(out, lead, label ? label : day);
}

static void say_value(struct ks_buf *out, const char *lead, const json_t *series, double value)
{
    if (ks_text_is(ks_json_text(series, "unit"), "ns"))
        ks_buf_printf(out, "%s%s", lead, ks_say_ns(value).text);
    else
        ks_buf_printf(out, "%s%.5g/s", lead, value);
}

/* Under the first point of each new level: R for a regression and I for an improvement. */
static void draw_marks(struct ks_buf *out, const json_t *points, const json_t *changes)
{
    size_t column = 0;
    ks_buf_puts(out, "  ");
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        int64_t index = ks_json_int(json_object_get(change, "after"), "index");
        size_t at = column;
        while (at < json_array_size(points) &&
               ks_json_int(json_array_get(points, at), "index") < index)
            at++;
        if (ks_json_int(json_array_get(points, at), "index") != index)
            continue;
        ks_buf_printf(out, "%*s", (int)(at + 1 - column),
                      ks_text_is(ks_json_text(change, "direction"), "regression") ? "R" : "I");
        column = at + 1;
    }
    ks_buf_puts(out, "\n");
}

static void draw(struct ks_buf *out, const json_t *series)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const json_t *points = json_object_get(series, "points"),
                 *changes = json_object_get(series, "changes");
    const size_t bar_count = KS_COUNT(bars);
    double low = INFINITY, high = 0, steps = (double)bar_count;
    if (!json_array_size(points))
        return;
    for (size_t i = 0; i < json_array_size(points); i++) {
        low = fmin(low, ks_json_real(json_array_get(points, i), "value"));
        high = fmax(high, ks_json_real(json_array_get(points, i), "value"));
    }
    double span = fmax(high - low, least_span * high), floor = (low + high - span) / 2;
    ks_buf_puts(out, "  ");
    for (size_t i = 0; i < json_array_size(points); i++) {
        double height = steps * (ks_json_real(json_array_get(points, i), "value") - floor) / span;
        ks_buf_puts(out, bars[(size_t)fmin(fmax(height, 0), steps - 1)]);
    }
    say_value(out, "  ", series, low);
    say_value(out, " to ", series, high);
    ks_buf_puts(out, "\n");
    if (json_array_size(changes))
        draw_marks(out, points, changes);
}

static void say_summary(struct ks_buf *out, const json_t *series)
{
    const json_t *latest = json_object_get(series, "latest");
    int64_t count = ks_json_int(series, "point_count");
    say_member(out, "  ", series, "metric");
    ks_buf_printf(out, ", %lld point%s", (long long)count, count == 1 ? "" : "s");
    if (!isnan(ks_json_real(series, "noise_percent")))
        ks_buf_printf(out, ", noise %.1f %%", ks_json_real(series, "noise_percent"));
    if (json_is_object(latest)) {
        say_value(out, ", last ", series, ks_json_real(latest, "value"));
        say_place(out, " at ", latest, "at");
    }
    const char *why, *lead = "; runs left out: ";
    json_t *runs;
    json_object_foreach (json_object_get(series, "left_out"), why, runs) {
        if (!json_integer_value(runs))
            continue;
        ks_buf_printf(out, "%s%lld", lead, (long long)json_integer_value(runs));
        say(out, " ", why);
        lead = ", ";
    }
    ks_buf_puts(out, "\n");
}

void ks_report_series(struct ks_buf *out, const json_t *series)
{
    const json_t *changes = json_object_get(series, "changes"),
                 *warnings = json_object_get(series, "warnings");
    say_member(out, "", series, "title");
    ks_buf_puts(out, "\n");
    say_summary(out, series);
    draw(out, series);
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i),
                     *percent = json_object_get(change, "percent");
        say_member(out, "  ", change, "direction");
        ks_buf_printf(out, " %+.1f %% (%+.1f to %+.1f)", ks_json_real(percent, "value"),
                      ks_json_real(percent, "low"), ks_json_real(percent, "high"));
        say_place(out, " at ", json_object_get(change, "after"), "at");
        ks_buf_printf(out, ": kernscope compare %lld %lld", (long long)ks_json_int(change, "base"),
                      (long long)ks_json_int(change, "test"));
        say_member(out, " --metric ", series, "metric");
        const char *link = ks_json_text(change, "compare"),
                   *last = link ? strrchr(link, '=') : NULL;
        say(out, " --threshold ", last ? last + 1 : NULL);
        say_member(out, "\n    ", change, "message");
        ks_buf_puts(out, "\n");
    }
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        say_member(out, "  Note: ", json_array_get(warnings, i), "message");
        ks_buf_puts(out, "\n");
    }
}

static void say_switch(struct ks_buf *out, const json_t *change)
{
    const json_t *before = json_object_get(change, "before"),
                 *after = json_object_get(change, "after"),
                 *changed = json_object_get(change, "changed");
    const char *host = ks_json_text(json_object_get(after, "device"), "host");
    say_place(out, "    ", after, "at");
    if (host)
        say(out, " on ", host);
    say_member(out, ": ", before, "tactic");
    say_member(out, " -> ", after, "tactic");
    if (!isnan(ks_json_real(change, "percent")))
        ks_buf_printf(out, ", %s to %s (%+.1f %%)", ks_say_ns(ks_json_real(before, "time_ns")).text,
                      ks_say_ns(ks_json_real(after, "time_ns")).text,
                      ks_json_real(change, "percent"));
    ks_buf_printf(out, ": kernscope compare %lld %lld\n", (long long)ks_json_int(before, "run"),
                  (long long)ks_json_int(after, "run"));
    int64_t layers = 0;
    for (size_t i = 0; i < json_array_size(changed); i++) {
        const json_t *entry = json_array_get(changed, i);
        if (ks_text_is(ks_json_text(entry, "kind"), "tactic")) {
            layers++;
            continue;
        }
        say_member(out, "      with ", entry, "key");
        say_member(out, " from ", entry, "before");
        say_member(out, " to ", entry, "after");
        ks_buf_puts(out, "\n");
    }
    if (layers)
        ks_buf_printf(out, "      with the tactics of %s%lld more\n",
                      ks_json_int(change, "changed_more") > 0 ? "at least " : "",
                      (long long)layers);
}

void ks_report_tactic_history(struct ks_buf *out, const json_t *history)
{
    const json_t *layers = json_object_get(history, "layers");
    say_member(out, "", history, "title");
    ks_buf_puts(out, "\n");
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *layer = json_array_get(layers, i),
                     *switches = json_object_get(layer, "switches");
        int64_t count = ks_json_int(layer, "switch_count");
        say_member(out, "  ", layer, "name");
        say_member(out, ": ", layer, "tactic");
        say_place(out, " since ", layer, "since");
        ks_buf_printf(out, ", %lld switch%s\n", (long long)count, count == 1 ? "" : "es");
        for (size_t n = 0; n < json_array_size(switches); n++)
            say_switch(out, json_array_get(switches, n));
    }
    if (ks_json_int(history, "layer_count") > (int64_t)json_array_size(layers))
        ks_buf_puts(out, "  More layers switched; name one with --layer.\n");
    if (json_is_true(json_object_get(history, "shortened"))) {
        say_place(out, "  Runs before ", history, "from");
        ks_buf_puts(out, " were not looked at; until= in the selector reaches them.\n");
    }
}
