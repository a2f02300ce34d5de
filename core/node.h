/* A daemon with its data folder, as the store knows it. */
#ifndef KS_NODE_H
#define KS_NODE_H
#include "core/record.h"

enum ks_node_state {
    KS_NODE_UP,
    KS_NODE_DRAINING, /* it takes no job, and still runs some */
    KS_NODE_DRAINED,
    KS_NODE_SILENT, /* its heartbeats ceased although the database was there */
    KS_NODE_LEFT,   /* it was stopped, or its allocation ended */
    KS_NODE_STATES
};
extern const char *const ks_node_state_names[];

struct ks_node {
    int64_t id;
    char *uuid, *host;
    int64_t state;
    json_t *labels;
    char *version;
    int64_t until_idle, running, spooled;
    double heartbeat_s;
    int64_t started_at, heard_at, left_at, drained_at;
    char *drain_reason;
};
extern const struct ks_schema ks_node_schema;

/* Makes an object of strings from "KEY=VALUE,KEY=VALUE", which may be NULL. */
int ks_node_labels_parse(json_t **out, const char *text, struct ks_error *err);
#endif
