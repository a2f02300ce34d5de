#include "core/cron.h"

#include "core/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { DAY_MINUTES = 24 * 60, DAY_S = DAY_MINUTES * 60 };
/* The rarest date is 29 February on a given weekday, which around 2100 takes 40 years to return. */
enum { LONGEST_GAP_DAYS = 41 * 366 };

static const char *const months[] = {"jan", "feb", "mar", "apr", "may", "jun", "jul",
                                     "aug", "sep", "oct", "nov", "dec", NULL};
static const char *const weekdays[] = {"sun", "mon", "tue", "wed", "thu", "fri", "sat", NULL};

static const struct field {
    const char *name;
    int low, high;
    const char *const *names; /* from `low` up */
    const char *also;
} fields[KS_CRON_FIELDS] = {
    {"minute", 0, 59, NULL, ""},
    {"hour", 0, 23, NULL, ""},
    {"day of the month", 1, 31, NULL, ""},
    {"month", 1, 12, months, " or jan to dec"},
    {"day of the week", 0, 7, weekdays, " or sun to sat"},
};

static const char *const shorthands[][2] = {{"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},
                                            {"@midnight", "0 0 * * *"}, {"@weekly", "0 0 * * 0"},
                                            {"@monthly", "0 0 1 * *"},  {"@yearly", "0 0 1 1 *"},
                                            {"@annually", "0 0 1 1 *"}};

static bool read_number(int64_t *out, const char *text, int low, int high)
{
    return isdigit((unsigned char)*text) && ks_text_int(text, out) && *out >= low && *out <= high;
}

static int read_value(int64_t *out, const struct field *field, const char *text,
                      struct ks_error *err)
{
    for (int i = 0; field->names && field->names[i]; i++)
        if (strcasecmp(text, field->names[i]) == 0) {
            *out = field->low + i;
            return 0;
        }
    if (read_number(out, text, field->low, field->high))
        return 0;
    return ks_fail(err, KS_E_INVALID, "the %s must be %d to %d%s, not \"%.40s\"", field->name,
                   field->low, field->high, field->also, text);
}

/* A star, a value or a range, with or without a step. A value with a step runs to the end. */
static int add_range(uint64_t *allowed, const struct field *field, char *text, struct ks_error *err)
{
    char *range = strsep(&text, "/");
    int64_t first = field->low, last = field->high, step = 1;
    int span = field->high - field->low + 1;
    if (text && !read_number(&step, text, 1, span))
        return ks_fail(err, KS_E_INVALID,
                       "the step of the %s must be 1 to %d, not \"%.40s\"; a step does not carry "
                       "into the next field",
                       field->name, span, text);
    if (!ks_text_is(range, "*")) {
        const char *start = strsep(&range, "-");
        if (read_value(&first, field, start, err) ||
            (range && read_value(&last, field, range, err)))
            return -1;
        if (!range && !text)
            last = first;
        if (field->names == weekdays && first > 0 && last == 0)
            last = field->high; /* fri-sun */
        if (last < first)
            return ks_fail(err, KS_E_INVALID,
                           "the range %.20s-%.20s of the %s runs backwards; write two ranges, with "
                           "a comma between them",
                           start, range, field->name);
    }
    for (int64_t value = first; value <= last; value += step)
        *allowed |= UINT64_C(1) << (field->names == weekdays ? value % 7 : value);
    return 0;
}

static int read_fields(struct ks_cron *out, const char *text, struct ks_error *err)
{
    char copy[KS_MAX_CRON_BYTES + 1], *words[KS_CRON_FIELDS], *rest;
    size_t count = 0;
    snprintf(copy, sizeof copy, "%s", text);
    for (char *word = strtok_r(copy, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
        if (count++ < KS_CRON_FIELDS)
            words[count - 1] = word;
    if (count != KS_CRON_FIELDS)
        return ks_fail(err, KS_E_INVALID,
                       "it needs five fields and has %zu; give the minute, hour, day of the month, "
                       "month and day of the week in UTC, as in \"30 2 * * mon-fri\", or @daily",
                       count);
    *out = (struct ks_cron){.either_day =
                                *words[KS_CRON_DAY] != '*' && *words[KS_CRON_WEEKDAY] != '*'};
    for (size_t i = 0; i < KS_CRON_FIELDS; i++)
        while (words[i])
            if (add_range(&out->allowed[i], &fields[i], strsep(&words[i], ","), err))
                return -1;
    if (ks_cron_next(out, 0) == KS_NULL)
        return ks_fail(err, KS_E_INVALID, "it never fires, as none of its months has such a day");
    return 0;
}

static int read_shorthand(struct ks_cron *out, const char *text, struct ks_error *err)
{
    struct ks_hint hint = {.given = text};
    for (size_t i = 0; i < KS_COUNT(shorthands); i++) {
        if (strcasecmp(text, shorthands[i][0]) == 0)
            return read_fields(out, shorthands[i][1], err);
        ks_hint_offer(&hint, shorthands[i][0]);
    }
    return ks_hint_fail(&hint, "shorthand", err);
}

int ks_cron_parse(struct ks_cron *out, const char *text, struct ks_error *err)
{
    if (strlen(text) > KS_MAX_CRON_BYTES)
        return ks_fail_at(err, "cron", "cron is longer than the limit of %d bytes",
                          KS_MAX_CRON_BYTES);
    if (*text == '@' ? read_shorthand(out, text, err) : read_fields(out, text, err))
        return ks_fail_at(err, "cron", "cron \"%s\": %s", text, err->message);
    return 0;
}

static bool allows(const struct ks_cron *cron, int field, int value)
{
    return cron->allowed[field] >> value & 1;
}

static bool fires_on(const struct ks_cron *cron, int64_t day)
{
    struct tm date;
    gmtime_r(&(time_t){day * DAY_S}, &date);
    bool by_number = allows(cron, KS_CRON_DAY, date.tm_mday);
    bool by_name = allows(cron, KS_CRON_WEEKDAY, date.tm_wday);
    return allows(cron, KS_CRON_MONTH, date.tm_mon + 1) &&
           (cron->either_day ? by_number || by_name : by_number && by_name);
}

int64_t ks_cron_next(const struct ks_cron *cron, int64_t after_ns)
{
    int64_t start = ks_max(after_ns, 0) / (60 * KS_S) + 1, first_day = start / DAY_MINUTES;
    int64_t end_day = ks_min(first_day + LONGEST_GAP_DAYS, INT64_MAX / KS_S / DAY_S);
    for (int64_t day = first_day; day < end_day; day++) {
        if (!fires_on(cron, day))
            continue;
        for (int at = day == first_day ? (int)(start % DAY_MINUTES) : 0; at < DAY_MINUTES; at++)
            if (allows(cron, KS_CRON_HOUR, at / 60) && allows(cron, KS_CRON_MINUTE, at % 60))
                return (day * DAY_MINUTES + at) * 60 * KS_S;
    }
    return KS_NULL;
}
