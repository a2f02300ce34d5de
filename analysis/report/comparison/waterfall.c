/* From base's time through each cause to test's. It holds no user's text. */
#include "analysis/report/comparison/page.h"
#include "core/text.h"

#include <math.h>
#include <stdio.h>

enum { MAX_CAUSES = 4, BAR_WIDTH = 48, LABEL_WIDTH = 22 };
/* Of the largest cause. Less hardly changes the three digits in which that one is shown. */
static const double TINY_SHARE = 0.005;

struct waterfall {
    struct step {
        struct ks_phrase label;
        double ns;
    } steps[MAX_CAUSES + 2];
    size_t count;
    double low_ns, high_ns; /* the range that the bars cover */
};

static double ns_of(const json_t *cause)
{
    return json_number_value(json_object_get(cause, "delta_ns"));
}

static double largest_ns(const json_t *causes)
{
    double largest = 0;
    for (size_t i = 0; i < json_array_size(causes); i++)
        largest = fmax(largest, fabs(ns_of(json_array_get(causes, i))));
    return largest;
}

bool ks_has_waterfall(const json_t *pair)
{
    return largest_ns(json_object_get(pair, "accounting")) > 0 &&
           ks_json_real(pair, "base_ns") > 0 && ks_json_real(pair, "test_ns") >= 0 &&
           json_array_size(json_object_get(pair, "rows"));
}

/* What is unexplained is never folded in with what is. */
static void find_steps(struct waterfall *fall, const json_t *causes)
{
    struct step rest = {0}, unexplained = {ks_say_code("unexplained"), 0};
    double tiny_ns = TINY_SHARE * largest_ns(causes);
    size_t folded = 0;
    for (size_t i = 0; i < json_array_size(causes); i++) {
        const char *cause = ks_json_text(json_array_get(causes, i), "cause");
        struct step step = {ks_say_code(cause), ns_of(json_array_get(causes, i))};
        if (ks_text_is(cause, "unexplained")) {
            unexplained.ns += step.ns;
        } else if (fabs(step.ns) >= tiny_ns && fall->count < MAX_CAUSES) {
            fall->steps[fall->count++] = step;
        } else if (step.ns != 0) {
            rest = (struct step){step.label, rest.ns + step.ns};
            folded++;
        }
    }
    if (folded > 1)
        snprintf(rest.label.text, sizeof rest.label.text, "%zu smaller causes", folded);
    if (folded)
        fall->steps[fall->count++] = rest;
    if (unexplained.ns != 0)
        fall->steps[fall->count++] = unexplained;
}

static int column_of(const struct waterfall *fall, double ns)
{
    double place = (ns - fall->low_ns) / (fall->high_ns - fall->low_ns);
    return (int)lround(BAR_WIDTH * fmin(fmax(place, 0), 1));
}

/* A step too short for a character of its own shows as a dot. */
static void write_bar(struct ks_buf *out, const struct waterfall *fall, double from_ns,
                      double to_ns, char mark)
{
    int start = column_of(fall, fmin(from_ns, to_ns)), end = column_of(fall, fmax(from_ns, to_ns));
    bool tiny = fabs(to_ns - from_ns) * BAR_WIDTH * 4 < fall->high_ns - fall->low_ns;
    if (tiny || start == end) {
        start = (int)ks_max(end - 1, 0);
        end = start + 1;
    }
    ks_buf_printf(out, "  %*s", start, "");
    for (int column = start; column < end; column++)
        ks_buf_add(out, tiny ? "." : &mark, 1);
    ks_buf_puts(out, "\n");
}

static void write_total(struct ks_buf *out, const struct waterfall *fall, const char *side,
                        double ns)
{
    ks_buf_printf(out, "%-*s%10s%10s", LABEL_WIDTH, side, ks_say_ns(ns).text, "");
    write_bar(out, fall, 0, ns, '#');
}

void ks_page_waterfall(struct ks_page *page, const json_t *pair)
{
    if (!ks_has_waterfall(pair))
        return;
    struct ks_buf *out = &page->out;
    double base_ns = ks_json_real(pair, "base_ns"), test_ns = ks_json_real(pair, "test_ns");
    struct waterfall fall = {.high_ns = fmax(base_ns, test_ns)};
    find_steps(&fall, json_object_get(pair, "accounting"));
    double at_ns = base_ns;
    for (size_t i = 0; i < fall.count; i++) {
        at_ns += fall.steps[i].ns;
        fall.low_ns = fmin(fall.low_ns, at_ns);
        fall.high_ns = fmax(fall.high_ns, at_ns);
    }
    ks_buf_puts(out, page->markdown ? "```text\n" : "");
    write_total(out, &fall, "base", base_ns);
    at_ns = base_ns;
    for (const struct step *step = fall.steps; step < fall.steps + fall.count; step++) {
        double percent = 100 * step->ns / base_ns;
        ks_buf_printf(out, "  %-*s%10s", LABEL_WIDTH - 2, step->label.text,
                      ks_say_change(step->ns).text);
        if (fabs(percent) < 0.05 || fabs(percent) >= 1e5)
            ks_buf_printf(out, "%10s", "");
        else
            ks_buf_printf(out, "%+8.*f %%", fabs(percent) < 9.95, percent);
        write_bar(out, &fall, at_ns, at_ns + step->ns, step->ns > 0 ? '+' : '-');
        at_ns += step->ns;
    }
    write_total(out, &fall, "test", test_ns);
    ks_buf_puts(out, page->markdown ? "```\n" : "");
}
