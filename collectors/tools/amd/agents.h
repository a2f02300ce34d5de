/* The GPUs in what rocminfo prints. */
#ifndef KS_AMD_AGENTS_H
#define KS_AMD_AGENTS_H
#include "core/error.h"

enum { KS_AMD_MAX_GPUS = 256, KS_AMD_TEXT_SIZE = 128 };

/* What is not printed is empty, or KS_NULL. */
struct ks_amd_gpu {
    char target[KS_AMD_TEXT_SIZE], model[KS_AMD_TEXT_SIZE];
    char id[KS_AMD_TEXT_SIZE]; /* as GPU-0123456789abcdef, only if no other GPU has it */
    int64_t pci, units, memory_bytes;
};

/* In the runtime's order. */
struct ks_amd_agents {
    char driver[KS_AMD_TEXT_SIZE];
    struct ks_amd_gpu gpus[KS_AMD_MAX_GPUS];
    size_t count;
};

/* Fills zeroed agents, and uses the text up. */
void ks_amd_agents_read(struct ks_amd_agents *agents, char *text);
#endif
