#include "core/alert.h"

const char *const ks_alert_kind_names[] = {"regression", "outlier", "silent_node",
                                           "failing_schedule", NULL};
const char *const ks_alert_state_names[] = {"open", "acknowledged", "resolved", NULL};

#define KS_RECORD struct ks_alert
static const struct ks_field alert_fields[] = {
    KS_FIELD(id, KS_F_INT, .help = "Never reused"),
    KS_FIELD(uuid, KS_F_TEXT, .help = "Unique across stores"),
    KS_FIELD(kind, KS_F_ENUM, .help = "What is wrong", .names = ks_alert_kind_names),
    KS_FIELD(state, KS_F_ENUM, .help = "It is resolved once its cause has gone",
             .names = ks_alert_state_names),
    KS_FIELD(subject, KS_F_TEXT,
             .help = "The same for all alerts about one series, GPU, node or schedule"),
    KS_FIELD(message, KS_F_TEXT, .help = "What was found, in a sentence or two"),
    KS_FIELD(host, KS_F_TEXT, .help = "The machine that it is about"),
    KS_FIELD(evidence, KS_F_OBJECT, .help = "The figures, as they were when it was raised"),
    KS_FIELD(link, KS_F_TEXT, .help = "The dashboard's page for it, from the # on"),
    KS_FIELD(seen_until, KS_F_DATE, .help = "Of a regression: the newest run that it rests on"),
    KS_FIELD(raised_at, KS_F_DATE, .help = "When it was raised"),
    KS_FIELD(acknowledged_at, KS_F_DATE, .help = "When it was first acknowledged"),
    KS_FIELD(acknowledged_by, KS_F_INT, .help = "The id of the token that did so"),
    KS_FIELD(note, KS_F_TEXT, .help = "What was said with that"),
    KS_FIELD(resolved_at, KS_F_DATE, .help = "When its cause was found gone"),
};
const struct ks_schema ks_alert_schema = KS_SCHEMA("Alert", KS_RECORD, alert_fields);
#undef KS_RECORD

#define KS_RECORD struct ks_webhook
static const struct ks_field webhook_fields[] = {
    KS_FIELD(id, KS_F_INT, .help = "Never reused"),
    KS_FIELD(name, KS_F_TEXT, .help = "As in the operator's file; the address is never shown"),
    KS_FIELD(kinds, KS_F_TEXT, .help = "Of the alerts that it gets, separated by commas"),
    KS_FIELD(created_at, KS_F_DATE, .help = "It gets the alerts raised since then"),
    KS_FIELD(sent_at, KS_F_DATE, .help = "When it last took a message"),
    KS_FIELD(failed_at, KS_F_DATE, .help = "When the last attempt failed, if it did"),
    KS_FIELD(error, KS_F_TEXT, .help = "Why"),
    KS_FIELD(waiting, KS_F_INT, .help = "Messages that are still being tried"),
    KS_FIELD(given_up, KS_F_INT, .help = "Messages that it never took"),
};
const struct ks_schema ks_webhook_schema = KS_SCHEMA("Webhook", KS_RECORD, webhook_fields);
