"""torch.compile, for one shape or for open ones."""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor, nn

from failures import Unsupported

Axes = Sequence[Mapping[int, str]]
# A size that was fixed fails its guard as a mismatch instead.
ONLY_BOUNDED = re.compile(r"\.size\(\)\[\d\] (<= 1|< 2)\b")


class Compiler:
    """Dynamo refuses to fix an axis that is marked as open, except one of size 1, which it fixes
    without a word. Newer versions can be told not to, and `settle` checks that it did not."""

    def __init__(self, module: nn.Module, inputs: Sequence[Tensor], open_axes: Axes | None) -> None:
        self.dynamo = importlib.import_module("torch._dynamo")
        self.dynamo.config.suppress_errors = False  # or a failure would run eagerly
        self.inputs, self.open_axes = inputs, open_axes or [{} for _ in inputs]
        sizes = {
            name: tensor.shape[axis]
            for tensor, axes in zip(inputs, self.open_axes)
            for axis, name in axes.items()
        }
        self.ones = sorted(name for name, size in sizes.items() if size == 1)
        self.others = sorted(sizes.keys() - set(self.ones))
        self.opens_ones = bool(self.ones) and allow_open_ones()
        if self.ones and not self.opens_ones and not self.others:
            raise self.refusal()
        self.open(inputs)
        # After a break in the graph, the next piece would not know which axes are open.
        self.function: Callable[..., Tensor] = torch.compile(
            module, dynamic=None if open_axes else False, fullgraph=bool(open_axes)
        )

    def open(self, inputs: Sequence[Tensor]) -> None:
        for tensor, axes in zip(inputs, self.open_axes):
            for axis, name in axes.items():
                if name in self.others:
                    self.dynamo.mark_dynamic(tensor, axis)
                elif self.opens_ones:
                    self.dynamo.maybe_mark_dynamic(tensor, axis)

    def refusal(self) -> Unsupported:
        return Unsupported(
            f"PyTorch {torch.__version__} compiles this model for exactly {self.ones[0]}=1, even "
            f"with shape=dynamic; use {self.ones[0]}=2 or more"
        )

    def objection_to_twos(self) -> str | None:
        """The guard that fails if the sizes of 1 are doubled."""
        doubled = []
        for tensor, axes in zip(self.inputs, self.open_axes):
            for axis in (axis for axis, name in axes.items() if name in self.ones):
                tensor = torch.cat([tensor, tensor], axis)
            doubled.append(tensor)
        self.open(doubled)
        try:
            self.function(*doubled)
        except self.dynamo.exc.RecompileError as error:
            return str(error)
        return None

    def settle(self, notes: dict[str, str], checks: bool) -> None:
        """After the first call. From here on, compiling again is an error."""
        self.dynamo.config.error_on_recompile = True
        graphs = self.dynamo.utils.counters["stats"]["unique_graphs"]
        if not graphs:
            raise Unsupported("torch.compile left the model as it was; is Dynamo turned off?")
        if graphs > 1:
            notes["compile"] = f"The model was compiled as {graphs} graphs, with Python between."
        objection = self.objection_to_twos() if checks and self.opens_ones else ""
        if not checks or not self.ones or objection is None:
            return
        name = self.ones[0]
        if ONLY_BOUNDED.search(objection):
            notes["shape"] = (
                f"The code takes the {name} as a variable, but PyTorch would compile anew for a "
                f"{name} above 1."
            )
        elif self.others:
            notes["shape"] = f"The {self.others[0]} is open, but PyTorch fixed the {name} at 1."
        else:
            raise self.refusal()


def allow_open_ones() -> bool:
    try:
        config = importlib.import_module("torch.fx.experimental._config")
    except ImportError:
        return False
    if known := hasattr(config, "backed_size_oblivious"):
        setattr(config, "backed_size_oblivious", True)  # noqa: B010
    return known
