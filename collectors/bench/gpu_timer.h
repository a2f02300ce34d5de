/* Times turns on a GPU. The worker has the driver inject the same tracer that any program gets, and
 * reads its own trace after each turn. */
#ifndef KS_GPU_TIMER_H
#define KS_GPU_TIMER_H
#include "collectors/bench/backend.h"
#include "collectors/bench/cuda_driver.h"

int ks_gpu_timer_inject(const struct ks_device *device, struct ks_error *err); /* before cuInit */
/* Once there is a context and a stream. Adds CUPTI's version to the environment. */
int ks_gpu_timer_open(const struct ks_device *device, CUdevice handle, json_t *environment,
                      struct ks_error *err);
int ks_gpu_timer_time(struct ks_turn *turn, struct ks_timeline *timeline, struct ks_error *err);
void ks_gpu_timer_close(void);
#endif
