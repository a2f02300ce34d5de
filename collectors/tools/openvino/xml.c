#include "collectors/tools/openvino/xml.h"

#include "core/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_FILE_BYTES = 256 << 20, MAX_ATTRIBUTES = 64, MAX_PORTS = 1024, MAX_RANK = 32 };
static const char blanks[] = " \t\r\n";

struct reader {
    ks_openvino_layer_taker *take;
    void *context;
    int64_t depth;
    json_t *layer, *ports, *dims; /* the last two lie within the first */
};

const char *ks_openvino_type_name(const char *type)
{
    static const char *const names[][2] = {
        {"f64", "fp64"},     {"f32", "fp32"},   {"f16", "fp16"},  {"bf16", "bf16"},
        {"i8", "int8"},      {"u8", "uint8"},   {"i16", "int16"}, {"u16", "uint16"},
        {"i32", "int32"},    {"u32", "uint32"}, {"i64", "int64"}, {"u64", "uint64"},
        {"boolean", "bool"},
    };
    for (size_t i = 0; type && i < KS_COUNT(names); i++)
        if (!strcasecmp(type, names[i][0]) || !strcasecmp(type, names[i][1]))
            return names[i][1];
    return NULL;
}

static void unescape(char *text)
{
    static const char *const entities[] = {"&&amp;", "<&lt;", ">&gt;", "\"&quot;", "'&apos;", NULL};
    char *to = text;
    while (*text) {
        const char *const *entity = entities;
        while (*text == '&' && *entity && !ks_text_starts(text, *entity + 1))
            entity++;
        bool escaped = *text == '&' && *entity;
        *to++ = *(escaped ? *entity : text);
        text += escaped ? strlen(*entity + 1) : 1;
    }
    *to = '\0';
}

/* Moves past a tag's attributes, and adds to `object`, which may be NULL, those that it lacks. */
static int take_attributes(json_t *object, char **rest, struct ks_error *err)
{
    for (;;) {
        char *name = *rest + strspn(*rest, blanks), *equals = name + strcspn(name, "=/<>");
        char *value = *equals == '=' ? equals + 1 + strspn(equals + 1, blanks) : equals;
        char *end = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
        *rest = end ? end + 1 : equals;
        if (!end)
            return 0;
        *equals = *end = '\0';
        name = ks_text_trim(name);
        if (!object || json_object_get(object, name) || json_object_size(object) >= MAX_ATTRIBUTES)
            continue;
        unescape(++value);
        if (ks_json_put(object, name, json_string(value), err))
            return -1;
    }
}

static int end_layer(struct reader *reader, struct ks_error *err)
{
    if (!reader->depth || --reader->depth)
        return 0;
    json_auto_t *layer = reader->layer;
    reader->layer = reader->ports = reader->dims = NULL;
    return reader->take(reader->context, layer, err);
}

static bool is_tag(const char *tag, const char *name)
{
    return ks_text_starts(tag, name) && strchr(" \t\r\n/>", tag[strlen(name)]);
}

static int take_port(struct reader *reader, const char *tag, struct ks_error *err)
{
    if (is_tag(tag, "input") || is_tag(tag, "output"))
        reader->ports = json_object_get(reader->layer, *tag == 'i' ? "inputs" : "outputs");
    else if (is_tag(tag, "/input") || is_tag(tag, "/output"))
        reader->ports = NULL;
    else if (is_tag(tag, "/port"))
        reader->dims = NULL;
    else if (is_tag(tag, "port") && reader->ports && json_array_size(reader->ports) < MAX_PORTS)
        return ks_json_push(reader->ports, reader->dims = json_array(), err);
    else if (ks_text_starts(tag, "dim>") && reader->dims &&
             json_array_size(reader->dims) < MAX_RANK)
        return ks_json_push(reader->dims, json_integer(strtoll(tag + strlen("dim>"), NULL, 10)),
                            err);
    return 0;
}

static int take_tag(struct reader *reader, char **rest, struct ks_error *err)
{
    const char *tag = *rest;
    bool opens = is_tag(tag, "layer");
    if (is_tag(tag, "/layer"))
        return end_layer(reader, err);
    if (opens && !reader->depth++ && !(reader->layer = json_pack("{s[] s[]}", "inputs", "outputs")))
        return ks_fail_memory(err);
    bool own = reader->depth == 1, kept = own && (opens || is_tag(tag, "data"));
    *rest += strcspn(tag, " \t\r\n<>");
    if ((own && take_port(reader, tag, err)) ||
        take_attributes(kept ? reader->layer : NULL, rest, err))
        return -1;
    return opens && **rest == '/' ? end_layer(reader, err) : 0;
}

int ks_openvino_xml_read(const char *path, ks_openvino_layer_taker *take, void *context,
                         struct ks_error *err)
{
    struct ks_buf text = KS_BUF(MAX_FILE_BYTES);
    struct reader reader = {take, context, .depth = 0};
    int status = ks_buf_read_file(&text, path, err);
    if (!status && text.data)
        ks_text_make_utf8(text.data);
    for (char *at = text.data; !status && at && (at = strchr(at, '<'));)
        if (ks_text_starts(++at, "!--"))
            at = strstr(at, "-->");
        else
            status = take_tag(&reader, &at, err);
    json_decref(reader.layer);
    ks_buf_free(&text);
    return status;
}
