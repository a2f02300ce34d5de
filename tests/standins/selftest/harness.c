#include "selftest/harness.h"

#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_CASES = 128, CASE_TIMEOUT_S = 60 };

CUstream stream;
static const struct test_case *running;
static char folder[PATH_MAX / 2], log_path[PATH_MAX];
static CUdeviceptr allocations[256];
static size_t allocation_count;

bool configured(const char *setting)
{
    return strstr(running->config, setting) != NULL;
}

static const char *take_violations(void)
{
    static char text[4096];
    FILE *file = fopen(log_path, "re");
    text[file ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
    unlink(log_path);
    return text;
}

void expect_violation(const char *text)
{
    const char *log = take_violations();
    const char *found = strstr(log, text), *line_end = strchr(log, '\n');
    /* Were it not on the first line, an earlier call would have logged something unexpected. */
    if (!found || found > line_end)
        fail_msg("expected a violation with \"%s\", found \"%s\"", text, log);
}

void open_gpu(void)
{
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
}

void close_gpu(void)
{
    while (allocation_count > 0)
        OK(cuMemFree(allocations[--allocation_count]));
    OK(cuStreamDestroy(stream));
    OK(cuDevicePrimaryCtxRelease(0));
}

CUdeviceptr device_alloc(size_t bytes)
{
    assert_true(allocation_count < COUNT(allocations));
    OK(cuMemAlloc(&allocations[allocation_count], bytes));
    return allocations[allocation_count++];
}

double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void run_in_child(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/config", folder);
    FILE *config = fopen(path, "we");
    if (!config)
        abort();
    for (const char *c = running->config; *c; c++)
        fputc(*c == ' ' ? '\n' : *c, config);
    fclose(config);

    setenv("KS_STANDIN_DIR", folder, 1);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
    unsetenv("CUDA_INJECTION64_PATH");
    signal(SIGSEGV, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    alarm(CASE_TIMEOUT_S);
    running->run();
    exit(0);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info;
    (void)type;
    (void)walk;
    return remove(path);
}

static void run_case(void **state)
{
    const char *parent = getenv("TMPDIR");
    running = *state;
    snprintf(folder, sizeof folder, "%s/standins-XXXXXX", parent ? parent : P_tmpdir);
    assert_non_null(mkdtemp(folder));
    snprintf(log_path, sizeof log_path, "%s/violations", folder);

    int status;
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        run_in_child();
    assert_int_equal(waitpid(child, &status, 0), child);
    const char *log = take_violations();
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    assert_string_equal(log, "");
    assert_int_equal(WIFSIGNALED(status) ? WTERMSIG(status) : status, running->signal);
}

int main(void)
{
    const struct test_case *groups[] = {driver_cases, cupti_cases, cublaslt_cases,
                                        cusparselt_cases};
    static struct CMUnitTest tests[MAX_CASES];
    size_t count = 0;
    for (size_t i = 0; i < COUNT(groups); i++) {
        for (const struct test_case *entry = groups[i]; entry->run; entry++) {
            if (count == MAX_CASES)
                abort();
            tests[count++] = (struct CMUnitTest){
                .name = entry->name, .test_func = run_case, .initial_state = (void *)entry};
        }
    }
    return _cmocka_run_group_tests("standins", tests, count, NULL, NULL) != 0;
}
