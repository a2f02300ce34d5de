/* A job as it is stored and shown. */
#ifndef KS_JOB_H
#define KS_JOB_H
#include "core/record.h"

enum ks_job_state {
    KS_JOB_QUEUED,
    KS_JOB_RUNNING,
    KS_JOB_SUCCEEDED,
    KS_JOB_FAILED,
    KS_JOB_CANCELLED
};
extern const char *const ks_job_state_names[];

struct ks_job {
    int64_t id;
    char *uuid;
    int64_t state;
    char *error, *device;
    double progress;
    int64_t points, points_done, round, attempts, owner;
    int64_t created_at, started_at, finished_at;
    json_t *spec;
};

struct ks_log_line {
    int64_t id, at;
    char *text;
};

extern const struct ks_schema ks_job_schema, ks_log_line_schema;

static inline bool ks_job_has_ended(int64_t state)
{
    return state >= KS_JOB_SUCCEEDED;
}
#endif
