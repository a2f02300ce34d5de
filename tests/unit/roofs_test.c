#include "analysis/cards.h"
#include "analysis/roofs.h"
#include "support.h"

#include <math.h>

static struct ks_roofs roofs_of(const char *device, const char *environment)
{
    struct ks_run run;
    ks_run_init(&run);
    run.head.device = (char *)device;
    run.head.environment = environment ? parse(environment) : NULL;
    struct ks_roofs roofs = ks_roofs_of(&run);
    json_decref(run.head.environment);
    return roofs;
}

static void assert_figure(const char *device, double value, double expected)
{
    if (isnan(expected) ? !isnan(value) : !(fabs(value / expected - 1) < 0.015))
        fail_msg("%s: %g, not %g", device, value, expected);
}

TEST(the_table_gives_the_data_sheets_figures)
{
    static const struct {
        const char *device;
        double fp32, tf32, fp16, int8, gbps;
    } sheets[] = {
        {"Tesla V100-SXM2-16GB", 15.7, NAN, 125, NAN, 900},
        {"Tesla V100-PCIE-32GB", 14.1, NAN, 112, NAN, 900},
        {"Tesla V100S-PCIE-32GB", 16.4, NAN, 130, NAN, 1134},
        {"Tesla T4", 8.1, NAN, 65, 130, 320},
        {"NVIDIA A100-SXM4-40GB", 19.5, 156, 312, 624, 1555},
        {"NVIDIA A100 80GB PCIe", 19.5, 156, 312, 624, 1935},
        {"a100-sxm-80gb", 19.5, 156, 312, 624, 2039},
        {"NVIDIA A100-PG509-200", 19.5, 156, 312, 624, NAN},
        {"NVIDIA A10", 31.2, 62.5, 125, 250, 600},
        {"NVIDIA L4", 30.3, 60, 121, 242, 300},
        {"NVIDIA L40", 90.5, 90.5, 181, 362, 864},
        {"NVIDIA L40S", 91.6, 183, 362, 733, 864},
        {"NVIDIA H100 80GB HBM3", 66.9, 494.7, 989.4, 1978.9, 3350},
        {"NVIDIA H100 PCIe", 51.2, 378, 756, 1513, 2039},
        {"NVIDIA H100 NVL", 60, 417.5, 835, 1670, 3900},
        {"H100", NAN, NAN, NAN, NAN, NAN},
        {"NVIDIA H200", 67, 494.5, 989, 1979, 4800},
        {"NVIDIA GH200 480GB", 67, 494.5, 989, 1979, NAN},
        {"NVIDIA B200", 74.5, 1125, 2250, 4500, 8000},
        {"RTX A6000", 38.7, 77.4, 154.8, 309.7, 768},
        {"NVIDIA RTX 6000 Ada Generation", 91.1, 182, 364, 728, 960},
        {"NVIDIA GeForce RTX 3090", 35.6, 35.6, 71, 284, 936},
        {"RTX3090Ti", 40, 40, 80, 320, 1008},
        {"NVIDIA GeForce RTX 4090", 82.6, 82.6, 165.2, 660.6, 1008},
        {"NVIDIA GeForce RTX 5090", 104.8, 104.8, 209.5, 838, 1792},
        {"AMD Instinct MI100", 23.1, NAN, 184.6, 184.6, 1229},
        {"AMD Instinct MI210", 22.6, NAN, 181, 181, 1638},
        {"AMD Instinct MI300X", 163.4, 653.7, 1307.4, 2614.9, 5300},
    };
    for (size_t i = 0; i < KS_COUNT(sheets); i++) {
        const char *device = sheets[i].device;
        struct ks_roofs roofs = roofs_of(device, NULL);
        assert_figure(device, roofs.vector_tflops[KS_OPERAND_FP32], sheets[i].fp32);
        assert_figure(device, roofs.tensor_tflops[KS_OPERAND_TF32], sheets[i].tf32);
        assert_figure(device, roofs.tensor_tflops[KS_OPERAND_FP16], sheets[i].fp16);
        assert_figure(device, roofs.tensor_tflops[KS_OPERAND_INT8], sheets[i].int8);
        assert_figure(device, roofs.gbps, sheets[i].gbps);
    }
}

TEST(every_card_is_found_by_its_model_and_no_roof_passes_its_limit)
{
    for (const struct ks_card *card = ks_cards; card->model; card++) {
        assert_non_null(ks_architecture_find(card->architecture));
        struct ks_roofs roofs = roofs_of(card->model, NULL);
        assert_true(roofs.limit.gbps >= card->gbps);
        for (int type = 0; type < KS_OPERANDS; type++)
            assert_true(roofs.limit.tflops[type] > 0 &&
                        !(fmax(roofs.tensor_tflops[type], roofs.vector_tflops[type]) >
                          roofs.limit.tflops[type]));
    }
}

TEST(a_name_that_is_not_understood_has_no_roofs)
{
    static const char *const names[] = {
        "8x A100",      "A100 x8",
        "DGX A100",     "2 H100",
        "A100 (8)",     "NVIDIA A10G",
        "GRID A100-4C", "Stand-in GPU",
        "Quadro P1000", "RTX 4090 Laptop GPU",
        "RTX 4090 Ti",  "",
        NULL,
    };
    for (size_t i = 0; i < KS_COUNT(names); i++) {
        struct ks_roofs roofs = roofs_of(names[i], NULL);
        assert_figure(names[i], roofs.limit.tflops[KS_OPERAND_UNKNOWN], NAN);
        assert_figure(names[i], roofs.sms, NAN);
    }
}

TEST(a_part_or_a_sum_of_cards_has_only_the_most_generous_limit)
{
    static const struct {
        const char *device, *environment;
        double sms, limit, roof;
    } cases[] = {
        {"H100", NULL, NAN, 1070.5, NAN},
        {"H100", "{'sms': 114}", 114, 1070.5, 756},
        {"NVIDIA A100-SXM4-40GB MIG 1g.5gb", NULL, NAN, 312, NAN},
        {"NVIDIA A100-SXM4-40GB", "{'sms': 14}", 14, 312, NAN},
        {"MI250", NULL, NAN, 362, NAN},
        {"AMD Instinct MI250X/MI250", "{'sms': 110}", 110, 191.5, 191.5},
        {"NVIDIA GeForce RTX 4090", NULL, 128, 409, 165.2},
        {"NVIDIA RTX 2000 Ada Generation Laptop GPU", "{'sms': '24', 'compute_capability': '8.9'}",
         24, 76.7, NAN},
        {"AMD Radeon Graphics", "{'sms': 32, 'compute_capability': '12.0'}", 32, NAN, NAN},
    };
    for (size_t i = 0; i < KS_COUNT(cases); i++) {
        struct ks_roofs roofs = roofs_of(cases[i].device, cases[i].environment);
        assert_figure(cases[i].device, roofs.sms, cases[i].sms);
        assert_figure(cases[i].device, roofs.limit.tflops[KS_OPERAND_FP16], cases[i].limit);
        assert_figure(cases[i].device, roofs.tensor_tflops[KS_OPERAND_FP16], cases[i].roof);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_gives_the_data_sheets_figures),
        cmocka_unit_test(every_card_is_found_by_its_model_and_no_roof_passes_its_limit),
        cmocka_unit_test(a_name_that_is_not_understood_has_no_roofs),
        cmocka_unit_test(a_part_or_a_sum_of_cards_has_only_the_most_generous_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
