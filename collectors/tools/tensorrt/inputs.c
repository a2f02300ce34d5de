/* The flags that give the inputs their shapes and values. */
#include "collectors/tools/tensorrt/shapes.h"
#include "collectors/tools/tensorrt/trtexec.h"
#include "collectors/tools/values.h"
#include "core/text.h"

/* It splits only at the last colon. */
static const char reserved[] = ",'*\n\r";

/* It refuses shapes for a model that fixes them all. */
int ks_trtexec_add_shapes(struct ks_trtexec_line *line, struct ks_drive *drive,
                          struct ks_error *err)
{
    static const char *const flags[] = {"--minShapes", "--optShapes", "--maxShapes"};
    json_auto_t *usual = NULL, *range = NULL;
    if (ks_shapes_list(&usual, json_object_get(drive->state, "model"), reserved, err) ||
        (usual && ks_json_put(drive->state, "shapes", json_incref(usual), err)))
        return -1;
    if (!ks_text_is(ks_json_text(drive->params, "shape"), "dynamic")) {
        if (usual)
            ks_trtexec_add(line, "--shapes=%s", json_string_value(usual));
        return 0;
    }
    if (ks_shapes_range(&range, drive, drive->params, reserved, err))
        return -1;
    for (size_t i = 0; i < KS_COUNT(flags); i++)
        ks_trtexec_add(line, "%s=%s", flags[i], json_string_value(json_array_get(range, i)));
    return 0;
}

/* The parser reads doubles as floats. Version 8 also narrows int64, and widens int8. */
static const char *type_in_engine(const json_t *input, const json_t *trtexec)
{
    const char *type = ks_json_text(input, "type");
    bool old = ks_json_int(trtexec, "major") == 8;
    if (ks_text_is(type, "fp64") || (old && ks_text_is(type, "int8")))
        return "fp32";
    return old && ks_text_is(type, "int64") ? "int32" : type;
}

/* Its own reals are like ours, and do where no file can be given. Its integers go from -128 to 127:
 * no tokens, and no mask. */
static int list_values(struct ks_buf *list, const struct ks_drive *drive, const json_t *trtexec,
                       struct ks_error *err)
{
    const json_t *inputs = json_object_get(json_object_get(drive->state, "model"), "inputs");
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const char *type = type_in_engine(json_array_get(inputs, i), trtexec);
        struct ks_values values;
        char file[32];
        if (ks_values_open(&values, inputs, i, type, !drive->file, err) ||
            (values.plain && (!values.fits_file || strpbrk(values.name, reserved))))
            continue;
        if (ks_shapes_add_name(list, values.name, reserved, err) ||
            ks_values_write(file, &values, err))
            return -1;
        ks_buf_puts(list, file);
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
    struct ks_buf list = KS_BUF(KS_MAX_LIST_BYTES);
    line->failed = list_values(&list, drive, line->trtexec, &line->why);
    if (list.size)
        ks_trtexec_add(line, "--loadInputs=%s", list.data);
    ks_buf_free(&list);
}
