"""A model's inference, or its training step."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

import semistructured
import zoo
from compiler import Compiler
from device import Device
from failures import Unsupported
from marks import ROOT, Marks
from work import Work

MOST_SCALINGS = 24


class Network(Work):
    def __init__(self, device: Device, params: Mapping[str, Any]) -> None:
        super().__init__(device)
        self.compiled, self.trains = params["compile"], params["mode"] == "training"
        self.casts = self.trains and device.dtype != torch.float32
        stored = torch.float32 if self.trains else device.dtype
        torch.set_grad_enabled(True)
        model = zoo.build(params)
        self.inputs = [device.place(tensor, stored) for tensor in model.inputs(params)]
        self.module = model.module.to(device.name, stored).train(self.trains)
        if params["layout"] == "nhwc":
            if not any(tensor.dim() == 4 for tensor in self.inputs):
                raise Unsupported(f"{params['model']} takes no images, so leave out layout=nhwc")
            self.module.to(memory_format=torch.channels_last)
        self.sparse: dict[str, bool] = {}
        if params["sparsity"] == "2:4":
            self.sparse, self.notes["sparsity"] = semistructured.apply(self.module, device)
            self.report["sparse_eligible"] = len(self.sparse)
            self.report["sparse_chosen"] = sum(self.sparse.values())
            if any(self.sparse.values()):
                self.notes["host"] = (
                    "PyTorch sets each sparse product up anew at every call, which can take longer "
                    "than its kernel; metric=kernel leaves that out."
                )
        torch.set_grad_enabled(self.trains)
        self.forward: Callable[..., Tensor] = self.module
        if self.compiled:
            open_axes = model.open_axes if params["shape"] == "dynamic" else None
            self.compiler = Compiler(self.module, self.inputs, open_axes)
            self.forward = self.compiler.function
        if self.trains:
            self.prepare_training()

    def prepare_training(self) -> None:
        """At a learning rate of 0 the optimiser does all its work, and every step meets the same
        numbers: the weights neither diverge nor lose their 2:4 pattern."""
        self.optimizer = torch.optim.SGD(self.module.parameters(), lr=0.0, momentum=0.9)
        self.target: Tensor | None = None
        self.loss: Callable[[Tensor], Tensor] = self.squared_error
        self.backward: Callable[[Tensor], object] = Tensor.backward
        self.update: Callable[[], object] = self.optimizer.step
        self.scaler = None
        if not self.casts:
            return
        # Where autocast lacks a type, it warns and carries on in fp32.
        probe = torch.ones(8, 8, device=self.device.name)
        with warnings.catch_warnings(record=True), self.autocast():
            casts = torch.mm(probe, probe).dtype == self.device.dtype
        if not casts:
            raise Unsupported(f"PyTorch {torch.__version__} has no autocast to that type here")
        if self.device.dtype == torch.float16:
            options: dict[str, Any] = {"init_scale": 1024.0, "growth_interval": 1 << 30}
            if hasattr(torch.amp, "GradScaler"):
                scaler = torch.amp.GradScaler(self.device.name, **options)
            elif self.device.is_gpu:
                scaler = torch.cuda.amp.GradScaler(**options)
            else:
                raise Unsupported("training in fp16 on the CPU needs PyTorch 2.3; use bf16")
            self.scaler = scaler
            self.backward = lambda loss: scaler.scale(loss).backward()
            self.update = lambda: (scaler.step(self.optimizer), scaler.update())

    def autocast(self) -> contextlib.AbstractContextManager[Any]:
        if not self.casts:
            return contextlib.nullcontext()
        context: contextlib.AbstractContextManager[Any]
        context = torch.autocast(self.device.name, self.device.dtype)
        return context

    def squared_error(self, output: Tensor) -> Tensor:
        if self.target is None:
            self.target = torch.randn_like(output, dtype=torch.float32)
        return torch.nn.functional.mse_loss(output.float(), self.target)

    def step(self) -> Tensor:
        if not self.trains:
            return self.forward(*self.inputs)
        self.optimizer.zero_grad(set_to_none=True)
        with self.autocast():
            loss = self.loss(self.forward(*self.inputs))
        self.backward(loss)
        self.update()
        return loss

    def settle(self, preparing: bool) -> None:
        if self.trains and self.scaler:
            self.settle_scale(self.scaler)
        if self.compiled:
            with self.autocast():
                self.compiler.settle(self.notes, preparing)

    def settle_scale(self, scaler: Any) -> None:
        """A step whose gradients overflow skips the optimiser and halves the scale."""
        for _ in range(MOST_SCALINGS):
            scale = scaler.get_scale()
            self.step()
            if scaler.get_scale() == scale:
                return
        raise ArithmeticError("the gradients overflow in fp16 at any scale; bf16 has a wider range")

    def mark(self, marks: Marks) -> None:
        if self.compiled:  # a mark inside it would have it compiled anew, in pieces
            self.forward = marks.wrap(ROOT, self.forward)
        else:
            marks.wrap_modules(self.module, self.sparse)
        if self.trains:
            self.loss = marks.wrap("(loss)", self.loss, type="MSELoss")
            self.backward = marks.wrap("(autograd)", self.backward)
            self.update = marks.wrap("(optimizer)", self.update, type="SGD")
