#include "collectors/tools/driver.h"

const struct ks_driver ks_ckprofiler_driver = {.workload = "ckprofiler"};
