/* From two runs to a speed-up, its interval and a verdict. docs/measuring.md has the method. */
#ifndef KS_VERDICT_H
#define KS_VERDICT_H
#include "analysis/stats.h"

#define KS_ALPHA 0.05
enum { KS_MAX_BUILDS = 64 };

enum ks_verdict { KS_FASTER, KS_SLOWER, KS_SAME, KS_UNDECIDED, KS_INCOMPARABLE, KS_VERDICTS };
enum ks_evidence { KS_PAIRED, KS_REPEATED, KS_SINGLE };
enum ks_metric { KS_LATENCY, KS_THROUGHPUT, KS_KERNEL, KS_LAYERS, KS_METRICS };
extern const char *const ks_verdict_names[], *const ks_evidence_names[], *const ks_metric_names[];

struct ks_estimate {
    enum ks_evidence evidence;
    double log_speedup; /* above 0 when test is faster */
    double base_ns;     /* an iteration's time, or for throughput an item's */
    /* Paired: the rounds' log ratios. Repeated: each side's log times. */
    struct ks_mean spread[2];
    double rounding; /* how far printing too few digits may have moved log_speedup */
    double luck;     /* the same for a builder that makes another engine each time */
};

/* Rounded, and held within a range in which sums cannot overflow. */
int64_t ks_whole_ns(double ns);

/* The time that a metric compares; not above 0 where the head lacks it. */
double ks_run_cost_ns(const struct ks_run_head *head, enum ks_metric metric);
bool ks_run_has_metric(const struct ks_run *run, enum ks_metric metric);
bool ks_run_has_rounds(const struct ks_run *run, enum ks_metric metric);
/* Whether ONNX Runtime's CUDA provider ran nodes, which have no times. */
bool ks_run_times_only_host_nodes(const struct ks_run *run);
/* How much of its work metric=layers counts. */
double ks_run_share_in_layers(const struct ks_run *run);
/* Whether they were measured together, round by round. */
bool ks_runs_are_paired(const struct ks_run *base, const struct ks_run *test);
/* Whether a job ran it through a tool's driver; and whether it is any other outside program. */
bool ks_is_driven(const struct ks_run_head *head);
bool ks_is_program(const struct ks_run_head *head);
bool ks_run_has_builds(const struct ks_run *run); /* several, which its rounds take in turn */
/* Whether its kernel time is that of the whole capture, for want of iterations. */
bool ks_is_whole_capture(const struct ks_run_head *head);
/* Kernel time an iteration; a capture that does not count its iterations is one. NaN if unknown. */
double ks_kernel_time_ns(const struct ks_run_head *head);

/* Both runs must have the metric. */
struct ks_estimate ks_estimate_runs(const struct ks_run *base, const struct ks_run *test,
                                    enum ks_metric metric);
/* One arm's rounds against a perfectly known value: how well its own latency is known. */
struct ks_estimate ks_estimate_alone(const struct ks_list *rounds, enum ks_metric metric);
/* Two arms' rounds, measured together; the lists are equally long. */
struct ks_estimate ks_estimate_paired(const struct ks_list *base, const struct ks_list *test,
                                      enum ks_metric metric);

/* Half the interval's width around log_speedup; NaN for a single capture. */
double ks_estimate_radius(const struct ks_estimate *estimate, double alpha);

double ks_default_threshold_percent(enum ks_evidence evidence);
enum ks_verdict ks_verdict_of(const struct ks_estimate *estimate, double alpha,
                              double threshold_percent);
#endif
