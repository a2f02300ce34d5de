#include "daemon/alert_rules.h"

#include "analysis/trend/changes.h"
#include "core/clock.h"
#include "core/json.h"
#include "core/node.h"
#include "core/text.h"
#include "daemon/trends.h"
#include "storage/schedules.h"

#include <stdarg.h>
#include <stdio.h>

/* A change is found within about ten points. One that is much older has become the normal state,
 * as in a history that was imported. */
enum { RECENT_POINTS = 30, MAX_MESSAGE_BYTES = 1500 };
/* Ample for a device's. An import may state any text, which PostgreSQL could not index. */
enum { MAX_UUID_BYTES = 1024 };

struct draft {
    enum ks_alert_kind kind;
    const char *subject, *host, *link;
    json_t *evidence; /* taken over */
};

/* A line in a chat cannot hold a long name, so the message is cut. The evidence has it whole. */
KS_PRINTF(4)
static struct ks_alert *add(struct ks_alert_findings *out, struct draft draft, struct ks_error *err,
                            const char *format, ...)
{
    char message[MAX_MESSAGE_BYTES] = "";
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    json_auto_t *evidence = draft.evidence;
    struct ks_alert *alert = ks_list_add(&out->raised, err);
    if (!alert || (!evidence && ks_fail_memory(err)))
        return NULL;
    alert->kind = draft.kind;
    alert->evidence = json_incref(evidence);
    bool failed = ks_text_set(&alert->subject, draft.subject, err) ||
                  ks_text_set(&alert->host, draft.host, err) ||
                  ks_text_set(&alert->link, draft.link, err) ||
                  ks_text_set(&alert->message, message, err);
    return failed ? NULL : alert;
}

static int64_t date_of(const json_t *mark)
{
    int64_t at;
    const char *text = ks_json_text(mark, "at");
    return text && ks_date_parse(text, &at) ? at : KS_NULL;
}

static int64_t bound_of(const json_t *change, const char *end)
{
    return date_of(json_object_get(json_object_get(change, "range"), end));
}

static double level_of(const json_t *change, const char *side)
{
    return ks_json_real(json_object_get(change, side), "value");
}

/* Whether it is a regression that the series has at no time come back from. */
static bool holds(const json_t *series, size_t position)
{
    const json_t *changes = json_object_get(series, "changes");
    const json_t *change = json_array_get(changes, position);
    for (size_t i = position + 1; i < json_array_size(changes); i++) {
        double ratio = level_of(json_array_get(changes, i), "after") / level_of(change, "before");
        double worse = ks_text_is(ks_json_text(series, "unit"), "ns") ? ratio : 1 / ratio;
        if (worse < 1 + KS_CHANGE_LEAST_PERCENT / 100)
            return false;
    }
    return ks_text_is(ks_json_text(change, "direction"), "regression");
}

/* A drift's likeliest place is its middle, which is long past by the time that it shows. */
static bool is_recent(const json_t *series, const json_t *change)
{
    const json_t *end = json_object_get(json_object_get(change, "range"), "to");
    return ks_json_int(end, "index") >= ks_json_int(series, "point_count") - RECENT_POINTS;
}

/* Whether the alert's series is no more, since its runs are now parted by other keys. */
static bool was_parted_anew(const json_t *series, const struct ks_alert *alert)
{
    json_t *then = json_object_get(alert->evidence, "split"),
           *now = json_object_get(series, "split"), *unused;
    const char *key;
    if (strncmp(alert->subject, ks_json_text(series, "id"), KS_TREND_ID_STEM) != 0)
        return false;
    json_object_foreach (then, key, unused)
        if (!json_object_get(now, key))
            return true;
    return json_object_size(then) != json_object_size(now);
}

/* Later points move a change a little, so it is known again by where it may lie. */
static bool still_holds(const json_t *series, const struct ks_alert *alert)
{
    int64_t began = bound_of(json_object_get(alert->evidence, "change"), "from");
    size_t i;
    json_t *change;
    json_array_foreach (json_object_get(series, "changes"), i, change)
        if (bound_of(change, "to") > began && bound_of(change, "from") < alert->seen_until &&
            holds(series, i))
            return true;
    return false;
}

/* The series' own warning, without which its change would pass for certain. */
static const char *doubt_of(const json_t *series)
{
    size_t i;
    json_t *warning;
    json_array_foreach (json_object_get(series, "warnings"), i, warning)
        if (ks_text_is(ks_json_text(warning, "code"), "may_be_mixed"))
            return " (its imports state no parameters, and may be of different work)";
    return "";
}

static int raise_regression(struct ks_alert_findings *out, const json_t *series, size_t position,
                            struct ks_error *err)
{
    const json_t *changes = json_object_get(series, "changes");
    json_t *change = json_array_get(changes, position), *device = json_object_get(series, "device");
    const json_t *next = json_object_get(json_array_get(changes, position + 1), "before");
    const json_t *after = json_object_get(change, "after");
    char link[64];
    snprintf(link, sizeof link, "#/trends?run=%lld", (long long)ks_json_int(after, "run"));
    struct draft draft = {
        KS_ALERT_REGRESSION, ks_json_text(series, "id"), ks_json_text(device, "host"), link,
        json_pack("{sO sO sO sO sO sO sO sO}", "title", json_object_get(series, "title"), "where",
                  json_object_get(series, "where"), "setup", json_object_get(series, "setup"),
                  "device", device, "split", json_object_get(series, "split"), "metric",
                  json_object_get(series, "metric"), "unit", json_object_get(series, "unit"),
                  "change", change)};
    struct ks_alert *alert = add(out, draft, err, "%.400s%s: %s", ks_json_text(series, "title"),
                                 doubt_of(series), ks_json_text(change, "message"));
    if (!alert)
        return -1;
    alert->raised_at = date_of(after);
    alert->seen_until = date_of(next ? next : json_object_get(series, "latest"));
    return 0;
}

int ks_judge_series(struct ks_alert_findings *out, const struct ks_list *unresolved,
                    const json_t *series, struct ks_error *err)
{
    for (size_t i = 0; i < unresolved->count; i++) {
        const struct ks_alert *alert = ks_list_at(unresolved, i);
        bool own = ks_text_is(alert->subject, ks_json_text(series, "id"));
        if ((own ? !still_holds(series, alert) : was_parted_anew(series, alert)) &&
            ks_ints_push(&out->resolved, alert->id, err))
            return -1;
    }
    size_t i;
    json_t *change;
    json_array_foreach (json_object_get(series, "changes"), i, change)
        if (is_recent(series, change) && holds(series, i) && raise_regression(out, series, i, err))
            return -1;
    return 0;
}

static int raise_outlier(struct ks_alert_findings *out, json_t *outlier, struct ks_error *err)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-";
    const char *uuid = ks_json_text(outlier, "uuid"), *host = ks_json_text(outlier, "host"),
               *name = ks_json_text(outlier, "name");
    char link[160] = "#/fleet";
    if (strlen(uuid) < 128 && !uuid[strspn(uuid, plain)])
        snprintf(link, sizeof link, "#/fleet?gpu=%s", uuid);
    struct draft draft = {KS_ALERT_OUTLIER, uuid, host, link, json_incref(outlier)};
    return -!add(out, draft, err, "%.100s%s%.255s: %s", name ? name : uuid, host ? " on " : "",
                 host ? host : "", ks_json_text(outlier, "message"));
}

/* Whether one of the `healthy` set-ups is the slow one, or has the same bound. */
static bool is_cleared(const json_t *slow, const json_t *healthy)
{
    size_t i;
    json_t *setup;
    const char *bound = ks_json_text(slow, "bound");
    json_array_foreach (healthy, i, setup)
        if (ks_text_is(ks_json_text(setup, "setup"), ks_json_text(slow, "setup")) ||
            (bound && ks_text_is(ks_json_text(setup, "bound"), bound)))
            return true;
    return false;
}

/* Sound arithmetic says nothing of a slow link that is no longer measured. */
static bool has_recovered(const struct ks_alert *alert, const json_t *healthy)
{
    size_t i;
    json_t *setup;
    json_array_foreach (json_object_get(alert->evidence, "setups"), i, setup)
        if (ks_text_is(ks_json_text(setup, "verdict"), "outlier") && !is_cleared(setup, healthy))
            return false;
    return healthy;
}

/* A GPU that cannot be judged now keeps its alert. */
int ks_judge_fleet(struct ks_alert_findings *out, const struct ks_list *unresolved,
                   const json_t *fleet, struct ks_error *err)
{
    const json_t *healthy = json_object_get(fleet, "healthy");
    for (size_t i = 0; i < unresolved->count; i++) {
        const struct ks_alert *alert = ks_list_at(unresolved, i);
        if (has_recovered(alert, json_object_get(healthy, alert->subject)) &&
            ks_ints_push(&out->resolved, alert->id, err))
            return -1;
    }
    size_t i;
    json_t *gpu;
    json_array_foreach (json_object_get(fleet, "outliers"), i, gpu) {
        const char *uuid = ks_json_text(gpu, "uuid");
        if (uuid && strlen(uuid) <= MAX_UUID_BYTES && raise_outlier(out, gpu, err))
            return -1;
    }
    return 0;
}

/* Takes the subject out of `gone`, and says whether it was there, that is, has an alert. */
static bool is_known(json_t *gone, const char *subject)
{
    return !json_object_del(gone, subject);
}

static json_t *ids_by_subject(const struct ks_list *alerts)
{
    json_auto_t *ids = json_object();
    for (size_t i = 0; i < alerts->count; i++) {
        const struct ks_alert *alert = ks_list_at(alerts, i);
        if (json_object_set_new(ids, alert->subject, json_integer(alert->id)))
            return NULL;
    }
    return json_incref(ids);
}

static int resolve_all(struct ks_alert_findings *out, json_t *gone, struct ks_error *err)
{
    const char *subject;
    json_t *id;
    json_object_foreach (gone, subject, id)
        if (ks_ints_push(&out->resolved, json_integer_value(id), err))
            return -1;
    return gone ? 0 : ks_fail_memory(err);
}

/* A node that was drained first is being worked on, so its silence is no news. */
int ks_judge_silent_nodes(struct ks_alert_findings *out, const struct ks_list *unresolved,
                          const struct ks_list *nodes, struct ks_error *err)
{
    json_auto_t *gone = ids_by_subject(unresolved);
    for (size_t i = 0; i < nodes->count; i++) {
        const struct ks_node *node = ks_list_at(nodes, i);
        if (is_known(gone, node->uuid) || node->drained_at != KS_NULL)
            continue;
        char heard[KS_DATE_SIZE];
        ks_date_format(heard, node->heard_at);
        struct draft draft = {KS_ALERT_SILENT_NODE, node->uuid, node->host, "#/nodes",
                              ks_record_to_json(&ks_node_schema, node)};
        if (!add(out, draft, err, "The node %s has been silent since %.10s %.8s UTC.", node->host,
                 heard, heard + 11))
            return -1;
    }
    return resolve_all(out, gone, err);
}

int ks_judge_failing_schedules(struct ks_alert_findings *out, const struct ks_list *unresolved,
                               const struct ks_list *schedules, struct ks_error *err)
{
    json_auto_t *gone = ids_by_subject(unresolved);
    for (size_t i = 0; i < schedules->count; i++) {
        const struct ks_failing_schedule *schedule = ks_list_at(schedules, i);
        if (is_known(gone, schedule->name))
            continue;
        struct draft draft = {KS_ALERT_FAILING_SCHEDULE, schedule->name, NULL, "#/schedules",
                              ks_record_to_json(&ks_failing_schedule_schema, schedule)};
        if (!add(out, draft, err, "The schedule %s is failing: %s", schedule->name,
                 schedule->reason))
            return -1;
    }
    return resolve_all(out, gone, err);
}
