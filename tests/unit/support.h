/* What the unit tests share. */
#ifndef KS_TEST_SUPPORT_H
#define KS_TEST_SUPPORT_H
#include "analysis/pair.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* For calls that take `&err`. */
extern struct ks_error err;
#define assert_ok(call) assert_string_equal((call) ? err.message : "", "")
#define assert_fails(call, expected_code, part) \
    do { \
        assert_true((call) != 0); \
        assert_contains(err.message, part); \
        assert_int_equal(err.code, expected_code); \
    } while (0)
void assert_contains(const char *text, const char *part);
void assert_near(double value, double expected, double within);
/* Takes over `value`. */
void assert_json(json_t *value, const char *expected);

#define TEST(name) static void name(__attribute__((unused)) void **state)

json_t *parse(const char *text); /* JSON with single quotes */

void seed_random(uint64_t seed);
double random_uniform(void);
double random_normal(void);

void add_round(struct ks_list *rounds, double latency_ns);
/* A finished run with the given id, parameters and round latencies. */
struct ks_run make_run(int64_t id, const char *params, const char *pairing, const double *rounds_ns,
                       size_t round_count);
/* The one pair of their comparison, as a client reads it. */
json_t *compared(const struct ks_run *base, const struct ks_run *test, struct ks_question question);
#endif
