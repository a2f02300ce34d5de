/* The launches of the stand-in trtexec, with NVTX ranges as TensorRT makes them:
 *
 *   trtexec-enqueue INFERENCES RANGE [LAYER KERNEL WORK]...
 *
 * An inference is waited for after its range has ended. An empty RANGE makes none. Names are
 * registered strings, and the compiler has a range of its own inside each layer's. */
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check(call, #call)
static void check(CUresult result, const char *call)
{
    if (result) {
        fprintf(stderr, "Cuda failure: %s gave %d\n", call, (int)result);
        exit(1);
    }
}

static void launch(CUmodule module, CUstream stream, const char *kernel, long work)
{
    CUfunction function;
    CHECK(cuModuleGetFunction(&function, module, kernel));
    CHECK(cuLaunchKernel(function, 256, 2, work, 128, 1, 1, 0, stream, NULL, NULL));
}

static const nvtxEventAttributes_t *named(nvtxDomainHandle_t domain, const char *name)
{
    static nvtxEventAttributes_t range = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                          .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
    range.message.registered = nvtxDomainRegisterStringA(domain, name);
    return &range;
}

int main(int argc, char **argv)
{
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUstream stream;
    if (argc < 3 || argc % 3)
        return 2;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, "no code"));
    CHECK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    launch(module, stream, "upload_weights", 50);
    nvtxDomainHandle_t domain = nvtxDomainCreateA("TensorRT"),
                       compiler = nvtxDomainCreateA("myelin-exec");
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        if (*argv[2])
            nvtxDomainRangePushEx(domain, named(domain, argv[2]));
        for (char **layer = argv + 3; *layer; layer += 3) {
            nvtxDomainRangePushEx(domain, named(domain, layer[0]));
            nvtxRangeId_t inner =
                nvtxDomainRangeStartEx(compiler, named(compiler, "myelinGraphExecute"));
            launch(module, stream, layer[1], strtol(layer[2], NULL, 10));
            nvtxDomainRangeEnd(compiler, inner);
            nvtxDomainRangePop(domain);
        }
        if (*argv[2])
            nvtxDomainRangePop(domain);
        CHECK(cuCtxSynchronize());
    }
    return 0;
}
