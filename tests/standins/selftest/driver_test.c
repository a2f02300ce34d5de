#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftest/harness.h"

static void start_up_order(void)
{
    int count;
    CUdeviceptr address;
    CUcontext context;
    MISUSE(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED, "cuInit");
    MISUSE(cuInit(1), CUDA_ERROR_INVALID_VALUE, "flags");
    OK(cuInit(0));
    MISUSE(cuDevicePrimaryCtxRetain(&context, 1), CUDA_ERROR_INVALID_DEVICE, "no device 1");
    MISUSE(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT, "not retained");
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    MISUSE(cuMemAlloc(&address, 1), CUDA_ERROR_INVALID_CONTEXT, "no current context");
    OK(cuCtxSetCurrent(context));
    OK(cuDevicePrimaryCtxRelease(0));
    MISUSE(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED, "released");
}

static void only_versioned_names(void)
{
    assert_non_null(dlsym(RTLD_DEFAULT, "cuMemAlloc_v2"));
    assert_null(dlsym(RTLD_DEFAULT, "cuMemAlloc"));
    assert_null(dlsym(RTLD_DEFAULT, "cuEventElapsedTime"));
}

static void bad_config(void)
{
    MISUSE(cuInit(0), CUDA_SUCCESS, "config");
}

static void failed_start(void)
{
    const char *name;
    CUresult result = cuInit(0);
    OK(cuGetErrorName(result, &name));
    assert_string_equal(name, configured("gpus=0") ? "CUDA_ERROR_NO_DEVICE"
                                                   : "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH");
}

static void injection(void)
{
    setenv("CUDA_INJECTION64_PATH", INJECTION_LIBRARY, 1);
    OK(cuInit(0));
    OK(cuInit(0));
    void *library = dlopen(INJECTION_LIBRARY, RTLD_NOW | RTLD_NOLOAD);
    assert_int_equal(library ? *(int *)dlsym(library, "injections") : 0,
                     !configured("no_injection"));
    if (library)
        expect_violation("called from InitializeInjection");
}

static void bad_injection_path(void)
{
    setenv("CUDA_INJECTION64_PATH", "/nonexistent.so", 1);
    OK(cuInit(0));
}

static void visible_devices(void)
{
    int count;
    char name[32];
    CUuuid first, second;
    setenv("CUDA_VISIBLE_DEVICES", "GPU-a257a9d1-0001-4002-8003-fedcba987602,1,7,0", 1);
    OK(cuInit(0));
    OK(cuDeviceGetCount(&count));
    assert_int_equal(count, 2);
    OK(cuDeviceGetUuid(&first, 0));
    OK(cuDeviceGetUuid(&second, 1));
    assert_int_equal(first.bytes[15], 2);
    assert_int_equal(second.bytes[15], 1);
    OK(cuDeviceGetName(name, sizeof name, 0));
    assert_string_equal(name, "Stand-in GPU");
}

static void host_access_faults(void)
{
    open_gpu();
    *(volatile char *)device_alloc(16) = 1;
}

static void memory_contents_and_bounds(void)
{
    static const size_t size = 40ULL << 30;
    uint8_t bytes[8];
    open_gpu();
    CUdeviceptr base = device_alloc(size), tail = base + size - sizeof bytes, spare;
    OK(cuMemsetD32Async(base, 0x04030201, size / 4, NULL));
    OK(cuMemsetD8Async(tail + 1, 9, 2, NULL));
    OK(cuMemcpyHtoD(tail + 5, "\7", 1));
    OK(cuMemcpyDtoH(bytes, tail, sizeof bytes));
    assert_memory_equal(bytes, ((uint8_t[]){1, 9, 9, 4, 1, 7, 3, 4}), sizeof bytes);

    MISUSE(cuMemcpyDtoH(bytes, tail + 1, sizeof bytes), CUDA_ERROR_INVALID_VALUE, "overruns");
    MISUSE(cuMemcpyDtoH((void *)base, tail, 1), CUDA_ERROR_INVALID_VALUE, "host memory");
    MISUSE(cuMemcpyHtoD((CUdeviceptr)bytes, "", 1), CUDA_ERROR_INVALID_VALUE, "not device memory");
    MISUSE(cuMemsetD32Async(base + 2, 0, 1, NULL), CUDA_ERROR_INVALID_VALUE, "aligned");
    MISUSE(cuMemFree(tail), CUDA_ERROR_INVALID_VALUE, "not a live allocation");
    MISUSE(cuMemAlloc(&spare, 0), CUDA_ERROR_INVALID_VALUE, "0 bytes");
    assert_int_equal(cuMemAlloc(&spare, size + 1), CUDA_ERROR_OUT_OF_MEMORY);
    close_gpu();
}

static void ordering(void)
{
    char byte = 0;
    CUstream blocking;
    open_gpu();
    CUdeviceptr address = device_alloc(2);
    OK(cuMemsetD8Async(address, 1, 1, stream));
    usleep(1000);
    OK(cuMemcpyDtoH(&byte, address + 1, 1));
    MISUSE(cuMemcpyDtoH(&byte, address, 1), CUDA_SUCCESS, "races with an unsynchronised write");
    OK(cuMemcpyHtoD(address, &byte, 1));
    MISUSE(cuMemsetD8Async(address, 2, 1, stream), CUDA_SUCCESS, "races");
    OK(cuStreamSynchronize(stream));
    OK(cuMemcpyDtoH(&byte, address, 1));

    OK(cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    OK(cuMemcpyHtoD(address, &byte, 1));
    OK(cuMemsetD8Async(address, 3, 1, blocking));
    OK(cuMemcpyDtoH(&byte, address, 1));
    assert_int_equal(byte, 3);
    OK(cuMemsetD8Async(address, 4, 1, stream));
    OK(cuStreamDestroy(blocking));
    MISUSE(cuStreamSynchronize(blocking), CUDA_ERROR_INVALID_HANDLE, "not a live stream");
    close_gpu();
}

static void events(void)
{
    static const size_t size = 50000000000; /* 20 ms of memset */
    CUevent start, end;
    float elapsed_ms;
    open_gpu();
    OK(cuEventCreate(&start, 0));
    OK(cuEventCreate(&end, 0));
    MISUSE(cuEventElapsedTime(&elapsed_ms, start, end), CUDA_ERROR_INVALID_HANDLE,
           "never recorded");
    double before_s = now_s();
    OK(cuEventRecord(start, stream));
    OK(cuMemsetD8Async(device_alloc(size), 0, size, stream));
    OK(cuEventRecord(end, stream));
    OK(cuEventSynchronize(start));
    MISUSE(cuEventElapsedTime(&elapsed_ms, start, end), CUDA_ERROR_NOT_READY, "waited");
    OK(cuEventSynchronize(end));
    OK(cuEventElapsedTime(&elapsed_ms, start, end));
    assert_true(elapsed_ms > 19.5 && elapsed_ms < (now_s() - before_s) * 1e3);
    OK(cuEventDestroy(start));
    close_gpu();
    expect_violation("CUDA event is still alive");
}

static void leaked_memory(void)
{
    CUdeviceptr address;
    open_gpu();
    OK(cuMemAlloc(&address, 1));
    close_gpu();
    if (!configured("fault"))
        expect_violation("device allocation is still alive");
}

static void sharing_between_processes(void)
{
    int ready[2];
    char byte;
    CUcontext context;
    CUdeviceptr address;
    OK(pipe(ready));
    pid_t other = fork();
    if (other == 0) {
        alarm(10);
        open_gpu();
        device_alloc(60 << 20);
        OK(cuMemAlloc(&address, 30 << 20));
        OK(cuMemFree(address));
        assert_int_equal(write(ready[1], "", 1), 1);
        pause();
    }
    assert_int_equal(read(ready[0], &byte, 1), 1);
    OK(cuInit(0));
    if (configured("exclusive")) {
        assert_int_equal(cuDevicePrimaryCtxRetain(&context, 0), CUDA_ERROR_DEVICE_UNAVAILABLE);
    } else {
        size_t free_bytes, total_bytes;
        open_gpu();
        OK(cuMemGetInfo(&free_bytes, &total_bytes));
        assert_int_equal(free_bytes, 40 << 20);
        assert_int_equal(cuMemAlloc(&address, 41 << 20), CUDA_ERROR_OUT_OF_MEMORY);
        close_gpu();
    }
    kill(other, SIGKILL);
    waitpid(other, NULL, 0);
    open_gpu();
    device_alloc(100 << 20);
    close_gpu();
}

static void no_cuda_after_fork(void)
{
    int status;
    open_gpu();
    if (fork() == 0)
        _exit(cuCtxSynchronize());
    wait(&status);
    MISUSE(WEXITSTATUS(status), CUDA_ERROR_NOT_INITIALIZED, "fork");
}

static void application_forks(void)
{
    execl(CUDA_APP, CUDA_APP, "3", "100", "fork", NULL);
    fail();
}

static void application_dies(void)
{
    execl(CUDA_APP, CUDA_APP, "1", "1", "kill", NULL);
    fail();
}

const struct test_case driver_cases[] = {
    CASE(start_up_order, ""),
    CASE(only_versioned_names, ""),
    CASE(bad_config, "gpu=1"),
    CASE(bad_config, "gpus=one"),
    CASE(bad_config, "fault=fire"),
    CASE(failed_start, "gpus=0"),
    CASE(failed_start, "init_error=803"),
    CASE(injection, ""),
    CASE(injection, "no_injection=1"),
    CASE(bad_injection_path, ""),
    CASE(visible_devices, "gpus=3"),
    FATAL_CASE(host_access_faults, "", SIGSEGV),
    CASE(memory_contents_and_bounds, ""),
    CASE(ordering, ""),
    CASE(events, ""),
    CASE(leaked_memory, ""),
    CASE(leaked_memory, "fault=launch_error"),
    CASE(sharing_between_processes, "memory_mb=100"),
    CASE(sharing_between_processes, "memory_mb=100 exclusive=1"),
    CASE(no_cuda_after_fork, ""),
    CASE(application_forks, ""),
    FATAL_CASE(application_dies, "", SIGKILL),
    {0},
};
