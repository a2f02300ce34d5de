/* What a client asks for: a workload, a sweep and the arms to compare. */
#ifndef KS_JOBSPEC_H
#define KS_JOBSPEC_H
#include "core/labels.h"
#include "core/workload.h"

enum {
    KS_MAX_POINTS = 4096,
    KS_MAX_ARMS = 16,
    KS_MAX_ARM_DEVICES = 16,
    KS_MAX_JOB_RUNS = 16384,
    KS_MAX_ROUNDS = 1000,
};

/* What an arm runs, and where. */
struct ks_arm_spec {
    const struct ks_workload *workload;
    const char *device; /* its own, or NULL */
    json_t *devices;    /* the names of several to run on at once, or NULL */
};

struct ks_jobspec {
    json_t *json;       /* canonical, with defaults; owns everything below */
    const char *device; /* of the arms that name none */
    const char *target; /* as in core/target.h, or NULL */
    struct ks_arm_spec arm_specs[KS_MAX_ARMS];
    json_t *params, *sweep, *arms, *labels;
    int64_t priority, min_rounds, max_rounds;
    double threshold_percent;
    double budget_s, timeout_s; /* NaN where the daemon chooses */
    double wait_s;              /* likewise */
    bool counters, logs, energy, share_device, each;
    size_t point_count, arm_count;
};

extern const char *const ks_busy_names[]; /* the choices of the field "busy" */
extern const struct ks_param ks_job_fields[];
/* The table's tail: the fields from "device" on, each of which is also a flag of the client. */
#define ks_job_scalars (&ks_job_fields[5])

/* Checks everything that can be known without a device. Parsing spec->json gives the same spec.
 * Clear the spec whatever the result. An error names its field, if one is at fault. */
int ks_jobspec_parse(struct ks_jobspec *spec, json_t *request, struct ks_error *err);
/* The first part of that: each value by itself, and no rule that spans a run's parameters. */
int ks_jobspec_read(struct ks_jobspec *spec, json_t *request, struct ks_error *err);
/* The rest, which parsing leaves out where an arm is a program. A recipe may have changed by the
 * time that a stored job is read. */
int ks_jobspec_check_runs(const struct ks_jobspec *spec, const json_t *recipes,
                          struct ks_error *err);
void ks_jobspec_clear(struct ks_jobspec *spec);

/* A new object of all the parameters of one run. The sweep's last key varies fastest. A tool's
 * `complete` or a recipe may add more. */
json_t *ks_jobspec_params(const struct ks_jobspec *spec, size_t point, size_t arm);

/* Makes an error's field, which is a parameter's bare name, the place that gives it to that arm. */
void ks_jobspec_locate(struct ks_error *err, const struct ks_jobspec *spec, size_t arm);
/* Sets an error's field to the one that gives that arm its "workload" or its "device". */
void ks_jobspec_blame_arm(struct ks_error *err, const struct ks_jobspec *spec, size_t arm,
                          const char *key);

bool ks_jobspec_has(const struct ks_jobspec *spec, enum ks_workload_kind kind);
bool ks_jobspec_has_tools(const struct ks_jobspec *spec);
bool ks_jobspec_by_throughput(const struct ks_jobspec *spec); /* an arm has several devices */
bool ks_jobspec_runs(const struct ks_jobspec *spec, const struct ks_workload *workload);

/* For the parser. Sets the arm_specs, and moves the keys that say what runs where from each of the
 * `given` arms, which are copies, to the spec's. */
int ks_jobspec_place_arms(struct ks_jobspec *spec, json_t *given, struct ks_error *err);
extern const char *const ks_arm_keys[];

/* How many verdicts the job gives, which is what the summary's error is shared among. */
size_t ks_jobspec_pair_count(const struct ks_jobspec *spec);
#endif
