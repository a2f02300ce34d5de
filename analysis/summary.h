/* One verdict for many pairs, with the error controlled across all of them. */
#ifndef KS_SUMMARY_H
#define KS_SUMMARY_H
#include "analysis/pair.h"

enum { KS_WORST_PAIRS = 3 };

struct ks_summary {
    size_t counts[KS_VERDICTS];        /* each pair by itself */
    size_t family_counts[KS_VERDICTS]; /* at the level shared among all pairs */
    struct ks_mean log_speedup;
    struct ks_worst {
        int64_t base, test;
        double log_speedup;
    } worst[KS_WORST_PAIRS];
};

void ks_summary_add(struct ks_summary *summary, const struct ks_pair *pair);
enum ks_verdict ks_summary_verdict(const struct ks_summary *summary);
bool ks_summary_is_mixed(const struct ks_summary *summary); /* some faster and some slower */
json_t *ks_summary_to_json(const struct ks_summary *summary);
#endif
