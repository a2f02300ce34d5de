#include "collectors/tools/onnxruntime/session.h"

#include <nvtx3/nvToolsExt.h>

void ks_ort_mark_begin(const char *name)
{
    nvtxRangePushA(name);
}

void ks_ort_mark_end(void)
{
    nvtxRangePop();
}
