/* The driver's steps that execute passes. */
#ifndef KS_ONNXRUNTIME_STEPS_H
#define KS_ONNXRUNTIME_STEPS_H
#include "collectors/tools/driver.h"

int ks_ort_prepare(struct ks_drive *drive, struct ks_error *err);
int ks_ort_profile(struct ks_drive *drive, struct ks_error *err);
#endif
