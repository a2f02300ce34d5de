"""What is timed: an iteration of a model, or of one convolution."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from typing import Any

import torch

from device import TYPE_NAMES, Device
from marks import Marks

WARM_UP_NS, MOST_WARM_UPS = 100_000_000, 10


class Work(ABC):
    compiled = False

    def __init__(self, device: Device) -> None:
        self.device, self.iteration_ns = device, 0
        self.notes: dict[str, str] = {}
        self.figures: dict[str, int] = {}
        # Members of a run, as in core/run.c.
        self.report: dict[str, Any] = {"notes": self.notes, "figures": self.figures}
        if device.library == "oneDNN" and not torch.backends.mkldnn.enabled:
            self.notes["cudnn"] = "The CPU has no cuDNN, so cudnn=off turned oneDNN off."

    @abstractmethod
    def step(self) -> torch.Tensor:
        """Starts one iteration, and returns something that it computes."""

    @abstractmethod
    def mark(self, marks: Marks) -> None:
        """From now on, `step` says which layer it is in."""

    def advance(self) -> None:  # noqa: B027
        """Called before each step, and not timed."""

    def settle(self, preparing: bool) -> None:  # noqa: B027
        """Called after the first step. No later one may do other work than the rest."""

    def time(self, count: int) -> list[int]:
        clock, samples = time.perf_counter_ns, []
        for _ in range(count):
            self.advance()
            began = clock()
            self.step()
            self.device.wait()
            samples.append(clock() - began)
        return samples

    def warm_up(self, preparing: bool) -> None:
        self.device.wait()
        (first_ns,) = self.time(1)
        self.settle(preparing)
        began = time.perf_counter_ns()
        self.advance()
        result = self.step()
        self.device.wait()
        samples = [time.perf_counter_ns() - began]
        self.check(result)
        del result
        while sum(samples) < WARM_UP_NS and len(samples) < MOST_WARM_UPS:
            samples += self.time(1)
        self.iteration_ns = min(samples)
        if not self.compiled:
            self.figures["first_inference_ns"] = first_ns
        elif preparing:
            self.figures["compile_ns"] = max(first_ns - self.iteration_ns, 0)
        self.report["environment"] = self.device.environment()

    def check(self, result: torch.Tensor) -> None:
        """A device draws less power on NaNs and zeros, and so runs faster than on real data."""
        if not result.is_floating_point():
            return
        lowest, highest = (float(bound) for bound in torch.aminmax(result.detach()))
        limits, name = torch.finfo(result.dtype), TYPE_NAMES.get(result.dtype)
        if not -limits.max <= lowest <= highest <= limits.max:
            remedy = "; bf16 has a wider range" if self.device.dtype == torch.float16 else ""
            raise ArithmeticError(
                f"the output is NaN or infinite, so its time would mislead{remedy}"
            )
        if max(-lowest, highest) < limits.tiny:
            self.notes["output"] = (
                f"With random weights the output vanishes in {name}, so real data may take longer."
            )
