#include "storage/queue.h"

#include "storage/jobs.h"
#include "storage/runs.h"
#include "storage/tasks.h"

static int append_log(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct ks_update *update = context;
    for (size_t i = 0; update->log && i < update->log->count; i++) {
        const struct ks_log_line *line = ks_list_at(update->log, i);
        if (line->text && ks_jobs_add_log(db, update->lease->job, line->at, line->text, err))
            return -1;
    }
    return 0;
}

int ks_queue_append_log(struct ks_store *store, const struct ks_update *update,
                        struct ks_error *err)
{
    return ks_store_write(store, append_log, (void *)update, err);
}

static int apply_update(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct ks_update *update = context;
    const struct ks_lease *lease = update->lease;
    int64_t held;
    if (ks_db_int(&held, db,
                  "UPDATE tasks SET lease_until = " KS_NOW
                  " + ?3, points_done = ?4, round = ?5, progress = ?6"
                  " WHERE id = ?1 AND attempt = ?2 AND state = 'running' RETURNING id",
                  KS_ARGS(ks_int(lease->task), ks_int(lease->attempt), ks_int(lease->length_ns),
                          ks_int(lease->points_done + (update->runs != NULL)),
                          ks_int(update->round), ks_real(update->progress)),
                  err))
        return -1;
    if (held == KS_NULL)
        return ks_fail(err, KS_E_CONFLICT, "the job is no longer this runner's");
    if (append_log(db, context, err))
        return -1;
    for (size_t i = 0; update->runs && i < update->run_count; i++)
        if (ks_runs_insert(db, &update->runs[i], err))
            return -1;
    if (update->target)
        return ks_db_run(db, "UPDATE tasks SET target = ?2 WHERE id = ?1",
                         KS_ARGS(ks_int(lease->task), ks_text(update->target)), err)
                   ? -1
                   : ks_tasks_requeue(db, lease->task, "the job moves to a GPU that is free", err);
    if (update->outcome == KS_TASK_RELEASED)
        return ks_tasks_requeue(db, lease->task,
                                "the daemon stopped; the job resumes at its unfinished point", err);
    return update->outcome == KS_TASK_ENDS ? ks_tasks_end(db, lease->task, update->error, err) : 0;
}

int ks_queue_update(struct ks_store *store, const struct ks_update *update, struct ks_error *err)
{
    if (ks_store_write(store, apply_update, (void *)update, err))
        return -1;
    update->lease->points_done += update->runs != NULL;
    return 0;
}
