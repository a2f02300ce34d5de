/* Each case runs in a process and a control folder of its own, because the stand-ins read their
 * settings once. It fails if it leaves a violation that it did not expect. */
#ifndef SI_HARNESS_H
#define SI_HARNESS_H
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <cuda.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define OK(call) assert_int_equal(call, 0)
/* The call fails with `status` and logs a violation that contains `text`. */
#define MISUSE(call, status, text) \
    do { \
        assert_int_equal(call, status); \
        expect_violation(text); \
    } while (0)

struct test_case {
    const char *name;
    void (*run)(void);
    const char *config;
    int signal; /* that ends the process; 0 for a normal exit */
};
#define CASE(function, settings) \
    { \
        .name = #function " " settings, .run = (function), .config = (settings) \
    }
#define FATAL_CASE(function, settings, number) \
    { \
        .name = #function " " settings, .run = (function), .config = (settings), \
        .signal = (number) \
    }

/* Each ends with an empty case. Settings are separated by spaces. */
extern const struct test_case driver_cases[], cupti_cases[], cublaslt_cases[], cusparselt_cases[];

/* Whether the running case has this setting. */
bool configured(const char *setting);
/* Asserts that the log holds `text`, and empties it. */
void expect_violation(const char *text);

/* Makes device 0's context current and creates `stream`, which is non-blocking. */
void open_gpu(void);
/* Frees `stream` and what device_alloc returned, and releases the context. */
void close_gpu(void);
extern CUstream stream;
CUdeviceptr device_alloc(size_t bytes);
double now_s(void);
#endif
