#include "daemon/models.h"

#include <stdlib.h>

int ks_models_resolve(char path[PATH_MAX], char id[KS_MODEL_ID_SIZE],
                      const struct ks_settings *settings, const char *model, struct ks_error *err)
{
    *id = '\0';
    if (!ks_json_text(settings->values, "model_dirs") || !realpath(model, path))
        return ks_fail(err, KS_E_INVALID, "model: no such file");
    return 0;
}
