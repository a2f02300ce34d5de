#include "collectors/tools/driver.h"

const struct ks_driver ks_tensorrt_driver = {.workload = "tensorrt"};
