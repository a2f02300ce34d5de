/* How `batch`, `sequence` and `input` fill a model's open dimensions. */
#include "collectors/tools/onnx.h"
#include "tests/unit/support.h"

#define REAL(name, dims) "{'name': '" name "', 'type': 'fp32', 'dims': " dims "}"
#define IDS(name, dims) "{'name': '" name "', 'type': 'int64', 'dims': " dims "}"
#define IMAGE REAL("x", "['N', 3, 'h', 'w']")
#define TEXT IDS("ids", "['b', 's']") "," IDS("mask:0", "['b', 's']")

struct example {
    const char *inputs, *params, *outcome;
};

/* The batch, the sequence and each shape. */
static int settle(json_t **out, const struct example *example)
{
    json_auto_t *text = json_sprintf("{'inputs': [%s]}", example->inputs);
    json_auto_t *model = parse(json_string_value(text)), *params = parse(example->params);
    if (ks_onnx_settle_shapes(model, params, &err))
        return -1;
    *out = json_pack("[OO?]", json_object_get(model, "batch"), json_object_get(model, "sequence"));
    size_t i;
    json_t *input;
    json_array_foreach (json_object_get(model, "inputs"), i, input)
        json_array_append(*out, json_object_get(input, "shape"));
    return 0;
}

TEST(open_dimensions_get_their_sizes)
{
    static const struct example examples[] = {
        {"", "{}", "[1, null]"},
        {REAL("x", "['', 8]"), "{'batch': 4}", "[4, null, [4, 8]]"},
        {REAL("x", "[2, 8]"), "{}", "[2, null, [2, 8]]"},
        {REAL("x", "[1000]"), "{}", "[1, null, [1000]]"},
        {REAL("x", "null"), "{'input': '2x5'}", "[2, null, [2, 5]]"},
        {IMAGE, "{'input': '2x3x32x64'}", "[2, null, [2, 3, 32, 64]]"},
        {TEXT, "{}", "[1, 128, [1, 128], [1, 128]]"},
        {TEXT, "{'batch': 2, 'sequence': 16}", "[2, 16, [2, 16], [2, 16]]"},
        {TEXT, "{'input': 'mask:0:3x7'}", "[3, 7, [3, 7], [3, 7]]"},
        {IDS("a", "['?', '?']") "," IDS("b", "['', '']"), "{'input': '3x7'}",
         "[3, 7, [3, 7], [3, 7]]"},
        {IDS("ids", "[4, 384]"), "{'sequence': 384}", "[4, 384, [4, 384]]"},
        {REAL("x", "['seq_len', 'batch_size', 8]"), "{'batch': 2}", "[2, 128, [128, 2, 8]]"},
        {REAL("x", "['seq_len', 4, 8]"), "{}", "[4, 128, [128, 4, 8]]"},
        {REAL("x", "['2*n', 8]"), "{'input': '6x8'}", "[6, null, [6, 8]]"},
        {REAL("t", "[1]") "," REAL("x", "['n', 4]"), "{'batch': 8}", "[8, null, [1], [8, 4]]"},
        {TEXT "," REAL("bias", "[1, 's', 's']"), "{'sequence': 4}",
         "[1, 4, [1, 4], [1, 4], [1, 4, 4]]"},
    };
    for (size_t i = 0; i < KS_COUNT(examples); i++) {
        json_t *settled = NULL;
        assert_ok(settle(&settled, &examples[i]));
        assert_json(settled, examples[i].outcome);
    }
}

TEST(nothing_is_guessed_or_ignored)
{
    static const struct example examples[] = {
        {IMAGE, "{}", "NAME:1x128. The model's inputs: x fp32 [N, 3, h, w]"},
        {REAL("x", "null"), "{}", "leaves the shape of \"x\" open"},
        {REAL("k", "['b', 2, 'past_sequence', 8]"), "{}", "leaves the shape of \"k\" open"},
        {IMAGE, "{'input': '1x4x8x8'}",
         "dimension 2 of \"x\" cannot be 4, since the model fixes it at 3"},
        {IMAGE, "{'input': '1x3x8'}", "no input of 3 dimensions"},
        {IMAGE, "{'input': 'x:1x3x8'}", "\"x\" has 4 dimensions, not 3"},
        {IMAGE, "{'input': 'y:1x3x8x8'}", "no input \"y\""},
        {IMAGE, "{'input': '1x3x8x'}", "is not like"},
        {IMAGE, "{'input': '1x3x8x8', 'batch': 2}", "batch is 2, but `input` makes it 1"},
        {IMAGE, "{'input': '1x3x8x8', 'sequence': 2}", "sequence: the model has no such"},
        {IMAGE, "{'input': '1x3x2000000x2000000'}", "too large"},
        {TEXT, "{'input': 'ids:1x8,mask:0:1x9'}", "cannot be 9, since s is already 8"},
        {REAL("x", "[2, 8]") "," REAL("t", "['']"), "{'batch': 4}", "the model fixes it at 2"},
        {REAL("x", "[1000]"), "{'batch': 4}", "batch: the model has no such"},
    };
    for (size_t i = 0; i < KS_COUNT(examples); i++) {
        json_auto_t *settled = NULL;
        assert_fails(settle(&settled, &examples[i]), KS_E_INVALID, examples[i].outcome);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(open_dimensions_get_their_sizes),
                                       cmocka_unit_test(nothing_is_guessed_or_ignored)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
