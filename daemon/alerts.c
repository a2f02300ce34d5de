#include "daemon/alerts.h"

#include "core/selector.h"
#include "core/text.h"
#include "storage/alerts.h"
#include "storage/webhooks.h"

#include <stdlib.h>

static int64_t index_of(const char *const *names, const json_t *object, const char *key)
{
    int index = ks_text_index(names, ks_json_text(object, key));
    return index < 0 ? KS_NULL : index;
}

int ks_query_alerts(json_t **out, struct ks_service *service, const json_t *choice,
                    struct ks_page page, struct ks_error *err)
{
    struct ks_list alerts = KS_LIST(ks_alert_schema);
    struct ks_alert_filter filter = {KS_NULL, index_of(ks_alert_kind_names, choice, "kind"),
                                     index_of(ks_alert_state_names, choice, "state"), page.cursor,
                                     ks_text_is(ks_json_text(choice, "state"), "unresolved")};
    bool failed = ks_alerts_list(&alerts, ks_service_store(service), filter, page.limit + 1, err) ||
                  ks_page_by_id(out, ks_list_to_json(&alerts), page, err);
    ks_list_free(&alerts);
    return -failed;
}

int ks_query_alert(json_t **out, struct ks_service *service, int64_t id, struct ks_error *err)
{
    struct ks_list alerts = KS_LIST(ks_alert_schema);
    struct ks_alert_filter filter = KS_ANY_ALERT;
    filter.id = id;
    int status = ks_alerts_list(&alerts, ks_service_store(service), filter, 1, err);
    if (!status && !alerts.count)
        status = ks_fail(err, KS_E_NOT_FOUND,
                         "there is no alert %lld; GET /api/v1/alerts lists them", (long long)id);
    if (!status && !(*out = ks_record_to_json(&ks_alert_schema, alerts.items)))
        status = ks_fail_memory(err);
    ks_list_free(&alerts);
    return status;
}

int ks_query_alert_summary(json_t **out, struct ks_service *service, struct ks_error *err)
{
    int64_t counts[KS_ALERT_KINDS];
    char *where = NULL;
    json_auto_t *open = json_object();
    bool failed = ks_alerts_count_open(counts, ks_service_store(service), err) ||
                  ks_alerts_watched(&where, ks_service_store(service), err);
    for (int kind = 0; kind < KS_ALERT_KINDS && !failed; kind++)
        failed = ks_json_put(open, ks_alert_kind_names[kind], json_integer(counts[kind]), err);
    if (!failed && !(*out = json_pack("{sO ss}", "open", open, "where", where)))
        failed = ks_fail_memory(err);
    free(where);
    return -failed;
}

int ks_alert_acknowledge(int64_t *count, struct ks_service *service, int64_t id,
                         const json_t *fields, const struct ks_caller *caller, struct ks_error *err)
{
    int64_t up_to = ks_json_int(fields, "up_to");
    struct ks_alert_filter filter = {id, index_of(ks_alert_kind_names, fields, "kind"),
                                     id == KS_NULL ? KS_ALERT_OPEN : KS_NULL,
                                     .below = up_to == KS_NULL ? KS_NULL : up_to + 1};
    return ks_alerts_acknowledge(count, ks_service_store(service), filter, caller->token,
                                 ks_json_text(fields, "note"), err);
}

/* A run id, a baseline or an end in time would silence every alert. */
int ks_alert_watch(struct ks_service *service, const char *text, struct ks_error *err)
{
    struct ks_selector selector;
    if (ks_selector_parse(&selector, text, "where", err))
        return ks_blame(err, "where");
    if (selector.run_id != KS_NULL || selector.baseline_count || selector.until_ns != KS_NULL)
        return ks_fail_at(err, "where",
                          "where must be able to match later runs, as branch=main does");
    return ks_alerts_watch(ks_service_store(service), text, err);
}

int ks_query_webhooks(json_t **out, struct ks_service *service, struct ks_page page,
                      struct ks_error *err)
{
    struct ks_list webhooks = KS_LIST(ks_webhook_schema);
    bool failed = ks_webhooks_list(&webhooks, ks_service_store(service), ks_max(page.cursor, 0),
                                   page.limit + 1, err) ||
                  ks_page_by_id(out, ks_list_to_json(&webhooks), page, err);
    ks_list_free(&webhooks);
    return -failed;
}

int ks_webhook_test(struct ks_service *service, int64_t id, struct ks_error *err)
{
    return ks_webhooks_add_test(ks_service_store(service), id, err);
}
