/* The values that every engine's inputs get. */
#include "collectors/tools/values.h"
#include "tests/unit/support.h"

static struct ks_values open_input(json_t **inputs, const char *text, bool by_name)
{
    struct ks_values values;
    json_decref(*inputs);
    *inputs = json_pack("[o]", json_loads(text, 0, NULL));
    assert_ok(ks_values_open(&values, *inputs, 0, NULL, by_name, &err));
    return values;
}

#define INPUT(name, type, ...) \
    "{\"name\": \"" name "\", \"type\": \"" type "\", \"shape\": [" #__VA_ARGS__ "]}"

static void integers_are_valid_for_their_names(void **state)
{
    (void)state;
    static const struct {
        const char *input;
        bool by_name;
        int64_t least, most;
    } cases[] = {
        {INPUT("input_ids", "int64", 64, 64), true, 0, 99},
        {INPUT("input_ids", "int64", 64, 64), false, 0, 1},
        {INPUT("Attention_Mask", "int64", 64, 64), true, 1, 1},
        {INPUT("token_type_ids", "int64", 64, 64), true, 0, 0},
        {INPUT("position_ids", "int64", 128, 32), false, 0, 31},
        {INPUT("lengths", "int64", 4096), false, 1, 1},
    };
    json_auto_t *inputs = NULL;
    for (size_t i = 0; i < KS_COUNT(cases); i++) {
        struct ks_values values = open_input(&inputs, cases[i].input, cases[i].by_name);
        int64_t data[4096], least = INT64_MAX, most = INT64_MIN;
        assert_int_equal(values.bytes, sizeof data);
        assert_false(values.plain);
        ks_values_fill(data, &values, 0, values.elements);
        for (size_t k = 0; k < KS_COUNT(data); k++) {
            least = ks_min(least, data[k]);
            most = ks_max(most, data[k]);
        }
        assert_int_equal(least, cases[i].least);
        assert_int_equal(most, cases[i].most);
    }
}

static void reals_are_the_same_in_parts_and_in_a_wider_type(void **state)
{
    (void)state;
    json_auto_t *inputs = NULL;
    float narrow[1000], sum = 0;
    double wide[1000];
    struct ks_values values = open_input(&inputs, INPUT("x", "fp32", 10, 100), false);
    ks_values_fill(narrow, &values, 0, 333);
    ks_values_fill(narrow + 333, &values, 333, 667);
    assert_true(values.plain);
    assert_ok(ks_values_open(&values, inputs, 0, "fp64", false, &err));
    ks_values_fill(wide, &values, 0, 1000);
    for (size_t i = 0; i < KS_COUNT(wide); i++) {
        assert_true(wide[i] == (double)narrow[i] && wide[i] > -1 && wide[i] < 1 && wide[i] != 0);
        sum += narrow[i] * narrow[i];
    }
    assert_in_range((int)sum, 300, 370);
}

static void what_is_too_large_or_has_no_values_is_refused(void **state)
{
    (void)state;
    json_auto_t *inputs = NULL;
    char name[32];
    struct ks_values values =
        open_input(&inputs, INPUT("x", "int32", 4000000000, 4000000000, 4000000000), false);
    assert_int_equal(values.bytes, INT64_MAX);
    assert_int_equal(ks_values_write(name, &values, &err), -1);
    assert_non_null(strstr(err.message, "lower the batch"));
    assert_int_equal(ks_values_open(&values, inputs, 0, "string", false, &err), -1);
    assert_int_equal(err.code, KS_E_UNSUPPORTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_valid_for_their_names),
        cmocka_unit_test(reals_are_the_same_in_parts_and_in_a_wider_type),
        cmocka_unit_test(what_is_too_large_or_has_no_values_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
