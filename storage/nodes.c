#include "storage/nodes.h"

#include "core/clock.h"
#include "core/text.h"
#include "storage/rows.h"
#include "storage/tasks.h"

#include <stdio.h>

static int recover(struct ks_db *db, int64_t node, struct ks_error *err)
{
    for (;;) {
        int64_t task, crashes;
        if (ks_db_int(&task, db,
                      "SELECT id FROM tasks WHERE state = 'running' AND (lease_until < ?2 OR"
                      " device IN (SELECT id FROM devices WHERE node = ?1)) LIMIT 1",
                      KS_ARGS(ks_int(node), ks_int(ks_wall_ns())), err))
            return -1;
        if (task == KS_NULL)
            return 0;
        char why[96];
        snprintf(why, sizeof why, "the daemon died %d times while this job ran, so it was given up",
                 KS_MAX_CRASHES);
        if (ks_db_int(&crashes, db,
                      "UPDATE tasks SET crashes = crashes + 1 WHERE id = ?1 RETURNING crashes",
                      KS_ARGS(ks_int(task)), err) ||
            (crashes >= KS_MAX_CRASHES
                 ? ks_tasks_end(db, task, why, err)
                 : ks_tasks_requeue(
                       db, task, "the daemon died; the job resumes at its unfinished point", err)))
            return -1;
    }
}

static int take_node(const struct ks_value *row, void *context, struct ks_error *err)
{
    (void)err;
    struct ks_member *node = context;
    node->id = row[0].integer;
    snprintf(node->uuid, sizeof node->uuid, "%s", row[1].text);
    return 0;
}

/* SQLite has one node, whatever the machine is called today. */
static int join(struct ks_db *db, void *context, struct ks_error *err)
{
    struct ks_member *node = context;
    if (ks_uuid_new(node->uuid, err) ||
        ks_db_run(db,
                  "INSERT INTO nodes (uuid, host) SELECT ?1, ?2 WHERE NOT EXISTS (SELECT 1 FROM "
                  "nodes" KS_SHARED_ONLY("WHERE host = ?2") ")",
                  KS_ARGS(ks_text(node->uuid), ks_text(node->host)), err) ||
        ks_db_each(
            db,
            "UPDATE nodes SET host = ?1" KS_SHARED_ONLY("WHERE host = ?1") " RETURNING id, uuid",
            KS_ARGS(ks_text(node->host)), take_node, node, err))
        return -1;
    struct ks_buf labels = KS_BUF(1 << 20);
    if (node->labels)
        ks_json_write(&labels, node->labels, JSON_COMPACT);
    int status = ks_db_run(
        db, "UPDATE nodes SET labels = coalesce(?2, '{}'), heard_at = " KS_NOW " WHERE id = ?1",
        KS_ARGS(ks_int(node->id), ks_text(labels.data)), err);
    ks_buf_free(&labels);
    return status ? -1 : recover(db, node->id, err);
}

int ks_nodes_join(struct ks_store *store, struct ks_member *node, struct ks_error *err)
{
    return ks_store_write(store, join, node, err);
}

#define SHOWN \
    "(SELECT nodes.*, " KS_NODE_STATE " AS state, " KS_NODE_RUNNING " AS running," \
    " heartbeat_ns / 1e9 AS heartbeat_s FROM nodes WHERE " KS_NODE_IS_KNOWN ") AS node"

int ks_nodes_list(struct ks_list *out, struct ks_store *store, int64_t state, const char *host,
                  int64_t after, int64_t limit, struct ks_error *err)
{
    return ks_store_select(out, store,
                           SHOWN " WHERE (?1 IS NULL OR state = ?1) AND (?2 IS NULL OR host = ?2)"
                                 " AND id > ?3 ORDER BY id LIMIT ?4",
                           &KS_ARGS(ks_text(state == KS_NULL ? NULL : ks_node_state_names[state]),
                                    ks_text(host), ks_int(ks_max(after, 0)), ks_int(limit)),
                           err);
}

struct lookup {
    struct ks_node *out;
    int64_t id;
};

static int no_such_node(int64_t id, struct ks_error *err)
{
    return ks_fail(err, KS_E_NOT_FOUND, "there is no node %lld; GET /api/v1/nodes lists them",
                   (long long)id);
}

static int get(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct lookup *lookup = context;
    if (!ks_rows_get(lookup->out, &ks_node_schema, db, SHOWN " WHERE id = ?1",
                     KS_ARGS(ks_int(lookup->id)), err))
        return 0;
    return err->code == KS_E_NOT_FOUND ? no_such_node(lookup->id, err) : -1;
}

int ks_nodes_get(struct ks_node *out, struct ks_store *store, int64_t id, struct ks_error *err)
{
    return ks_store_read(store, get, &(struct lookup){out, id}, err);
}

static int take_count(const struct ks_value *row, void *context, struct ks_error *err)
{
    (void)err;
    int64_t *counts = context;
    counts[ks_text_index(ks_node_state_names, row[0].text)] = row[1].integer;
    return 0;
}

static int count(struct ks_db *db, void *counts, struct ks_error *err)
{
    return ks_db_each(db, "SELECT state, count(*) FROM " SHOWN " GROUP BY state", KS_NO_ARGS,
                      take_count, counts, err);
}

int ks_nodes_count(int64_t out[KS_NODE_STATES], struct ks_store *store, struct ks_error *err)
{
    memset(out, 0, KS_NODE_STATES * sizeof *out);
    return ks_store_read(store, count, out, err);
}
