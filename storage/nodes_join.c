/* A daemon's arrival on a store, and its departure. */
#include "storage/leases.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_LABELS_BYTES = 1 << 20 };

static int take_uuid(const struct ks_value *row, void *uuid, struct ks_error *err)
{
    (void)err;
    snprintf(uuid, KS_UUID_SIZE, "%s", row[0].text);
    return 0;
}

/* SQLite has one node, whatever the machine is called today. */
static int read_only_node(struct ks_db *db, char *uuid, struct ks_error *err)
{
    return ks_db_each(db, "SELECT uuid FROM nodes ORDER BY id LIMIT 1", KS_NO_ARGS, take_uuid, uuid,
                      err);
}

int ks_nodes_read_local(char uuid[KS_UUID_SIZE], const char *folder, struct ks_error *err)
{
    char path[PATH_MAX];
    struct ks_db *db = NULL;
    snprintf(path, sizeof path, "%s%s/kernscope.db", *folder == '/' ? "" : "./", folder);
    bool failed = access(path, F_OK) == 0 &&
                  (ks_db_open(&db, path, false, err) || read_only_node(db, uuid, err));
    ks_db_close(db);
    return failed ? ks_fail(err, KS_E_FAILED, "%s: %s", path, err->message) : 0;
}

/* `died` is false after a clean stop, which leaves only claims whose answers were lost. */
static int give_tasks_back(struct ks_db *db, int64_t node, bool died, struct ks_error *err)
{
    struct ks_ints tasks = {0};
    int status = ks_db_each(db,
                            "SELECT id FROM tasks WHERE state = 'running' AND device IN"
                            " (SELECT id FROM devices WHERE node = ?1) ORDER BY id" KS_FOR_UPDATE,
                            KS_ARGS(ks_int(node)), ks_db_push_int, &tasks, err);
    const char *why = !died                 ? "its node left; the job is queued again"
                      : ks_db_is_shared(db) ? "the daemon died; the job is queued again"
                                            : "the daemon died; the job resumes at its unfinished "
                                              "point";
    for (size_t i = 0; i < tasks.count && !status; i++)
        status = died ? ks_leases_recover(db, tasks.items[i], node, why, err)
                      : ks_leases_hand_back(db, tasks.items[i], why, err);
    ks_ints_free(&tasks);
    return status ? -1 : ks_leases_free_queued(db, node, err);
}

struct joining {
    struct ks_member *node;
    const char *labels;
};

/* A new node on the host of a drained one that is gone is most likely that one without its folder.
 */
#define FROM_FORERUNNER \
    " FROM nodes WHERE host = ?2 AND drained_at IS NOT NULL AND " KS_NODE_IS_KNOWN \
    " AND NOT " KS_NODE_IS_ALIVE " ORDER BY id DESC LIMIT 1"
#define UNLESS_COPIED \
    KS_SHARED_ONLY("WHERE nodes.left_at IS NOT NULL OR nodes.silent_at IS NOT NULL OR" \
                   " nodes.heard_at IS NULL OR (nodes.host = ?2 AND nodes.folder = ?5)")

static const char enrol[] =
    "INSERT INTO nodes (uuid, host, labels, version, folder, session, until_idle, heartbeat_ns,"
    " started_at, heard_at, drained_at, drain_reason)"
    " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, " KS_NOW ", CASE WHEN ?8 > 0 THEN " KS_NOW " END,"
    " (SELECT drained_at" FROM_FORERUNNER "), (SELECT drain_reason" FROM_FORERUNNER "))"
    " ON CONFLICT (uuid) DO UPDATE SET host = ?2, labels = ?3, version = ?4, folder = ?5,"
    " session = ?6, until_idle = ?7, heartbeat_ns = ?8, started_at = excluded.started_at,"
    " heard_at = excluded.heard_at, silent_at = NULL, left_at = NULL,"
    " forgotten_at = NULL" UNLESS_COPIED " RETURNING id";

static int join(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct joining *joining = context;
    struct ks_member *node = joining->node;
    bool shared = ks_db_is_shared(db);
    if ((!shared && read_only_node(db, node->uuid, err)) ||
        ks_db_int(&node->id, db, enrol,
                  KS_ARGS(ks_text(node->uuid), ks_text(node->host), ks_text(joining->labels),
                          ks_text(KS_VERSION), ks_text(node->folder), ks_text(node->session),
                          ks_int(node->until_idle), ks_int(shared ? node->heartbeat_ns : KS_NULL)),
                  err))
        return -1;
    if (node->id == KS_NULL)
        return 0;
    if (shared && ks_db_notify(db, KS_NEWS_ALERT, KS_NULL, err))
        return -1;
    return give_tasks_back(db, node->id, true, err);
}

int ks_nodes_join(struct ks_store *store, struct ks_member *node, struct ks_error *err)
{
    struct ks_buf labels = KS_BUF(MAX_LABELS_BYTES);
    if (node->labels)
        ks_json_write(&labels, node->labels, JSON_COMPACT);
    struct joining joining = {node, labels.data ? labels.data : "{}"};
    bool failed = ks_buf_check(&labels, "node_labels", err) ||
                  (!*node->uuid && ks_uuid_new(node->uuid, err)) ||
                  ks_uuid_new(node->session, err) || ks_store_write(store, join, &joining, err);
    ks_buf_free(&labels);
    return failed ? -1 : 0;
}

static int leave(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct ks_member *node = context;
    int64_t id;
    if (ks_db_int(&id, db,
                  "UPDATE nodes SET left_at = " KS_NOW ", spooled = 0"
                  " WHERE id = ?1 AND session = ?2 RETURNING id",
                  KS_ARGS(ks_int(node->id), ks_text(node->session)), err))
        return -1;
    return id == KS_NULL ? 0 : give_tasks_back(db, id, false, err);
}

int ks_nodes_leave(struct ks_store *store, const struct ks_member *node, struct ks_error *err)
{
    return ks_store_write(store, leave, (void *)node, err);
}
