/* One verdict for many pairs, with the error controlled across all of them. */
#ifndef KS_SUMMARY_H
#define KS_SUMMARY_H
#include "analysis/pair.h"

enum { KS_WORST_PAIRS = 3 };

/* What a one-sided gate makes of the pairs: it passes only if each rules out a slowdown of the
 * threshold. In rising precedence. */
enum ks_gate { KS_GATE_PASS, KS_GATE_UNDECIDED, KS_GATE_INCOMPARABLE, KS_GATE_SLOWER, KS_GATES };
extern const char *const ks_gate_names[];

struct ks_summary {
    size_t missing;             /* set by the caller: points with no pair, which no gate may pass */
    enum ks_gate gate;          /* of the pairs so far */
    size_t counts[KS_VERDICTS]; /* each pair by itself */
    size_t family_counts[KS_VERDICTS]; /* at the level shared among all pairs */
    struct ks_mean log_speedup;
    struct ks_worst {
        int64_t base, test;
        double log_speedup;
    } worst[KS_WORST_PAIRS];
};

void ks_summary_add(struct ks_summary *summary, const struct ks_pair *pair);
enum ks_verdict ks_summary_verdict(const struct ks_summary *summary);
enum ks_gate ks_summary_gate(const struct ks_summary *summary);
bool ks_summary_is_mixed(const struct ks_summary *summary); /* some faster and some slower */
json_t *ks_summary_to_json(const struct ks_summary *summary);
#endif
