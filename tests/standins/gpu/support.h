/* What every stand-in needs: the violation log, the lock, the clock and allocation. */
#ifndef SI_SUPPORT_H
#define SI_SUPPORT_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SI_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SI_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SI_MAX(a, b) ((a) > (b) ? (a) : (b))
#define SI_NS_PER_S 1000000000ULL

/* Returns the status of `call` from the enclosing function unless it is success. */
#define SI_TRY(call) \
    do { \
        __typeof__(call) status_ = (call); \
        if (status_ != 0) \
            return status_; \
    } while (0)

/* Logs a misuse and evaluates to `status`. */
#define SI_REJECT(status, ...) (si_violation(__VA_ARGS__), (status))

/* Opens an entry point: names it for the log and holds the GPU lock until the scope ends.
 * Everything under gpu/ expects that lock unless its header says otherwise. */
#define SI_CALL __attribute__((cleanup(si_call_end), unused)) int call_ = si_call_begin(__func__)
int si_call_begin(const char *function);
void si_call_end(const int *unused);

/* Gives up the GPU lock until CLOCK_REALTIME reaches `deadline_ns`. */
void si_sleep_until(uint64_t deadline_ns);

/* The rest needs no lock. */

/* The entry point that this thread is in. */
extern _Thread_local const char *si_function;
/* Set while a stand-in calls the client, which must not call CUDA from there. */
extern _Thread_local const char *si_callback;

__attribute__((format(printf, 1, 2))) void si_violation(const char *format, ...);
/* Opens a file in KS_STANDIN_DIR; -1 if that fails or the variable is unset. */
int si_open(const char *name, int flags);
/* Zeroed memory; aborts when there is none. */
__attribute__((returns_nonnull)) void *si_alloc(size_t bytes);
uint64_t si_now_ns(void);
uint64_t si_random(void);
#endif
