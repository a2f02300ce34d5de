"""Makes the real PyTorch pass for one with a GPU, if this folder is in PYTHONPATH.

Tensors for "cuda" stay on the CPU, and each operator launches a kernel on the stand-in GPU in
$KS_STANDIN_DIR/libraries. NVTX, autograd and the sparse tensor classes are PyTorch's own."""

import contextlib
import ctypes
import functools
import os
import sys
import types

GEMM = "sm90_xmma_gemm_f16f16_f16f32_f32_tn_n_tilesize128x128x64"
SPARSE_GEMM = "sm80_xmma_sparse_gemm_f16f16_f16f32_f32_tt_t_tilesize128x128x64"
TF32_CONV = "sm90_xmma_fprop_implicit_gemm_f32f32_tf32f32_f32_nhwckrsc_nhwc_tilesize128x128x32"
SILENT = "vendor_kernel_7"  # a name that says nothing
OWN_DEPTHWISE = "conv_depthwise2d_kernel"
ATTENTION = "flash_fwd_kernel"
ELEMENTWISE = "vectorized_elementwise_kernel"
MEMORY_BYTES = 4 << 30


class Gpu:
    def __init__(self, folder):
        # The tracer takes the CUPTI that is loaded, so this one must come before PyTorch's.
        self.cupti = ctypes.CDLL(f"{folder}/libcupti.so.13")
        self.driver = ctypes.CDLL(f"{folder}/libcuda.so.1")
        self.module, self.quiet = None, False

    def call(self, name, *args):
        if status := getattr(self.driver, name)(*args):
            raise RuntimeError(f"CUDA driver error {status} in {name}")

    def init(self):
        if self.module:
            return
        context, self.module = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuModuleLoadData", ctypes.byref(self.module), b"no code")

    def launch(self, name):
        function = ctypes.c_void_p()
        if not self.quiet:
            self.call("cuModuleGetFunction", ctypes.byref(function), self.module, name.encode())
            self.call("cuLaunchKernel", function, 1, 1, 1, 32, 1, 1, 0, None, None, None)

    @contextlib.contextmanager
    def launching(self, name):
        """That one kernel stands for all operators within."""
        self.launch(name)
        self.quiet = True
        yield
        self.quiet = False

    def synchronize(self):
        self.call("cuCtxSynchronize")


def install(gpu):
    flags = sys.getdlopenflags()
    sys.setdlopenflags(os.RTLD_LAZY)  # the stand-in lacks functions that only Kineto calls
    import torch
    from torch.overrides import TorchFunctionMode
    from torch.utils._python_dispatch import TorchDispatchMode

    sys.setdlopenflags(flags)
    aten, cudnn = torch.ops.aten, torch.backends.cudnn

    def on_cpu(value):
        named = isinstance(value, (str, torch.device)) and str(value) == "cuda"
        return torch.device("cpu") if named else value

    class Devices(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function is torch.empty and (kwargs or {}).get("device") == "cuda":
                size = torch.Size(args[0]).numel() * kwargs["dtype"].itemsize
                if size > MEMORY_BYTES:
                    raise torch.cuda.OutOfMemoryError(f"CUDA out of memory. Tried {size} bytes.")
            kwargs = {key: on_cpu(value) for key, value in (kwargs or {}).items()}
            return function(*map(on_cpu, args), **kwargs)

    class Launches(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            packet = operator.overloadpacket
            if torch.sparse.SparseSemiStructuredTensor in [kind.__base__ for kind in types]:
                return NotImplemented
            if packet in (aten.convolution, aten.convolution_backward):
                problem = args if packet is aten.convolution else args[1:-1]
                own = select(*problem).name == "CudaDepthwise2d"
                pointwise = problem[1].shape[-1] == 1 and problem[1].element_size() == 2
                tf32 = cudnn.allow_tf32 and problem[1].dtype == torch.float32
                library = GEMM if pointwise else TF32_CONV if tf32 else SILENT
                gpu.launch(OWN_DEPTHWISE if own else library)
            elif packet in (aten.mm, aten.addmm, aten.bmm):
                gpu.launch(GEMM)
            elif packet is aten._scaled_dot_product_flash_attention_for_cpu:
                gpu.launch(ATTENTION)  # as on a GPU, only if the last axes are contiguous
            elif not operator.is_view and operator.namespace == "aten":
                gpu.launch(ELEMENTWISE)
            return operator(*args, **(kwargs or {}))

    def select(images, filters, bias, stride, padding, dilation, transposed, extra, groups):
        """As Convolution.cpp, whose heuristic for fp16 is cut down to the stride."""
        name = "Cudnn" if cudnn.enabled else "Slow2d"
        if transposed:
            name = "CudnnTranspose" if cudnn.enabled else "SlowTranspose2d"
        elif 1 < groups == images.shape[1]:
            suits = images.dtype == torch.half and groups >= 32 and stride[0] == 1
            if not (cudnn.enabled and (suits or not images.is_contiguous())):
                name = "CudaDepthwise2d"
        return types.SimpleNamespace(name=name)

    def cudnn_convolution(*args):
        names = [each.name for each in aten.cudnn_convolution.default._schema.arguments]
        assert len(args) == len(names)
        given = dict(zip(names, args))
        steps = {key: given[key] for key in ("stride", "padding", "dilation", "groups")}
        with gpu.launching(SILENT):
            return torch.conv2d(given["self"], given["weight"], **steps)

    def compress(dense):
        assert (dense.view(-1, 4) != 0).sum(1).max() <= 2
        return dense.clone()

    def sparse_mm(packed, dense, bias=None, transpose_result=False, **_):
        assert dense.is_contiguous() or dense.t().is_contiguous()
        with gpu.launching(SPARSE_GEMM):
            result = (packed.float() @ dense.float()).to(dense.dtype)
            result = result if bias is None else result + bias[:, None]
            return result.t().contiguous() if transpose_result else result

    sparse = torch.sparse.SparseSemiStructuredTensor
    validate = sparse._validate_device_dim_dtype_shape.__func__

    def validate_as_on_gpu(cls, tensor):
        seen = {key: getattr(tensor, key) for key in ("dim", "is_contiguous", "dtype", "shape")}
        validate(cls, types.SimpleNamespace(is_cuda=True, **seen))

    @functools.cache
    def init():
        gpu.init()
        Devices().__enter__()
        Launches().__enter__()

    autocast, scaler = torch.autocast, torch.amp.GradScaler
    torch.autocast.__init__ = functools.partialmethod(for_cpu, autocast.__init__)
    torch.amp.GradScaler.__init__ = functools.partialmethod(for_cpu, scaler.__init__)
    torch.cuda.init, torch.cuda.synchronize = init, gpu.synchronize
    torch._C._select_conv_backend, torch.cudnn_convolution = select, cudnn_convolution
    torch._cslt_compress, torch._cslt_sparse_mm = compress, sparse_mm
    sparse._validate_device_dim_dtype_shape = classmethod(validate_as_on_gpu)


def for_cpu(self, construct, *args, **kwargs):
    construct(self, *("cpu" if each == "cuda" else each for each in args), **kwargs)


if os.environ.get("CUDA_VISIBLE_DEVICES", "").startswith("GPU-"):
    install(Gpu(os.environ["KS_STANDIN_DIR"] + "/libraries"))
