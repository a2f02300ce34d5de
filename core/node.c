#include "core/node.h"

#include "core/labels.h"
#include "core/text.h"

#include <stdlib.h>

const char *const ks_node_state_names[] = {"up", "draining", "drained", "silent", "left", NULL};

#define KS_RECORD struct ks_node
static const struct ks_field fields[] = {
    KS_FIELD(id, KS_F_INT, .help = "Never reused"),
    KS_FIELD(uuid, KS_F_TEXT, .help = "Kept in its data folder"),
    KS_FIELD(host, KS_F_TEXT, .help = "Its node_name, which several nodes may share"),
    KS_FIELD(state, KS_F_ENUM, .help = "Only a node that is up takes jobs",
             .names = ks_node_state_names),
    KS_FIELD(labels, KS_F_OBJECT, .help = "Its node_labels, as strings"),
    KS_FIELD(version, KS_F_TEXT, .help = "Of its daemon"),
    KS_FIELD(until_idle, KS_F_FLAG, .help = "It leaves when it finds no more work"),
    KS_FIELD(running, KS_F_INT, .help = "Tasks that it holds"),
    KS_FIELD(spooled, KS_F_INT, .help = "Writes that waited on its disk when it was last heard"),
    KS_FIELD(heartbeat_s, KS_F_REAL, .help = "Seconds between its heartbeats; null on SQLite"),
    KS_FIELD(started_at, KS_F_DATE, .help = "When its daemon last started"),
    KS_FIELD(heard_at, KS_F_DATE, .help = "Its last heartbeat, by the database's clock"),
    KS_FIELD(left_at, KS_F_DATE, .help = "When it left, if it has"),
    KS_FIELD(drained_at, KS_F_DATE, .help = "Since when it is to take no jobs, in any state"),
    KS_FIELD(drain_reason, KS_F_TEXT, .help = "What whoever drained it gave as the reason"),
};
const struct ks_schema ks_node_schema = KS_SCHEMA("Node", KS_RECORD, fields);

static int add_label(json_t *labels, char *item, struct ks_error *err)
{
    char *value = strchr(item, '=');
    if (!value)
        return ks_fail(err, KS_E_INVALID, "labels: \"%.80s\" must read KEY=VALUE", item);
    *value++ = '\0';
    const char *key = ks_text_trim(item);
    if (json_object_get(labels, key))
        return ks_fail(err, KS_E_INVALID, "labels.%.80s is given twice; keep one", key);
    return ks_json_put(labels, key, json_string(ks_text_trim(value)), err);
}

int ks_node_labels_parse(json_t **out, const char *text, struct ks_error *err)
{
    char *copy = NULL;
    json_auto_t *labels = json_object();
    int status = labels ? ks_text_set(&copy, text, err) : ks_fail_memory(err);
    for (char *rest = copy; !status && rest;) {
        char *item = ks_text_trim(strsep(&rest, ","));
        status = *item ? add_label(labels, item, err) : 0;
    }
    free(copy);
    if (status || ks_labels_check(labels, err))
        return err->code == KS_E_INVALID ? ks_fail(err, err->code, "node_%s", err->message) : -1;
    *out = json_incref(labels);
    return 0;
}
