/* Notices that a fleet node's process has stood still. What was being measured meanwhile may have
 * the pause in its times, or a time limit that passed for nothing. Safe from any thread. */
#ifndef KS_PAUSES_H
#define KS_PAUSES_H
#include "daemon/duties.h"

/* How many there have been. Every thread must have SIGCONT blocked. */
int64_t ks_pauses(void);

/* Watches the clock, since a frozen cgroup or a suspended machine gets no signal. */
extern const struct ks_duty ks_pauses_duty;
#endif
