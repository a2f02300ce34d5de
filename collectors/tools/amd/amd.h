/* AMD's GPUs, and programs on them. */
#ifndef KS_AMD_H
#define KS_AMD_H
#include "collectors/cupti/capture.h"
#include "collectors/tools/driver.h"

#include <limits.h>

/* Adds the devices, and notes what it needs for them. */
int ks_amd_survey(struct ks_survey *survey, struct ks_error *err);

/* As ks_tool_find, but ROCm's folder comes first. */
int ks_amd_find(char out[PATH_MAX], const json_t *settings, const char *setting, const char *name,
                struct ks_error *err);
/* Whether the operator has an AMD GPU or has named ROCm's folder, and so wants to hear of tools. */
bool ks_amd_is_wanted(const struct ks_survey *survey);

/* What ROCR_VISIBLE_DEVICES calls the device. */
enum { KS_AMD_ID_SIZE = 48 };
const char *ks_amd_runtime_id(char out[KS_AMD_ID_SIZE], const struct ks_device *device);

/* Sets *out to a new argv, which runs `argv` under rocprofv3 if the device has that, and adds what
 * it needs to `variables`. */
int ks_amd_wrap(json_t **out, json_t *variables, json_t *argv, const struct ks_capture_setup *setup,
                struct ks_error *err);
/* As ks_capture_read, of a traced execution. `exited` says that the program ended well. */
int ks_amd_read(struct ks_run *run, struct ks_iterations *iterations,
                const struct ks_capture_setup *setup, bool exited, struct ks_error *err);
#endif
