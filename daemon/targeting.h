/* Which devices of the store a job means. */
#ifndef KS_TARGETING_H
#define KS_TARGETING_H
#include "core/need.h"
#include "daemon/service.h"

struct ks_placement {
    char anchor[KS_ANCHOR_SIZE];
    json_t *need;          /* NULL on one machine, for a job without target or each */
    struct ks_list offers; /* empty then too */
    struct ks_ints takers; /* their ids: with each, those that get a task; else those that may */
    size_t ready;          /* how many of them work now */
    struct ks_error note;  /* for the log, or empty */
    bool waits;            /* the note says why no node could take it now */
};

/* Without `all_takers`, a job for any device may list only some. Clear the placement whatever the
 * result. */
int ks_place_job(struct ks_placement *out, struct ks_service *service,
                 const struct ks_jobspec *spec, bool all_takers, struct ks_error *err);
void ks_placement_clear(struct ks_placement *placement);
#endif
