#include "storage/claim.h"

#include "core/clock.h"
#include "storage/db.h"

struct device_work {
    const struct ks_device *device;
    int64_t owner; /* the node when adding; the device's row when claiming */
    void *out;
};

static int add_device(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct device_work *work = context;
    return ks_db_int(work->out, db,
                     "INSERT INTO devices (node, uuid, name, model) VALUES (?1, ?2, ?3, ?4)"
                     " ON CONFLICT (node, uuid) DO UPDATE SET name = ?3, model = ?4 RETURNING id",
                     KS_ARGS(ks_int(work->owner), ks_text(work->device->uuid),
                             ks_text(work->device->name), ks_text(work->device->model)),
                     err);
}

int ks_queue_add_device(int64_t *id, struct ks_store *store, int64_t node,
                        const struct ks_device *device, struct ks_error *err)
{
    return ks_store_write(store, add_device, &(struct device_work){device, node, id}, err);
}

static int note_stranded(struct ks_db *db, void *served, struct ks_error *err)
{
    return ks_db_run(db,
                     "INSERT INTO job_log (job, at, text)"
                     " SELECT job, ?2, 'waiting for ' || target || ', which is not available now'"
                     " FROM tasks WHERE state = 'queued' AND ?1 NOT LIKE '%,' || target || ',%'",
                     KS_ARGS(ks_text(served), ks_int(ks_wall_ns())), err);
}

int ks_queue_note_stranded(struct ks_store *store, const char *served, struct ks_error *err)
{
    return ks_store_write(store, note_stranded, (void *)served, err);
}

static int take_lease(const struct ks_value *row, void *context, struct ks_error *err)
{
    (void)err;
    struct ks_lease *lease = context;
    *lease = (struct ks_lease){row[0].integer, row[1].integer, row[2].integer, row[3].integer,
                               lease->length_ns};
    return 0;
}

static int claim(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct device_work *work = context;
    struct ks_lease *lease = work->out;
    int64_t now = ks_wall_ns();
    lease->job = KS_NULL;
    if (ks_db_each(db,
                   "UPDATE tasks SET state = 'running', attempt = attempt + 1, target = ?2,"
                   " device = ?3, lease_until = " KS_NOW " + ?4 WHERE id = (SELECT id FROM tasks"
                   " WHERE state = 'queued' AND target IN (?1, ?2) ORDER BY priority DESC, id "
                   "LIMIT 1" KS_SKIP_LOCKED ") RETURNING id, job, attempt, points_done",
                   KS_ARGS(ks_text(ks_device_kind_names[work->device->kind]),
                           ks_text(work->device->uuid), ks_int(work->owner),
                           ks_int(lease->length_ns)),
                   take_lease, lease, err))
        return -1;
    return ks_db_run(db,
                     "UPDATE jobs SET state = 'running', started_at = coalesce(started_at, ?2)"
                     " WHERE id = ?1",
                     KS_ARGS(ks_int(lease->job), ks_int(now)), err);
}

int ks_queue_claim(struct ks_lease *lease, struct ks_store *store, const struct ks_device *device,
                   int64_t device_id, struct ks_error *err)
{
    return ks_store_write(store, claim, &(struct device_work){device, device_id, lease}, err);
}
