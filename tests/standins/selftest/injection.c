/* An injection library that counts its calls and breaks the rule against calling CUDA. */
#include <cuda.h>

int injections;
int InitializeInjection(void);

int InitializeInjection(void)
{
    injections++;
    return cuInit(0) == CUDA_SUCCESS;
}
