/* The inputs' shapes, the range of them that an engine is built for, and their values. */
#include "collectors/bench/operands.h"
#include "collectors/tools/onnx.h"
#include "collectors/tools/tensorrt/trtexec.h"
#include "core/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum { MAX_LIST_BYTES = 100000 }; /* Linux takes an argument of 128 KiB */
/* Many text models have no position beyond this. */
enum { USUAL_POSITIONS = 512 };
/* Every vocabulary has so many tokens. */
enum { TOKENS = 100 };

enum side { LEAST, MOST };
static const struct {
    const char *batch, *sequence, *input, *flag;
} sides[] = {{"min_batch", "min_sequence", "min_input", "--minShapes"},
             {"max_batch", "max_sequence", "max_input", "--maxShapes"}};

static json_t *inputs_of(const json_t *model)
{
    return json_object_get(model, "inputs");
}

static int64_t size_at(const json_t *input, size_t axis)
{
    return json_integer_value(json_array_get(json_object_get(input, "shape"), axis));
}

static size_t rank_of(const json_t *input)
{
    return json_array_size(json_object_get(input, "shape"));
}

/* NULL if the model fixes the dimension. */
static const char *symbol_at(const json_t *input, size_t axis)
{
    const json_t *dim = json_array_get(json_object_get(input, "dims"), axis);
    return dim ? json_string_value(dim) : "";
}

/* trtexec splits at commas and quotes, but only at the last colon. */
static int add_name(struct ks_buf *list, const json_t *input, struct ks_error *err)
{
    const char *name = ks_json_text(input, "name");
    if (!name || !*name || strpbrk(name, ",'*\n\r"))
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "trtexec cannot be told about the input \"%.100s\", since it gives commas, "
                       "quotes and stars a meaning; rename the input",
                       name ? name : "");
    ks_buf_join(list, ",", name);
    ks_buf_puts(list, ":");
    return 0;
}

/* It refuses shapes for a model that fixes them all, so only inputs with an open one are listed. */
static int list_shapes(json_t **out, const json_t *model, struct ks_error *err)
{
    struct ks_buf list = KS_BUF(MAX_LIST_BYTES);
    int status = 0;
    for (size_t i = 0; i < json_array_size(inputs_of(model)) && !status; i++) {
        const json_t *input = json_array_get(inputs_of(model), i);
        bool open = false;
        for (size_t axis = 0; axis < rank_of(input); axis++)
            open |= symbol_at(input, axis) != NULL;
        status = open ? add_name(&list, input, err) : 0;
        for (size_t axis = 0; open && axis < rank_of(input); axis++)
            ks_buf_printf(&list, "%s%" PRId64, axis ? "x" : "", size_at(input, axis));
    }
    bool failed = status || ks_buf_check(&list, "the list of the inputs' shapes", err);
    *out = failed || !list.size ? NULL : json_string(list.data);
    ks_buf_free(&list);
    return failed ? -1 : 0;
}

static bool is_sequence(const json_t *model, const json_t *input, size_t axis)
{
    const char *symbol = symbol_at(input, axis);
    return symbol && size_at(input, axis) == ks_json_int(model, "sequence") &&
           !strcasestr(symbol, "batch") && !strcasestr(symbol, "past") &&
           (axis == 1 || strcasestr(symbol, "seq") || strcasestr(symbol, "token"));
}

static bool is_batch(const json_t *model, const json_t *input, size_t axis)
{
    const char *symbol = symbol_at(input, axis);
    return symbol && size_at(input, axis) == ks_json_int(model, "batch") &&
           !is_sequence(model, input, axis) && (!axis || strcasestr(symbol, "batch"));
}

/* Moves the batch or the sequence of `bound`, a copy of the model, to one end of its range. */
static int stretch(json_t *bound, const json_t *model, const json_t *params, enum side side,
                   bool of_batch, struct ks_error *err)
{
    const char *role = of_batch ? "batch" : "sequence",
               *name = of_batch ? sides[side].batch : sides[side].sequence;
    int64_t given = ks_json_int(params, name), usual = ks_max(ks_json_int(model, role), 1);
    int64_t size = given != KS_NULL ? given
                   : side == LEAST  ? 1
                   : of_batch       ? 2 * usual
                                    : ks_max(ks_min(2 * usual, USUAL_POSITIONS), usual);
    bool found = false;
    size_t i;
    const json_t *input;
    json_array_foreach (inputs_of(model), i, input)
        for (size_t axis = 0; axis < rank_of(input); axis++) {
            if (!(of_batch ? is_batch : is_sequence)(model, input, axis))
                continue;
            found = true;
            if (json_array_set_new(json_object_get(json_array_get(inputs_of(bound), i), "shape"),
                                   axis, json_integer(size)))
                return ks_fail_memory(err);
        }
    if (given != KS_NULL && !found)
        return ks_fail(err, KS_E_UNSUPPORTED, "%s: the model leaves no %s open; leave it out", name,
                       role);
    return 0;
}

static int check_order(const json_t *bound, const json_t *model, enum side side,
                       struct ks_error *err)
{
    size_t i;
    const json_t *input;
    json_array_foreach (inputs_of(model), i, input)
        for (size_t axis = 0; axis < rank_of(input); axis++) {
            int64_t size = size_at(input, axis),
                    end = size_at(json_array_get(inputs_of(bound), i), axis);
            if (side == LEAST ? end > size : end < size)
                return ks_fail(err, KS_E_INVALID,
                               "dimension %zu of \"%.80s\" is %" PRId64
                               ", but its range %s %" PRId64 "; change %s, %s or %s",
                               axis + 1, ks_json_text(input, "name"), size,
                               side == LEAST ? "starts at" : "ends at", end, sides[side].batch,
                               sides[side].sequence, sides[side].input);
        }
    return 0;
}

static int list_bound(json_t **out, const json_t *model, const json_t *params, enum side side,
                      struct ks_error *err)
{
    json_t *whole = json_object_get(params, sides[side].input);
    json_auto_t *bound = json_deep_copy(model), *as_input = json_pack("{sO*}", "input", whole);
    if (!bound || !as_input)
        return ks_fail_memory(err);
    if (whole && ks_onnx_settle_shapes(bound, as_input, err))
        return ks_fail(err, err->code, "%s is read as %s", sides[side].input, err->message);
    if (!whole && (stretch(bound, model, params, side, true, err) ||
                   stretch(bound, model, params, side, false, err)))
        return -1;
    return check_order(bound, model, side, err) ? -1 : list_shapes(out, bound, err);
}

int ks_trtexec_add_shapes(struct ks_trtexec_line *line, struct ks_drive *drive,
                          struct ks_error *err)
{
    const json_t *model = json_object_get(drive->state, "model");
    json_auto_t *usual = NULL, *least = NULL, *most = NULL;
    if (list_shapes(&usual, model, err) ||
        (usual && ks_json_put(drive->state, "shapes", json_incref(usual), err)))
        return -1;
    if (!ks_text_is(ks_json_text(drive->params, "shape"), "dynamic")) {
        if (usual)
            ks_trtexec_add(line, "--shapes=%s", json_string_value(usual));
        return 0;
    }
    if (!usual)
        return ks_fail(
            err, KS_E_UNSUPPORTED,
            "shape=dynamic: the model fixes all its dimensions, and TensorRT cannot open "
            "them; export it with the batch open");
    if (list_bound(&least, model, drive->params, LEAST, err) ||
        list_bound(&most, model, drive->params, MOST, err))
        return -1;
    if (json_equal(least, most))
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "shape=dynamic: the range holds only %.300s; widen it with min_input and "
                       "max_input",
                       json_string_value(usual));
    ks_trtexec_add(line, "%s=%s", sides[LEAST].flag, json_string_value(least));
    ks_trtexec_add(line, "--optShapes=%s", json_string_value(usual));
    ks_trtexec_add(line, "%s=%s", sides[MOST].flag, json_string_value(most));
    return ks_run_note(
        &drive->run->head, "shape", err,
        "The engine takes shapes from %.400s to %.400s, and is tuned for those timed.",
        json_string_value(least), json_string_value(most));
}

/* Before version 9, the parser narrows an input of 64 bits to 32. */
static size_t integer_bytes(const json_t *input, const json_t *trtexec)
{
    const char *type = ks_json_text(input, "type");
    if (ks_text_is(type, "int64"))
        return ks_json_int(trtexec, "major") == 8 ? 4 : 8;
    return ks_text_is(type, "int32") ? 4 : ks_text_is(type, "bool");
}

static int write_values(const char *path, const json_t *input, size_t bytes, struct ks_error *err)
{
    const char *name = ks_json_text(input, "name");
    bool zeros = strcasestr(name, "type") || strcasestr(name, "segment");
    bool ones =
        bytes == 1 || strcasestr(name, "mask") || strcasestr(name, "pos") || rank_of(input) < 2;
    /* Any table has two rows. */
    uint64_t choices = strcasestr(name, "ids") || strcasestr(name, "token") ? TOKENS : 2;
    int64_t count = 1;
    for (size_t axis = 0; axis < rank_of(input); axis++)
        count *= size_at(input, axis);
    FILE *file = fopen(path, "we");
    for (int64_t i = 0; file && i < count && !ferror(file); i++) {
        unsigned char little_endian[8] = {zeros  ? 0
                                          : ones ? 1
                                                 : ks_random_bits(1, (uint64_t)i) % choices};
        fwrite(little_endian, 1, bytes, file);
    }
    if (!file || (ferror(file) | fclose(file)))
        return ks_fail(err, KS_E_FAILED, "cannot write the values of \"%.80s\": %s", name,
                       strerror(errno));
    return 0;
}

/* Its own seeded values suit floats, but its integers go from -128 to 127: no tokens, and no mask.
 */
static int list_values(struct ks_buf *list, const json_t *model, const json_t *trtexec,
                       struct ks_error *err)
{
    size_t i;
    const json_t *input;
    json_array_foreach (inputs_of(model), i, input) {
        size_t bytes = integer_bytes(input, trtexec);
        char path[64];
        snprintf(path, sizeof path, KS_TOOL_FOLDER "/input%zu.bin", i);
        if (bytes && (add_name(list, input, err) || write_values(path, input, bytes, err)))
            return -1;
        ks_buf_puts(list, bytes ? path + sizeof KS_TOOL_FOLDER : "");
    }
    return ks_buf_check(list, "the list of the inputs' files", err);
}

void ks_trtexec_add_inputs(struct ks_trtexec_line *line, struct ks_drive *drive)
{
    const char *shapes = ks_json_text(drive->state, "shapes");
    if (shapes)
        ks_trtexec_add(line, "--shapes=%s", shapes);
    if (line->failed || !ks_trtexec_has(line->trtexec, "--loadInputs"))
        return;
    struct ks_buf list = KS_BUF(MAX_LIST_BYTES);
    line->failed =
        list_values(&list, json_object_get(drive->state, "model"), line->trtexec, &line->why);
    if (list.size)
        ks_trtexec_add(line, "--loadInputs=%s", list.data);
    ks_buf_free(&list);
}
