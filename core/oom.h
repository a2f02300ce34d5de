/* Tells the kernel's killer of processes, when memory runs out, from any other SIGKILL. */
#ifndef KS_OOM_H
#define KS_OOM_H
#include "core/base.h"

int64_t ks_oom_kills(void); /* on this machine so far, in any cgroup; KS_NULL if unknown */
/* For a wait status, also a shell's report of one, and the count when that process began. */
bool ks_oom_killed(int status, int64_t kills_before);
#endif
