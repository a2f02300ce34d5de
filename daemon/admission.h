/* Whether a job may be queued, and where. */
#ifndef KS_ADMISSION_H
#define KS_ADMISSION_H
#include "daemon/targeting.h"
#include "storage/jobs.h"

struct ks_admission {
    struct ks_jobspec spec;
    struct ks_placement place;
};

/* Every check of a job. Clear the job whatever the result. */
int ks_admit(struct ks_admission *job, struct ks_service *service, json_t *request,
             const struct ks_caller *caller, struct ks_error *err);
void ks_admission_clear(struct ks_admission *job);
/* What queues an admitted job, from which it borrows. It has no idempotency key yet. */
struct ks_submission ks_admission_submission(const struct ks_admission *job,
                                             const struct ks_settings *settings,
                                             const struct ks_caller *caller);

/* Sets *out to a JobCheck, whose first problem is what submitting would be refused with. */
int ks_admission_review(json_t **out, struct ks_service *service, json_t *request,
                        const struct ks_caller *caller, struct ks_error *err);
#endif
