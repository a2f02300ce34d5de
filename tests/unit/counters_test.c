#include "core/text.h"
#include "daemon/counters.h"
#include "tests/unit/support.h"

#include <math.h>
#ifdef KS_HAVE_CUDA
#include "collectors/cupti/profiler_host.h"
#endif

/* Ten timed calls, each of "pad" twice at one size and once at another, and of "main". */
static const char timed_rows[] = "[{'name': 'main', 'grid': [8, 1, 1], 'launches': 10},"
                                 " {'name': 'pad', 'grid': [1, 1, 1], 'launches': 20},"
                                 " {'name': 'pad', 'grid': [2, 1, 1], 'launches': 10}]";
#define LAUNCH(name, blocks, ns, percent, bytes) \
    "{'name': " name ", 'grid': [" #blocks ", 1, 1], 'total_ns': " #ns \
    ", 'tensor_active_percent': " #percent ", 'occupancy_percent': 50.0, " \
    "'dram_read_bytes': " #bytes ", 'dram_write_bytes': 0}"
#define SMALL_PADS LAUNCH("'pad'", 1, 100, 10.0, 1000) "," LAUNCH("'pad'", 1, 300, 50.0, 3000)
#define LARGE_PAD LAUNCH("'pad'", 2, 100, 0.0, 7)
#define MAIN LAUNCH("'main'", 8, 900, 80.0, 64)

static struct ks_run counted(const char *rows, const char *call)
{
    struct ks_run run;
    struct ks_list launches = KS_LIST(ks_kernel_schema);
    json_auto_t *rows_json = parse(rows), *call_json = parse(call);
    ks_run_init(&run);
    run.head.iterations = 10;
    assert_ok(ks_list_from_json(&run.kernels, rows_json, &err));
    assert_ok(ks_list_from_json(&launches, call_json, &err));
    assert_ok(ks_counters_apply(&run, &launches, &err));
    ks_list_free(&launches);
    return run;
}

TEST(a_kernel_launched_several_times_gets_the_mean_of_its_launches)
{
    struct ks_run run = counted(timed_rows, "[" LARGE_PAD "," SMALL_PADS "," MAIN "]");
    const struct ks_kernel *rows = run.kernels.items;
    assert_near(rows[0].tensor_active_percent, 80, 1e-9);
    assert_near(rows[1].tensor_active_percent, 40, 1e-9);
    assert_near(rows[1].occupancy_percent, 50, 1e-9);
    assert_int_equal(rows[1].dram_read_bytes, 2000);
    assert_int_equal(rows[2].dram_read_bytes, 7);
    assert_int_equal(rows[2].dram_write_bytes, 0);
    ks_run_clear(&run);
}

TEST(a_launch_without_a_name_or_a_figure_costs_only_that)
{
    struct ks_run run =
        counted(timed_rows, "[" SMALL_PADS "," LARGE_PAD "," LAUNCH("null", 8, 900, null, 64) "]");
    const struct ks_kernel *rows = run.kernels.items;
    assert_true(isnan(rows[0].tensor_active_percent));
    assert_int_equal(rows[0].dram_read_bytes, 64);
    assert_contains(ks_json_text(run.head.notes, "counters"), "left null");
    ks_run_clear(&run);
}

TEST(a_call_unlike_the_timed_ones_gives_no_figures)
{
    const char *const cases[][2] = {
        {timed_rows, "[]"},
        {timed_rows, "[" SMALL_PADS "," MAIN "]"},
        {timed_rows, "[" SMALL_PADS "," LARGE_PAD "," MAIN "," MAIN "]"},
        {timed_rows, "[" SMALL_PADS "," LARGE_PAD "," LAUNCH("'other'", 8, 900, 80.0, 64) "]"},
        {timed_rows, "[" SMALL_PADS "," LARGE_PAD "," LAUNCH("'main'", 9, 900, 80.0, 64) "]"},
        {"[{'name': 'main', 'grid': [8, 1, 1], 'launches': 10, 'shared_bytes': 0},"
         " {'name': 'main', 'grid': [8, 1, 1], 'launches': 10, 'shared_bytes': 512}]",
         "[" MAIN "]"},
    };
    for (size_t i = 0; i < KS_COUNT(cases); i++) {
        struct ks_run run = counted(cases[i][0], cases[i][1]);
        const struct ks_kernel *rows = run.kernels.items;
        assert_contains(ks_json_text(run.head.notes, "counters"), "cannot be matched");
        for (size_t j = 0; j < run.kernels.count; j++)
            assert_true(isnan(rows[j].occupancy_percent) && rows[j].dram_read_bytes == KS_NULL);
        ks_run_clear(&run);
    }
}

#if defined(KS_HAVE_PROFILER) && defined(KS_REAL_CUPTI)
TEST(the_real_host_api_takes_the_metrics_in_one_pass)
{
    const char *const chips[] = {"GH100", "GA100", "AD102"};
    assert_ok(ks_cupti_load(KS_REAL_CUPTI, &err));
    for (size_t i = 0; i < KS_COUNT(chips); i++) {
        struct ks_counter_plan plan;
        assert_ok(ks_counter_plan_make(&plan, chips[i], NULL, ks_counter_names, &err));
        assert_true(plan.config.size > 0);
        assert_int_equal(plan.passes, 1);
        ks_counter_plan_free(&plan);
    }
}

TEST(the_real_host_api_refuses_a_wrong_metric_or_chip)
{
    const char *names[KS_COUNTERS];
    struct ks_counter_plan plan;
    memcpy(names, ks_counter_names, sizeof names);
    names[KS_COUNTER_READ] = "dram__bytes_red.sum";
    assert_ok(ks_cupti_load(KS_REAL_CUPTI, &err));
    assert_fails(ks_counter_plan_make(&plan, "GH100", NULL, names, &err), KS_E_UNSUPPORTED,
                 "lacks one of the metrics");
    ks_counter_plan_free(&plan);
    assert_fails(ks_counter_plan_make(&plan, "GX999", NULL, ks_counter_names, &err),
                 KS_E_UNSUPPORTED, "does not know the GPU");
    ks_counter_plan_free(&plan);
}

TEST(a_library_without_the_profiler_names_the_release_that_has_it)
{
    assert_fails(ks_cupti_load("libm.so.6", &err), KS_E_UNSUPPORTED, "CUDA 12.6");
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_launched_several_times_gets_the_mean_of_its_launches),
        cmocka_unit_test(a_launch_without_a_name_or_a_figure_costs_only_that),
        cmocka_unit_test(a_call_unlike_the_timed_ones_gives_no_figures),
#if defined(KS_HAVE_PROFILER) && defined(KS_REAL_CUPTI)
        cmocka_unit_test(the_real_host_api_takes_the_metrics_in_one_pass),
        cmocka_unit_test(the_real_host_api_refuses_a_wrong_metric_or_chip),
        cmocka_unit_test(a_library_without_the_profiler_names_the_release_that_has_it),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
