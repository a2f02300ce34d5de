#include "storage/tasks.h"

#include "core/clock.h"
#include "storage/jobs.h"

static int take_reason(const struct ks_value *row, void *reason, struct ks_error *err)
{
    (void)err;
    ks_error_set(reason, KS_E_FAILED, "%s", row[0].text ? row[0].text : "every run failed");
    return 0;
}

/* Running out of memory and being unsupported are results. Only failures are not. */
static int end_job(struct ks_db *db, int64_t job, const char *error, struct ks_error *err)
{
    int64_t result;
    struct ks_args id = KS_ARGS(ks_int(job));
    struct ks_error reason = {KS_E_FAILED, .message = "nothing was measured"};
    if (ks_db_int(&result, db, "SELECT id FROM runs WHERE job = ?1 AND status <> 'failed' LIMIT 1",
                  id, err))
        return -1;
    if (result != KS_NULL)
        return ks_jobs_end(db, job, KS_JOB_SUCCEEDED, error, err);
    if (ks_db_each(db, "SELECT reason FROM runs WHERE job = ?1 ORDER BY point, arm LIMIT 1", id,
                   take_reason, &reason, err))
        return -1;
    return ks_jobs_end(db, job, KS_JOB_FAILED, error ? error : reason.message, err);
}

int ks_tasks_end(struct ks_db *db, int64_t task, const char *error, struct ks_error *err)
{
    int64_t job;
    if (ks_db_int(&job, db, "UPDATE tasks SET error = ?2 WHERE id = ?1 RETURNING job",
                  KS_ARGS(ks_int(task), ks_text(error)), err))
        return -1;
    return end_job(db, job, error, err);
}

int ks_tasks_requeue(struct ks_db *db, int64_t task, const char *why, struct ks_error *err)
{
    int64_t job;
    if (ks_db_int(&job, db,
                  "UPDATE tasks SET state = 'queued', lease_until = NULL, round = 0 WHERE id = ?1"
                  " RETURNING job",
                  KS_ARGS(ks_int(task)), err) ||
        ks_db_run(db, "UPDATE jobs SET state = 'queued' WHERE id = ?1", KS_ARGS(ks_int(job)),
                  err) ||
        ks_db_notify(db, KS_NEWS_QUEUE, KS_NULL, err))
        return -1;
    return ks_jobs_add_log(db, job, ks_wall_ns(), why, err);
}

int ks_tasks_unpin(struct ks_db *db, int64_t task, struct ks_error *err)
{
    return ks_db_run(
        db,
        "UPDATE tasks SET target = (SELECT CASE name WHEN 'cpu' THEN 'cpu' ELSE 'gpu' END"
        " FROM devices WHERE id = tasks.device) WHERE id = ?1",
        KS_ARGS(ks_int(task)), err);
}
