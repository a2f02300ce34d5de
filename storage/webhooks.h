/* The messages that wait for each webhook. Any daemon that knows its address may send them: one at
 * a time, in order, and each at least once. */
#ifndef KS_STORAGE_WEBHOOKS_H
#define KS_STORAGE_WEBHOOKS_H
#include "core/alert.h"
#include "core/clock.h"
#include "storage/store.h"

enum { KS_MAX_MESSAGE_ALERTS = 200 };

/* Appends struct ks_webhook, in order of id. */
int ks_webhooks_list(struct ks_list *out, struct ks_store *store, int64_t after, int64_t limit,
                     struct ks_error *err);
int ks_webhooks_add_test(struct ks_store *store, int64_t id, struct ks_error *err);

struct ks_message {
    int64_t id;      /* KS_NULL if none is to be sent now */
    int64_t wait_ns; /* then, until one may be; or KS_NULL */
    int64_t attempts, age_ns;
    char uuid[KS_UUID_SIZE];
    struct ks_list raised, resolved; /* struct ks_alert; a test has none */
};
/* Registers the webhook if it is new, and takes its next message, which nobody else then gets for
 * `hold_ns`. Events older than `horizon_ns` are not sent. Clear it whatever the result. */
int ks_webhooks_claim(struct ks_message *out, struct ks_store *store, const char *name,
                      const char *kinds, int64_t hold_ns, int64_t horizon_ns, struct ks_error *err);
void ks_message_clear(struct ks_message *message);

/* `error` is NULL if it was taken. Otherwise it is tried again after `retry_ns`, or if that is
 * KS_NULL given up. */
int ks_webhooks_settle(struct ks_store *store, const struct ks_message *message, const char *error,
                       int64_t retry_ns, struct ks_error *err);
#endif
