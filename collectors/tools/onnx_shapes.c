/* While shapes are being settled, an input's "shape" is its dims with more and more numbers. */
#include "collectors/tools/onnx.h"
#include "core/model.h"
#include "core/model_files.h"
#include "core/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_NAME_BYTES = 1024, MAX_SHOWN_BYTES = 360 };
#define MAX_ELEMENTS (INT64_C(1) << 40)

enum role { BATCH, SEQUENCE, NO_ROLE };
static const struct {
    const char *name;
    int64_t usual;
} roles[] = {{"batch", 1}, {"sequence", 128}};

struct place {
    json_t *input;
    size_t axis;
};

static json_t *shape_of(const json_t *input)
{
    return json_object_get(input, "shape");
}

static json_t *value_at(struct place place)
{
    return json_array_get(shape_of(place.input), place.axis);
}

/* NULL if the model fixes the dimension. Some exporters call every open one "?", "-1" or "None". */
static const char *symbol_at(struct place place)
{
    static const char *const blank[] = {"?", "-1", "None", NULL};
    json_t *dim = json_array_get(json_object_get(place.input, "dims"), place.axis);
    const char *name = dim ? json_string_value(dim) : "";
    return ks_text_index(blank, name) >= 0 ? "" : name;
}

static bool holds_tokens(const json_t *input)
{
    const char *type = ks_json_text(input, "type");
    return type && (strstr(type, "int") || ks_text_is(type, "bool")) && ks_onnx_rank(input) < 4;
}

/* A name counts for more than a position. A sum, or the length of a cache, is not guessed. */
static enum role role_at(struct place place)
{
    const char *name = symbol_at(place);
    if (!name || strpbrk(name, "+*/") || strcasestr(name, "past") || strcasestr(name, "total"))
        return NO_ROLE;
    if (strcasestr(name, "batch"))
        return BATCH;
    if (strcasestr(name, "seq") || strcasestr(name, "token"))
        return SEQUENCE;
    return !place.axis ? BATCH : place.axis == 1 && holds_tokens(place.input) ? SEQUENCE : NO_ROLE;
}

/* Steps through all dimensions of all inputs, from a zeroed place and index. */
static bool next_place(struct place *place, size_t *index, const json_t *inputs)
{
    if (place->input && ++place->axis < ks_onnx_rank(place->input))
        return true;
    while (*index < json_array_size(inputs)) {
        *place = (struct place){json_array_get(inputs, (*index)++), 0};
        if (ks_onnx_rank(place->input))
            return true;
    }
    return false;
}

/* Gives the number to this dimension and to all of the same name. */
static int assign(const json_t *inputs, struct place place, int64_t number, struct ks_error *err)
{
    const char *symbol = symbol_at(place);
    if (json_is_integer(value_at(place))) {
        int64_t settled = json_integer_value(value_at(place));
        if (settled == number)
            return 0;
        return ks_fail(err, KS_E_INVALID,
                       "input: dimension %zu of \"%.80s\" cannot be %" PRId64
                       ", since %s%.40s%s %" PRId64,
                       place.axis + 1, ks_json_text(place.input, "name"), number,
                       symbol ? "" : "the model fixes it at", symbol && *symbol ? symbol : "",
                       !symbol   ? ""
                       : *symbol ? " is already"
                                 : "it is already",
                       settled);
    }
    struct place other = {0};
    for (size_t i = 0; next_place(&other, &i, inputs);) {
        bool same = (other.input == place.input && other.axis == place.axis) ||
                    (symbol && *symbol && ks_text_is(symbol, symbol_at(other)));
        if (same && json_array_set_new(shape_of(other.input), other.axis, json_integer(number)))
            return ks_fail_memory(err);
    }
    return 0;
}

static int give_shape(const json_t *inputs, json_t *input, const struct ks_model_input *given,
                      struct ks_error *err)
{
    bool ranked = json_is_array(shape_of(input));
    if (!ranked && ks_json_put(input, "shape", json_array(), err))
        return -1;
    char *rest = (char *)given->rest;
    for (size_t axis = 0; axis < given->rank; axis++) {
        int64_t size = axis ? strtoll(rest + 1, &rest, 10) : given->leading[0];
        if ((!ranked && ks_json_push(shape_of(input), json_string(""), err)) ||
            assign(inputs, (struct place){input, axis}, size, err))
            return -1;
    }
    return 0;
}

static int apply_given(const json_t *inputs, const struct ks_model_input *given,
                       struct ks_error *err)
{
    char name[MAX_NAME_BYTES];
    snprintf(name, sizeof name, "%.*s", given->name_length, given->name);
    size_t i, served = 0;
    json_t *input;
    json_array_foreach (inputs, i, input) {
        bool fits = !json_is_array(shape_of(input)) || ks_onnx_rank(input) == given->rank;
        if (*name ? !ks_text_is(name, ks_json_text(input, "name")) : !fits)
            continue;
        if (!fits)
            return ks_fail(err, KS_E_INVALID, "input: \"%.80s\" has %zu dimensions, not %zu", name,
                           ks_onnx_rank(input), given->rank);
        if (give_shape(inputs, input, given, err))
            return -1;
        served++;
    }
    if (served)
        return 0;
    if (*name)
        return ks_fail(err, KS_E_INVALID, "input: the model has no input \"%.80s\"", name);
    return ks_fail(err, KS_E_INVALID, "input: the model has no input of %zu dimensions",
                   given->rank);
}

static struct place first_open(const json_t *inputs, enum role role, size_t least_rank)
{
    struct place place = {0};
    for (size_t i = 0; next_place(&place, &i, inputs);)
        if (ks_onnx_rank(place.input) >= least_rank && role_at(place) == role)
            return place;
    return (struct place){0};
}

static struct place first_settled(const json_t *inputs, enum role role)
{
    struct place place = {0};
    for (size_t i = 0; next_place(&place, &i, inputs);) {
        bool sequence_first = role_at((struct place){place.input, 0}) == SEQUENCE;
        size_t axis = role == SEQUENCE || (sequence_first && ks_onnx_rank(place.input) > 2);
        if (place.axis == axis && ks_onnx_rank(place.input) > 1 &&
            json_integer_value(value_at(place)) > 0 && (role == BATCH || holds_tokens(place.input)))
            return place;
    }
    return (struct place){0};
}

/* The dimension that says what the batch or the sequence is. A vector beside larger inputs, such as
 * a time step, does not; nor is a vector of a fixed length a batch. */
static struct place find_anchor(const json_t *inputs, enum role role)
{
    struct place place = first_open(inputs, role, 2);
    if (!place.input)
        place = first_settled(inputs, role);
    return place.input ? place : first_open(inputs, role, 1);
}

static int settle_role(json_t *description, const json_t *params, enum role role,
                       struct ks_error *err)
{
    const json_t *inputs = json_object_get(description, "inputs");
    const char *name = roles[role].name;
    struct place anchor = find_anchor(inputs, role), place = {0};
    int64_t asked = ks_json_int(params, name),
            number = asked == KS_NULL ? roles[role].usual : asked;
    if (!anchor.input && asked != KS_NULL && (role == SEQUENCE || asked != 1))
        return ks_fail(err, KS_E_INVALID, "%s: the model has no such dimension; leave it out",
                       name);
    if (!anchor.input && role == SEQUENCE)
        return 0;
    if (json_is_integer(value_at(anchor)))
        number = json_integer_value(value_at(anchor));
    if (asked != KS_NULL && asked != number)
        return ks_fail(err, KS_E_INVALID, "%s is %" PRId64 ", but %s %" PRId64 "; %s", name, asked,
                       symbol_at(anchor) ? "`input` makes it" : "the model fixes it at", number,
                       symbol_at(anchor) ? "leave one of them out"
                                         : "leave it out, or export the model with it open");
    for (size_t i = 0; next_place(&place, &i, inputs);)
        if (!json_is_integer(value_at(place)) && role_at(place) == role &&
            assign(inputs, place, number, err))
            return -1;
    return ks_json_put(description, name, json_integer(number), err);
}

static int check_settled(const json_t *input, struct ks_error *err)
{
    static const char *const no_tensors[] = {"sequence", "map",    "optional",
                                             "sparse",   "opaque", NULL};
    const char *name = ks_json_text(input, "name"), *type = ks_json_text(input, "type");
    if (ks_text_index(no_tensors, type) >= 0)
        return ks_fail(err, KS_E_UNSUPPORTED,
                       "the input \"%.80s\" is of the kind %s, and only tensors can be fed", name,
                       type);
    bool open = !json_is_array(shape_of(input));
    int64_t elements = 1;
    for (size_t axis = 0; axis < ks_onnx_rank(input); axis++) {
        json_t *dim = json_array_get(shape_of(input), axis);
        int64_t number = ks_max(json_integer_value(dim), 1);
        open |= !json_is_integer(dim);
        if (elements > MAX_ELEMENTS / number)
            return ks_fail(err, KS_E_INVALID, "the input \"%.80s\" would be too large", name);
        elements *= number;
    }
    if (open)
        return ks_fail(err, KS_E_INVALID,
                       "the model leaves the shape of \"%.80s\" open; give it in `input`, as "
                       "1x3x224x224 or NAME:1x128,NAME:1x128",
                       name);
    return 0;
}

static int settle(json_t *description, const json_t *params, struct ks_error *err)
{
    const json_t *inputs = json_object_get(description, "inputs");
    size_t i;
    json_t *input;
    json_array_foreach (inputs, i, input)
        if (ks_json_put(input, "shape", json_copy(json_object_get(input, "dims")), err))
            return -1;
    char scratch[KS_SCALAR_SIZE];
    const char *text = ks_json_scalar(json_object_get(params, "input"), scratch);
    for (struct ks_model_input given; text;)
        if (ks_model_next_input(&given, &text, err) || apply_given(inputs, &given, err))
            return -1;
    json_object_del(description, "sequence");
    if (settle_role(description, params, BATCH, err) ||
        settle_role(description, params, SEQUENCE, err))
        return -1;
    json_array_foreach (inputs, i, input)
        if (check_settled(input, err))
            return -1;
    return 0;
}

int ks_onnx_settle_shapes(json_t *description, const json_t *params, struct ks_error *err)
{
    if (!settle(description, params, err))
        return 0;
    struct ks_buf shown = KS_BUF(MAX_SHOWN_BYTES);
    ks_model_show_inputs(&shown, json_object_get(description, "inputs"), SIZE_MAX);
    if (err->code == KS_E_INVALID)
        ks_error_set(err, KS_E_INVALID, "%s. The model's inputs: %s%s", err->message,
                     shown.size || shown.over_limit ? ks_buf_text(&shown) : "none",
                     shown.over_limit ? "..." : "");
    ks_buf_free(&shown);
    return -1;
}
