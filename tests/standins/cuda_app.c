/* An ordinary driver API program to trace: cuda-app THREADS LAUNCHES ENDING.
 * One copy, one memset, then LAUNCHES kernels on each thread's own stream. */
#include <cuda.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_THREADS = 256, DATA_BYTES = 4096, SHARED_BYTES = 1024, LINGER_S = 3 };

enum ending { EXIT, QUICK_EXIT, KILL, FORK, NO_SYNC, LINGER, ENDINGS };
static const char *const endings[ENDINGS] = {"exit", "_exit", "kill", "fork", "nosync", "linger"};

static CUcontext context;
static CUfunction saxpy;
static CUdeviceptr data;
static long launches;

#define CHECK(call) check(call, #call)
static void check(CUresult result, const char *call)
{
    const char *name;
    if (result == CUDA_SUCCESS)
        return;
    cuGetErrorName(result, &name);
    fprintf(stderr, "cuda-app: %s: %s\n", call, name ? name : "unknown error");
    exit(1);
}

/* Negative if `text` is no count. */
static long parse_count(const char *text)
{
    char *end;
    long count = strtol(text, &end, 10);
    return end == text || *end ? -1 : count;
}

static void *launch_all(void *unused)
{
    CUstream stream;
    float factor = 2;
    void *parameters[] = {&data, &data, &factor};
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    for (long i = 0; i < launches; i++)
        CHECK(cuLaunchKernel(saxpy, 4, 2, 1, 128, 1, 1, SHARED_BYTES, stream, parameters, NULL));
    CHECK(cuStreamDestroy(stream));
    return unused;
}

static void run(long thread_count)
{
    static const char zeros[DATA_BYTES];
    pthread_t threads[MAX_THREADS];
    CUdevice device;
    CUmodule module;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, "no code"));
    CHECK(cuModuleGetFunction(&saxpy, module, "_Z5saxpyPfS_f"));
    CHECK(cuMemAlloc(&data, DATA_BYTES));
    CHECK(cuMemcpyHtoD(data, zeros, DATA_BYTES));
    CHECK(cuMemsetD8Async(data, 0, DATA_BYTES, NULL));
    for (long i = 0; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, launch_all, NULL) != 0)
            abort();
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
}

static int fork_and_wait(void)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        exit(0);
    return child > 0 && waitpid(child, &status, 0) == child && status == 0 ? 0 : 1;
}

int main(int argc, char **argv)
{
    long threads = -1;
    int ending = 0;
    if (argc == 4) {
        threads = parse_count(argv[1]);
        launches = parse_count(argv[2]);
        while (ending < ENDINGS && strcmp(endings[ending], argv[3]) != 0)
            ending++;
    }
    if (threads < 0 || threads > MAX_THREADS || launches < 0 || ending == ENDINGS) {
        fputs("usage: cuda-app THREADS LAUNCHES exit|_exit|kill|fork|nosync|linger\n", stderr);
        return 2;
    }

    run(threads);
    if (ending != NO_SYNC)
        CHECK(cuCtxSynchronize());
    if (ending == QUICK_EXIT)
        _exit(0);
    if (ending == LINGER)
        sleep(LINGER_S);
    if (ending == KILL || ending == LINGER)
        raise(SIGKILL);
    return ending == FORK ? fork_and_wait() : 0;
}
