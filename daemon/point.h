/* One point of a job: its arms, and whether they have had enough rounds. */
#ifndef KS_POINT_H
#define KS_POINT_H
#include "daemon/arm.h"

struct ks_point {
    struct ks_task *task;
    size_t index, count, round;
    size_t builds; /* the most that an arm has */
    struct ks_run runs[KS_MAX_ARMS];
    struct ks_arm arms[KS_MAX_ARMS];
    enum ks_schedule schedule;
    enum ks_stop stopped;
    int64_t elapsed_ns; /* in its own rounds */
    bool done;

    bool crowded;   /* a worker could not be set up beside the others */
    bool throttled; /* so each arm takes its turns in one stretch */
};

/* Clear the point whatever the result. */
int ks_point_init(struct ks_point *point, struct ks_task *task, size_t index, struct ks_error *err);
void ks_point_clear(struct ks_point *point);

size_t ks_point_living(const struct ks_point *point);

/* Successive passes run in opposite directions, as ABBA, and successive rounds begin differently,
 * so that neither drift nor going first favours an arm. */
struct ks_arm *ks_point_arm(struct ks_point *point, size_t position, size_t pass);

/* Applies the stopping rule, and sets `done`. */
bool ks_point_has_enough(struct ks_point *point);
double ks_point_progress(const struct ks_point *point); /* from 0 to 1 */

int ks_point_conclude(struct ks_point *point, struct ks_error *err);
#endif
