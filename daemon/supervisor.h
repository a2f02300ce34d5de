/* Every child starts under a supervisor: a single-threaded subreaper that kills all of the child's
 * descendants when the child exits or the daemon's end of the control socket closes, as it does
 * when the daemon is killed. Process groups and PDEATHSIG alone would miss grandchildren. */
#ifndef KS_SUPERVISOR_H
#define KS_SUPERVISOR_H

/* The daemon runs itself as `kernscope supervise SCRATCH_ROOT PROGRAM`. The child's wait status is
 * written to the control socket, as an int, once nothing of it is left. */
#define KS_SUPERVISE_VERB "supervise"
enum { KS_CONTROL_FD = 4 };

int ks_supervise(const char *scratch_root, char *const *argv);
#endif
