#include "daemon/webhook_file.h"

#include "core/alert.h"
#include "core/text.h"

#include <curl/curl.h>
#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <stdio.h>

#define SECRET_PREFIX "whsec_"
enum { MAX_FILE_BYTES = 1 << 20, MAX_WEBHOOKS = 32, MAX_NAME_BYTES = 64, MIN_KEY_BYTES = 24 };

static const char *const members[] = {"url", "secret", "kinds", NULL};

int ks_webhook_check_url(const char *url, const char *what, struct ks_error *err)
{
    CURLU *parsed = curl_url();
    bool valid = parsed && (ks_text_starts(url, "http://") || ks_text_starts(url, "https://")) &&
                 !curl_url_set(parsed, CURLUPART_URL, url, 0);
    curl_url_cleanup(parsed);
    return valid ? 0
                 : ks_fail(err, KS_E_INVALID,
                           "%s must be an address that starts with http:// or https://", what);
}

/* The caller frees key->data with gnutls_free. */
static int read_key(gnutls_datum_t *key, const char *secret, struct ks_error *err)
{
    *key = (gnutls_datum_t){0};
    if (ks_text_starts(secret, SECRET_PREFIX)) {
        secret += strlen(SECRET_PREFIX);
        gnutls_datum_t text = {(unsigned char *)secret, (unsigned)strlen(secret)};
        if (!gnutls_base64_decode2(&text, key) && key->size >= MIN_KEY_BYTES)
            return 0;
    }
    return ks_fail(err, KS_E_INVALID,
                   "secret must be " SECRET_PREFIX " and the base64 of %d or more random bytes, as "
                   "from: echo " SECRET_PREFIX "$(openssl rand -base64 32)",
                   MIN_KEY_BYTES);
}

int ks_webhook_sign(char out[KS_SIGNATURE_SIZE], const char *secret, const char *id,
                    int64_t timestamp_s, const struct ks_buf *body, struct ks_error *err)
{
    unsigned char digest[32];
    gnutls_datum_t key, text = {0};
    struct ks_buf content = KS_BUF(body->size + 256);
    ks_buf_printf(&content, "%s.%lld.%s", id, (long long)timestamp_s, ks_buf_text(body));
    bool failed = read_key(&key, secret, err) || ks_buf_check(&content, "a message", err);
    if (!failed && (gnutls_hmac_fast(GNUTLS_MAC_SHA256, key.data, key.size, content.data,
                                     content.size, digest) ||
                    gnutls_base64_encode2(&(gnutls_datum_t){digest, sizeof digest}, &text)))
        failed = ks_fail(err, KS_E_FAILED, "GnuTLS cannot sign a message");
    if (!failed)
        snprintf(out, KS_SIGNATURE_SIZE, "v1,%.*s", (int)text.size, (const char *)text.data);
    gnutls_free(text.data);
    gnutls_free(key.data);
    ks_buf_free(&content);
    return failed ? -1 : 0;
}

static int read_kinds(json_t *webhook, struct ks_error *err)
{
    json_auto_t *all = ks_json_from_names(ks_alert_kind_names);
    const json_t *given = json_object_get(webhook, "kinds");
    if (given && !json_array_size(given))
        return ks_fail(err, KS_E_INVALID,
                       "kinds must be a list such as [\"outlier\"]; leave it out for all");
    size_t i;
    json_t *kind;
    struct ks_buf kinds = KS_BUF(MAX_FILE_BYTES);
    int status = 0;
    json_array_foreach (given ? given : all, i, kind) {
        const char *name = json_is_string(kind) ? json_string_value(kind) : "";
        status = status || ks_text_choose(ks_alert_kind_names, name, "kind", err) < 0;
        ks_buf_join(&kinds, ",", name);
    }
    status = status || ks_buf_check(&kinds, "kinds", err) ||
             ks_json_put(webhook, "kinds", json_string(kinds.data), err);
    ks_buf_free(&kinds);
    return -status;
}

static int read_webhook(const char *name, json_t *webhook, struct ks_error *err)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    if (!*name || strlen(name) > MAX_NAME_BYTES || name[strspn(name, allowed)])
        return ks_fail(err, KS_E_INVALID, "its name must be up to %d letters, digits and ._-",
                       MAX_NAME_BYTES);
    if (!json_is_object(webhook))
        return ks_fail(err, KS_E_INVALID, "it must be an object with a url, not %s",
                       ks_json_type_name(webhook));
    const char *key;
    json_t *value;
    json_object_foreach (webhook, key, value)
        if (ks_text_choose(members, key, "field", err) < 0)
            return -1;
    gnutls_datum_t signing = {0};
    bool failed = ks_webhook_check_url(ks_json_text(webhook, "url"), "url", err) ||
                  (json_object_get(webhook, "secret") &&
                   read_key(&signing, ks_json_text(webhook, "secret"), err)) ||
                  read_kinds(webhook, err);
    gnutls_free(signing.data);
    return failed ? -1 : 0;
}

/* The parser's own message quotes the text near the fault. */
static int parse(json_t **out, const char *path, struct ks_error *err)
{
    struct ks_buf file = KS_BUF(MAX_FILE_BYTES);
    int status = ks_buf_read_file(&file, path, err);
    if (!status && (status = ks_json_parse(out, ks_buf_text(&file), file.size, path, err))) {
        const char *place = strstr(err->message, " at line ");
        if (place)
            ks_error_set(err, err->code, "%s is not valid JSON%.*s", path, (int)strcspn(place, ":"),
                         place);
    }
    ks_buf_free(&file);
    return status;
}

int ks_webhooks_load(json_t **out, const char *path, struct ks_error *err)
{
    if (!path)
        return 0;
    if (parse(out, path, err))
        return -1;
    if (!json_is_object(*out) || json_object_size(*out) > MAX_WEBHOOKS)
        return ks_fail(err, KS_E_INVALID, "%s must hold an object of up to %d webhooks by name",
                       path, MAX_WEBHOOKS);
    const char *name;
    json_t *webhook;
    size_t position = 0;
    json_object_foreach (*out, name, webhook) {
        position++;
        if (read_webhook(name, webhook, err))
            return ks_fail(err, err->code, "%s, webhook %zu: %s", path, position, err->message);
    }
    return 0;
}
