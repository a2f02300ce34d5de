/* --fail-on-slower. */
#ifndef KS_GATE_H
#define KS_GATE_H
#include "cli/verb.h"

/* The comparison must have been made with `percent` as its threshold. Unless it passes, one line on
 * standard error says why. */
enum ks_exit ks_gate_exit(const json_t *comparison, double percent);
#endif
