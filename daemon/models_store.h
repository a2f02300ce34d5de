/* Reads the folder of stored models, as docs/formats.md lays it out. Safe from any thread. A `hex`
 * is the 64 digits of an id. */
#ifndef KS_MODELS_STORE_H
#define KS_MODELS_STORE_H
#include "daemon/settings.h"

#include <limits.h>

#define KS_MODEL_ID_PREFIX "sha256:"
#define KS_MODEL_RECORD "model.json"
#define KS_MODEL_FORMAT "kernscope-model"
enum { KS_MODEL_VERSION = 1, KS_HEX_SIZE = 65, KS_MODEL_NAME_SIZE = 128 };

/* DATA/models/PATH. If that is too long it is "", and this fails with errno set. */
KS_PRINTF(3)
int ks_models_path(char out[PATH_MAX], const struct ks_settings *settings, const char *format, ...);

/* Checks a name, and adds ".onnx" if it lacks that. */
int ks_models_spell_name(char out[KS_MODEL_NAME_SIZE], const char *name, struct ks_error *err);
/* By an id, its start or a name. KS_E_NOT_FOUND if there is none. */
int ks_models_find(char hex[KS_HEX_SIZE], const struct ks_settings *settings, const char *model,
                   struct ks_error *err);
/* Sets *out to an object with each model's sorted names, by its hex, in the order of those. */
int ks_models_index(json_t **out, const struct ks_settings *settings, struct ks_error *err);
/* The record. KS_E_NOT_FOUND if it is damaged, or if a file is gone or has another size. */
int ks_models_read(json_t **out, const struct ks_settings *settings, const char *hex,
                   struct ks_error *err);
#endif
