#include "storage/leases.h"

#include "storage/tasks.h"

#include <stdio.h>

/* Bounds the rows that one sweep holds. The next one takes the rest. */
enum { MAX_SWEPT = 200 };
/* How long a node that left is still listed. Allocations come and go by the hundred. */
static const int64_t listed_ns = 30 * 86400 * KS_S, allocation_listed_ns = 86400 * KS_S;

static int take_two(const struct ks_value *row, void *context, struct ks_error *err)
{
    (void)err;
    int64_t *out = context;
    out[0] = row[0].integer;
    out[1] = row[1].integer;
    return 0;
}

int ks_leases_hand_back(struct ks_db *db, int64_t task, const char *why, struct ks_error *err)
{
    if (!ks_db_is_shared(db))
        return ks_tasks_requeue(db, task, why, err);
    int64_t found[2] = {0};
    if (ks_db_each(db,
                   "SELECT points_done * task_count >= points, attempt FROM tasks"
                   " JOIN jobs ON jobs.id = tasks.job WHERE tasks.id = ?1",
                   KS_ARGS(ks_int(task)), take_two, found, err))
        return -1;
    int64_t whole = found[0], starts = found[1];
    if (whole == 1)
        return ks_tasks_end(db, task, NULL, err);
    if (starts < KS_MAX_STARTS)
        return ks_tasks_unpin(db, task, err) ? -1 : ks_tasks_requeue(db, task, why, err);
    char reason[160];
    snprintf(reason, sizeof reason,
             "this job was stopped unfinished %lld times, so it was given up; split it, or give "
             "its nodes more time",
             (long long)starts);
    return ks_tasks_end(db, task, reason, err);
}

int ks_leases_recover(struct ks_db *db, int64_t task, int64_t node, const char *why,
                      struct ks_error *err)
{
    int64_t deaths[2] = {0};
    if (ks_db_each(db,
                   "UPDATE tasks SET crashes = CASE WHEN lost_node <> ?2 THEN 1 ELSE crashes + 1"
                   " END, losses = losses + 1, lost_node = ?2 WHERE id = ?1"
                   " RETURNING crashes, losses",
                   KS_ARGS(ks_int(task), ks_int(node)), take_two, deaths, err))
        return -1;
    char reason[96];
    if (deaths[0] >= KS_MAX_CRASHES)
        snprintf(reason, sizeof reason,
                 "the daemon died %d times while this job ran, so it was given up", KS_MAX_CRASHES);
    else if (deaths[1] >= KS_MAX_LOSSES)
        snprintf(reason, sizeof reason,
                 "nodes died %d times while this job ran, so it was given up", KS_MAX_LOSSES);
    else
        return ks_leases_hand_back(db, task, why, err);
    return ks_tasks_end(db, task, reason, err);
}

/* The running ones are locked too, so that none goes back to wait for the node meanwhile. */
int ks_leases_free_queued(struct ks_db *db, int64_t node, struct ks_error *err)
{
#define ITS_TASKS \
    "SELECT id FROM tasks WHERE state <> 'done'" \
    " AND device IN (SELECT id FROM devices WHERE node = ?1)"
    if (!ks_db_is_shared(db))
        return 0;
    struct ks_ints tasks = {0};
    struct ks_args id = KS_ARGS(ks_int(node));
    bool failed = ks_db_run(db, ITS_TASKS " ORDER BY id" KS_FOR_UPDATE, id, err) ||
                  ks_db_each(db, ITS_TASKS " AND state = 'queued'" KS_FOR_UPDATE, id,
                             ks_db_push_int, &tasks, err);
    for (size_t i = 0; i < tasks.count && !failed; i++)
        failed = ks_tasks_unpin(db, tasks.items[i], err);
    failed = failed || (tasks.count && ks_db_notify(db, KS_NEWS_QUEUE, KS_NULL, err));
    ks_ints_free(&tasks);
    return failed ? -1 : 0;
}

/* It was only paused or cut off, so what it lost has not killed it. */
static int welcome_back(struct ks_db *db, int64_t node, struct ks_error *err)
{
    struct ks_args id = KS_ARGS(ks_int(node));
    if (ks_db_run(db,
                  "UPDATE nodes SET silent_at = NULL, left_at = NULL, forgotten_at = NULL"
                  " WHERE id = ?1",
                  id, err) ||
        ks_db_run(db,
                  "UPDATE tasks SET crashes = crashes - 1, losses = losses - 1"
                  " WHERE state <> 'done' AND lost_node = ?1 AND crashes > 0 AND losses > 0",
                  id, err))
        return -1;
    return ks_db_notify(db, KS_NEWS_ALERT, KS_NULL, err);
}

#define HELD_TASK "SELECT id FROM tasks WHERE id = ?1 AND attempt = ?2 AND state = 'running'"

/* Waiting for a row would hold up the node's other leases. No sweep takes a row that is locked, and
 * a long write renews the lease as it ends. */
static int renew_lease(struct ks_db *db, struct ks_held *held, int64_t length_ns,
                       struct ks_error *err)
{
    struct ks_value values[] = {ks_int(held->task), ks_int(held->attempt), ks_int(length_ns)};
    int64_t task;
    if (ks_db_int(&task, db,
                  "UPDATE tasks SET lease_until = " KS_NOW " + ?3"
                  " WHERE id IN (" HELD_TASK KS_SKIP_LOCKED ") RETURNING id",
                  (struct ks_args){values, 3}, err) ||
        (task == KS_NULL && ks_db_int(&task, db, HELD_TASK, (struct ks_args){values, 2}, err)))
        return -1;
    held->lost = task == KS_NULL;
    return 0;
}

static int renew(struct ks_db *db, void *context, struct ks_error *err)
{
    struct ks_heartbeat *beat = context;
    const struct ks_member *node = beat->node;
    int64_t found[2] = {KS_NULL, KS_NULL};
    if (ks_db_each(db,
                   "UPDATE nodes SET heard_at = " KS_NOW ", spooled = ?3"
                   " WHERE id = ?1 AND session = ?2 RETURNING " KS_NODE_IS_ALIVE ","
                   " (SELECT abs(" KS_NOW " - swept_at) >= ?4 FROM sweeps)",
                   KS_ARGS(ks_int(node->id), ks_text(node->session), ks_int(beat->spooled),
                           ks_int(node->heartbeat_ns / 2)),
                   take_two, found, err))
        return -1;
    if (found[0] == KS_NULL)
        return ks_fail(err, KS_E_CONFLICT,
                       "another daemon has joined as node %lld, from a copy of this data folder; "
                       "remove the file \"node\" from one of the two folders",
                       (long long)node->id);
    beat->returned = !found[0];
    beat->sweep_due = found[1] == 1;
    if (beat->returned && welcome_back(db, node->id, err))
        return -1;
    for (size_t i = 0; i < beat->held_count; i++)
        if (renew_lease(db, &beat->held[i], KS_LEASE_BEATS * node->heartbeat_ns, err))
            return -1;
    return 0;
}

int ks_leases_renew(struct ks_store *store, struct ks_heartbeat *beat, struct ks_error *err)
{
    return ks_store_write_heartbeat(store, renew, beat, err);
}

/* With the time since which the database has been there as ?1, and KS_GRACE_BEATS as ?2. */
#define PAST_GRACE "?1 + ?2 * coalesce(nodes.heartbeat_ns, 0) < " KS_NOW

/* An allocation that is killed has merely ended, which is no cause for an alert. */
static int mark_silent(struct ks_db *db, int64_t steady_since, struct ks_error *err)
{
    struct ks_ints nodes = {0};
    int status = ks_db_each(db,
                            "UPDATE nodes SET silent_at = " KS_NOW ","
                            " left_at = CASE WHEN until_idle = 1 THEN heard_at END WHERE id IN"
                            " (SELECT id FROM nodes WHERE " KS_NODE_IS_ALIVE " AND " PAST_GRACE
                            " AND heard_at + ?3 * heartbeat_ns < " KS_NOW " LIMIT ?4" KS_SKIP_LOCKED
                            ") RETURNING id",
                            KS_ARGS(ks_int(steady_since), ks_int(KS_GRACE_BEATS),
                                    ks_int(KS_LEASE_BEATS), ks_int(MAX_SWEPT)),
                            ks_db_push_int, &nodes, err);
    if (!status && nodes.count)
        status = ks_db_notify(db, KS_NEWS_ALERT, KS_NULL, err);
    ks_ints_free(&nodes);
    return status;
}

struct lapse {
    int64_t task, node;
    bool died;
    char why[384];
};

struct lapses {
    size_t count;
    struct lapse items[MAX_SWEPT];
};

static int take_lapse(const struct ks_value *row, void *context, struct ks_error *err)
{
    (void)err;
    struct lapses *all = context;
    struct lapse *lapse = &all->items[all->count++];
    *lapse = (struct lapse){row[0].integer, row[1].integer, row[2].integer == 1, ""};
    snprintf(lapse->why, sizeof lapse->why, "node %lld (%s) %s; the job is queued again",
             (long long)lapse->node, row[3].text,
             lapse->died ? "fell silent" : "did not renew its lease");
    return 0;
}

/* A lease also lapses on a living node, if the answer to its claim was lost. */
static int reap(struct ks_db *db, int64_t steady_since, struct ks_error *err)
{
    struct lapses all = {0};
    if (ks_db_each(db,
                   "SELECT tasks.id, nodes.id, nodes.silent_at IS NOT NULL, nodes.host FROM tasks"
                   " JOIN devices ON devices.id = tasks.device JOIN nodes ON nodes.id ="
                   " devices.node WHERE tasks.state = 'running' AND (lease_until < " KS_NOW
                   " OR nodes.heard_at IS NULL) AND " PAST_GRACE
                   " LIMIT ?3" KS_SHARED_ONLY("FOR UPDATE OF tasks SKIP LOCKED"),
                   KS_ARGS(ks_int(steady_since), ks_int(KS_GRACE_BEATS), ks_int(MAX_SWEPT)),
                   take_lapse, &all, err))
        return -1;
    for (const struct lapse *lapse = all.items; lapse < all.items + all.count; lapse++)
        if (lapse->died ? ks_leases_recover(db, lapse->task, lapse->node, lapse->why, err)
                        : ks_leases_hand_back(db, lapse->task, lapse->why, err))
            return -1;
    return 0;
}

/* Once for each node that is gone, which `freed_at` remembers. */
static int free_queued(struct ks_db *db, struct ks_error *err)
{
    struct ks_ints nodes = {0};
    int status = ks_db_each(
        db,
        "UPDATE nodes SET freed_at = " KS_NOW " WHERE id IN (SELECT id FROM nodes"
        " WHERE NOT " KS_NODE_IS_ALIVE " AND coalesce(freed_at, -1) < coalesce(heard_at, 0)"
        " AND " KS_NODE_RUNNING " = 0 LIMIT ?1" KS_SKIP_LOCKED ") RETURNING id",
        KS_ARGS(ks_int(MAX_SWEPT)), ks_db_push_int, &nodes, err);
    for (size_t i = 0; i < nodes.count && !status; i++)
        status = ks_leases_free_queued(db, nodes.items[i], err);
    ks_ints_free(&nodes);
    return status;
}

#define IS_HUB(table) \
    "(EXISTS (SELECT 1 FROM node_software WHERE node = " table ".id)" \
    " AND NOT EXISTS (SELECT 1 FROM devices WHERE node = " table ".id))"
#define KEEPS_ITS_ROLE "(" IS_HUB("heir") " OR NOT " IS_HUB("nodes") ")"

/* `heir` has started on the host of `nodes` since that was last heard, and takes jobs on all that
 * it did: a pod that lost its data folder. A neighbour that was given other GPUs lists these too.
 */
#define IS_REPLACED \
    KS_NODE_IS_KNOWN \
    " AND NOT " KS_NODE_IS_ALIVE " AND heir.host = nodes.host AND heir.started_at >" \
    " nodes.heard_at AND heir.until_idle <= nodes.until_idle AND " KEEPS_ITS_ROLE \
    " AND NOT EXISTS" \
    " (SELECT 1 FROM devices AS old WHERE old.node = nodes.id" \
    "  AND (old.available = 1 OR old.listed + old.lost = 2) AND NOT EXISTS" \
    "  (SELECT 1 FROM devices AS own WHERE own.node = heir.id AND own.available = 1" \
    "   AND (own.uuid = old.uuid OR (own.kind = 'cpu' AND old.kind = 'cpu'))))"

/* Between allocations, only this one shows that the fleet has such GPUs. Without it "auto" would
 * come to mean a CPU. */
#define IS_LAST_OF_A_MODEL \
    "EXISTS (SELECT 1 FROM devices AS own WHERE own.node = nodes.id AND own.kind <> 'cpu'" \
    " AND own.listed + own.available = 2 AND NOT EXISTS (SELECT 1 FROM devices AS twin" \
    "  JOIN nodes AS later ON later.id = twin.node WHERE twin.model = own.model" \
    "  AND twin.listed + twin.available = 2 AND later.forgotten_at IS NULL" \
    "  AND later.heard_at > nodes.heard_at))"

static int forget_replaced(struct ks_db *db, struct ks_error *err)
{
    if (ks_db_run(db,
                  "UPDATE nodes AS heir SET drained_at = nodes.drained_at, drain_reason ="
                  " nodes.drain_reason FROM nodes WHERE nodes.drained_at IS NOT NULL AND"
                  " nodes.silent_at IS NOT NULL AND heir.drained_at IS NULL AND " IS_REPLACED,
                  KS_NO_ARGS, err))
        return -1;
    return ks_db_run(db,
                     "UPDATE nodes SET forgotten_at = " KS_NOW ", left_at = coalesce(left_at,"
                     " heard_at) WHERE id IN (SELECT id FROM nodes WHERE " KS_NODE_IS_KNOWN
                     " AND NOT " KS_NODE_IS_ALIVE " AND (left_at + ?2 < " KS_NOW
                     " OR (until_idle = 1 AND left_at + ?1 < " KS_NOW " AND NOT " IS_LAST_OF_A_MODEL
                     ") OR EXISTS (SELECT 1 FROM nodes AS heir"
                     " WHERE " IS_REPLACED "))" KS_SKIP_LOCKED ")",
                     KS_ARGS(ks_int(allocation_listed_ns), ks_int(listed_ns)), err);
}

/* Each sweep says by when the next is due. If that comes later, the database or the whole fleet was
 * away, or the clock has jumped, and every node gets its grace. */
static int sweep(struct ks_db *db, void *context, struct ks_error *err)
{
    int64_t heartbeat_ns = *(const int64_t *)context, steady_since;
    if (ks_db_int(&steady_since, db,
                  "UPDATE sweeps SET steady_since = CASE WHEN swept_at = 0 OR " KS_NOW
                  " BETWEEN swept_at AND"
                  " next_by THEN steady_since ELSE " KS_NOW " END, swept_at = " KS_NOW ","
                  " next_by = " KS_NOW " + ?2 WHERE id IN (SELECT id FROM sweeps"
                  " WHERE abs(" KS_NOW " - swept_at) >= ?1" KS_SKIP_LOCKED
                  ") RETURNING steady_since",
                  KS_ARGS(ks_int(heartbeat_ns / 2), ks_int(heartbeat_ns * 5 / 2)), err))
        return -1;
    if (steady_since == KS_NULL)
        return 0;
    return mark_silent(db, steady_since, err) || reap(db, steady_since, err) ||
                   free_queued(db, err) || forget_replaced(db, err)
               ? -1
               : 0;
}

int ks_leases_sweep(struct ks_store *store, int64_t heartbeat_ns, struct ks_error *err)
{
    return ks_store_write_heartbeat(store, sweep, &heartbeat_ns, err);
}
