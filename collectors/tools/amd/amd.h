/* AMD's GPUs, and programs on them. */
#ifndef KS_AMD_H
#define KS_AMD_H
#include "collectors/tools/driver.h"

/* Adds the devices, and notes what it needs for them. */
int ks_amd_survey(struct ks_survey *survey, struct ks_error *err);
#endif
