#include "collectors/tools/amd/agents.h"

#include "core/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct reading {
    struct ks_amd_agents *agents;
    struct ks_amd_gpu agent;
    bool is_gpu, in_global_pool;
};

static const struct ks_amd_gpu unknown = {
    .pci = KS_NULL, .units = KS_NULL, .memory_bytes = KS_NULL};

/* The first stands: an agent's instruction sets have a name too. */
static void keep(char slot[KS_AMD_TEXT_SIZE], const char *value)
{
    if (!*slot)
        snprintf(slot, KS_AMD_TEXT_SIZE, "%s", value);
    ks_text_make_utf8(slot);
}

/* As 110, or 67092480(0x3ffc000) KB. */
static int64_t number_in(const char *value)
{
    char *end;
    long long number = strtoll(value, &end, 10);
    return end != value && number >= 0 && number < INT64_C(1) << 48 ? number : KS_NULL;
}

/* A GPU without one prints GPU-XX. */
static bool is_id(const char *value)
{
    enum { DIGITS = 16 };
    return ks_text_starts(value, "GPU-") && strspn(value + 4, "0123456789abcdefABCDEF") == DIGITS &&
           !value[4 + DIGITS];
}

static void end_agent(struct reading *reading)
{
    struct ks_amd_agents *agents = reading->agents;
    if (reading->is_gpu && agents->count < KS_AMD_MAX_GPUS)
        agents->gpus[agents->count++] = reading->agent;
    *reading = (struct reading){.agents = agents, .agent = unknown};
}

static void read_field(struct reading *reading, const char *label, const char *value)
{
    struct ks_amd_gpu *agent = &reading->agent;
    if (ks_text_is(label, "Name"))
        keep(agent->target, value);
    else if (ks_text_is(label, "Marketing Name"))
        keep(agent->model, value);
    else if (ks_text_is(label, "Uuid") && is_id(value))
        keep(agent->id, value);
    else if (ks_text_is(label, "Device Type"))
        reading->is_gpu = ks_text_is(value, "GPU");
    else if (ks_text_is(label, "BDFID"))
        agent->pci = number_in(value);
    else if (ks_text_is(label, "Compute Unit"))
        agent->units = number_in(value);
    else if (ks_text_is(label, "Segment"))
        reading->in_global_pool = ks_text_starts(value, "GLOBAL");
    /* Its global pools are views of the same memory. */
    else if (ks_text_is(label, "Size") && reading->in_global_pool && number_in(value) > 0)
        agent->memory_bytes = ks_max(agent->memory_bytes, number_in(value) * 1024);
}

/* The partitions of one GPU may share its id, by which the runtime then selects none. */
static void forget_shared_ids(struct ks_amd_agents *agents)
{
    for (struct ks_amd_gpu *gpu = agents->gpus; gpu < agents->gpus + agents->count; gpu++) {
        bool shared = false;
        for (struct ks_amd_gpu *other = gpu + 1; other < agents->gpus + agents->count; other++)
            if (ks_text_is(gpu->id, other->id)) {
                shared = true;
                *other->id = '\0';
            }
        if (shared)
            *gpu->id = '\0';
    }
}

void ks_amd_agents_read(struct ks_amd_agents *agents, char *text)
{
    static const char module[] = "ROCk module version ";
    struct reading reading = {.agents = agents, .agent = unknown};
    for (char *line; (line = strsep(&text, "\n"));) {
        char *version = strstr(line, module), *value = strchr(line, ':');
        if (version) {
            version += strlen(module);
            keep(agents->driver, strsep(&version, " "));
        } else if (value) {
            *value++ = '\0';
            read_field(&reading, ks_text_trim(line), ks_text_trim(value));
        } else if (ks_text_starts(ks_text_trim(line), "Agent ")) {
            end_agent(&reading);
        }
    }
    end_agent(&reading);
    forget_shared_ids(agents);
}
