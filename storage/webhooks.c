#include "storage/webhooks.h"

#include "storage/rows.h"

#include <stdio.h>

int ks_webhooks_list(struct ks_list *out, struct ks_store *store, int64_t after, int64_t limit,
                     struct ks_error *err)
{
    return ks_store_select(out, store,
                           "(SELECT *, (SELECT count(*) FROM webhook_messages"
                           "  WHERE webhook = webhooks.id AND state = 'waiting') AS waiting,"
                           " (SELECT count(*) FROM webhook_messages"
                           "  WHERE webhook = webhooks.id AND state = 'given_up') AS given_up"
                           " FROM webhooks WHERE id > ?1) AS hook ORDER BY id LIMIT ?2",
                           &KS_ARGS(ks_int(after), ks_int(limit)), err);
}

static int add_message(int64_t *id, struct ks_db *db, int64_t webhook, struct ks_error *err)
{
    char uuid[KS_UUID_SIZE];
    if (ks_uuid_new(uuid, err))
        return -1;
    return ks_db_int(
        id, db,
        "INSERT INTO webhook_messages (uuid, webhook, state, attempts, created_at, due_at)"
        " SELECT ?1, id, 'waiting', 0, " KS_NOW ", 0 FROM webhooks WHERE id = ?2"
        " RETURNING id",
        KS_ARGS(ks_text(uuid), ks_int(webhook)), err);
}

/* A message that waits already serves as the test, and is tried at once. */
static int add_test(struct ks_db *db, void *context, struct ks_error *err)
{
    int64_t webhook = *(int64_t *)context, message;
    if (ks_db_int(
            &message, db,
            "SELECT id FROM webhook_messages WHERE webhook = ?1 AND state = 'waiting' LIMIT 1",
            KS_ARGS(ks_int(webhook)), err) ||
        (message == KS_NULL && add_message(&message, db, webhook, err)))
        return -1;
    if (message == KS_NULL)
        return ks_fail(err, KS_E_NOT_FOUND,
                       "there is no webhook %lld; GET /api/v1/webhooks lists them",
                       (long long)webhook);
    if (ks_db_run(db,
                  "UPDATE webhook_messages SET due_at = 0 WHERE webhook = ?1 AND state = 'waiting'",
                  KS_ARGS(ks_int(webhook)), err))
        return -1;
    return ks_db_notify(db, KS_NEWS_MESSAGE, KS_NULL, err);
}

int ks_webhooks_add_test(struct ks_store *store, int64_t id, struct ks_error *err)
{
    return ks_store_write(store, add_test, &id, err);
}

struct claim {
    struct ks_message *out;
    const char *name, *kinds;
    int64_t hold_ns, horizon_ns, webhook;
};

/* The row stays locked, which keeps other daemons from this webhook meanwhile. */
static int find_webhook(struct ks_db *db, struct claim *claim, struct ks_error *err)
{
    struct ks_args args = KS_ARGS(ks_text(claim->name), ks_text(claim->kinds));
    if (ks_db_int(&claim->webhook, db,
                  "UPDATE webhooks SET kinds = ?2 WHERE name = ?1 RETURNING id", args, err))
        return -1;
    if (claim->webhook != KS_NULL)
        return 0;
    return ks_db_int(&claim->webhook, db,
                     "INSERT INTO webhooks (name, kinds, created_at) VALUES (?1, ?2, " KS_NOW ")"
                     " ON CONFLICT (name) DO UPDATE SET kinds = ?2 RETURNING id",
                     args, err);
}

/* An alert's end is told only to those who could have heard of it. */
#define UNSENT_EVENTS \
    " FROM alerts JOIN webhooks ON webhooks.id = ?1" \
    " JOIN (SELECT 0 AS resolved UNION ALL SELECT 1) AS event" \
    "  ON event.resolved = 0 OR resolved_at IS NOT NULL" \
    " WHERE coalesce(resolved_at, raised_at) > " KS_NOW " - ?2" \
    " AND raised_at >= webhooks.created_at AND ',' || kinds || ',' LIKE '%,' || kind || ',%'" \
    " AND NOT EXISTS (SELECT 1 FROM webhook_events AS sent" \
    "  WHERE sent.webhook = ?1 AND sent.alert = alerts.id AND sent.resolved = event.resolved)"

static int gather(struct ks_db *db, const struct claim *claim, struct ks_error *err)
{
    int64_t any, message;
    if (ks_db_int(&any, db, "SELECT 1" UNSENT_EVENTS " LIMIT 1",
                  KS_ARGS(ks_int(claim->webhook), ks_int(claim->horizon_ns)), err))
        return -1;
    if (any == KS_NULL)
        return 0;
    if (add_message(&message, db, claim->webhook, err))
        return -1;
    return ks_db_run(db,
                     "INSERT INTO webhook_events (webhook, alert, resolved, message)"
                     " SELECT ?1, alerts.id, event.resolved, ?3" UNSENT_EVENTS
                     " ORDER BY alerts.id, event.resolved LIMIT ?4",
                     KS_ARGS(ks_int(claim->webhook), ks_int(claim->horizon_ns), ks_int(message),
                             ks_int(KS_MAX_MESSAGE_ALERTS)),
                     err);
}

static int take_message(const struct ks_value *row, void *context, struct ks_error *err)
{
    (void)err;
    struct ks_message *message = context;
    message->id = row[0].integer;
    message->wait_ns = row[1].integer;
    message->attempts = row[2].integer;
    message->age_ns = row[3].integer;
    snprintf(message->uuid, sizeof message->uuid, "%s", row[4].text);
    return 0;
}

static int read_first(struct ks_db *db, const struct claim *claim, struct ks_error *err)
{
    return ks_db_each(db,
                      "SELECT id, due_at - " KS_NOW ", attempts + 1, " KS_NOW " - created_at, uuid"
                      " FROM webhook_messages WHERE webhook = ?1 AND state = 'waiting'"
                      " ORDER BY id LIMIT 1",
                      KS_ARGS(ks_int(claim->webhook)), take_message, claim->out, err);
}

static int claim_next(struct ks_db *db, void *context, struct ks_error *err)
{
    static const char alerts[] = "alerts WHERE id IN (SELECT alert FROM webhook_events"
                                 " WHERE message = ?1 AND resolved = ?2) ORDER BY id";
    struct claim *claim = context;
    struct ks_message *message = claim->out;
    ks_message_clear(message);
    if (find_webhook(db, claim, err) || read_first(db, claim, err) ||
        (message->id == KS_NULL && (gather(db, claim, err) || read_first(db, claim, err))))
        return -1;
    if (message->id == KS_NULL || message->wait_ns > 0) {
        message->id = KS_NULL;
        return 0;
    }
    struct ks_value id = ks_int(message->id);
    return -(ks_db_run(db,
                       "UPDATE webhook_messages SET attempts = attempts + 1, due_at = " KS_NOW
                       " + ?2"
                       " WHERE id = ?1",
                       KS_ARGS(id, ks_int(claim->hold_ns)), err) ||
             ks_rows_select(&message->raised, db, alerts, KS_ARGS(id, ks_int(0)), err) ||
             ks_rows_select(&message->resolved, db, alerts, KS_ARGS(id, ks_int(1)), err));
}

int ks_webhooks_claim(struct ks_message *out, struct ks_store *store, const char *name,
                      const char *kinds, int64_t hold_ns, int64_t horizon_ns, struct ks_error *err)
{
    *out = (struct ks_message){.raised = KS_LIST(ks_alert_schema),
                               .resolved = KS_LIST(ks_alert_schema)};
    struct claim claim = {out, name, kinds, hold_ns, horizon_ns, KS_NULL};
    return ks_store_write(store, claim_next, &claim, err);
}

void ks_message_clear(struct ks_message *message)
{
    ks_list_free(&message->raised);
    ks_list_free(&message->resolved);
    message->id = message->wait_ns = KS_NULL;
}

struct outcome {
    const struct ks_message *message;
    const char *error;
    int64_t retry_ns;
};

static int settle(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct outcome *outcome = context;
    struct ks_value id = ks_int(outcome->message->id), error = ks_text(outcome->error);
    const char *state = !outcome->error                ? "sent"
                        : outcome->retry_ns == KS_NULL ? "given_up"
                                                       : "waiting";
    return -(ks_db_run(db,
                       "UPDATE webhooks SET error = ?2,"
                       " failed_at = CASE WHEN ?2 IS NOT NULL THEN " KS_NOW " END,"
                       " sent_at = CASE WHEN ?2 IS NULL THEN " KS_NOW " ELSE sent_at END"
                       " WHERE id = (SELECT webhook FROM webhook_messages WHERE id = ?1)",
                       KS_ARGS(id, error), err) ||
             ks_db_run(db,
                       "UPDATE webhook_messages SET state = ?2, due_at = " KS_NOW " + ?3"
                       " WHERE id = ?1 AND state = 'waiting'",
                       KS_ARGS(id, ks_text(state), ks_int(ks_max(outcome->retry_ns, 0))), err));
}

int ks_webhooks_settle(struct ks_store *store, const struct ks_message *message, const char *error,
                       int64_t retry_ns, struct ks_error *err)
{
    return ks_store_write(store, settle, &(struct outcome){message, error, retry_ns}, err);
}
