/* From an arm's parameters to the plan of session.h and pass.h. */
#ifndef KS_ONNXRUNTIME_PLAN_H
#define KS_ONNXRUNTIME_PLAN_H
#include "collectors/tools/driver.h"

/* Obtains the model, settles the run's params, and sets state["plan"], which also has the
 * "provider" and "precision" that were settled. */
int ks_ort_plan(struct ks_drive *drive, struct ks_error *err);

/* gpu.c. Adds a GPU's providers and variables to the plan. It builds TensorRT's engines. */
int ks_ort_plan_gpu(json_t *plan, struct ks_drive *drive, struct ks_error *err);
#endif
