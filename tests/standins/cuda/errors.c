/* The driver API: error names. The descriptions are the stand-in's own. */
#include "gpu/memory.h"

#define CODE(name) name, #name
static const struct error {
    CUresult code;
    const char *name, *description;
} errors[] = {
    {CODE(CUDA_SUCCESS), "nothing went wrong"},
    {CODE(CUDA_ERROR_INVALID_VALUE), "an argument is wrong"},
    {CODE(CUDA_ERROR_OUT_OF_MEMORY), "the device is out of memory"},
    {CODE(CUDA_ERROR_NOT_INITIALIZED), "the driver has not started"},
    {CODE(CUDA_ERROR_DEINITIALIZED), "the driver has stopped"},
    {CODE(CUDA_ERROR_STUB_LIBRARY), "this driver is only for linking"},
    {CODE(CUDA_ERROR_DEVICE_UNAVAILABLE), "the device is busy"},
    {CODE(CUDA_ERROR_NO_DEVICE), "there is no device"},
    {CODE(CUDA_ERROR_INVALID_DEVICE), "there is no such device"},
    {CODE(CUDA_ERROR_INVALID_CONTEXT), "there is no such context"},
    {CODE(CUDA_ERROR_ECC_UNCORRECTABLE), "device memory is damaged"},
    {CODE(CUDA_ERROR_OPERATING_SYSTEM), "a system call failed"},
    {CODE(CUDA_ERROR_INVALID_HANDLE), "there is no such object"},
    {CODE(CUDA_ERROR_NOT_READY), "the work has not finished"},
    {CODE(CUDA_ERROR_ILLEGAL_ADDRESS), "a kernel used an illegal address"},
    {CODE(CUDA_ERROR_CONTEXT_IS_DESTROYED), "the context is gone"},
    {CODE(CUDA_ERROR_LAUNCH_FAILED), "a launch failed"},
    {CODE(CUDA_ERROR_NOT_PERMITTED), "the call is not allowed here"},
    {CODE(CUDA_ERROR_NOT_SUPPORTED), "the call is not available"},
    {CODE(CUDA_ERROR_SYSTEM_NOT_READY), "the machine is not ready for CUDA"},
    {CODE(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH), "the kernel module is of another version"},
    {CODE(CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE), "the device has no forward compatibility"},
    {CODE(CUDA_ERROR_UNKNOWN), "the cause is unknown"},
};

static CUresult describe(CUresult code, bool by_name, const char **text)
{
    SI_TRY(si_require_host(text, "the result"));
    *text = NULL;
    for (const struct error *error = errors; error < errors + SI_COUNT(errors); error++)
        if (error->code == code)
            *text = by_name ? error->name : error->description;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult code, const char **text)
{
    SI_CALL;
    return describe(code, true, text);
}

CUresult cuGetErrorString(CUresult code, const char **text)
{
    SI_CALL;
    return describe(code, false, text);
}
