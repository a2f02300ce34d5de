/* The parts of the driver of benchmark_app. */
#ifndef KS_TOOLS_OPENVINO_H
#define KS_TOOLS_OPENVINO_H
#include "collectors/tools/tool.h"

#define KS_OPENVINO_TOOL "benchmark_app"     /* also its setting, and its key in `libraries` */
#define KS_OPENVINO_TARGET "openvino_device" /* in a GPU's environment, as GPU.1 */
#define KS_OPENVINO_GRAPH "graph.xml"

/* survey.c */
int ks_openvino_survey(struct ks_survey *survey, struct ks_error *err);
bool ks_openvino_supports(json_t *unsupported, const struct ks_survey *survey,
                          const struct ks_device *device, struct ks_error *why);
/* Fails for a precision that OpenVINO never has on that kind of device. */
int ks_openvino_check_precision(const char *precision, int64_t kind, struct ks_error *err);
/* The variables of every execution. */
json_t *ks_openvino_variables(void);
int ks_openvino_ask_help(struct ks_buf *help, const char *tool, struct ks_error *err);

/* properties.c. Asks the installation that `tool` belongs to. Gives an object with "version", and
 * with an object of properties for each of `devices` that it could query; or NULL. */
json_t *ks_openvino_properties(const char *tool, const json_t *devices, const char *library_path);

/* inputs.c. For `prepare`: sets state["model"], with the inputs of an .xml file too. */
int ks_openvino_obtain(struct ks_drive *drive, struct ks_error *err);
/* Adds the options that give the inputs their shapes. */
int ks_openvino_add_shapes(json_t *argv, const struct ks_drive *drive, struct ks_error *err);
/* Appends "2x3", or with another separator. */
void ks_openvino_write_dims(struct ks_buf *out, const json_t *dims, const char *separator);

/* values.c. For `prepare`: decides how the inputs get their values. */
int ks_openvino_plan_values(struct ks_drive *drive, struct ks_error *err);
/* Writes the files that this needs, and adds the options that name them. */
int ks_openvino_add_values(json_t *argv, const struct ks_drive *drive, struct ks_error *err);

/* execution.c. Executes the tool, reads what it reports into an initialised run, and fails unless
 * that is what the arm asks for. */
struct ks_openvino_pass {
    int64_t iterations, seconds; /* it goes on until it has both */
    bool counters, quiet;
};
int ks_openvino_execute(struct ks_run *out, struct ks_drive *drive, struct ks_openvino_pass pass,
                        struct ks_error *err);

/* graph.c. Adds what the execution graph says to the layers of a pass with counters, and checks the
 * inputs' shapes and the layers' precision. Notes go to the drive's run. */
int ks_openvino_inspect(struct ks_run *found, struct ks_drive *drive, struct ks_error *err);

static inline json_t *ks_openvino_inputs(const struct ks_drive *drive)
{
    return json_object_get(json_object_get(drive->state, "model"), "inputs");
}

static inline bool ks_openvino_is_dynamic(const struct ks_drive *drive)
{
    const char *shape = ks_json_text(drive->params, "shape");
    return shape && !strcmp(shape, "dynamic");
}

/* Appends an option and its value, which it takes over. */
static inline int ks_openvino_add(json_t *argv, const char *option, json_t *value,
                                  struct ks_error *err)
{
    json_auto_t *pair = json_pack("[so]", option, value);
    return json_array_extend(argv, pair) ? ks_fail_memory(err) : 0;
}
#endif
