/* Schedules, as they are stored, and those that are failing. storage/firings.h fires them. */
#ifndef KS_STORAGE_SCHEDULES_H
#define KS_STORAGE_SCHEDULES_H
#include "core/record.h"
#include "storage/store.h"

enum { KS_MAX_SCHEDULES = 1000, KS_MAX_SCHEDULED_JOB_BYTES = 64 << 10 };
/* One or two firings are skipped whenever the queue is long; three in a row is a pattern. */
#define KS_FAILING_SKIPS 3

enum ks_failure_kind { KS_FAILURE_REFUSED, KS_FAILURE_JOB_FAILED, KS_FAILURE_SKIPPED };
extern const char *const ks_failure_kind_names[];

/* A schedule fails from a firing that was refused, a job that failed or KS_FAILING_SKIPS skipped
 * firings until one of its jobs succeeds or it is paused. `since` stays the same all that time. */
struct ks_failing_schedule {
    int64_t id;
    char *name;
    int64_t kind; /* enum ks_failure_kind, of the latest trouble */
    char *reason; /* a sentence, which may hold users' text */
    int64_t job;  /* that failed or is still going; KS_NULL for a refusal */
    int64_t since;
};
extern const struct ks_schema ks_failing_schedule_schema;

/* Both append struct ks_failing_schedule, by id. The second is for storage/ itself. */
int ks_schedules_failing(struct ks_list *out, struct ks_store *store, struct ks_error *err);
int ks_schedules_read_failing(struct ks_list *out, struct ks_db *db, struct ks_error *err);

struct ks_schedule_row {
    int64_t id;
    char *name, *cron;
    json_t *job;
    int64_t owner, revision, paused, due_at, declined_at, last_job, last_job_state;
    int64_t failure_kind, failure_job, failure_since;
    char *failure_reason;
    int64_t created_at, updated_at;
};
extern const struct ks_schema ks_schedule_schema;

/* Appends struct ks_schedule_row, by id. `name` may be NULL for all. */
int ks_schedules_list(struct ks_list *out, struct ks_store *store, const char *name, int64_t after,
                      int64_t limit, struct ks_error *err);
/* Both fill an initialised record. The second is for storage/ itself. */
int ks_schedules_get(struct ks_schedule_row *out, struct ks_store *store, int64_t id,
                     struct ks_error *err);
int ks_schedules_read(struct ks_schedule_row *out, struct ks_db *db, int64_t id,
                      struct ks_error *err);

/* Stores the name, cron, job, owner and pause. Without an id it is a new one, and gets its
 * id. Otherwise it is a conflict if the stored revision is another. A firing that is due stays so
 * unless the cron changes or it is paused. */
int ks_schedules_save(struct ks_store *store, struct ks_schedule_row *schedule,
                      struct ks_error *err);
/* With its firings; its jobs stay. */
int ks_schedules_delete(struct ks_store *store, const struct ks_schedule_row *schedule,
                        struct ks_error *err);
#endif
