/* What AMD's databases and JSON files record, as parts of a profile. */
#ifndef KS_ROCPROF_RECORDS_H
#define KS_ROCPROF_RECORDS_H
#include "collectors/import/profile.h"

/* A dispatch, which may prove to be a copy or no work at all. The form's name must be set. */
int ks_rocprof_dispatch(struct ks_profile *profile, struct ks_form form, struct ks_when when,
                        struct ks_error *err);
/* `operation` is such as MEMORY_COPY_HOST_TO_DEVICE or CopyHostToDevice, or NULL. */
const char *ks_rocprof_copy_name(const char *operation);
int ks_rocprof_copy(struct ks_profile *profile, const char *operation, struct ks_form form,
                    struct ks_when when, struct ks_error *err);
/* A call of ROCTx, which is a range if it has a label. Either text may be NULL. */
bool ks_rocprof_is_range(bool *started, const char *function, const char *label,
                         struct ks_when when);
int ks_rocprof_marker(struct ks_profile *profile, const char *function, const char *label,
                      struct ks_when when, struct ks_error *err);
/* Adds a GPU. What `gpu` lacks comes from `agent`, the SDK's description, which may be NULL. */
int ks_rocprof_gpu(struct ks_profile *profile, struct ks_profile_gpu gpu, const json_t *agent,
                   struct ks_error *err);
#endif
