#include "daemon/admission.h"

#include "core/model.h"
#include "core/program.h"
#include "daemon/models.h"

static int check_models(const struct ks_jobspec *spec, const struct ks_settings *settings,
                        struct ks_error *err)
{
    json_auto_t *seen = json_object();
    for (size_t i = 0; i < spec->point_count * spec->arm_count; i++) {
        if (!ks_workload_is_tool(spec->arm_specs[i % spec->arm_count].workload))
            continue;
        char path[PATH_MAX], id[KS_MODEL_ID_SIZE];
        json_auto_t *params = ks_jobspec_params(spec, i / spec->arm_count, i % spec->arm_count);
        const char *model = ks_json_text(params, "model");
        if (model && ks_model_is_file(model) && !json_object_get(seen, model) &&
            (ks_models_resolve(path, id, settings, model, err) ||
             ks_json_put(seen, model, json_true(), err)))
            return -1;
    }
    return 0;
}

int ks_admit(const struct ks_jobspec *spec, const struct ks_settings *settings,
             const struct ks_caller *caller, struct ks_error *err)
{
    if (ks_jobspec_runs(spec, &ks_command_workload) &&
        !(settings->allow_commands && ks_caller_may(caller, KS_SCOPE_EXEC)))
        return ks_fail(err, KS_E_FORBIDDEN,
                       "a command needs both the setting allow_commands, which is %s, and a token "
                       "with the exec scope; or use a recipe, or `kernscope trace`",
                       settings->allow_commands ? "on" : "off");
    if (ks_jobspec_has(spec, KS_PROGRAM) && ks_jobspec_check_runs(spec, settings->recipes, err))
        return -1;
    return check_models(spec, settings, err);
}
