/* An alert, and a webhook that alerts are sent to, as they are stored and shown. */
#ifndef KS_ALERT_H
#define KS_ALERT_H
#include "core/record.h"

enum ks_alert_kind {
    KS_ALERT_REGRESSION,
    KS_ALERT_OUTLIER,
    KS_ALERT_SILENT_NODE,
    KS_ALERT_FAILING_SCHEDULE,
    KS_ALERT_KINDS
};
enum ks_alert_state { KS_ALERT_OPEN, KS_ALERT_ACKNOWLEDGED, KS_ALERT_RESOLVED };
extern const char *const ks_alert_kind_names[], *const ks_alert_state_names[];

struct ks_alert {
    int64_t id;
    char *uuid;
    int64_t kind, state;
    char *subject, *message, *host;
    json_t *evidence;
    char *link;
    int64_t seen_until, raised_at, acknowledged_at, acknowledged_by;
    char *note;
    int64_t resolved_at;
};

struct ks_webhook {
    int64_t id;
    char *name, *kinds;
    int64_t created_at, sent_at, failed_at;
    char *error;
    int64_t waiting, given_up;
};

extern const struct ks_schema ks_alert_schema, ks_webhook_schema;
#endif
