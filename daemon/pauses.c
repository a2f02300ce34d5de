#include "daemon/pauses.h"

#include "storage/store.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

/* A thread that only sleeps is not two seconds late on a machine that is fit to measure on. */
static const int64_t look_every_ns = KS_S, longest_gap_ns = 3 * KS_S;

/* Signals belong to the process, so this does too. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t count, looked_ns;

/* Whoever looks first after a pause counts it, so nobody can act on a figure before it is known. */
int64_t ks_pauses(void)
{
    sigset_t resumed;
    sigemptyset(&resumed);
    sigaddset(&resumed, SIGCONT);
    struct timespec now;
    pthread_mutex_lock(&lock);
    clock_gettime(CLOCK_BOOTTIME, &now);
    int64_t now_ns = now.tv_sec * KS_S + now.tv_nsec;
    count += sigtimedwait(&resumed, NULL, &(struct timespec){0}) == SIGCONT ||
             now_ns - looked_ns > longest_gap_ns;
    looked_ns = now_ns;
    int64_t seen = count;
    pthread_mutex_unlock(&lock);
    return seen;
}

static int look(int64_t *sleep_ns, struct ks_service *service, int stop_fd, struct ks_error *err)
{
    (void)stop_fd;
    (void)err;
    if (ks_store_is_shared(ks_service_store(service))) {
        (void)ks_pauses();
        *sleep_ns = look_every_ns;
    }
    return 0;
}

const struct ks_duty ks_pauses_duty = {"watch for pauses", 0, look};
