/* A build without CUDA's headers has no tracer that could see a range. */
#include "collectors/tools/onnxruntime/session.h"

void ks_ort_mark_begin(const char *name)
{
    (void)name;
}

void ks_ort_mark_end(void)
{
}
