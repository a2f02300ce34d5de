/* What a rule of the findings' table is given, and what it gives. */
#ifndef KS_FINDINGS_RULE_H
#define KS_FINDINGS_RULE_H
#include "analysis/explanation.h"
#include "analysis/words.h"

enum { KS_MAX_LISTED = 10 }; /* entries of a list in a finding's evidence */

/* A rule that has nothing to say leaves the message empty. It starts with no evidence, and NaN for
 * both times. */
struct ks_finding {
    struct ks_buf message; /* plain sentences with their numbers */
    struct ks_buf next;    /* the experiment to try; left empty, the table's stands */
    json_t *evidence;      /* owned */
    /* The part of the pair's difference that it accounts for, as test minus base. */
    double explains_ns;
    /* For one that is no cause of the difference: the time an iteration that it is about. */
    double at_stake_ns;
};

typedef void ks_pair_rule(struct ks_finding *out, const struct ks_explanation *of);
/* In a comparison it is put to each side, and its message follows "Base: " or "Test: ". */
typedef void ks_run_rule(struct ks_finding *out, const struct ks_breakdown *of);

/* Whether the verdict can be trusted. */
ks_pair_rule ks_find_not_comparable, ks_find_same_run, ks_find_metrics_disagree, ks_find_undecided,
    ks_find_device_shared, ks_find_wall_time, ks_find_doubtful_ranges, ks_find_imported_latency,
    ks_find_whole_captures, ks_find_import_notes, ks_find_iterations_unclear, ks_find_tail_differs,
    ks_find_partial_capture, ks_find_few_digits, ks_find_rows_not_comparable, ks_find_setup_differs,
    ks_find_tool_notes, ks_find_several_devices, ks_find_methods_differ, ks_find_profile_noise;
const char *ks_latency_method_of(const struct ks_run *run); /* never NULL */
/* Why the pair differs. */
ks_pair_rule ks_find_settings_differ, ks_find_tactic_changed, ks_find_same_kernel_slower,
    ks_find_same_kernel_faster, ks_find_layer_changed, ks_find_work_changed,
    ks_find_conversion_overhead, ks_find_copies_changed, ks_find_overlap, ks_find_unexplained,
    ks_find_capped_gain;
/* What holds a run back. */
ks_run_rule ks_find_feature_not_used, ks_find_better_tactic, ks_find_host_bound,
    ks_find_cpu_fallback;
ks_pair_rule ks_find_host_bound_pair;
/* The device, and how steady the times are. */
ks_run_rule ks_find_throttled, ks_find_poor_shape, ks_find_implausible, ks_find_unstable,
    ks_find_warmup_leak;
ks_pair_rule ks_find_throttled_pair;
/* An engine that comes out differently each time it is built. */
ks_run_rule ks_find_builder_varies;
ks_pair_rule ks_find_builder_varies_pair;
#endif
