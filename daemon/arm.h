/* One arm of a point: its worker in the current round, and the run that its rounds add up to. */
#ifndef KS_ARM_H
#define KS_ARM_H
#include "daemon/task.h"

struct ks_arm {
    struct ks_task *task;
    struct ks_run *run;
    int64_t iteration_ns; /* from the search; sizes its turns */
    struct ks_child child;
    struct ks_ints turn_ns, round_samples_ns, all_samples_ns;
};

/* Starts the run of arm `index` at a point. Clear the arm whatever the result. */
int ks_arm_init(struct ks_arm *arm, struct ks_run *run, struct ks_task *task, size_t point,
                size_t index, const char *pairing, struct ks_error *err);
void ks_arm_clear(struct ks_arm *arm); /* stops the worker; the run stays */

static inline bool ks_arm_is_alive(const struct ks_arm *arm)
{
    return arm->run->head.status == KS_RUN_OK;
}

/* The steps of a round, in order. */
typedef int ks_arm_step(struct ks_arm *arm, struct ks_error *err);
int ks_arm_start(struct ks_arm *arm, struct ks_error *err);
int ks_arm_prepare(struct ks_arm *arm, struct ks_error *err);
int ks_arm_warm(struct ks_arm *arm, struct ks_error *err); /* a turn that is discarded */
int ks_arm_turn(struct ks_arm *arm, struct ks_error *err);
int ks_arm_finish(struct ks_arm *arm, struct ks_error *err);

/* Ends the arm with a reason. Its times are dropped: a part of a failed run is no result. */
void ks_arm_fail(struct ks_arm *arm, const struct ks_error *why);

/* Completes the run after its last round. */
void ks_arm_conclude(struct ks_arm *arm, enum ks_schedule schedule, enum ks_stop stopped);
#endif
