#include "storage/jobs.h"

#include "core/clock.h"
#include "core/text.h"
#include "storage/rows.h"

#include <stdio.h>

enum { MAX_SPEC_BYTES = 4 << 20 };

static int get_job(struct ks_job *out, struct ks_db *db, int64_t id, struct ks_error *err)
{
    int status = ks_rows_get(
        out, &ks_job_schema, db,
        "(SELECT jobs.*, devices.name AS device, progress, points_done, round, attempt AS attempts"
        " FROM jobs JOIN tasks ON tasks.job = jobs.id LEFT JOIN devices ON devices.id = "
        "tasks.device"
        " WHERE jobs.id = ?1) AS job",
        KS_ARGS(ks_int(id)), err);
    if (status && err->code == KS_E_NOT_FOUND)
        return ks_fail(err, KS_E_NOT_FOUND, "there is no job %lld; GET /api/v1/jobs lists them",
                       (long long)id);
    return status;
}

int ks_jobs_add_log(struct ks_db *db, int64_t id, int64_t at, const char *text,
                    struct ks_error *err)
{
    return ks_db_run(db, "INSERT INTO job_log (job, at, text) VALUES (?1, ?2, ?3)",
                     KS_ARGS(ks_int(id), ks_int(at), ks_text(text)), err);
}

int ks_jobs_end(struct ks_db *db, int64_t id, enum ks_job_state state, const char *error,
                struct ks_error *err)
{
    int64_t now = ks_wall_ns();
    char line[1024];
    snprintf(line, sizeof line, "%s%s%s", ks_job_state_names[state], error ? ": " : "",
             error ? error : "");
    if (ks_db_run(
            db, "UPDATE jobs SET state = ?2, error = ?3, finished_at = ?4 WHERE id = ?1",
            KS_ARGS(ks_int(id), ks_text(ks_job_state_names[state]), ks_text(error), ks_int(now)),
            err) ||
        ks_db_run(db, "UPDATE tasks SET state = 'done', lease_until = NULL WHERE job = ?1",
                  KS_ARGS(ks_int(id)), err))
        return -1;
    return ks_db_notify(db, KS_NEWS_JOB, id, err) ? -1 : ks_jobs_add_log(db, id, now, line, err);
}

struct new_job {
    struct ks_submission *submission;
    const char *spec_text, *key;
    char uuid[KS_UUID_SIZE];
};

/* Both specs are compared as the store would give them back. */
static int check_replay(struct ks_db *db, const struct new_job *job, struct ks_error *err)
{
    struct ks_job earlier;
    ks_record_init(&ks_job_schema, &earlier);
    json_auto_t *spec = json_loads(job->spec_text, 0, NULL);
    int status = spec ? get_job(&earlier, db, job->submission->id, err) : ks_fail_memory(err);
    if (!status && !json_equal(earlier.spec, spec))
        status = ks_fail(err, KS_E_CONFLICT,
                         "this Idempotency-Key was used for job %lld, which asked for something "
                         "else; use a new key for a new job",
                         (long long)earlier.id);
    ks_record_clear(&ks_job_schema, &earlier);
    return status;
}

static int insert_job(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct new_job *job = context;
    struct ks_submission *submission = job->submission;
    int64_t queued, now = ks_wall_ns();
    if (ks_db_int(&submission->id, db, "SELECT id FROM jobs WHERE idempotency_key = ?1",
                  KS_ARGS(ks_text(job->key)), err))
        return -1;
    submission->replayed = submission->id != KS_NULL;
    if (submission->replayed)
        return check_replay(db, job, err);
    if (ks_db_int(&queued, db, "SELECT count(*) FROM tasks WHERE state = 'queued'", KS_NO_ARGS,
                  err))
        return -1;
    if (queued >= submission->max_queued)
        return ks_fail(err, KS_E_BUSY,
                       "the queue holds its limit of %lld jobs; try later, or cancel some",
                       (long long)submission->max_queued);
    if (ks_db_int(&submission->id, db,
                  "INSERT INTO jobs (uuid, spec, state, points, owner, idempotency_key, created_at)"
                  " VALUES (?1, ?2, 'queued', ?3, ?4, ?5, ?6) RETURNING id",
                  KS_ARGS(ks_text(job->uuid), ks_text(job->spec_text),
                          ks_int((int64_t)submission->spec->point_count), ks_int(submission->owner),
                          ks_text(job->key), ks_int(now)),
                  err) ||
        ks_db_run(db,
                  "INSERT INTO tasks (job, target, priority, state) VALUES (?1, ?2, ?3, 'queued')",
                  KS_ARGS(ks_int(submission->id), ks_text(submission->target),
                          ks_int(submission->spec->priority)),
                  err) ||
        ks_db_notify(db, KS_NEWS_QUEUE, KS_NULL, err))
        return -1;
    return submission->note ? ks_jobs_add_log(db, submission->id, now, submission->note, err) : 0;
}

int ks_jobs_insert(struct ks_db *db, struct ks_submission *submission, struct ks_error *err)
{
    struct ks_buf spec = KS_BUF(MAX_SPEC_BYTES), key = KS_BUF(MAX_SPEC_BYTES);
    ks_json_write(&spec, submission->spec->json, JSON_COMPACT);
    if (submission->idempotency_key)
        ks_buf_printf(&key, "%lld:%s", (long long)ks_max(submission->owner, 0),
                      submission->idempotency_key);
    struct new_job job = {submission, spec.data, key.data, ""};
    bool failed = ks_buf_check(&spec, "the job", err) || ks_buf_check(&key, "the key", err) ||
                  ks_uuid_new(job.uuid, err) || ks_db_lock(db, "queue", err) ||
                  insert_job(db, &job, err);
    ks_buf_free(&spec);
    ks_buf_free(&key);
    return failed ? -1 : 0;
}

static int submit(struct ks_db *db, void *submission, struct ks_error *err)
{
    return ks_jobs_insert(db, submission, err);
}

int ks_jobs_submit(struct ks_store *store, struct ks_submission *submission, struct ks_error *err)
{
    return ks_store_write(store, submit, submission, err);
}

struct lookup {
    struct ks_job *job;
    struct ks_ints *ids;
    struct ks_args args;
    struct ks_job_runs *runs;
};

static int add_run(const struct ks_value *row, void *context, struct ks_error *err)
{
    struct ks_job_runs *runs = context;
    int status = ks_text_index(ks_run_status_names, row[1].text);
    if (status >= 0)
        runs->by_status[status]++;
    return ks_db_push_int(row, &runs->ids, err);
}

static int read_job(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct lookup *lookup = context;
    if (get_job(lookup->job, db, lookup->args.values[0].integer, err))
        return -1;
    if (!lookup->runs)
        return 0;
    return ks_db_each(db, "SELECT id, status FROM runs WHERE job = ?1 ORDER BY point, arm",
                      lookup->args, add_run, lookup->runs, err);
}

int ks_jobs_get(struct ks_job *out, struct ks_job_runs *runs, struct ks_store *store, int64_t id,
                struct ks_error *err)
{
    return ks_store_read(store, read_job, &(struct lookup){out, NULL, KS_ARGS(ks_int(id)), runs},
                         err);
}

static int read_ids(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct lookup *lookup = context;
    return ks_db_each(db,
                      "SELECT id FROM jobs WHERE (?1 IS NULL OR state = ?1) AND id < ?2"
                      " ORDER BY id DESC LIMIT ?3",
                      lookup->args, ks_db_push_int, lookup->ids, err);
}

int ks_jobs_list(struct ks_ints *out, struct ks_store *store, int64_t state, int64_t before,
                 int64_t limit, struct ks_error *err)
{
    struct ks_args args = KS_ARGS(ks_text(state == KS_NULL ? NULL : ks_job_state_names[state]),
                                  ks_int(before == KS_NULL ? INT64_MAX : before), ks_int(limit));
    return ks_store_read(store, read_ids, &(struct lookup){.ids = out, .args = args}, err);
}

int ks_jobs_log(struct ks_list *out, struct ks_store *store, int64_t id, int64_t after,
                int64_t limit, struct ks_error *err)
{
    return ks_store_select(out, store, "job_log WHERE job = ?1 AND id > ?2 ORDER BY id LIMIT ?3",
                           &KS_ARGS(ks_int(id), ks_int(ks_max(after, 0)), ks_int(limit)), err);
}

static int cancel(struct ks_db *db, void *id, struct ks_error *err)
{
    struct ks_job job;
    ks_record_init(&ks_job_schema, &job);
    int status = get_job(&job, db, *(int64_t *)id, err);
    if (!status && !ks_job_has_ended(job.state))
        status = ks_jobs_end(db, job.id, KS_JOB_CANCELLED, NULL, err);
    else if (!status && job.state != KS_JOB_CANCELLED)
        status = ks_fail(err, KS_E_CONFLICT, "job %lld has already %s, so it cannot be cancelled",
                         (long long)job.id, ks_job_state_names[job.state]);
    ks_record_clear(&ks_job_schema, &job);
    return status;
}

int ks_jobs_cancel(struct ks_store *store, int64_t id, struct ks_error *err)
{
    return ks_store_write(store, cancel, &id, err);
}
