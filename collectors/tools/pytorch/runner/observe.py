"""The pass that gives layers: marked for the tracer on a GPU, timed by PyTorch on the CPU."""

from __future__ import annotations

import contextlib
import statistics
import time
from typing import Any

import torch

import operators
from marks import Marks
from work import Work

DURATION_NS = 500_000_000
FEWEST, MOST = 3, 30  # iterations, after the one that warms the marks up
MOST_EVENTS = 100_000  # PyTorch takes seconds to read so many
ITERATION = "(iteration)"  # driver.c has it too


def iterate(work: Work, marks: Marks, count: int) -> list[int]:
    samples = []
    for _ in range(count):
        work.advance()
        began = time.perf_counter_ns()
        marks.push(ITERATION)
        work.step()
        work.device.wait()
        marks.pop()
        samples.append(time.perf_counter_ns() - began)
    return samples


def on_gpu(work: Work, count: int) -> list[int]:
    marks = Marks(torch.cuda.nvtx.range_push, torch.cuda.nvtx.range_pop)
    work.mark(marks)
    with contextlib.ExitStack() as stack:
        # A range holds only its own thread's launches, and a GPU's backward pass has another.
        stack.enter_context(torch.autograd.set_multithreading_enabled(False))
        if work.compiled:  # it has no modules, but it calls operators, whose sizes tell as much
            stack.enter_context(torch.autograd.profiler.emit_nvtx(record_shapes=True))
        samples = iterate(work, marks, 1 + count)[1:]
    work.report["layers"] = [{"name": name, **facts} for name, facts in marks.layers.items()]
    return samples


def on_cpu(work: Work, count: int) -> list[int]:
    ranges: list[Any] = []
    marks = Marks(
        lambda name: ranges.append(torch.profiler.record_function(name).__enter__()),
        lambda: ranges.pop().__exit__(None, None, None),
    )
    work.mark(marks)

    def record(count: int) -> tuple[list[int], list[Any]]:
        with torch.autograd.profiler.profile(record_shapes=True, use_kineto=True) as profiler:
            samples = iterate(work, marks, count)
        return samples, profiler.kineto_results.events()

    samples, events = record(1)
    if fitting := MOST_EVENTS // len(events):
        samples, events = record(min(count, fitting))
    iterations = operators.trees(events, ITERATION)
    layers = work.report["layers"] = operators.layers(iterations, marks, work.compiled)
    work.report["layer_ns"] = sum(layer["mean_ns"] for layer in layers)
    return samples


def observe(work: Work) -> None:
    count = min(max(DURATION_NS // work.iteration_ns, FEWEST), MOST)
    samples = (on_gpu if work.device.is_gpu else on_cpu)(work, count)
    work.report["latency_ns"] = {"median": int(statistics.median(samples))}
    if work.compiled:
        work.notes["layers"] = (
            "A compiled model has no modules, so its layers are the operators that it calls, "
            "and the code that was generated between them."
        )
