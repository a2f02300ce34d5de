/* The Python that has PyTorch, and the runner in it. */
#ifndef KS_PYTORCH_H
#define KS_PYTORCH_H
#include "collectors/tools/driver.h"

#define KS_PYTORCH_RUNNER "kernscope-torch"

/* Puts among each device's libraries "python", and what else ks_pytorch_variables needs. */
int ks_pytorch_survey(struct ks_survey *survey, struct ks_error *err);
bool ks_pytorch_supports(json_t *unsupported, const struct ks_survey *survey,
                         const struct ks_device *device, struct ks_error *why);

/* With these, that Python finds in a job the packages and compilers that it found in the survey.
 * NULL if memory runs out. */
json_t *ks_pytorch_variables(const struct ks_device *device);
#endif
