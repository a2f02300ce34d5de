/* What a reader must know before trusting a verdict. */
#ifndef KS_FINDINGS_H
#define KS_FINDINGS_H
#include "analysis/pair.h"

/* Takes over `evidence`. */
json_t *ks_finding_new(const char *code, const char *message, json_t *evidence, const char *next);

/* A new list of the pair's findings. */
json_t *ks_pair_findings(const struct ks_pair *pair);
#endif
