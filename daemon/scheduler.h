/* Fires the schedules. */
#ifndef KS_SCHEDULER_H
#define KS_SCHEDULER_H
#include "daemon/duties.h"
#include "storage/schedules.h"

#define KS_SCHEDULE_LABEL "schedule"

extern const struct ks_duty ks_schedule_duty;

/* Whether the caller could submit the schedule's job here and now. */
int ks_scheduler_check(struct ks_service *service, const struct ks_schedule_row *schedule,
                       const struct ks_caller *caller, struct ks_error *err);
/* Queues its job now, as its owner, and leaves its times as they are. */
int ks_scheduler_fire(int64_t *job, struct ks_service *service,
                      const struct ks_schedule_row *schedule, struct ks_error *err);
#endif
