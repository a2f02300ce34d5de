/* What libopenvino_c.so says of a machine whose GPU.0 is NVIDIA's and whose GPU.1 is Intel's. */
#include <stdlib.h>
#include <string.h>

enum { OK = 0, GENERAL_ERROR = -1 };

struct version {
    const char *build, *description;
};

static const char *const properties[][3] = {
    {"GPU.0", "FULL_DEVICE_NAME", "NVIDIA RTX A6000 (dGPU)"},
    {"GPU.0", "DEVICE_ARCHITECTURE", "GPU: vendor=0x10de arch=v8.6.0"},
    {"GPU.1", "FULL_DEVICE_NAME", "Stand-in Arc (dGPU)"},
    {"GPU.1", "DEVICE_ARCHITECTURE", "GPU: vendor=0x8086 arch=v12.55.8"},
    {"GPU.1", "DEVICE_UUID", "8680a056080000000300000000000000"},
    {"GPU.1", "GPU_DEVICE_TOTAL_MEM_SIZE", "16225243136"},
    {"GPU.1", "GPU_EXECUTION_UNITS_COUNT", "512"},
};

int ov_get_openvino_version(struct version *version)
{
    *version = (struct version){strdup("2024.4.0-1-abc"), NULL};
    return OK;
}

void ov_version_free(struct version *version)
{
    free((char *)version->build);
}

int ov_core_create(void **core)
{
    return (*core = malloc(1)) ? OK : GENERAL_ERROR;
}

void ov_core_free(void *core)
{
    free(core);
}

int ov_core_get_property(const void *core, const char *device, const char *key, char **value)
{
    for (size_t i = 0; core && i < sizeof properties / sizeof *properties; i++)
        if (!strcmp(device, properties[i][0]) && !strcmp(key, properties[i][1]))
            return (*value = strdup(properties[i][2])) ? OK : GENERAL_ERROR;
    return GENERAL_ERROR;
}

void ov_free(const char *text)
{
    free((char *)text);
}
