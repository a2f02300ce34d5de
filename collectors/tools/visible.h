/* Lets a program see one device only. */
#ifndef KS_VISIBLE_H
#define KS_VISIBLE_H
#include "core/device.h"

/* Sets the variables that hide every other GPU; for the CPU, all of them. */
int ks_visible_variables(json_t *variables, const struct ks_device *device, struct ks_error *err);
#endif
