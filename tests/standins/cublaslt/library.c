/* What cuBLASLt says about itself. */
#include "cublaslt/descriptors.h"

size_t cublasLtGetVersion(void)
{
    return CUBLAS_VERSION;
}

cublasStatus_t cublasLtGetProperty(libraryPropertyType property, int *value)
{
    SI_CALL;
    static const int version[] = {CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR, CUBLAS_VER_PATCH};
    if (!value || property > PATCH_LEVEL)
        return SI_REJECT(CUBLAS_STATUS_INVALID_VALUE, "no such property, or nowhere to put it");
    *value = version[property];
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasLtGetStatusName(cublasStatus_t status)
{
#define NAME(code) [code] = #code
    static const char *const names[] = {
        NAME(CUBLAS_STATUS_SUCCESS),          NAME(CUBLAS_STATUS_NOT_INITIALIZED),
        NAME(CUBLAS_STATUS_ALLOC_FAILED),     NAME(CUBLAS_STATUS_INVALID_VALUE),
        NAME(CUBLAS_STATUS_ARCH_MISMATCH),    NAME(CUBLAS_STATUS_MAPPING_ERROR),
        NAME(CUBLAS_STATUS_EXECUTION_FAILED), NAME(CUBLAS_STATUS_INTERNAL_ERROR),
        NAME(CUBLAS_STATUS_NOT_SUPPORTED),    NAME(CUBLAS_STATUS_LICENSE_ERROR),
    };
    return status < SI_COUNT(names) && names[status] ? names[status] : "unknown status";
}
