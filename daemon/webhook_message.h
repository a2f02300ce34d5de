/* What a webhook is sent: "text" for Slack and its kin, and the alerts themselves for programs. */
#ifndef KS_WEBHOOK_MESSAGE_H
#define KS_WEBHOOK_MESSAGE_H
#include "storage/webhooks.h"

/* Appends the JSON. `public_url` is the dashboard's address, or NULL to leave links out. */
int ks_webhook_body(struct ks_buf *out, const struct ks_message *message, const char *public_url,
                    struct ks_error *err);
#endif
