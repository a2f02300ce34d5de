#include "collectors/tools/tensorrt/shapes.h"

#include "collectors/tools/onnx.h"
#include "core/text.h"

#include <inttypes.h>

/* Many text models have no position beyond this. */
enum { USUAL_POSITIONS = 512 };

enum side { LEAST, MOST };
static const struct {
    const char *batch, *sequence, *input;
} sides[] = {{"min_batch", "min_sequence", "min_input"},
             {"max_batch", "max_sequence", "max_input"}};

static json_t *inputs_of(const json_t *model)
{
    return json_object_get(model, "inputs");
}

static int64_t size_at(const json_t *input, size_t axis)
{
    return json_integer_value(json_array_get(json_object_get(input, "shape"), axis));
}

/* NULL if the model fixes the dimension. */
static const char *symbol_at(const json_t *input, size_t axis)
{
    const json_t *dim = json_array_get(json_object_get(input, "dims"), axis);
    return dim ? json_string_value(dim) : "";
}

int ks_shapes_add_name(struct ks_buf *list, const char *name, const char *reserved,
                       struct ks_error *err)
{
    const char *sign = strpbrk(name, reserved);
    if (!*name || sign)
        return ks_fail(
            err, KS_E_UNSUPPORTED,
            "the tool cannot be told about the input \"%.100s\", since it gives \"%.1s\" a "
            "meaning; rename the input",
            name, sign ? sign : "");
    ks_buf_printf(list, "%s%s:", list->size ? "," : "", name);
    return 0;
}

int ks_shapes_list(json_t **out, const json_t *model, const char *reserved, struct ks_error *err)
{
    struct ks_buf list = KS_BUF(KS_MAX_LIST_BYTES);
    int status = 0;
    for (size_t i = 0; i < json_array_size(inputs_of(model)) && !status; i++) {
        const json_t *input = json_array_get(inputs_of(model), i);
        bool open = false;
        for (size_t axis = 0; axis < ks_onnx_rank(input); axis++)
            open |= symbol_at(input, axis) != NULL;
        status = open ? ks_shapes_add_name(&list, ks_json_text(input, "name"), reserved, err) : 0;
        for (size_t axis = 0; open && axis < ks_onnx_rank(input); axis++)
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
    int64_t longest = json_object_get(params, "no_longer") ? usual : USUAL_POSITIONS;
    int64_t size = given != KS_NULL ? given
                   : side == LEAST  ? 1
                   : of_batch       ? 2 * usual
                                    : ks_max(ks_min(2 * usual, longest), usual);
    bool found = false;
    size_t i;
    const json_t *input;
    json_array_foreach (inputs_of(model), i, input)
        for (size_t axis = 0; axis < ks_onnx_rank(input); axis++) {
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
        for (size_t axis = 0; axis < ks_onnx_rank(input); axis++) {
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
                      const char *reserved, struct ks_error *err)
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
    return check_order(bound, model, side, err) ? -1 : ks_shapes_list(out, bound, reserved, err);
}

int ks_shapes_range(json_t **out, struct ks_drive *drive, const json_t *params,
                    const char *reserved, struct ks_error *err)
{
    const json_t *model = json_object_get(drive->state, "model");
    json_auto_t *usual = NULL, *least = NULL, *most = NULL;
    if (ks_shapes_list(&usual, model, reserved, err))
        return -1;
    if (!usual)
        return ks_fail(
            err, KS_E_UNSUPPORTED,
            "shape=dynamic: the model fixes all its dimensions, and TensorRT cannot open "
            "them; export it with the batch open");
    if (list_bound(&least, model, params, LEAST, reserved, err) ||
        list_bound(&most, model, params, MOST, reserved, err))
        return -1;
    if (json_equal(least, most))
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "shape=dynamic: the range holds only %.300s; widen it with min_input and "
                       "max_input of the workload tensorrt",
                       json_string_value(usual));
    *out = json_pack("[OOO]", least, usual, most);
    return !*out
               ? ks_fail_memory(err)
               : ks_run_note(
                     &drive->run->head, "shape", err,
                     "The engine takes shapes from %.400s to %.400s, and is tuned for those timed.",
                     json_string_value(least), json_string_value(most));
}
