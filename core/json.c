#include "core/json.h"

#include "core/clock.h"
#include <math.h>
#include <stdio.h>
#include <string.h>

const char *ks_json_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

int64_t ks_json_int(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? json_integer_value(value) : KS_NULL;
}

double ks_json_real(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

json_t *ks_json_from_int(int64_t value)
{
    return value == KS_NULL ? json_null() : json_integer(value);
}

json_t *ks_json_from_real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *ks_json_from_date(int64_t wall_ns)
{
    char text[KS_DATE_SIZE];
    if (wall_ns == KS_NULL)
        return json_null();
    ks_date_format(text, wall_ns);
    return json_string_nocheck(text);
}

json_t *ks_json_from_names(const char *const *names)
{
    json_auto_t *list = json_array();
    for (; *names; names++)
        if (json_array_append_new(list, json_string(*names)))
            return NULL;
    return json_incref(list);
}

int ks_json_put(json_t *object, const char *key, json_t *value, struct ks_error *err)
{
    return json_object_set_new(object, key, value) ? ks_fail_memory(err) : 0;
}

int ks_json_push(json_t *array, json_t *value, struct ks_error *err)
{
    return json_array_append_new(array, value) ? ks_fail_memory(err) : 0;
}

const char *ks_json_scalar(const json_t *value, char scratch[KS_SCALAR_SIZE])
{
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    if (json_is_integer(value))
        snprintf(scratch, KS_SCALAR_SIZE, "%lld", json_integer_value(value));
    else if (json_is_real(value))
        snprintf(scratch, KS_SCALAR_SIZE, "%.15g", json_real_value(value));
    else
        return json_string_value(value);
    return scratch;
}

void ks_json_describe(struct ks_buf *out, const json_t *object)
{
    const char *key, *separator = "";
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        char scratch[KS_SCALAR_SIZE];
        const char *text = ks_json_scalar(value, scratch);
        if (text) {
            ks_buf_printf(out, "%s%s=%s", separator, key, text);
            separator = " ";
        }
    }
}

const char *ks_json_type_name(const json_t *value)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "an object",   [JSON_ARRAY] = "a list",  [JSON_STRING] = "a string",
        [JSON_INTEGER] = "an integer", [JSON_REAL] = "a number", [JSON_TRUE] = "a boolean",
        [JSON_FALSE] = "a boolean",    [JSON_NULL] = "null",
    };
    return value ? names[json_typeof(value)] : "nothing";
}

int ks_json_parse(json_t **out, const char *text, size_t size, const char *what,
                  struct ks_error *err)
{
    *out = NULL;
    if (size >= 2 && (memcmp(text, "\xFF\xFE", 2) == 0 || memcmp(text, "\xFE\xFF", 2) == 0))
        return ks_fail(err, KS_E_INVALID, "%s is UTF-16; save it as UTF-8", what);
    size_t mark = size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    if (size == mark)
        return ks_fail(err, KS_E_INVALID, "%s is empty; it must be a JSON document", what);
    json_error_t why;
    *out = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &why);
    if (*out)
        return 0;
    if (json_error_code(&why) == json_error_out_of_memory)
        return ks_fail_memory(err);
    if (json_error_code(&why) == json_error_null_character)
        snprintf(why.text, sizeof why.text, "a string may not hold \\u0000");
    /* A number that overflows is valid JSON, so show the text before it, which holds its field. */
    if (json_error_code(&why) == json_error_numeric_overflow) {
        int shown = (int)ks_min(why.position, 60);
        return ks_fail(err, KS_E_INVALID, "%s holds a number that is too large, at line %d: %.*s",
                       what, why.line, shown, text + mark + why.position - shown);
    }
    return ks_fail(err, KS_E_INVALID, "%s is not valid JSON: %s at line %d, column %d", what,
                   why.text, why.line, why.column);
}

static int append(const char *bytes, size_t size, void *out)
{
    ks_buf_add(out, bytes, size);
    return 0;
}

static void dump(struct ks_buf *out, const json_t *value, size_t flags)
{
    if (!value || json_dump_callback(value, append, out, flags | JSON_ENCODE_ANY))
        out->no_memory = true;
}

void ks_json_write(struct ks_buf *out, const json_t *value, size_t jansson_flags)
{
    size_t start = out->size;
    dump(out, value, jansson_flags | JSON_REAL_PRECISION(15));
    /* The largest doubles round up to this, which no parser takes back. */
    if (strstr(ks_buf_text(out) + start, "1.79769313486232e308")) {
        out->size = start;
        dump(out, value, jansson_flags | JSON_REAL_PRECISION(17));
    }
}

/* Whether any of eight bytes is a quote, a backslash or a control character. */
static bool needs_escape(const char *bytes)
{
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    uint64_t below =
        (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    return below & ~word & ones << 7;
}

void ks_json_write_text(struct ks_buf *out, const char *text)
{
    if (!text) {
        ks_buf_add(out, "null", 4);
        return;
    }
    const char *end = text + strlen(text), *at = text;
    ks_buf_add(out, "\"", 1);
    while (end - at >= 8 && !needs_escape(at))
        at += 8;
    for (; at < end; at++) {
        if ((unsigned char)*at >= ' ' && *at != '"' && *at != '\\')
            continue;
        ks_buf_add(out, text, (size_t)(at - text));
        ks_buf_printf(out, "\\u%04x", (unsigned)*at);
        text = at + 1;
    }
    ks_buf_add(out, text, (size_t)(end - text));
    ks_buf_add(out, "\"", 1);
}

void ks_json_write_number(struct ks_buf *out, double value)
{
    char digits[KS_SCALAR_SIZE];
    size_t at = sizeof digits;
    if (!isfinite(value)) {
        ks_buf_puts(out, "null");
    } else if (value != trunc(value) || fabs(value) > 9e18) {
        ks_buf_add(out, digits, (size_t)snprintf(digits, sizeof digits, "%.15g", value));
    } else {
        for (int64_t rest = (int64_t)fabs(value); rest || at == sizeof digits; rest /= 10)
            digits[--at] = (char)('0' + rest % 10);
        if (value < 0)
            digits[--at] = '-';
        ks_buf_add(out, digits + at, sizeof digits - at);
    }
}
