/* Compares files in this process, with the result that a new store would give after importing them.
 */
#ifndef KS_FILE_COMPARISON_H
#define KS_FILE_COMPARISON_H
#include "cli/verb.h"

/* The words are the two sides, or one from which --base and --test select. */
int ks_compare_files(json_t **out, const struct ks_command *command, struct ks_error *err);
#endif
