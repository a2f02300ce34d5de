/* The operator's file of webhooks. An address is as secret as a key, so no error quotes either. */
#ifndef KS_WEBHOOK_FILE_H
#define KS_WEBHOOK_FILE_H
#include "core/json.h"

/* Sets *out to an object of checked webhooks by name, each with "url", "kinds" (separated by
 * commas) and perhaps "secret". Without a path there are none. */
int ks_webhooks_load(json_t **out, const char *path, struct ks_error *err);

/* The value of the header webhook-signature, as the Standard Webhooks specification has it. */
enum { KS_SIGNATURE_SIZE = 64 };
int ks_webhook_sign(char out[KS_SIGNATURE_SIZE], const char *secret, const char *id,
                    int64_t timestamp_s, const struct ks_buf *body, struct ks_error *err);

/* Fails unless it is an http or https address. `what` names it. */
int ks_webhook_check_url(const char *url, const char *what, struct ks_error *err);
#endif
