/* One arm of a point: the run that its rounds add up to. */
#ifndef KS_ARM_H
#define KS_ARM_H
#include "daemon/task.h"

struct ks_arm {
    struct ks_task *task;
    struct ks_run *run;
    const struct ks_workload *workload;
    struct ks_seat *seat;
    struct ks_ints turn_ns, round_samples_ns; /* of the current round */
    struct ks_ints all_samples_ns;
    struct ks_ints spans; /* pairs of wall-clock times in which it was timed */
    struct ks_work work;

    struct ks_child *child;  /* its worker, which other points share */
    int64_t iteration_ns;    /* from the search; sizes its turns */
    int64_t asked_ns, asked; /* when its worker was asked to time, and for how many iterations */
    json_t *program;         /* of an outside one; of a tool, what each request holds */
    json_t *reported;        /* of a tool: for each figure, a list of what the rounds gave */

    struct ks_member *members; /* on several devices: see daemon/ensemble.h */
    size_t member_count;
};

/* Starts the run of arm `index` at a point. Clear the arm whatever the result. */
int ks_arm_init(struct ks_arm *arm, struct ks_run *run, struct ks_task *task, struct ks_seat *seat,
                size_t point, size_t index, const char *pairing, struct ks_error *err);
void ks_arm_clear(struct ks_arm *arm); /* the run stays */

static inline bool ks_arm_is_alive(const struct ks_arm *arm)
{
    return arm->run->head.status == KS_RUN_OK;
}

int ks_arm_add_span(struct ks_arm *arm, int64_t from_ns, int64_t to_ns, struct ks_error *err);
/* Makes a round of the current turns and samples, and empties those. `rows` are the kernels that
 * the round launched, or NULL if it was not traced. */
int ks_arm_add_round(struct ks_arm *arm, struct ks_list *rows, struct ks_error *err);
double ks_arm_rate(const struct ks_arm *arm, const struct ks_round *round); /* items a second */
/* Sets the energy from a stretch in which the arm alone ran so many iterations. */
void ks_arm_add_energy(struct ks_arm *arm, int64_t from_ns, int64_t to_ns, int64_t iterations);

/* Ends the arm with a reason. Its times are dropped, since a part of a failed run is no result;
 * but a program keeps what was traced, which shows how far it came. */
void ks_arm_fail(struct ks_arm *arm, const struct ks_error *why);

/* The same, unless the failure must end the whole job: then it is copied to *err, and this fails.
 */
int ks_arm_survive(struct ks_arm *arm, struct ks_error *why, struct ks_error *err);

/* Completes the run after its last round. */
int ks_arm_conclude(struct ks_arm *arm, enum ks_schedule schedule, enum ks_stop stopped,
                    struct ks_error *err);
#endif
