/* An arm on several devices at once. Each device has a member: an arm of its own, with a share of
 * the batch. The arm's run is made from theirs. */
#ifndef KS_ENSEMBLE_H
#define KS_ENSEMBLE_H
#include "daemon/arm.h"

struct ks_member {
    struct ks_arm arm;
    struct ks_run run;
    struct ks_child child;
};

/* Does nothing for an arm on one device. Its parameters must be complete. */
int ks_ensemble_form(struct ks_arm *arm, struct ks_error *err);
/* The items that a program states are those of the whole batch. */
void ks_ensemble_split_items(struct ks_arm *arm);
void ks_ensemble_clear(struct ks_arm *arm);

/* Those that do the work: the members, or else the arm itself. */
static inline size_t ks_performer_count(const struct ks_arm *arm)
{
    return arm->members ? arm->member_count : 1;
}

static inline struct ks_arm *ks_performer(struct ks_arm *arm, size_t index)
{
    return arm->members ? &arm->members[index].arm : arm;
}

/* Fails the arm if a member has failed. */
void ks_ensemble_review(struct ks_arm *arm);
/* Once each member has had one more round. */
int ks_ensemble_add_round(struct ks_arm *arm, struct ks_error *err);
/* In place of ks_arm_conclude. */
int ks_ensemble_conclude(struct ks_arm *arm, enum ks_schedule schedule, enum ks_stop stopped,
                         struct ks_error *err);
#endif
