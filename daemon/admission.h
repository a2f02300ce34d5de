/* Whether a job may be queued: what parsing cannot know, short of its devices. */
#ifndef KS_ADMISSION_H
#define KS_ADMISSION_H
#include "core/jobspec.h"
#include "daemon/access.h"
#include "daemon/settings.h"

int ks_admit(const struct ks_jobspec *spec, const struct ks_settings *settings,
             const struct ks_caller *caller, struct ks_error *err);
#endif
