/* Alerts and webhooks, as clients see and change them. */
#ifndef KS_DAEMON_ALERTS_H
#define KS_DAEMON_ALERTS_H
#include "core/alert.h"
#include "daemon/duties.h"
#include "daemon/queries.h"

extern const struct ks_duty ks_alert_duty, ks_webhook_duty;

/* `choice` may have "kind" and "state"; the latter may also be "unresolved". */
int ks_query_alerts(json_t **out, struct ks_service *service, const json_t *choice,
                    struct ks_page page, struct ks_error *err);
int ks_query_alert(json_t **out, struct ks_service *service, int64_t id, struct ks_error *err);
int ks_query_alert_summary(json_t **out, struct ks_service *service, struct ks_error *err);

/* Takes one alert, or with KS_NULL the open ones that `fields` chooses by "kind" and "up_to". It
 * may have a "note". */
int ks_alert_acknowledge(int64_t *count, struct ks_service *service, int64_t id,
                         const json_t *fields, const struct ks_caller *caller,
                         struct ks_error *err);
int ks_alert_watch(struct ks_service *service, const char *selector, struct ks_error *err);

int ks_query_webhooks(json_t **out, struct ks_service *service, struct ks_page page,
                      struct ks_error *err);
int ks_webhook_test(struct ks_service *service, int64_t id, struct ks_error *err);
#endif
