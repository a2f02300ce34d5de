#include "storage/nodes.h"

#include "core/clock.h"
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
    struct ks_node *node = context;
    node->id = row[0].integer;
    snprintf(node->uuid, sizeof node->uuid, "%s", row[1].text);
    return 0;
}

/* SQLite has one node, whatever the machine is called today. */
static int join(struct ks_db *db, void *context, struct ks_error *err)
{
    struct ks_node *node = context;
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
    return recover(db, node->id, err);
}

int ks_nodes_join(struct ks_store *store, struct ks_node *node, struct ks_error *err)
{
    return ks_store_write(store, join, node, err);
}
