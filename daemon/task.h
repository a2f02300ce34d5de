/* A claimed job while it runs: what the search and the rounds need, and their way to the store. */
#ifndef KS_TASK_H
#define KS_TASK_H
#include "core/jobspec.h"
#include "daemon/child.h"
#include "storage/queue.h"

/* How measuring is paced on a kind of device. task.c gives the reason for each value. */
struct ks_pace {
    int64_t turn_ns, warmup_ns; /* the timed and the discarded part of a turn */
    int64_t settle_ns;          /* of discarded turns that open a round */
    int64_t max_turns;          /* of an arm in a round */
    int64_t round_ns;           /* an arm with long iterations takes fewer turns, to fit this */
    int64_t budget_ns;          /* for a point, unless the job sets budget_s */
    int64_t candidate_ns;       /* what any tactic may take before it is given up as too slow */
    bool open_together;
};

struct ks_task {
    struct ks_store *store;
    const struct ks_device *device;
    struct ks_lease lease;
    struct ks_jobspec spec;
    const struct ks_pace *pace;
    struct ks_watch watch;
    int64_t point_budget_ns, time_limit_ns;

    struct ks_list log; /* lines that are not stored yet */
    int64_t output_bytes, saved_ns, round;
    double progress;
};

/* Loads the job under the lease. Clear the task whatever the result. */
int ks_task_load(struct ks_task *task, struct ks_store *store, const struct ks_settings *settings,
                 const struct ks_device *device, const struct ks_lease *lease, int stop_fd,
                 struct ks_error *err);
void ks_task_clear(struct ks_task *task);

KS_PRINTF(2) void ks_task_log(struct ks_task *task, const char *format, ...);

/* Notes how far the current point is, from 0 to 1, and now and then stores that with the log. */
void ks_task_progress(struct ks_task *task, int64_t round, double share);

/* Stores the log, the progress and whatever else the update holds. While the store fails, as on a
 * full disk, it keeps trying until the task must stop. A void lease is KS_E_CONFLICT. */
int ks_task_save(struct ks_task *task, struct ks_update update, struct ks_error *err);

/* Starts a worker and asks it to open the workload; await the reply. */
int ks_task_open_worker(struct ks_task *task, struct ks_child *child, json_t *params,
                        struct ks_error *err);
int ks_task_prepare(json_t **reply, struct ks_child *child, const char *tactic, int64_t limit_ns,
                    struct ks_error *err);
/* Runs one turn of a tactic whose iterations take about `iteration_ns`, and appends its samples.
 * Without a list for them, the turn is discarded. */
int ks_task_turn(struct ks_ints *samples_ns, struct ks_task *task, struct ks_child *child,
                 int64_t iteration_ns, struct ks_error *err);
#endif
