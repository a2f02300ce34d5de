#include "core/clock.h"
#include "core/cron.h"
#include "tests/unit/support.h"

static void assert_times(const char *text, const char *from, const char *const *expected)
{
    struct ks_cron cron;
    int64_t at;
    assert_ok(ks_cron_parse(&cron, text, &err));
    assert_true(ks_date_parse(from, &at));
    for (; *expected; expected++) {
        char date[KS_DATE_SIZE];
        at = ks_cron_next(&cron, at);
        ks_date_format(date, at);
        assert_contains(date, *expected);
        assert_int_equal(at % (60 * KS_S), 0);
    }
}
#define TIMES(text, from, ...) assert_times(text, from, (const char *[]){__VA_ARGS__, NULL})

/* 1 March 2026 is a Sunday. */
TEST(lists_ranges_steps_and_names)
{
    TIMES("* * * * *", "2026-03-01T23:58:59.9Z", "03-01T23:59", "03-02T00:00");
    TIMES("*/25 3 * * *", "2026-03-01T03:00:00Z", "01T03:25", "01T03:50", "02T03:00");
    TIMES("10-30/10,7 0 1 * *", "2026-03-01", "T00:07", "T00:10", "T00:20", "T00:30",
          "04-01T00:07");
    TIMES("50/5 0 * * *", "2026-03-01", "01T00:50", "01T00:55", "02T00:50");
    TIMES(" 30\t02  * * MON-wed", "2026-03-01", "02T02:30", "03T02:30", "04T02:30", "09T02:30");
    TIMES("0 0 31 jan-apr *", "2026-02-01", "2026-03-31", "2027-01-31");
    TIMES("0 0 * * 7", "2026-03-01", "03-08");
    TIMES("0 0 * * fri-sun", "2026-03-01", "03-06", "03-07", "03-08", "03-13");
}

TEST(shorthands)
{
    TIMES("@hourly", "2026-03-04T05:06:00Z", "04T06:00", "04T07:00");
    TIMES("@daily", "2026-03-04T05:06:00Z", "05T00:00", "06T00:00");
    TIMES("@midnight", "2026-03-04", "05T00:00", "06T00:00");
    TIMES("@weekly", "2026-03-04", "03-08T00:00", "03-15T00:00");
    TIMES("@monthly", "2026-03-04", "04-01T00:00", "05-01T00:00");
    TIMES("@yearly", "2026-03-04", "2027-01-01T00:00", "2028-01-01T00:00");
    TIMES("@annually", "2026-03-04", "2027-01-01T00:00");
}

TEST(either_day_will_do_unless_one_begins_with_a_star)
{
    TIMES("0 0 4 * fri", "2026-03-01", "03-04", "03-06", "03-13");
    TIMES("0 0 */2 * fri", "2026-03-01", "03-13", "03-27");
    TIMES("0 0 30 feb mon", "2026-03-01", "2027-02-01");
}

TEST(rare_dates_are_found_until_time_ends)
{
    TIMES("0 0 29 2 *", "2095-01-01", "2096-02-29", "2104-02-29");
    TIMES("0 0 29 2 */7", "2061-01-01", "2088-02-29", "2128-02-29");
    struct ks_cron cron;
    assert_ok(ks_cron_parse(&cron, "* * * * *", &err));
    assert_true(ks_cron_next(&cron, INT64_MAX) == KS_NULL);
}

TEST(mistakes_are_named)
{
    static const char *const cases[][2] = {
        {"", "has 0"},
        {"0 0 * * * *", "has 6"},
        {"60 * * * *", "minute must be 0 to 59"},
        {"* 24 * * *", "hour must be 0 to 23"},
        {"* * 0 * *", "day of the month must be 1 to 31"},
        {"* * * mon *", "jan to dec"},
        {"* * * * 8", "sun to sat"},
        {"* * L * *", "not \"L\""},
        {"1,,2 * * * *", "not \"\""},
        {"-1 * * * *", "not \"\""},
        {"1-2-3 * * * *", "not \"2-3\""},
        {"*/0 * * * *", "step of the minute"},
        {"*/90 * * * *", "does not carry"},
        {"99999999999999999999 * * * *", "minute must be"},
        {"* 22-2 * * *", "runs backwards"},
        {"0 0 30 2 *", "never fires"},
        {"0 0 31 apr,jun */2", "never fires"},
        {"@dayly", "did you mean \"@daily\""},
        {"@reboot", "unknown shorthand"},
    };
    struct ks_cron cron;
    for (size_t i = 0; i < KS_COUNT(cases); i++) {
        assert_fails(ks_cron_parse(&cron, cases[i][0], &err), KS_E_INVALID, cases[i][1]);
        assert_string_equal(err.field, "cron");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_ranges_steps_and_names),
        cmocka_unit_test(shorthands),
        cmocka_unit_test(either_day_will_do_unless_one_begins_with_a_star),
        cmocka_unit_test(rare_dates_are_found_until_time_ends),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
