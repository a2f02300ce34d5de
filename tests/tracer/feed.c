/* Feeds the shipped tracer with buffers, in a process of its own since the tracer starts once.
 *
 *   tracer-feed kernels COUNT NAMES   prints the tracer's CPU time and the peak memory
 *   tracer-feed reused                one address holds two names in turn, then there is none
 *   tracer-feed replay FILE           a raw buffer that the tracer saved */
#include "collectors/bench/host.h"
#include "collectors/cupti/format.h"
#include "core/buf.h"
#include "core/text.h"
#include "tests/tracer/pump.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int InitializeInjection(void);

enum { NAME_SIZE = 96, KERNEL_NS = 1000 };

static int64_t tracer_ns;

static int64_t cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * KS_S + now.tv_nsec;
}

static uint8_t *borrow(size_t *size)
{
    uint8_t *buffer;
    size_t max_records;
    tracer_ns -= cpu_ns();
    pump_request(&buffer, size, &max_records);
    tracer_ns += cpu_ns();
    return buffer;
}

static void deliver(uint8_t *buffer, size_t size, size_t used)
{
    tracer_ns -= cpu_ns();
    pump_complete(NULL, 0, buffer, size, used);
    tracer_ns += cpu_ns();
}

/* Kernel i is named by entry i % name_count. `names` may be NULL. */
static void feed(int64_t count, char (*names)[NAME_SIZE], int64_t name_count)
{
    for (int64_t i = 0; i < count;) {
        size_t size, used = 0;
        uint8_t *buffer = borrow(&size);
        for (; i < count && used + sizeof(CUpti_ActivityKernel10) <= size; i++) {
            uint64_t start = 1 + 2 * KERNEL_NS * (uint64_t)i;
            CUpti_ActivityKernel10 kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                             .start = start,
                                             .end = start + KERNEL_NS,
                                             .correlationId = (uint32_t)i,
                                             .streamId = 7,
                                             .gridX = 70000,
                                             .gridY = 2,
                                             .gridZ = 3,
                                             .blockX = 1024,
                                             .blockY = 1,
                                             .blockZ = 1,
                                             .registersPerThread = 255,
                                             .staticSharedMemory = 1000,
                                             .dynamicSharedMemory = 200000,
                                             .name = names ? names[i % name_count] : NULL};
            memcpy(buffer + used, &kernel, sizeof kernel);
            used += sizeof kernel;
        }
        deliver(buffer, size, used);
    }
}

/* Not getrusage, whose peak carries over from the process that started this one. */
static long peak_kb(void)
{
    char text[64];
    if (!ks_host_fact(text, sizeof text, "/proc/self/status", "VmHWM"))
        abort();
    return strtol(text, NULL, 10);
}

static int feed_kernels(int64_t count, int64_t name_count)
{
    char(*names)[NAME_SIZE] = calloc((size_t)name_count, NAME_SIZE);
    if (!names)
        return 1;
    for (int64_t i = 0; i < name_count; i++)
        snprintf(names[i], NAME_SIZE,
                 "sm90_xmma_gemm_bf16f32_bf16f32_f32_tn_n_tilesize128x128x64_kernel_%lld",
                 (long long)i);
    long before_kb = peak_kb();
    feed(count / 10, names, name_count);
    long tenth_kb = peak_kb();
    feed(count - count / 10, names, name_count);
    printf("{\"cpu_ns\": %lld, \"before_kb\": %ld, \"tenth_kb\": %ld, \"all_kb\": %ld}\n",
           (long long)tracer_ns, before_kb, tenth_kb, peak_kb());
    free(names);
    return 0;
}

static int feed_reused(void)
{
    char names[1][NAME_SIZE] = {"f"};
    feed(1, names, 1);
    snprintf(names[0], NAME_SIZE, "_Z1gPf");
    feed(2, names, 1);
    feed(3, NULL, 1);
    return 0;
}

static int replay(const char *path)
{
    struct ks_buf file = KS_BUF(1 << 20);
    struct ks_error err;
    struct ks_trace_raw raw = {0};
    if (!ks_buf_read_file(&file, path, &err) && file.size >= sizeof raw)
        memcpy(&raw, file.data, sizeof raw);
    bool sound = raw.magic == KS_TRACE_RAW_MAGIC &&
                 file.size == sizeof raw + raw.buffer_bytes + raw.names_bytes;
    if (sound) {
        size_t size;
        uint8_t *buffer = memcpy(borrow(&size), file.data + sizeof raw, raw.buffer_bytes);
        CUpti_Activity *record = NULL;
        while (cuptiActivityGetNextRecord(buffer, raw.buffer_bytes, &record) == CUPTI_SUCCESS) {
            CUpti_ActivityKernel10 *kernel = (void *)record;
            if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->name)
                kernel->name =
                    file.data + sizeof raw + raw.buffer_bytes + (uintptr_t)kernel->name - 1;
        }
        deliver(buffer, size, raw.buffer_bytes);
    }
    ks_buf_free(&file);
    return !sound;
}

int main(int argc, char **argv)
{
    int64_t count, name_count;
    if (InitializeInjection() != 1 || !pump_request)
        return 1;
    if (argc == 4 && ks_text_int(argv[2], &count) && ks_text_int(argv[3], &name_count) &&
        name_count > 0)
        return feed_kernels(count, name_count);
    if (argc == 3)
        return replay(argv[2]);
    return argc == 2 ? feed_reused() : 2;
}
