/* What clients read, as the JSON that they get. */
#ifndef KS_QUERIES_H
#define KS_QUERIES_H
#include "core/run.h"
#include "daemon/service.h"

/* The cursor is the previous page's "next", or KS_NULL. */
struct ks_page {
    int64_t cursor, limit;
};

int ks_query_devices(json_t **out, struct ks_service *service, struct ks_page page,
                     struct ks_error *err);
int ks_query_workloads(json_t **out, struct ks_service *service, struct ks_page page,
                       struct ks_error *err);

int ks_query_job(json_t **out, struct ks_service *service, int64_t id, struct ks_error *err);
/* `state` is an enum ks_job_state, or KS_NULL for all. */
int ks_query_jobs(json_t **out, struct ks_service *service, int64_t state, struct ks_page page,
                  struct ks_error *err);
int ks_query_log(json_t **out, struct ks_service *service, int64_t id, struct ks_page page,
                 struct ks_error *err);

/* With its findings, which take all its rows; the list has only the heads. */
int ks_query_run(json_t **out, struct ks_service *service, int64_t id, struct ks_error *err);
int ks_query_runs(json_t **out, struct ks_service *service, const char *where, struct ks_page page,
                  struct ks_error *err);
int ks_query_run_part(json_t **out, struct ks_service *service, int64_t id, enum ks_part part,
                      struct ks_page page, struct ks_error *err);
#endif
