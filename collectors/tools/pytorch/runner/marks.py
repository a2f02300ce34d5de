"""Puts a named range around each layer's forward pass, and around its part of the backward pass.

Modules' own hooks will not do: a forward hook turns some fast paths off, and a backward hook adds
nodes to the graph and forbids operations in place."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from device import TYPE_NAMES

ROOT, BACKWARD = "(model)", " (backward)"
Result = TypeVar("Result")


def convolution_type(images: Sequence[int], filters: Sequence[int]) -> str:
    """analysis/explain/operators.c reads these words."""
    depthwise = filters[1] == 1 and images[1] > 1
    kind = "Depthwise" if depthwise else "Pointwise" if max(filters[2:]) == 1 else ""
    return f"{kind}Conv{len(filters) - 2}d"


def type_of(module: nn.Module) -> str | None:
    """None for a module whose own work is only what lies between its children."""
    if isinstance(module, (nn.Conv1d, nn.Conv2d, nn.Conv3d)):
        return convolution_type((1, module.in_channels), module.weight.shape)
    if isinstance(module, nn.Linear) or type(module).__name__ == "Conv1D":  # GPT-2's
        return "Linear"
    return None if next(module.children(), None) is not None else type(module).__name__


def shape_text(shapes: Sequence[Sequence[int]]) -> str | None:
    return ",".join("x".join(map(str, shape)) for shape in shapes if shape) or None


def tensors_in(value: object) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, (tuple, list, dict)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(each)


class Marks:
    def __init__(self, push: Callable[[str], object], pop: Callable[[], object]) -> None:
        self.push, self.pop = push, pop
        self.layers: dict[
            str, dict[str, Any]
        ] = {}  # members of a layer, in the order of their ends
        self.channels_last: set[str] = set()
        self.open: list[str] = []

    def wrap(
        self, name: str, function: Callable[..., Result], weight: Tensor | None = None, **facts: Any
    ) -> Callable[..., Result]:
        @functools.wraps(function, updated=())
        def marked(*args: Any, **kwargs: Any) -> Result:
            tracks = torch.is_grad_enabled()
            if tracks and self.open:
                self.claim(self.open[-1], (args, kwargs))
            self.open.append(name)
            self.push(name)
            try:
                result = function(*args, **kwargs)
            finally:
                self.pop()
                self.open.pop()
            if name not in self.layers:
                self.describe(name, facts, [*tensors_in((args, kwargs, weight))], result)
            if tracks:
                self.claim(name, result)
            return result

        return marked

    def describe(
        self, name: str, facts: Mapping[str, Any], inputs: Sequence[Tensor], result: object
    ) -> None:
        self.layers[name] = dict(facts)
        if not facts.get("type"):
            return
        output = next(tensors_in(result), None)  # under autocast, inputs are cast on the way in
        self.layers[name].update(
            shape=shape_text([tensor.shape for tensor in inputs]),
            precision=None if output is None else TYPE_NAMES.get(output.dtype),
        )
        images = [tensor for tensor in inputs[:1] if not tensor.is_contiguous()]
        if any(tensor.is_contiguous(memory_format=torch.channels_last) for tensor in images):
            self.channels_last |= {name, name + BACKWARD}

    def claim(self, name: str, values: object) -> None:
        """The nodes behind these tensors that no layer has yet are this one's."""
        nodes = [tensor.grad_fn for tensor in tensors_in(values)]
        while nodes:
            node = nodes.pop()
            if node is not None and "layer" not in node.metadata:
                node.metadata["layer"] = name
                node.register_prehook(functools.partial(self.enter_backward, name))
                node.register_hook(self.leave_backward)
                nodes += [earlier for earlier, _ in node.next_functions]

    def enter_backward(self, name: str, gradients: object) -> None:
        if name + BACKWARD not in self.layers:
            facts = self.layers[name].items()
            self.layers[name + BACKWARD] = {k: v for k, v in facts if not k.startswith("sparse")}
        self.push(name + BACKWARD)

    def leave_backward(self, *gradients: object) -> None:
        self.pop()

    def wrap_modules(self, root: nn.Module, sparse: Mapping[str, bool]) -> None:
        for path, module in root.named_modules():
            if path and type(module) in (nn.Sequential, nn.Identity):
                continue
            facts: dict[str, Any] = {"type": type_of(module)}
            if path in sparse:
                facts.update(sparse_weights=True, sparse_eligible=True, sparse_chosen=sparse[path])
            weight = getattr(module, "weight", None)
            weight = weight if isinstance(weight, Tensor) and weight.dim() > 1 else None
            module.forward = self.wrap(path or ROOT, module.forward, weight, **facts)
