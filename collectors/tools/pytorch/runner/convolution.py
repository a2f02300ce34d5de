"""model=conv: the passes of one convolution, as core/conv.h defines them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from device import Device
from failures import Unsupported
from marks import Marks, convolution_type
from work import Work

PASSES = ("forward", "backward_data", "backward_weights")
# PyTorch's backends, by the operator that each runs.
OPERATORS = {
    "Cudnn": "cudnn_convolution",
    "CudnnTranspose": "cudnn_convolution",
    "Miopen": "miopen_convolution",
    "MiopenDepthwise": "miopen_depthwise_convolution",
    "Mkldnn": "mkldnn_convolution",
    "CudaDepthwise2d": "conv_depthwise2d",
    "Slow2d": "slow_conv2d",
    "SlowDilated2d": "slow_conv_dilated2d",
    "NnpackSpatial": "nnpack_spatial_convolution",
    "Winograd3x3Depthwise": "convolution_depthwise3x3_winograd",
}
LIBRARIES = ("cudnn", "miopen", "mkldnn")
BACKWARD: Callable[..., Sequence[Tensor]] = torch.ops.aten.convolution_backward.default
OF_DATA, OF_WEIGHTS = [True, False, False], [False, True, False]
ALIGNMENT = 512  # elements; the allocators give at most as many bytes


class Operand:
    """Copies of one tensor, side by side in memory."""

    def __init__(self, tensor: Tensor, copies: int) -> None:
        self.size, self.strides = tensor.size(), tensor.stride()
        self.pitch = padded(tensor)
        self.pool = tensor
        if copies > 1:
            self.pool = tensor.new_empty(copies * self.pitch)
            self.pool.as_strided((copies, *self.size), (self.pitch, *self.strides)).copy_(tensor)

    def at(self, copy: int) -> Tensor:
        return self.pool.as_strided(self.size, self.strides, copy * self.pitch)


def padded(tensor: Tensor) -> int:
    return math.ceil(int(tensor.numel()) / ALIGNMENT) * ALIGNMENT


def operator(images: Tensor, filters: Tensor, geometry: Sequence[Any], backward: bool) -> str:
    with torch.set_grad_enabled(backward):
        filters = filters.detach().requires_grad_(backward)
        name = torch._C._select_conv_backend(images, filters, None, *geometry).name
    return OPERATORS.get(name) or str(name)


class Convolution(Work):
    """With cache=cold, each iteration takes the next of so many copies of the operands that the
    cache has lost it. Unlike a flush, that launches nothing and takes no time."""

    def __init__(self, device: Device, params: Mapping[str, Any], conv: Mapping[str, int]) -> None:
        super().__init__(device)
        torch.set_grad_enabled(False)
        self.stride, self.padding, self.dilation = (
            [conv[key]] * 2 for key in ("stride", "padding", "dilation")
        )
        self.groups = conv["groups"]
        self.geometry = (self.stride, self.padding, self.dilation, False, [0, 0], self.groups)
        depth, kernel = conv["channels"] // self.groups, conv["kernel"]
        span = conv["dilation"] * (kernel - 1) + 1
        unreached = (conv["size"] + 2 * conv["padding"] - span) % conv["stride"]
        self.transposed = (*self.geometry[:3], True, [unreached] * 2, self.groups)
        names = PASSES if params["pass"] == "all" else (params["pass"],)
        shapes = [
            (params["batch"], conv["channels"], conv["size"], conv["size"]),
            (conv["out_channels"], depth, kernel, kernel),
            (params["batch"], conv["out_channels"], conv["out_size"], conv["out_size"]),
        ][: 2 if names == ("forward",) else 3]
        tensors = [
            torch.empty(shape, dtype=device.dtype, device=device.name, memory_format=device.format)
            for shape in shapes
        ]
        for tensor, bound in zip(tensors, (1, 1 / math.sqrt(depth * kernel**2), 1 / 16)):
            tensor.uniform_(-bound, bound)
        self.type = convolution_type(shapes[0], shapes[1])
        self.passes: dict[str, Callable[..., Tensor]] = {
            name: getattr(self, name) for name in names
        }
        self.choose(tensors, params["cudnn"] != "off")
        size = sum(padded(tensor) for tensor in tensors) * tensors[0].element_size()
        # Three times, since a backward pass reads only two of the three operands.
        self.copies = math.ceil(3 * device.cache_bytes() / size) if params["cache"] == "cold" else 1
        self.operands = [Operand(tensor, self.copies) for tensor in tensors]
        self.copy, self.current = 0, tensors

    def choose(self, tensors: Sequence[Tensor], wants_library: bool) -> None:
        """Even with cuDNN on, PyTorch keeps most NCHW depthwise convolutions for its own kernel.
        A sweep would then set that kernel against itself."""
        images, filters = tensors[:2]
        operators = {
            name: operator(images, filters, self.geometry, name != "forward")
            for name in self.passes
        }
        own = [name for name in operators.values() if not name.startswith(LIBRARIES)]
        library, cudnn = self.device.library, OPERATORS["Cudnn"]
        if own and wants_library and not self.device.is_gpu:
            self.notes["cudnn"] = f"PyTorch prefers its own {own[0]} to oneDNN for this problem."
        elif own and wants_library:
            if library != "cuDNN" or any(
                operator(gradient, filters, self.transposed, True) != cudnn
                for gradient in tensors[2:]
            ):
                raise Unsupported(
                    f"PyTorch runs this with its own {own[0]} even with {library} on, and cannot "
                    "be told otherwise; use cudnn=off to time that kernel"
                )
            self.passes = {name: getattr(self, f"cudnn_{name}") for name in self.passes}
            operators = dict.fromkeys(operators, cudnn)
            self.notes["cudnn"] = f"cuDNN was called directly, where PyTorch would pick {own[0]}."
        self.report["tactic"] = " + ".join(dict.fromkeys(operators.values()))

    def forward(self, images: Tensor, filters: Tensor, *_: Tensor) -> Tensor:
        return torch.convolution(images, filters, None, *self.geometry)

    def backward_data(self, images: Tensor, filters: Tensor, gradient: Tensor) -> Tensor:
        return BACKWARD(gradient, images, filters, None, *self.geometry, OF_DATA)[0]

    def backward_weights(self, images: Tensor, filters: Tensor, gradient: Tensor) -> Tensor:
        return BACKWARD(gradient, images, filters, None, *self.geometry, OF_WEIGHTS)[1]

    def cudnn_forward(self, images: Tensor, filters: Tensor, *_: Tensor) -> Tensor:
        cudnn = torch.backends.cudnn
        steps = self.padding, self.stride, self.dilation, self.groups
        return torch.cudnn_convolution(
            images, filters, *steps, cudnn.benchmark, False, cudnn.allow_tf32
        )

    # PyTorch has no operator for cuDNN's backward passes. But it never keeps a transposed
    # convolution for itself, and that makes the same two calls with images and gradient swapped.
    def cudnn_backward_data(self, images: Tensor, filters: Tensor, gradient: Tensor) -> Tensor:
        return torch.convolution(gradient, filters, None, *self.transposed)

    def cudnn_backward_weights(self, images: Tensor, filters: Tensor, gradient: Tensor) -> Tensor:
        return BACKWARD(images, gradient, filters, None, *self.transposed, OF_WEIGHTS)[1]

    def advance(self) -> None:
        self.copy = (self.copy + 1) % self.copies
        self.current = [operand.at(self.copy) for operand in self.operands]

    def step(self) -> Tensor:
        for function in self.passes.values():
            result = function(*self.current)
        return result

    def settle(self, preparing: bool) -> None:
        forward: Callable[..., Tensor] = self.forward
        output = self.passes.get("forward", forward)(*self.current)
        if not output.is_contiguous(memory_format=self.device.format):
            self.notes["layout"] = (
                f"{self.report['tactic']} has no NHWC kernel, so the time includes copies to NCHW."
            )

    def mark(self, marks: Marks) -> None:
        self.passes = {
            name: marks.wrap(name, function, type=self.type)
            for name, function in self.passes.items()
        }
