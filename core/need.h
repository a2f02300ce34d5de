/* What a job needs of the device that takes it, as JSON that is stored with it:
 *   target, terms  its target, as given and as parsed
 *   device         the name or UUID of that device, or else
 *   kinds          the kinds that it may be, a set as in struct ks_workload
 *   runs           the abilities that it must have
 *   named          for each device that an arm names, the abilities that this must have
 * A NULL need is met by any device. */
#ifndef KS_NEED_H
#define KS_NEED_H
#include "core/jobspec.h"
#include "core/target.h"

/* For "auto", `kinds` is all that the arms' workloads share, which the caller narrows. */
int ks_need_of(json_t **out, const struct ks_jobspec *spec, struct ks_error *err);
/* Lets it run where its workloads are missing, so that its runs say what they lack. */
void ks_need_relax(json_t *need);

/* In rising order. */
enum ks_fit {
    KS_FIT_OTHER,       /* it is not the device, or not of the kind or target */
    KS_FIT_UNAVAILABLE, /* it never took jobs */
    KS_FIT_UNABLE,      /* it lacks a workload or recipe, or its node a device that an arm names */
    KS_FIT_RESTING,     /* it is lost, or its node takes no work */
    KS_FIT_READY,
};
/* Of one in a list of struct ks_offer, in which a node's are together. */
enum ks_fit ks_need_fit(const json_t *need, const struct ks_list *offers, size_t index);
/* Why an offer that is not KS_FIT_OTHER takes no such job now. */
void ks_need_obstacle(struct ks_error *why, const json_t *need, const struct ks_list *offers,
                      size_t index);

/* Why none is ready, as far as the offers tell it; and that as "waiting for ...". */
void ks_need_cause(struct ks_error *why, const json_t *need, const struct ks_list *offers);
void ks_need_describe_wait(struct ks_error *out, const json_t *need, const struct ks_list *offers);

/* A task's anchor says which devices look at it at all, so that a claim reads few tasks. It is a
 * kind, a UUID, or one of these. storage/claim.c spells them too. */
#define KS_ANCHOR_ANY "any"
#define KS_ANCHOR_HOST "host:" /* and the host */
#define KS_ANCHOR_AT "@"       /* between a UUID and a host */
enum { KS_ANCHOR_SIZE = 512 };
void ks_need_anchor(char out[KS_ANCHOR_SIZE], const json_t *need, const struct ks_list *offers);

/* The kind in a name such as gpu:0, or -1. */
int ks_kind_in_name(const char *name);
bool ks_offer_is_called(const struct ks_offer *offer, const char *name); /* or has that UUID */
bool ks_offer_runs(const struct ks_offer *offer, const char *ability);
#endif
