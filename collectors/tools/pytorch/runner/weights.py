"""Seeded random weights that behave like trained ones, as far as an engine's speed can tell.

The packages' own are meant for the start of training. In inference they make activations vanish
(MobileNetV2) or overflow (InceptionV3), and engines merge or drop their zero biases and unit norms.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.overrides import TorchFunctionMode

RANDOM_FILLS = ("uniform_", "normal_", "kaiming_uniform_", "trunc_normal_", "erfinv_")


def is_matrix(values: Tensor) -> bool:
    """A gain or a bias is none, even with the dimensions that it needs to broadcast."""
    return sum(size > 1 for size in values.shape) > 1


class Unfilled(TorchFunctionMode):
    """While a model is constructed, skips the random filling of what `randomise` fills anyway."""

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if getattr(function, "__name__", "") in RANDOM_FILLS:
            target = args[0] if args else kwargs.get("tensor")
            if isinstance(target, nn.Parameter) and is_matrix(target):
                return target
        return function(*args, **kwargs)


def seeded(name: str) -> torch.Generator:
    """Each tensor has its own, so that a longer table of positions changes no other weight."""
    return torch.Generator().manual_seed(zlib.crc32(name.encode()))


def randomise(module: nn.Module) -> None:
    # A convolution makes up for the half that its activation function takes, unless a norm does.
    gain = 1 if any(isinstance(layer, nn.GroupNorm) for layer in module.modules()) else 2
    for name, parameter in module.named_parameters():
        values = parameter.detach()
        if values.is_meta or not values.is_floating_point() or not values.numel():
            continue
        if is_matrix(values):
            bound = math.sqrt(3 * (gain if values.dim() > 3 else 1) / values[0].numel())
            values.uniform_(-bound, bound, generator=seeded(name))
        elif name.endswith("bias"):
            values.uniform_(-0.1, 0.1, generator=seeded(name))
        elif values.min() == values.max():
            scale = max(abs(float(values.max())), 0.25)
            values.uniform_(0.8 * scale, 1.2 * scale, generator=seeded(name))


def calibrate(module: nn.Module, inputs: Sequence[Tensor]) -> None:
    """Gives each batch norm the statistics that bring what reaches it back to unit size."""
    norms = {
        layer: name
        for name, layer in module.named_modules()
        if isinstance(layer, _BatchNorm) and layer.running_var is not None
    }

    def adjust(layer: nn.Module, args: Sequence[Tensor]) -> None:
        # Rounded, so that the last bits of a processor's arithmetic do not reach the weights.
        power = 2.0 ** (round(2 * math.log2(float(args[0].square().mean()) + 1e-12)) / 2)
        generator, spread = seeded(norms[layer]), 0.1 * math.sqrt(power)
        layer.running_var.uniform_(0.8 * power, 1.2 * power, generator=generator)
        layer.running_mean.uniform_(-spread, spread, generator=generator)

    if not norms or inputs[0].is_meta:
        return
    hooks = [layer.register_forward_pre_hook(adjust) for layer in norms]
    with torch.no_grad():
        module(*inputs)
    for hook in hooks:
        hook.remove()
