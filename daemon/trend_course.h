/* Where each layer of one series switched its tactic. The index has a hash of each run's tactics,
 * so only the runs with a new one are read. */
#ifndef KS_DAEMON_TREND_COURSE_H
#define KS_DAEMON_TREND_COURSE_H
#include "daemon/trend.h"

struct ks_course {
    const struct ks_trend *trend;
    struct ks_trend_run *runs; /* those that have tactics */
    size_t count;
    bool shortened;
    json_t *layers;      /* for each, the positions of the runs at which a tactic of its begins */
    struct ks_set times; /* each layer's, as a json_t *, by run */
};

/* Clear the course whatever the result. */
int ks_course_follow(struct ks_course *out, const struct ks_trend *trend, struct ks_error *err);
void ks_course_clear(struct ks_course *course);
size_t ks_course_start(const json_t *starts, size_t index); /* in a member of `layers` */
/* Borrowed; NULL if the run at that position lacks the layer. */
int ks_course_tactic(json_t **out, const struct ks_course *course, const char *layer,
                     size_t position, struct ks_error *err);
#endif
