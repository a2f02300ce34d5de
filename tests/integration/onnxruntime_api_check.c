/* Holds the product's own declarations of ONNX Runtime against the real header. It is enough that
 * this compiles. */
#include "collectors/tools/onnxruntime/api.h"

#include <onnxruntime_c_api.h>

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)
SAME(KS_ORT_LOG_ERROR, ORT_LOGGING_LEVEL_ERROR);
SAME(KS_ORT_NOT_IMPLEMENTED, ORT_NOT_IMPLEMENTED);
SAME(KS_ORT_DEVICE_ALLOCATOR, OrtDeviceAllocator);
SAME(KS_ORT_MEMORY_DEFAULT, OrtMemTypeDefault);
SAME(KS_ORT_LEVEL_NONE, ORT_DISABLE_ALL);
SAME(KS_ORT_LEVEL_BASIC, ORT_ENABLE_BASIC);
SAME(KS_ORT_LEVEL_EXTENDED, ORT_ENABLE_EXTENDED);
SAME(KS_ORT_LEVEL_ALL, ORT_ENABLE_ALL);
SAME(offsetof(struct ks_ort_base, GetApi), offsetof(OrtApiBase, GetApi));
SAME(offsetof(struct ks_ort_base, GetVersionString), offsetof(OrtApiBase, GetVersionString));

/* The compiler reports a cast between function types unless their parameters are passed alike. */
#pragma GCC diagnostic error "-Wcast-function-type"
#define CHECK(position, result, name, parameters) \
    SAME((position) * sizeof(void *), offsetof(OrtApi, name)); \
    ours->name = (result(*) parameters)theirs->name;

void ks_check_onnxruntime(struct ks_ort_api *ours, const OrtApi *theirs)
{
    KS_ORT_FUNCTIONS(CHECK)
}
