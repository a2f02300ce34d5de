/* Schedules as clients make, change and read them. */
#ifndef KS_SCHEDULES_H
#define KS_SCHEDULES_H
#include "daemon/queries.h"

/* What is NULL or KS_NULL stays as it is. A new schedule needs the first three. */
struct ks_schedule_edit {
    const char *name, *cron;
    json_t *job;
    int64_t paused;
    bool adopt;
};

int ks_schedule_create(int64_t *id, struct ks_service *service, const struct ks_schedule_edit *edit,
                       const struct ks_caller *caller, struct ks_error *err);
/* These three are for its owner or an admin. Whoever changes the job becomes the owner, and whoever
 * makes it run at other times must be allowed to submit it. */
int ks_schedule_change(struct ks_service *service, int64_t id, const struct ks_schedule_edit *edit,
                       const struct ks_caller *caller, struct ks_error *err);
int ks_schedule_run(int64_t *job, struct ks_service *service, int64_t id,
                    const struct ks_caller *caller, struct ks_error *err);
int ks_schedule_delete(struct ks_service *service, int64_t id, const struct ks_caller *caller,
                       struct ks_error *err);

int ks_query_schedule(json_t **out, struct ks_service *service, int64_t id, struct ks_error *err);
/* `name` may be NULL. */
int ks_query_schedules(json_t **out, struct ks_service *service, const char *name,
                       struct ks_page page, struct ks_error *err);
int ks_query_firings(json_t **out, struct ks_service *service, int64_t id, struct ks_page page,
                     struct ks_error *err);
/* The next times of an expression, after a date, or if that is NULL after the store's present. */
int ks_query_cron(json_t **out, struct ks_service *service, const char *cron, const char *after,
                  int64_t count, struct ks_error *err);
#endif
