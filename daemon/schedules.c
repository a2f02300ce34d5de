#include "daemon/schedules.h"

#include "core/clock.h"
#include "core/cron.h"
#include "core/selector.h"
#include "core/text.h"
#include "daemon/scheduler.h"
#include "storage/firings.h"

enum { SHOWN_TIMES = 5 };

static int apply(struct ks_schedule_row *schedule, struct ks_service *service,
                 const struct ks_schedule_edit *edit, const struct ks_caller *caller,
                 struct ks_error *err)
{
    struct ks_cron cron;
    bool rewritten = edit->job && !json_equal(edit->job, schedule->job);
    bool retimed = (edit->cron && !ks_text_is(edit->cron, schedule->cron)) ||
                   (schedule->paused && edit->paused == false);
    if (edit->cron &&
        (ks_cron_parse(&cron, edit->cron, err) || ks_text_set(&schedule->cron, edit->cron, err)))
        return -1;
    if (rewritten) {
        json_decref(schedule->job);
        schedule->job = json_incref(edit->job);
    }
    if (rewritten || edit->adopt)
        schedule->owner = caller->token;
    if (edit->paused != KS_NULL)
        schedule->paused = edit->paused;
    if ((rewritten || retimed || edit->adopt) && ks_scheduler_check(service, schedule, caller, err))
        return -1;
    return ks_schedules_save(ks_service_store(service), schedule, err);
}

int ks_schedule_create(int64_t *id, struct ks_service *service, const struct ks_schedule_edit *edit,
                       const struct ks_caller *caller, struct ks_error *err)
{
    struct ks_schedule_row schedule;
    ks_record_init(&ks_schedule_schema, &schedule);
    schedule.paused = false;
    bool failed = ks_selector_check_name(edit->name, err) ||
                  ks_text_set(&schedule.name, edit->name, err) ||
                  apply(&schedule, service, edit, caller, err);
    *id = schedule.id;
    ks_record_clear(&ks_schedule_schema, &schedule);
    return -failed;
}

/* Clear the schedule whatever the result. */
static int get_own(struct ks_schedule_row *out, struct ks_service *service, int64_t id,
                   const struct ks_caller *caller, struct ks_error *err)
{
    ks_record_init(&ks_schedule_schema, out);
    if (ks_schedules_get(out, ks_service_store(service), id, err))
        return -1;
    if (out->owner == caller->token || ks_caller_may(caller, KS_SCOPE_ADMIN))
        return 0;
    return ks_fail(err, KS_E_FORBIDDEN,
                   "schedule %lld was not saved with this token, so this needs the admin scope",
                   (long long)id);
}

int ks_schedule_change(struct ks_service *service, int64_t id, const struct ks_schedule_edit *edit,
                       const struct ks_caller *caller, struct ks_error *err)
{
    struct ks_schedule_row schedule;
    bool failed = get_own(&schedule, service, id, caller, err) ||
                  apply(&schedule, service, edit, caller, err);
    ks_record_clear(&ks_schedule_schema, &schedule);
    return -failed;
}

int ks_schedule_run(int64_t *job, struct ks_service *service, int64_t id,
                    const struct ks_caller *caller, struct ks_error *err)
{
    struct ks_schedule_row schedule;
    bool failed = get_own(&schedule, service, id, caller, err) ||
                  ks_scheduler_check(service, &schedule, caller, err) ||
                  ks_scheduler_fire(job, service, &schedule, err);
    ks_record_clear(&ks_schedule_schema, &schedule);
    return -failed;
}

int ks_schedule_delete(struct ks_service *service, int64_t id, const struct ks_caller *caller,
                       struct ks_error *err)
{
    struct ks_schedule_row schedule;
    bool failed = get_own(&schedule, service, id, caller, err) ||
                  ks_schedules_delete(ks_service_store(service), &schedule, err);
    ks_record_clear(&ks_schedule_schema, &schedule);
    return -failed;
}

static json_t *times_from(const struct ks_cron *cron, int64_t first, int64_t count)
{
    json_auto_t *times = json_array();
    for (int64_t at = first; at != KS_NULL && count--; at = ks_cron_next(cron, at))
        if (json_array_append_new(times, ks_json_from_date(at)))
            return NULL;
    return json_incref(times);
}

static int describe(json_t **out, const struct ks_schedule_row *schedule, struct ks_error *err)
{
    static const char *const internal[] = {"revision", "due_at", "declined_at"};
    struct ks_cron cron;
    json_auto_t *json = ks_record_to_json(&ks_schedule_schema, schedule);
    if (ks_cron_parse(&cron, schedule->cron, err) ||
        ks_json_put(json, "next", times_from(&cron, schedule->due_at, SHOWN_TIMES), err) ||
        ks_json_put(json, "selector", json_sprintf(KS_SCHEDULE_LABEL "=%s", schedule->name), err) ||
        ks_json_put(json, "state",
                    json_string(schedule->paused                    ? "paused"
                                : schedule->failure_kind == KS_NULL ? "active"
                                                                    : "failing"),
                    err))
        return -1;
    for (size_t i = 0; i < KS_COUNT(internal); i++)
        json_object_del(json, internal[i]);
    *out = json_incref(json);
    return 0;
}

int ks_query_schedule(json_t **out, struct ks_service *service, int64_t id, struct ks_error *err)
{
    struct ks_schedule_row schedule;
    ks_record_init(&ks_schedule_schema, &schedule);
    bool failed = ks_schedules_get(&schedule, ks_service_store(service), id, err) ||
                  describe(out, &schedule, err);
    ks_record_clear(&ks_schedule_schema, &schedule);
    return -failed;
}

int ks_query_schedules(json_t **out, struct ks_service *service, const char *name,
                       struct ks_page page, struct ks_error *err)
{
    struct ks_list schedules = KS_LIST(ks_schedule_schema);
    json_auto_t *items = json_array();
    bool failed = ks_schedules_list(&schedules, ks_service_store(service), name, page.cursor,
                                    page.limit + 1, err);
    for (size_t i = 0; i < schedules.count && !failed; i++) {
        json_t *item;
        failed = describe(&item, ks_list_at(&schedules, i), err) || ks_json_push(items, item, err);
    }
    ks_list_free(&schedules);
    return failed ? -1 : ks_page_by_id(out, json_incref(items), page, err);
}

int ks_query_firings(json_t **out, struct ks_service *service, int64_t id, struct ks_page page,
                     struct ks_error *err)
{
    struct ks_list firings = KS_LIST(ks_firing_schema);
    json_auto_t *schedule = NULL;
    bool failed = ks_query_schedule(&schedule, service, id, err) ||
                  ks_firings_list(&firings, ks_service_store(service), id, page.cursor,
                                  page.limit + 1, err) ||
                  ks_page_by_id(out, ks_list_to_json(&firings), page, err);
    ks_list_free(&firings);
    return -failed;
}

int ks_query_cron(json_t **out, struct ks_service *service, const char *cron, const char *after,
                  int64_t count, struct ks_error *err)
{
    struct ks_cron times;
    int64_t from;
    if (after && !ks_date_parse(after, &from))
        return ks_fail_at(err, "after",
                          "after must be a date such as 2026-03-01 or 2026-03-01T12:00:00Z");
    if (ks_cron_parse(&times, cron, err) ||
        (!after && ks_store_now(&from, ks_service_store(service), err)))
        return -1;
    *out = json_pack("{so}", "next", times_from(&times, ks_cron_next(&times, from), count));
    return *out ? 0 : ks_fail_memory(err);
}
