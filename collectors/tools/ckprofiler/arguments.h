/* ckProfiler's command lines. Its arguments are all positional, and releases have added some. */
#ifndef KS_CK_ARGUMENTS_H
#define KS_CK_ARGUMENTS_H
#include "core/json.h"

/* What ckProfiler calls the parameters' operation. Given just that, it prints its usage. */
const char *ks_ck_operation(const json_t *params);

/* Whether a release with that usage times its best instance again, after the search. */
bool ks_ck_times_best_again(const json_t *params, const char *usage);

/* Appends what follows the program. An execution that verifies does not time. A problem that this
 * release cannot be given is KS_E_UNSUPPORTED. */
int ks_ck_arguments(json_t *argv, const json_t *params, const char *usage, bool verify,
                    struct ks_error *err);

#define KS_CK_NO_TF32 "Composable Kernel's instances are not run in TF32; use fp32 or fp16"
#endif
