/* Left to itself the tool fills every input with values from 0 to 255, which are not the other
 * engines', make no mask and overrun a small table. So it gets a file for each input, if it can. */
#include "collectors/tools/values.h"

#include "collectors/tools/openvino/openvino.h"
#include "core/text.h"

enum { MAX_OPTION_BYTES = 100 << 10 };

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
    const json_t *inputs = ks_openvino_inputs(drive);
    bool needed = false, known = true, fits = true;
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        struct ks_values values;
        bool has_values = !ks_values_open(&values, inputs, i, NULL, !drive->file, err);
        known &= has_values;
        needed |= has_values && !values.plain;
        fits &= values.fits_file;
    }
    const char *naming;
    if (!json_array_size(inputs) || (!needed && !fits))
        return 0;
    if (!known || choose_naming(&naming, drive, err))
        return needed ? -1 : 0;
    return ks_json_put(drive->state, "files", json_string(naming), err);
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
        struct ks_values values;
        char file[32];
        failed = ks_values_open(&values, inputs, i, NULL, !drive->file, err) ||
                 ks_values_write(file, &values, err);
        if (!failed && ks_text_is(naming, "by_order"))
            ks_buf_join(&list, ",", file);
        else if (!failed)
            failed = ks_json_push(argv, json_sprintf("%s:%s", values.name, file), err);
    }
    failed = failed || (list.size && ks_json_push(argv, json_string(list.data), err));
    ks_buf_free(&list);
    return failed ? -1 : 0;
}
