/* Reads a process's file of NVTX ranges. */
#ifndef KS_TRACE_RANGES_H
#define KS_TRACE_RANGES_H
#include "collectors/cupti/pattern.h"
#include "collectors/timeline.h"

#include <stdio.h>

/* Appends them, marking those that match. After KS_E_TRUNCATED or KS_E_TOO_LARGE, what came before
 * the loss is kept. */
int ks_ranges_read(struct ks_timeline *timeline, FILE *file, uint32_t process,
                   const struct ks_trace_pattern *iteration, struct ks_error *err);

/* PyTorch's emit_nvtx numbers each instance: "aten::add, seq = 3, op_id = 17, sizes = [[2]]". The
 * sizes stay, since they tell layers apart. */
void ks_range_strip_instance(char *name);
/* TensorRT has such a range within each compiled layer, whose name it would hide. */
bool ks_range_hides_layer(const char *name);
#endif
