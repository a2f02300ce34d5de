#include "core/model.h"
#include "tests/unit/support.h"

static void assert_completed(const char *given, const char *expected)
{
    json_t *params = parse(given);
    assert_ok(ks_model_complete(params, &err));
    assert_ok(ks_model_complete(params, &err));
    assert_json(params, expected);
}

TEST(a_name_has_one_spelling)
{
    static const char *const cases[][2] = {
        {"InceptionV3", "inception_v3"},
        {"resnet-50", "resnet50"},
        {"ResNet50", "resnet50"},
        {"bert-base-uncased", "bert_base"},
        {"transformers:bert", "bert_base"},
        {"ViT-B/16", "vit_b_16"},
        {"vit", "vit_b_16"},
        {"mobilenetv2", "mobilenet_v2"},
        {"EfficientNet-B0", "efficientnet_b0"},
        {"Stable Diffusion UNet", "sd_unet"},
        {"ResNet101", "resnet101"},
        {"timm:resnet50.a1_in1k", "timm:resnet50.a1_in1k"},
        {"transformers:xlm-roberta", "transformers:xlm-roberta"},
    };
    for (size_t i = 0; i < KS_COUNT(cases); i++) {
        json_auto_t *params = json_pack("{ss}", "model", cases[i][0]);
        assert_false(ks_model_is_file(cases[i][0]));
        assert_ok(ks_model_complete(params, &err));
        assert_string_equal(ks_json_text(params, "model"), cases[i][1]);
    }
}

TEST(a_file_is_left_as_it_is)
{
    static const char *const files[] = {"resnet50.onnx", "IR/ViT.xml", "./resnet50",
                                        "/m/a:b.onnx",   "sha256:00",  "v1:fp16.onnx"};
    for (size_t i = 0; i < KS_COUNT(files); i++) {
        json_auto_t *params = json_pack("{ss}", "model", files[i]), *given = json_copy(params);
        assert_true(ks_model_is_file(files[i]));
        assert_ok(ks_model_complete(params, &err));
        assert_true(json_equal(params, given));
    }
}

TEST(batch_and_sequence_come_from_input_or_the_model)
{
    assert_completed("{'model': 'vgg16'}", "{'model': 'vgg16', 'batch': 1}");
    assert_completed("{'model': 'bert'}", "{'model': 'bert_base', 'batch': 1, 'sequence': 128}");
    assert_completed("{'model': 'sd_unet', 'input': '2x4x32x32'}",
                     "{'model': 'sd_unet', 'input': '2x4x32x32', 'batch': 2, 'sequence': 77}");
    assert_completed("{'model': 'bert', 'input': '4x384'}",
                     "{'model': 'bert_base', 'input': '4x384', 'batch': 4, 'sequence': 384}");
    assert_completed("{'model': 'a.xml', 'input': 't:1,in:0:8x3'}",
                     "{'model': 'a.xml', 'input': 't:1,in:0:8x3', 'batch': 8}");
    assert_completed("{'model': 'a.onnx', 'input': '8x3'}", "{'model': 'a.onnx', 'input': '8x3'}");
}

TEST(what_is_wrong_is_named)
{
    static const char *const cases[][2] = {
        {"{}", "is missing"},
        {"{'model': 'hf-hub:timm/resnet50'}", "Nothing is downloaded"},
        {"{'model': 'timm:hf-hub:resnet50'}", "Nothing is downloaded"},
        {"{'model': 'timm:local-dir:/models/a'}", "Nothing is downloaded"},
        {"{'model': 'https://models.invalid/a.onnx'}", "Nothing is downloaded"},
        {"{'model': 'weights.pth'}", "export it to ONNX"},
        {"{'model': '--help'}", "neither a name"},
        {"{'model': 'timm:'}", "neither a name"},
        {"{'model': 'tim:resnet50'}", "did you mean \"timm\""},
        {"{'model': 'ResNet-50', 'sequence': 8}", "resnet50 is no model of text"},
        {"{'model': 'vit', 'batch': 2, 'input': '1x3x224x224'}",
         "batch is 2, but input makes it 1"},
        {"{'model': 'a.onnx', 'batch': 2, 'input': '1x3'}", "batch is 2, but input makes it 1"},
        {"{'model': 'bert', 'sequence': 9, 'input': '1x8'}", "sequence is 9"},
        {"{'model': 'sd_unet', 'input': 'sample:2x4x8x8,timestep:1'}", "batch is 2"},
        {"{'model': 'vit', 'input': '9999999x3'}", "at most"},
        {"{'model': 'a.onnx', 'input': 'a:1x2,a:1x2'}", "its own name"},
        {"{'model': 'a.onnx', 'input': 'a:1x2,1x2'}", "its own name"},
    };
    for (size_t i = 0; i < KS_COUNT(cases); i++) {
        json_auto_t *params = parse(cases[i][0]);
        assert_fails(ks_model_complete(params, &err), KS_E_INVALID, cases[i][1]);
    }
    static const char *const inputs[] = {
        "1,3,224", "1x",   "x1",     "0x3", "1x-3",
        "[1,3]",   ":1x3", "a:1x3,", "a:",  "1x99999999999999999999"};
    for (size_t i = 0; i < KS_COUNT(inputs); i++) {
        json_auto_t *params = json_pack("{ss ss}", "model", "a.onnx", "input", inputs[i]);
        assert_fails(ks_model_complete(params, &err), KS_E_INVALID, "is not like 1x3x224x224");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_has_one_spelling),
        cmocka_unit_test(a_file_is_left_as_it_is),
        cmocka_unit_test(batch_and_sequence_come_from_input_or_the_model),
        cmocka_unit_test(what_is_wrong_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
