#include "daemon/admission.h"

#include "core/model.h"
#include "core/program.h"
#include "core/text.h"
#include "daemon/models.h"
#include "daemon/offers.h"
#include "storage/devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PROBLEMS = 16, MAX_NAMED_TAKERS = 100 };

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

/* It is the setting of the node that would run it that counts. */
static int find_commands(bool *allowed, struct ks_service *service, struct ks_error *err)
{
    struct ks_store *store = ks_service_store(service);
    struct ks_list offers = KS_LIST(ks_offer_schema);
    *allowed = ks_service_settings(service)->allow_commands;
    int status =
        *allowed || !ks_store_is_shared(store) ? 0 : ks_devices_offers(&offers, store, err);
    for (size_t i = 0; i < offers.count; i++)
        *allowed |= ks_offer_runs(ks_list_at(&offers, i), ks_command_workload.name);
    ks_list_free(&offers);
    return status;
}

static int check_commands(const struct ks_jobspec *spec, struct ks_service *service,
                          const struct ks_caller *caller, struct ks_error *err)
{
    bool allowed;
    if (!ks_jobspec_runs(spec, &ks_command_workload))
        return 0;
    if (find_commands(&allowed, service, err))
        return -1;
    if (allowed && ks_caller_may(caller, KS_SCOPE_EXEC))
        return 0;
    ks_error_set(err, KS_E_FORBIDDEN,
                 "a command needs both the setting allow_commands, which is %s, and a token "
                 "with the exec scope; or use a recipe, or `kernscope trace`",
                 allowed ? "on" : "off");
    size_t arm = 0;
    while (spec->arm_specs[arm].workload != &ks_command_workload)
        arm++;
    ks_jobspec_blame_arm(err, spec, arm, "workload");
    return -1;
}

static int check_programs(const struct ks_jobspec *spec, struct ks_service *service,
                          struct ks_error *err)
{
    json_auto_t *recipes = NULL;
    if (!ks_jobspec_has(spec, KS_PROGRAM))
        return 0;
    return ks_offers_recipes(&recipes, service, err) ? -1
                                                     : ks_jobspec_check_runs(spec, recipes, err);
}

int ks_admit(struct ks_admission *job, struct ks_service *service, json_t *request,
             const struct ks_caller *caller, struct ks_error *err)
{
    const struct ks_jobspec *spec = &job->spec;
    job->place = (struct ks_placement){0};
    if (ks_jobspec_parse(&job->spec, request, err) || check_commands(spec, service, caller, err) ||
        check_programs(spec, service, err) || check_models(spec, service, err))
        return -1;
    return ks_place_job(&job->place, service, spec, false, err);
}

void ks_admission_clear(struct ks_admission *job)
{
    ks_jobspec_clear(&job->spec);
    ks_placement_clear(&job->place);
}

static const char *note_of(const struct ks_placement *place)
{
    return *place->note.message ? place->note.message : NULL;
}

struct ks_submission ks_admission_submission(const struct ks_admission *job,
                                             const struct ks_settings *settings,
                                             const struct ks_caller *caller)
{
    const struct ks_placement *place = &job->place;
    return (struct ks_submission){&job->spec,
                                  place->anchor,
                                  note_of(place),
                                  caller->token,
                                  .max_queued = settings->max_queued,
                                  .need = place->need,
                                  .each = job->spec.each ? &place->takers : NULL,
                                  .waits = place->waits};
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

/* On one machine an anchor is a UUID, or a kind of which the first free device takes the job. */
static int add_own_takers(json_t *review, struct ks_service *service, const char *anchor,
                          struct ks_error *err)
{
    json_t *names = json_object_get(review, "devices");
    const struct ks_inventory *inventory = ks_service_hold_inventory(service);
    int status = ks_json_push(json_object_get(review, "hosts"), json_string(inventory->host), err);
    for (size_t i = 0; !status && i < inventory->devices.count; i++) {
        const struct ks_device *device = ks_list_at(&inventory->devices, i);
        if (device->available && (ks_device_is_called(device, anchor) ||
                                  ks_text_is(ks_device_kind_names[device->kind], anchor)))
            status = ks_json_push(names, json_string(device->name), err);
    }
    ks_service_release_inventory(service);
    return status ? -1
                  : ks_json_put(review, "matches", json_integer((json_int_t)json_array_size(names)),
                                err);
}

static int add_once(json_t *list, const char *text, struct ks_error *err)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (ks_text_is(json_string_value(json_array_get(list, i)), text))
            return 0;
    return json_array_size(list) < MAX_NAMED_TAKERS ? ks_json_push(list, json_string(text), err)
                                                    : 0;
}

static int add_takers(json_t *review, const struct ks_placement *place, struct ks_error *err)
{
    for (size_t i = 0, taker = 0; taker < place->takers.count; i++) {
        const struct ks_offer *offer = ks_list_at(&place->offers, i);
        if (offer->id != place->takers.items[taker])
            continue;
        taker++;
        if (add_once(json_object_get(review, "devices"), offer->name, err) ||
            add_once(json_object_get(review, "hosts"), offer->host, err))
            return -1;
    }
    return ks_json_put(review, "matches", json_integer((json_int_t)place->takers.count), err);
}

/* What can be said as soon as each value is right, although a rule may still refuse the job. */
static int add_outline(json_t *review, struct ks_service *service, json_t *request,
                       struct ks_error *err)
{
    struct ks_admission job = {0};
    struct ks_error listed;
    const struct ks_jobspec *spec = &job.spec;
    const struct ks_placement *place = &job.place;
    bool failed = false;
    if (!ks_jobspec_read(&job.spec, request, &listed)) {
        bool placed = !ks_place_job(&job.place, service, spec, true, &listed);
        json_int_t tasks = spec->each ? (json_int_t)place->takers.count : 1;
        failed = (json_object_update_new(
                      review,
                      json_pack("{sI sI sI sI ss? sb}", "points", (json_int_t)spec->point_count,
                                "arms", (json_int_t)spec->arm_count, "tasks", tasks, "runs",
                                tasks * (json_int_t)(spec->point_count * spec->arm_count), "note",
                                placed ? note_of(place) : NULL, "waits", placed && place->waits)) &&
                  ks_fail_memory(err)) ||
                 (placed && (place->need ? add_takers(review, place, err)
                                         : add_own_takers(review, service, place->anchor, err)));
    }
    ks_admission_clear(&job);
    return failed ? -1 : 0;
}

int ks_admission_review(json_t **out, struct ks_service *service, json_t *request,
                        const struct ks_caller *caller, struct ks_error *err)
{
    struct ks_admission job;
    struct ks_error why;
    bool refused = ks_admit(&job, service, request, caller, &why);
    ks_admission_clear(&job);
    *out = json_pack("{s[] sn sn sn s[] sn sn s[] sn sb}", "problems", "points", "arms", "runs",
                     "devices", "note", "tasks", "hosts", "matches", "waits", false);
    if (!*out)
        return ks_fail_memory(err);
    if (refused && list_problems(json_object_get(*out, "problems"), request, why, err))
        return -1;
    return add_outline(*out, service, request, err);
}
