#include "gpu/support.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

_Thread_local const char *si_function = "start-up";
_Thread_local const char *si_callback;

/* Recursive, so that a CUDA call from a callback gets as far as being reported. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void reset_lock(void)
{
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

__attribute__((constructor)) static void survive_fork(void)
{
    pthread_atfork(NULL, NULL, reset_lock);
}

int si_call_begin(const char *function)
{
    si_function = function;
    return pthread_mutex_lock(&lock);
}

void si_call_end(const int *unused)
{
    (void)unused;
    pthread_mutex_unlock(&lock);
}

void si_sleep_until(uint64_t deadline_ns)
{
    struct timespec deadline = {deadline_ns / SI_NS_PER_S, deadline_ns % SI_NS_PER_S};
    pthread_mutex_unlock(&lock);
    while (clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, NULL) == EINTR)
        continue;
    pthread_mutex_lock(&lock);
}

int si_open(const char *name, int flags)
{
    const char *folder = getenv("KS_STANDIN_DIR");
    char path[PATH_MAX];
    if (!folder)
        return -1;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return open(path, flags | O_CLOEXEC, 0666);
}

void si_violation(const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    int fd = si_open("violations", O_WRONLY | O_CREAT | O_APPEND);
    dprintf(fd < 0 ? STDERR_FILENO : fd, "pid %d: %s: %s\n", getpid(), si_function, text);
    if (fd >= 0)
        close(fd);
}

void *si_alloc(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        abort();
    return memory;
}

uint64_t si_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SI_NS_PER_S + now.tv_nsec;
}

uint64_t si_random(void)
{
    static _Thread_local uint64_t state; /* xorshift64 */
    while (state == 0)
        if (getrandom(&state, sizeof state, 0) < 0)
            state = si_now_ns();
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}
