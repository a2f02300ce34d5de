#include "collectors/tools/driver.h"

const struct ks_driver ks_pytorch_driver = {.workload = "pytorch"};
