#include "daemon/admission.h"

#include "core/model.h"
#include "core/program.h"
#include "core/text.h"
#include "daemon/models.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PROBLEMS = 16 };

static int check_models(const struct ks_jobspec *spec, struct ks_service *service,
                        struct ks_error *err)
{
    json_auto_t *seen = json_object();
    for (size_t i = 0; i < spec->point_count * spec->arm_count; i++) {
        if (!ks_workload_is_tool(spec->arm_specs[i % spec->arm_count].workload))
            continue;
        json_auto_t *params = ks_jobspec_params(spec, i / spec->arm_count, i % spec->arm_count);
        const char *model = ks_json_text(params, "model");
        if (model && ks_model_is_file(model) && !json_object_get(seen, model) &&
            (ks_models_admit(service, spec->json, model, err) ||
             ks_json_put(seen, model, json_true(), err))) {
            ks_error_blame(err, "model");
            ks_jobspec_locate(err, spec, i % spec->arm_count);
            return -1;
        }
    }
    return 0;
}

static int check_commands(const struct ks_jobspec *spec, const struct ks_settings *settings,
                          const struct ks_caller *caller, struct ks_error *err)
{
    if (!ks_jobspec_runs(spec, &ks_command_workload) ||
        (settings->allow_commands && ks_caller_may(caller, KS_SCOPE_EXEC)))
        return 0;
    ks_error_set(err, KS_E_FORBIDDEN,
                 "a command needs both the setting allow_commands, which is %s, and a token "
                 "with the exec scope; or use a recipe, or `kernscope trace`",
                 settings->allow_commands ? "on" : "off");
    size_t arm = 0;
    while (spec->arm_specs[arm].workload != &ks_command_workload)
        arm++;
    ks_jobspec_blame_arm(err, spec, arm, "workload");
    return -1;
}

static int place(struct ks_admission *job, struct ks_service *service, struct ks_error *err)
{
    const struct ks_inventory *inventory = ks_service_hold_inventory(service);
    int status = ks_inventory_place(&job->target, &job->note, inventory, &job->spec, err);
    ks_service_release_inventory(service);
    return status;
}

int ks_admit(struct ks_admission *job, struct ks_service *service, json_t *request,
             const struct ks_caller *caller, struct ks_error *err)
{
    const struct ks_settings *settings = ks_service_settings(service);
    const struct ks_jobspec *spec = &job->spec;
    if (ks_jobspec_parse(&job->spec, request, err) || check_commands(spec, settings, caller, err) ||
        (ks_jobspec_has(spec, KS_PROGRAM) && ks_jobspec_check_runs(spec, settings->recipes, err)) ||
        check_models(spec, service, err))
        return -1;
    return place(job, service, err);
}

void ks_admission_clear(struct ks_admission *job)
{
    ks_jobspec_clear(&job->spec);
}

struct ks_submission ks_admission_submission(const struct ks_admission *job,
                                             const struct ks_settings *settings,
                                             const struct ks_caller *caller)
{
    return (struct ks_submission){&job->spec, job->target,
                                  *job->note.message ? job->note.message : NULL, caller->token,
                                  .max_queued = settings->max_queued};
}

/* Takes the member that a field names out of a job, unless the others' meaning hangs on it. */
static bool set_aside(json_t *request, const char *field)
{
    static const char arms[] = "compare[";
    char section[sizeof arms];
    const char *dot = strchr(field, '.'), *key = dot ? dot + 1 : field;
    json_t *owner = request;
    if (dot && ks_text_starts(field, arms)) {
        owner = json_array_get(json_object_get(request, "compare"),
                               strtoul(field + strlen(arms), NULL, 10));
    } else if (dot) {
        snprintf(section, sizeof section, "%.*s", (int)(dot - field), field);
        owner = json_object_get(request, section);
    }
    return !ks_text_is(key, "workload") && !ks_text_is(field, "compare") &&
           !json_object_del(owner, key);
}

/* Parsing stops at a fault, so it is repeated without each one. Only values are judged then: a rule
 * that spans several would speak of the defaults that took their place. */
static int list_problems(json_t *problems, const json_t *request, struct ks_error why,
                         struct ks_error *err)
{
    json_auto_t *rest = json_deep_copy(request);
    for (bool more = true; more && json_array_size(problems) < MAX_PROBLEMS;) {
        if (why.code != KS_E_INVALID && why.code != KS_E_FORBIDDEN && why.code != KS_E_NOT_FOUND)
            return ks_fail(err, why.code, "%s", why.message);
        if (ks_json_push(problems,
                         json_pack("{ss? ss ss}", "field", *why.field ? why.field : NULL, "code",
                                   ks_code_names[why.code], "detail", why.message),
                         err))
            return -1;
        struct ks_jobspec spec = {0};
        more = set_aside(rest, why.field) && ks_jobspec_read(&spec, rest, &why);
        ks_jobspec_clear(&spec);
    }
    return 0;
}

/* A target is a UUID, or a kind of which the first free device takes the job. */
static json_t *names_of_target(struct ks_service *service, const char *target)
{
    json_t *names = json_array();
    const struct ks_list *devices = &ks_service_hold_inventory(service)->devices;
    for (size_t i = 0; i < devices->count; i++) {
        const struct ks_device *device = ks_list_at(devices, i);
        if (device->available && (ks_device_is_called(device, target) ||
                                  ks_text_is(ks_device_kind_names[device->kind], target)))
            json_array_append_new(names, json_string(device->name));
    }
    ks_service_release_inventory(service);
    return names;
}

/* What can be said as soon as each value is right, although a rule may still refuse the job. */
static int add_outline(json_t *review, struct ks_service *service, json_t *request,
                       struct ks_error *err)
{
    struct ks_admission job;
    struct ks_error listed;
    const struct ks_jobspec *spec = &job.spec;
    json_t *outline = json_object();
    if (!ks_jobspec_read(&job.spec, request, &listed)) {
        bool placed = !place(&job, service, &listed);
        json_decref(outline);
        outline = json_pack("{sI sI sI so ss?}", "points", (json_int_t)spec->point_count, "arms",
                            (json_int_t)spec->arm_count, "runs",
                            (json_int_t)spec->point_count * (json_int_t)spec->arm_count, "devices",
                            placed ? names_of_target(service, job.target) : json_array(), "note",
                            placed && *job.note.message ? job.note.message : NULL);
    }
    ks_jobspec_clear(&job.spec);
    return json_object_update_new(review, outline) ? ks_fail_memory(err) : 0;
}

int ks_admission_review(json_t **out, struct ks_service *service, json_t *request,
                        const struct ks_caller *caller, struct ks_error *err)
{
    struct ks_admission job;
    struct ks_error why;
    bool refused = ks_admit(&job, service, request, caller, &why);
    ks_jobspec_clear(&job.spec);
    *out =
        json_pack("{s[] sn sn sn s[] sn}", "problems", "points", "arms", "runs", "devices", "note");
    if (!*out)
        return ks_fail_memory(err);
    if (refused && list_problems(json_object_get(*out, "problems"), request, why, err))
        return -1;
    return add_outline(*out, service, request, err);
}
