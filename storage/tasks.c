#include "storage/tasks.h"

#include "core/clock.h"
#include "storage/jobs.h"

#include <stdio.h>

int ks_tasks_log(struct ks_db *db, int64_t task, int64_t attempt, int64_t at, const char *text,
                 struct ks_error *err)
{
    return ks_db_run(db,
                     "INSERT INTO job_log (job, at, text, task, device) SELECT jobs.id, ?3, ?4, ?1,"
                     " CASE WHEN attempt = coalesce(?2, attempt) THEN device END FROM tasks"
                     " JOIN jobs ON jobs.id = tasks.job WHERE tasks.id = ?1" KS_JOB_LOCK,
                     KS_ARGS(ks_int(task), ks_int(attempt), ks_int(at), ks_text(text)), err);
}

int ks_tasks_count_runs(struct ks_db *db, int64_t task, const struct ks_run *runs, size_t count,
                        struct ks_error *err)
{
    int64_t results = 0;
    const char *failure = NULL;
    for (size_t i = count; i--;) {
        const struct ks_run_head *head = &runs[i].head;
        results += head->status != KS_RUN_FAILED;
        if (head->status == KS_RUN_FAILED)
            failure = head->reason ? head->reason : "every run failed";
    }
    return ks_db_run(db,
                     "UPDATE tasks SET results = results + ?2, failure = coalesce(failure, ?3)"
                     " WHERE id = ?1 AND fixed = 1",
                     KS_ARGS(ks_int(task), ks_int(results), ks_text(failure)), err);
}

static int take_reason(const struct ks_value *row, void *reason, struct ks_error *err)
{
    (void)err;
    ks_error_set(reason, KS_E_FAILED, "%s", row[0].text ? row[0].text : "every run failed");
    return 0;
}

/* Running out of memory and being unsupported are results. Only failures are not. */
static int find_result(int64_t *run, struct ks_db *db, int64_t job, struct ks_error *err)
{
    return ks_db_int(run, db, "SELECT id FROM runs WHERE job = ?1 AND status <> 'failed' LIMIT 1",
                     KS_ARGS(ks_int(job)), err);
}

static int close_task(struct ks_db *db, int64_t task, enum ks_task_state outcome, const char *error,
                      struct ks_error *err)
{
    return ks_db_run(db,
                     "UPDATE tasks SET state = 'done', outcome = ?2, error = ?3, waiting = NULL,"
                     " lease_until = NULL, finished_at = " KS_NOW " WHERE id = ?1",
                     KS_ARGS(ks_int(task), ks_text(ks_task_state_names[outcome]), ks_text(error)),
                     err);
}

struct facts {
    int64_t job, fixed, results;
    struct ks_error failure;
};

static int take_facts(const struct ks_value *row, void *context, struct ks_error *err)
{
    struct facts *facts = context;
    facts->job = row[1].integer;
    facts->fixed = row[2].integer;
    facts->results = row[3].integer;
    return row[0].text ? take_reason(row, &facts->failure, err) : 0;
}

static int end_only_task(struct ks_db *db, int64_t task, struct facts *facts,
                         enum ks_task_state empty, const char *error, struct ks_error *err)
{
    int64_t result;
    if (find_result(&result, db, facts->job, err) ||
        (result == KS_NULL &&
         ks_db_each(db, "SELECT reason FROM runs WHERE job = ?1 ORDER BY point, arm LIMIT 1",
                    KS_ARGS(ks_int(facts->job)), take_reason, &facts->failure, err)))
        return -1;
    bool failed = result == KS_NULL;
    error = failed && !error ? facts->failure.message : error;
    if (close_task(db, task, failed ? empty : KS_TASK_SUCCEEDED, error, err))
        return -1;
    return ks_jobs_end(db, facts->job, failed ? KS_JOB_FAILED : KS_JOB_SUCCEEDED, error, err);
}

static int take_shortfall(const struct ks_value *row, void *out, struct ks_error *err)
{
    (void)err;
    ks_error_set(out, KS_E_FAILED,
                 "%lld of %lld devices gave no complete result, which the job's tasks list; the "
                 "first, %s on %s: %s",
                 (long long)row[0].integer, (long long)row[1].integer, row[2].text, row[3].text,
                 row[4].text);
    return 0;
}

/* The job's row is locked, so of several tasks that end at once only the last sees all ended. */
static int roll_up(struct ks_db *db, int64_t job, struct ks_error *err)
{
    struct ks_args id = KS_ARGS(ks_int(job));
    int64_t open, result;
    if (ks_db_int(&open, db,
                  "UPDATE jobs SET state = CASE WHEN EXISTS (SELECT 1 FROM tasks WHERE job = ?1"
                  " AND state = 'running') THEN 'running' ELSE 'queued' END WHERE id = ?1"
                  " AND EXISTS (SELECT 1 FROM tasks WHERE job = ?1 AND state > 'done')"
                  " RETURNING id",
                  id, err))
        return -1;
    if (open != KS_NULL)
        return 0;
    struct ks_error shortfall = {KS_E_FAILED, .message = ""};
    if (find_result(&result, db, job, err) ||
        ks_db_each(db,
                   "SELECT (SELECT count(*) FROM tasks WHERE job = ?1 AND error IS NOT NULL),"
                   " (SELECT task_count FROM jobs WHERE id = ?1), name, host, error FROM tasks"
                   " JOIN devices ON devices.id = device JOIN nodes ON nodes.id = node"
                   " WHERE job = ?1 AND error IS NOT NULL ORDER BY tasks.id LIMIT 1",
                   id, take_shortfall, &shortfall, err))
        return -1;
    return ks_jobs_end(db, job, result == KS_NULL ? KS_JOB_FAILED : KS_JOB_SUCCEEDED,
                       *shortfall.message ? shortfall.message : NULL, err);
}

/* `empty` is the outcome if it gave no result. */
static int end_task(struct ks_db *db, int64_t task, enum ks_task_state empty, const char *error,
                    struct ks_error *err)
{
    struct facts facts = {.failure = {KS_E_FAILED, .message = "nothing was measured"}};
    if (ks_db_each(db, "SELECT failure, job, fixed, results FROM tasks WHERE id = ?1",
                   KS_ARGS(ks_int(task)), take_facts, &facts, err))
        return -1;
    if (!facts.fixed)
        return end_only_task(db, task, &facts, empty, error, err);
    enum ks_task_state outcome = facts.results ? KS_TASK_SUCCEEDED : empty;
    error = !facts.results && !error ? facts.failure.message : error;
    char line[1024];
    snprintf(line, sizeof line, "task %s%s%s", ks_task_state_names[outcome], error ? ": " : "",
             error ? error : "");
    if (close_task(db, task, outcome, error, err) ||
        ks_tasks_log(db, task, KS_NULL, ks_wall_ns(), line, err))
        return -1;
    return roll_up(db, facts.job, err);
}

int ks_tasks_end(struct ks_db *db, int64_t task, const char *error, struct ks_error *err)
{
    return end_task(db, task, KS_TASK_FAILED, error, err);
}

int ks_tasks_miss(struct ks_db *db, int64_t task, const char *why, struct ks_error *err)
{
    return end_task(db, task, KS_TASK_MISSED, why, err);
}

int ks_tasks_requeue(struct ks_db *db, int64_t task, const char *why, struct ks_error *err)
{
    int64_t job;
    if (ks_db_int(&job, db,
                  "UPDATE tasks SET state = 'queued', lease_until = NULL, round = 0 WHERE id = ?1"
                  " RETURNING job",
                  KS_ARGS(ks_int(task)), err) ||
        ks_tasks_log(db, task, KS_NULL, ks_wall_ns(), why, err) ||
        ks_db_notify(db, KS_NEWS_QUEUE, KS_NULL, err))
        return -1;
    return roll_up(db, job, err);
}

/* A task from before format 6 has no origin, and may have named its device. */
int ks_tasks_unpin(struct ks_db *db, int64_t task, struct ks_error *err)
{
    return ks_db_run(db, "UPDATE tasks SET target = coalesce(origin, target) WHERE id = ?1",
                     KS_ARGS(ks_int(task)), err);
}

/* The runs were really measured, and a baseline or an alert may name them, so none is deleted.
 * The history knows their job, and enters them again. */
int ks_tasks_start_over(struct ks_db *db, int64_t task, struct ks_error *err)
{
    struct ks_ints runs = {0};
    int64_t job;
    char key[KS_SCALAR_SIZE], line[256];
    bool failed =
        ks_db_int(&job, db,
                  "UPDATE tasks SET points_done = 0, progress = 0, round = 0"
                  " WHERE id = ?1 RETURNING job",
                  KS_ARGS(ks_int(task)), err) ||
        ks_db_run(db, "INSERT INTO unindexed_runs (run) SELECT id FROM runs WHERE job = ?1",
                  KS_ARGS(ks_int(job)), err) ||
        ks_db_each(db, "UPDATE runs SET job = NULL WHERE job = ?1 RETURNING id",
                   KS_ARGS(ks_int(job)), ks_db_push_int, &runs, err);
    int64_t first = INT64_MAX;
    for (size_t i = 0; i < runs.count; i++)
        first = ks_min(first, runs.items[i]);
    snprintf(key, sizeof key, "%lld", (long long)job);
    snprintf(line, sizeof line,
             "another device takes over and starts again, so that all points come from one; the "
             "%zu runs from here, of which run %lld is the first, stay stored but leave the job",
             runs.count, (long long)first);
    failed = failed ||
             ks_db_run(db, "DELETE FROM run_keys WHERE key = 'job' AND text = ?1",
                       KS_ARGS(ks_text(key)), err) ||
             (runs.count && ks_tasks_log(db, task, KS_NULL, ks_wall_ns(), line, err));
    ks_ints_free(&runs);
    return failed ? -1 : 0;
}
