#include "collectors/tools/driver.h"

const struct ks_driver ks_onnxruntime_driver = {.workload = "onnxruntime"};
