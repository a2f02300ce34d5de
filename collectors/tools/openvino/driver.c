#include "collectors/tools/driver.h"

const struct ks_driver ks_openvino_driver = {.workload = "openvino"};
