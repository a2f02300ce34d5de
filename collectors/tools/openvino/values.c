/* Left to itself the tool fills every input with seeded values from 0 to 255. That does for real
 * numbers and pixels, but makes no mask and overruns a small table, so a model with any other input
 * gets a file for each. */
#include "collectors/bench/minifloat.h"
#include "collectors/bench/operands.h"
#include "collectors/tools/openvino/openvino.h"
#include "core/text.h"

#include <errno.h>
#include <stdio.h>

enum { TOKENS = 100, MAX_OPTION_BYTES = 100 << 10 };

static const struct type {
    const char *name;
    size_t bytes;
    struct ks_minifloat real; /* zeros for an integer */
} types[] = {
    {"fp32", 4, {8, 23}},   {"fp16", 2, {5, 10}},  {"bf16", 2, {8, 7}},    {"int8", .bytes = 1},
    {"uint8", .bytes = 1},  {"int16", .bytes = 2}, {"uint16", .bytes = 2}, {"int32", .bytes = 4},
    {"uint32", .bytes = 4}, {"int64", .bytes = 8}, {"uint64", .bytes = 8}, {"bool", .bytes = 1},
};

static const struct type *type_of(const json_t *input)
{
    for (size_t i = 0; i < KS_COUNT(types); i++)
        if (ks_text_is(types[i].name, ks_json_text(input, "type")))
            return &types[i];
    return NULL;
}

enum content { ANY, ONES, ZEROS, POSITIONS, IDS, BITS };

static enum content content_of(const json_t *input)
{
    static const struct {
        const char *word;
        enum content content;
    } words[] = {
        {"type", ZEROS}, {"segment", ZEROS}, {"position", POSITIONS}, {"ids", IDS}, {"token", IDS}};
    const char *name = ks_json_text(input, "name");
    const struct type *type = type_of(input);
    if (type && strcasestr(name, "mask"))
        return ONES;
    if (!type || type->real.exponent_bits || strstr(type->name, "int8"))
        return ANY;
    for (size_t i = 0; i < KS_COUNT(words); i++)
        if (strcasestr(name, words[i].word))
            return words[i].content;
    /* A vector of integers is a length or a step. Any table has two rows. */
    return json_array_size(json_object_get(input, "shape")) < 2 && type->bytes > 1 ? ONES : BITS;
}

static uint64_t value_at(const struct type *type, enum content content, uint64_t random,
                         int64_t position)
{
    if (type->real.exponent_bits)
        return ks_minifloat_encode(type->real,
                                   content == ONES ? 1 : (double)(random % 4096 + 1) / 2048 - 1);
    const uint64_t values[] = {
        [ANY] = random,          [ONES] = 1,          [ZEROS] = 0, [POSITIONS] = (uint64_t)position,
        [IDS] = random % TOKENS, [BITS] = random % 2,
    };
    return values[content];
}

static int write_input(const json_t *input, size_t index, struct ks_error *err)
{
    const json_t *shape = json_object_get(input, "shape");
    const struct type *type = type_of(input);
    enum content content = content_of(input);
    int64_t elements = 1, row = 1;
    for (size_t axis = 0; axis < json_array_size(shape); axis++)
        elements *= row = json_integer_value(json_array_get(shape, axis));
    char path[64];
    snprintf(path, sizeof path, KS_TOOL_FOLDER "/input%zu.bin", index);
    FILE *file = fopen(path, "we");
    bool failed = !file;
    for (int64_t i = 0; !failed && i < elements; i++) {
        uint64_t bits = value_at(type, content, ks_random_bits(index + 1, (uint64_t)i), i % row);
        failed = !fwrite_unlocked(&bits, type->bytes, 1, file); /* the host is little-endian */
    }
    if ((file && fclose(file)) || failed)
        return ks_fail(err, KS_E_FAILED, "cannot write the input \"%.100s\": %s",
                       ks_json_text(input, "name"), strerror(errno));
    return 0;
}

/* Python takes only plain names, and else files in the model's order. C++ needs the names, and
 * takes all but a few. */
static int choose_naming(const char **out, const struct ks_drive *drive, struct ks_error *err)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    const json_t *inputs = ks_openvino_inputs(drive);
    const char *odd = NULL, *impossible = NULL;
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const char *name = ks_json_text(json_array_get(inputs, i), "name");
        odd = name[strspn(name, plain)] ? name : odd;
        impossible = strpbrk(name, ":\"") ? name : impossible;
    }
    *out = json_array_size(inputs) > 1 ? "by_name" : "by_order";
    if (!odd || json_array_size(inputs) == 1)
        return 0;
    struct ks_buf help;
    int status =
        ks_openvino_ask_help(&help, ks_json_text(drive->device.libraries, KS_OPENVINO_TOOL), err);
    if (strstr(ks_buf_text(&help), "--path_to_model"))
        *out = "by_order";
    else if (!status && impossible)
        status = ks_fail(err, KS_E_UNSUPPORTED,
                         "the C++ benchmark_app cannot be given values for an input named "
                         "\"%.100s\"; rename it, or use the Python one",
                         impossible);
    ks_buf_free(&help);
    return status;
}

int ks_openvino_plan_values(struct ks_drive *drive, struct ks_error *err)
{
    const json_t *odd = NULL;
    bool needed = false;
    size_t i;
    json_t *input;
    json_array_foreach (ks_openvino_inputs(drive), i, input) {
        needed |= content_of(input) != ANY;
        odd = type_of(input) ? odd : input;
    }
    if (needed && odd)
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "no values can be made up for the input \"%.100s\" of the type %.40s",
                       ks_json_text(odd, "name"), ks_json_text(odd, "type"));
    const char *naming;
    return needed && (choose_naming(&naming, drive, err) ||
                      ks_json_put(drive->state, "files", json_string(naming), err))
               ? -1
               : 0;
}

int ks_openvino_add_values(json_t *argv, const struct ks_drive *drive, struct ks_error *err)
{
    const char *naming = ks_json_text(drive->state, "files");
    if (!naming)
        return 0;
    const json_t *inputs = ks_openvino_inputs(drive);
    struct ks_buf list = KS_BUF(MAX_OPTION_BYTES);
    bool failed = ks_json_push(argv, json_string("-i"), err);
    for (size_t i = 0; !failed && i < json_array_size(inputs); i++) {
        const json_t *input = json_array_get(inputs, i);
        failed = write_input(input, i, err);
        if (ks_text_is(naming, "by_order"))
            ks_buf_printf(&list, "%sinput%zu.bin", i ? "," : "", i);
        else if (!failed)
            failed = ks_json_push(
                argv, json_sprintf("%s:input%zu.bin", ks_json_text(input, "name"), i), err);
    }
    failed = failed || (list.size && ks_json_push(argv, json_string(list.data), err));
    ks_buf_free(&list);
    return failed ? -1 : 0;
}
