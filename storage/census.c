#include "storage/census.h"

#include "core/text.h"
#include "storage/db.h"
#include "storage/schedules.h"

static int take_jobs(const struct ks_value *row, void *context, struct ks_error *err)
{
    struct ks_census *out = context;
    int state = ks_text_choose(ks_job_state_names, row[0].text, "state of a job", err);
    if (state < 0)
        return -1;
    out->jobs[state] = row[1].integer;
    return 0;
}

static int take_rest(const struct ks_value *row, void *context, struct ks_error *err)
{
    struct ks_census *out = context;
    (void)err;
    out->queued_tasks = row[0].integer;
    out->running_tasks = row[1].integer;
    out->oldest_wait_ns = ks_max(row[2].integer, 0);
    out->unpaused_schedules = row[3].integer;
    out->paused_schedules = row[4].integer;
    out->overdue_ns = ks_max(row[5].integer, 0);
    return 0;
}

static int take(struct ks_db *db, void *context, struct ks_error *err)
{
    struct ks_census *out = context;
    struct ks_list failing = KS_LIST(ks_failing_schedule_schema);
    bool failed = ks_db_each(db, "SELECT state, count(*) FROM jobs GROUP BY state", KS_NO_ARGS,
                             take_jobs, out, err) ||
                  ks_db_each(db,
                             "SELECT (SELECT count(*) FROM tasks WHERE state = 'queued'),"
                             " (SELECT count(*) FROM tasks WHERE state = 'running'), " KS_NOW
                             " - (SELECT min(created_at) FROM jobs WHERE id IN"
                             "  (SELECT job FROM tasks WHERE state = 'queued')),"
                             " count(due_at), count(*) - count(due_at), " KS_NOW
                             " - min(due_at) FROM schedules",
                             KS_NO_ARGS, take_rest, out, err) ||
                  ks_schedules_read_failing(&failing, db, err);
    out->failing_schedules = (int64_t)failing.count;
    ks_list_free(&failing);
    return -failed;
}

int ks_census_take(struct ks_census *out, struct ks_store *store, struct ks_error *err)
{
    *out = (struct ks_census){0};
    return ks_store_read(store, take, out, err);
}
