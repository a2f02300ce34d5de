#include "daemon/webhook_message.h"

#include "core/json.h"
#include "core/text.h"

/* A new driver can slow every GPU at once, and a channel needs only the gist of that. */
enum { MAX_LINES = 8, MAX_TEXT_BYTES = 1 << 16 };
/* Evidence holds users' parameters and labels. A message's worth of this much fits in a body. */
enum { MAX_EVIDENCE_BYTES = 1 << 16 };

/* Slack reads <...> as a link or a mention, and wants exactly these three escaped. */
static void add_inert(struct ks_buf *out, const char *text)
{
    for (; *text; text++) {
        const char *entity = *text == '&'   ? "&amp;"
                             : *text == '<' ? "&lt;"
                             : *text == '>' ? "&gt;"
                                            : NULL;
        if (entity)
            ks_buf_puts(out, entity);
        else
            ks_buf_add(out, (unsigned char)*text < ' ' ? " " : text, 1);
    }
}

static void add_link(struct ks_buf *out, const char *public_url, const char *page,
                     const char *label)
{
    if (!public_url || !page)
        return;
    ks_buf_puts(out, " <");
    add_inert(out, public_url);
    ks_buf_puts(out, ks_text_ends(public_url, "/") ? "" : "/");
    add_inert(out, page);
    ks_buf_printf(out, "|%s>", label);
}

static void add_lines(struct ks_buf *out, const struct ks_list *alerts, const char *event,
                      const char *public_url)
{
    for (size_t i = 0; i < alerts->count && i < MAX_LINES; i++) {
        const struct ks_alert *alert = ks_list_at(alerts, i);
        ks_buf_printf(out, "%s%s %lld: ", out->size ? "\n" : "", event, (long long)alert->id);
        add_inert(out, alert->message);
        add_link(out, public_url, alert->link, "Details");
    }
    if (alerts->count > MAX_LINES) {
        ks_buf_printf(out, "\nAnd %zu more.", alerts->count - MAX_LINES);
        add_link(out, public_url, "#/alerts", "All alerts");
    }
}

static json_t *list_of(const struct ks_list *alerts)
{
    json_auto_t *list = ks_list_to_json(alerts);
    size_t i;
    json_t *alert;
    json_array_foreach (list, i, alert)
        if (json_dumpb(json_object_get(alert, "evidence"), NULL, 0, JSON_COMPACT) >
                MAX_EVIDENCE_BYTES &&
            json_object_set_new(alert, "evidence", json_null()))
            return NULL;
    return json_incref(list);
}

int ks_webhook_body(struct ks_buf *out, const struct ks_message *message, const char *public_url,
                    struct ks_error *err)
{
    struct ks_buf text = KS_BUF(MAX_TEXT_BYTES);
    add_lines(&text, &message->raised, "Alert", public_url);
    add_lines(&text, &message->resolved, "Resolved alert", public_url);
    bool test = !message->raised.count && !message->resolved.count;
    if (test)
        ks_buf_puts(&text, "This is a test of kernscope's alerts.");
    json_auto_t *body = json_pack("{ss ss s{so so}}", "type", test ? "test" : "alerts", "text",
                                  ks_buf_text(&text), "data", "raised", list_of(&message->raised),
                                  "resolved", list_of(&message->resolved));
    int status = body ? ks_buf_check(&text, "a message", err) : ks_fail_memory(err);
    ks_buf_free(&text);
    if (status)
        return -1;
    ks_json_write(out, body, JSON_COMPACT);
    return ks_buf_check(out, "a message", err);
}
