/* Finds and opens ONNX Runtime. */
#ifndef KS_ONNXRUNTIME_LIBRARY_H
#define KS_ONNXRUNTIME_LIBRARY_H
#include "collectors/tools/onnxruntime/api.h"
#include "core/json.h"

#include <limits.h>

/* The setting "onnxruntime", else the wheel of the Python, else the system's. */
int ks_ort_find(char out[PATH_MAX], const json_t *settings, struct ks_error *err);

/* Fills ks_ort. *version lasts as long as the process. */
int ks_ort_open(const char **version, const char *path, struct ks_error *err);
extern struct ks_ort_api ks_ort;

/* Takes over a status, and fails with its message if it is not NULL. `doing` reads like "load the
 * model". */
int ks_ort_check(void *status, const char *doing, struct ks_error *err);

/* ONNX Runtime's name for a value of the parameter `provider`. */
const char *ks_ort_provider_name(const char *provider);
#endif
