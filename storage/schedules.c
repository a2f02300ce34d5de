#include "storage/schedules.h"

#include "core/cron.h"
#include "core/job.h"
#include "storage/rows.h"

const char *const ks_failure_kind_names[] = {"refused", "job_failed", "skipped", NULL};

#define KS_RECORD struct ks_failing_schedule
static const struct ks_field failing_fields[] = {
    KS_FIELD(id, KS_F_INT, .help = "The schedule's"),
    KS_FIELD(name, KS_F_TEXT, .help = "The schedule's"),
    KS_FIELD(kind, KS_F_ENUM, .help = "Of the latest trouble", .names = ks_failure_kind_names),
    KS_FIELD(reason, KS_F_TEXT, .help = "What went wrong"),
    KS_FIELD(job, KS_F_INT, .help = "That failed, or is still going"),
    KS_FIELD(since, KS_F_DATE, .help = "When it began to fail"),
};
const struct ks_schema ks_failing_schedule_schema =
    KS_SCHEMA("FailingSchedule", KS_RECORD, failing_fields);
#undef KS_RECORD

/* The API describes these, in api/routes/schedules.c. */
#define KS_RECORD struct ks_schedule_row
static const struct ks_field fields[] = {
    KS_FIELD(id, KS_F_INT),
    KS_FIELD(name, KS_F_TEXT),
    KS_FIELD(cron, KS_F_TEXT),
    KS_FIELD(job, KS_F_OBJECT),
    KS_FIELD(owner, KS_F_INT),
    KS_FIELD(revision, KS_F_INT),
    KS_FIELD(paused, KS_F_FLAG),
    KS_FIELD(due_at, KS_F_DATE),
    KS_FIELD(declined_at, KS_F_DATE),
    KS_FIELD(last_job, KS_F_INT),
    KS_FIELD(last_job_state, KS_F_ENUM, .names = ks_job_state_names),
    {"failure.kind", KS_F_ENUM, offsetof(KS_RECORD, failure_kind), .names = ks_failure_kind_names},
    {"failure.reason", KS_F_TEXT, .offset = offsetof(KS_RECORD, failure_reason)},
    {"failure.job", KS_F_INT, .offset = offsetof(KS_RECORD, failure_job)},
    {"failure.since", KS_F_DATE, .offset = offsetof(KS_RECORD, failure_since)},
    KS_FIELD(created_at, KS_F_DATE),
    KS_FIELD(updated_at, KS_F_DATE),
};
const struct ks_schema ks_schedule_schema = KS_SCHEMA("Schedule", KS_RECORD, fields);

#define QUOTED(number) #number
#define TEXT_OF(number) QUOTED(number)
#define SKIPPING "skips >= " TEXT_OF(KS_FAILING_SKIPS)
/* A part of the failure: from the last job if that settles it, and else from before that job. */
/* clang-format off */
#define FAILURE(part, if_failed, if_skipped) \
    ", CASE WHEN j.state = 'succeeded' THEN NULL WHEN j.state = 'failed' THEN " if_failed \
    " WHEN j.state IN ('queued', 'running') AND " SKIPPING " THEN " if_skipped \
    " ELSE trouble_" part " END AS failure_" part
#define SCHEDULES \
    "(SELECT s.*, CASE WHEN due_at IS NULL THEN 1 ELSE 0 END AS paused, j.state AS last_job_state" \
    FAILURE("kind", "'job_failed'", "'skipped'") \
    FAILURE("reason", "'job ' || CAST(j.id AS TEXT) || ' failed' || coalesce(': ' || j.error, '')", \
            "CAST(skips AS TEXT) || ' firings in a row were skipped, as job '" \
            " || CAST(j.id AS TEXT) || ' is still ' || j.state") \
    FAILURE("job", "j.id", "j.id") \
    FAILURE("since", "coalesce(trouble_since, CASE WHEN " SKIPPING " THEN skipped_since END," \
            " j.finished_at)", \
            "coalesce(trouble_since, skipped_since)") \
    " FROM schedules s LEFT JOIN jobs j ON j.id = s.last_job) AS schedule"
/* clang-format on */

int ks_schedules_read_failing(struct ks_list *out, struct ks_db *db, struct ks_error *err)
{
    return ks_rows_select(out, db,
                          "(SELECT id, name, failure_kind AS kind, failure_reason AS reason,"
                          " failure_job AS job, failure_since AS since FROM " SCHEDULES
                          " WHERE paused = 0) AS failing WHERE kind IS NOT NULL ORDER BY id",
                          KS_NO_ARGS, err);
}

static int read_failing(struct ks_db *db, void *out, struct ks_error *err)
{
    return ks_schedules_read_failing(out, db, err);
}

int ks_schedules_failing(struct ks_list *out, struct ks_store *store, struct ks_error *err)
{
    return ks_store_read(store, read_failing, out, err);
}

int ks_schedules_list(struct ks_list *out, struct ks_store *store, const char *name, int64_t after,
                      int64_t limit, struct ks_error *err)
{
    return ks_store_select(
        out, store, SCHEDULES " WHERE (?1 IS NULL OR name = ?1) AND id > ?2 ORDER BY id LIMIT ?3",
        &KS_ARGS(ks_text(name), ks_int(ks_max(after, 0)), ks_int(limit)), err);
}

static int missing(int64_t id, struct ks_error *err)
{
    return ks_fail(err, KS_E_NOT_FOUND,
                   "there is no schedule %lld; GET /api/v1/schedules lists them", (long long)id);
}

int ks_schedules_read(struct ks_schedule_row *out, struct ks_db *db, int64_t id,
                      struct ks_error *err)
{
    if (ks_rows_get(out, &ks_schedule_schema, db, SCHEDULES " WHERE id = ?1", KS_ARGS(ks_int(id)),
                    err))
        return err->code == KS_E_NOT_FOUND ? missing(id, err) : -1;
    return 0;
}

static int read_one(struct ks_db *db, void *context, struct ks_error *err)
{
    struct ks_schedule_row *out = context;
    return ks_schedules_read(out, db, out->id, err);
}

int ks_schedules_get(struct ks_schedule_row *out, struct ks_store *store, int64_t id,
                     struct ks_error *err)
{
    out->id = id;
    return ks_store_read(store, read_one, out, err);
}

/* What was checked, such as who owns it, was checked of that revision. */
static int lock_revision(struct ks_db *db, const struct ks_schedule_row *schedule,
                         struct ks_error *err)
{
    int64_t revision;
    if (ks_db_int(&revision, db, "SELECT revision FROM schedules WHERE id = ?1" KS_FOR_UPDATE,
                  KS_ARGS(ks_int(schedule->id)), err))
        return -1;
    if (revision == KS_NULL)
        return missing(schedule->id, err);
    if (revision != schedule->revision)
        return ks_fail(err, KS_E_CONFLICT, "schedule \"%s\" was changed meanwhile; try again",
                       schedule->name);
    return 0;
}

static int check_room(struct ks_db *db, const char *name, struct ks_error *err)
{
    int64_t other, count;
    if (ks_db_lock(db, "schedules", err) ||
        ks_db_int(&other, db, "SELECT id FROM schedules WHERE name = ?1", KS_ARGS(ks_text(name)),
                  err) ||
        ks_db_int(&count, db, "SELECT count(*) FROM schedules", KS_NO_ARGS, err))
        return -1;
    if (other != KS_NULL)
        return ks_fail(err, KS_E_CONFLICT,
                       "schedule %lld is already called \"%s\"; change that one, or choose another "
                       "name",
                       (long long)other, name);
    if (count >= KS_MAX_SCHEDULES)
        return ks_fail(err, KS_E_CONFLICT,
                       "there are %d schedules, which is the limit; delete one first",
                       KS_MAX_SCHEDULES);
    return 0;
}

struct saving {
    const struct ks_schedule_row *schedule;
    struct ks_cron cron;
    const char *job;
    int64_t id;
};

static int save(struct ks_db *db, void *context, struct ks_error *err)
{
    static const char insert[] =
        "INSERT INTO schedules (cron, job, owner, due_at, created_at, updated_at, name, revision)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6, 1) RETURNING id";
    static const char update[] =
        "UPDATE schedules SET cron = ?1, job = ?2, owner = ?3, updated_at = ?5,"
        " due_at = CASE WHEN cron = ?1 AND ?4 IS NOT NULL THEN coalesce(due_at, ?4) ELSE ?4 END,"
        " claimed_until = NULL, declined_at = NULL, revision = revision + 1"
        " WHERE name = ?6 RETURNING id";
    struct saving *saving = context;
    const struct ks_schedule_row *schedule = saving->schedule;
    bool fresh = schedule->id == KS_NULL;
    int64_t now;
    if ((fresh ? check_room(db, schedule->name, err) : lock_revision(db, schedule, err)) ||
        ks_db_int(&now, db, "SELECT " KS_NOW, KS_NO_ARGS, err))
        return -1;
    int64_t due_at = schedule->paused ? KS_NULL : ks_cron_next(&saving->cron, now);
    return -(
        ks_db_int(&saving->id, db, fresh ? insert : update,
                  KS_ARGS(ks_text(schedule->cron), ks_text(saving->job), ks_int(schedule->owner),
                          ks_int(due_at), ks_int(now), ks_text(schedule->name)),
                  err) ||
        ks_db_notify(db, KS_NEWS_SCHEDULE, saving->id, err));
}

int ks_schedules_save(struct ks_store *store, struct ks_schedule_row *schedule,
                      struct ks_error *err)
{
    struct ks_buf job = KS_BUF(KS_MAX_SCHEDULED_JOB_BYTES);
    ks_record_write_exactly(&job, schedule->job);
    struct saving saving = {schedule, .job = job.data};
    bool failed = ks_cron_parse(&saving.cron, schedule->cron, err) ||
                  ks_buf_check(&job, "a schedule's job", err) ||
                  ks_store_write(store, save, &saving, err);
    ks_buf_free(&job);
    if (!failed)
        schedule->id = saving.id;
    return -failed;
}

static int delete_one(struct ks_db *db, void *context, struct ks_error *err)
{
    const struct ks_schedule_row *schedule = context;
    struct ks_args args = KS_ARGS(ks_int(schedule->id));
    return -(lock_revision(db, schedule, err) ||
             ks_db_run(db, "DELETE FROM firings WHERE schedule = ?1", args, err) ||
             ks_db_run(db, "DELETE FROM schedules WHERE id = ?1", args, err));
}

int ks_schedules_delete(struct ks_store *store, const struct ks_schedule_row *schedule,
                        struct ks_error *err)
{
    return ks_store_write(store, delete_one, (void *)schedule, err);
}
