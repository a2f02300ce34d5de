"""Sums the events of PyTorch's profiler into layers.

A layer's time is that of the operators that it calls itself. That leaves out its children, the
interpreter and the marks."""

from __future__ import annotations

import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from marks import BACKWARD, ROOT, Marks, convolution_type, shape_text

GENERATED, STEP = "(generated code)", "(step)"
OPERATOR = re.compile(r"(?!autograd|profiler)\w+::\w+$")
# These only choose another operator, or stand for one.
WRAPPER = re.compile(
    r"aten::(conv\w*|_convolution\w*|thnn_conv2d|linear|matmul|\w*_norm(_impl_index)?|softmax"
    r"|scaled_dot_product_attention|\w+_pool\dd)$"
)
# These allocate, view or copy on behalf of the operator that computes.
HELPER = re.compile(
    r"aten::_?(alias|as_strided|broadcast_tensors|cat|clone|contiguous|copy|detach|(new_)?empty\w*"
    r"|expand|fill|narrow|nnpack_available|permute|reshape\w*|resize(_as)?|resolve_\w+|select|slice"
    r"|(un)?squeeze|t|to|to_copy|transpose|(unsafe_)?view|zeros?(_like)?)_?$"
)
HAS_LAYOUT_KERNELS = re.compile("conv|batch_norm|group_norm|pool")
TYPE_NAMES = {"float": "fp32", "c10::Half": "fp16", "c10::BFloat16": "bf16"}


@dataclass
class Event:
    name: str
    start_ns: int
    ns: int
    record: Any
    children: list[Event] = field(default_factory=list)


@dataclass
class Row:
    facts: dict[str, Any]
    times_ns: list[int]  # in each iteration
    channels_last: bool = False
    operators: dict[str, None] = field(default_factory=dict)


def trees(records: Sequence[Any], name: str) -> list[Event]:
    """The ranges of that name, with what their thread did in them. The profiler's own tree takes
    long to make, and before PyTorch 2.4 its rounding sets some children beside their parents."""
    thread = next(each.start_thread_id() for each in records if each.name() == name)
    events = [
        Event(each.name(), each.start_ns(), each.duration_ns(), each)
        if hasattr(each, "start_ns")
        else Event(each.name(), 1000 * each.start_us(), 1000 * each.duration_us(), each)
        for each in records
        if each.start_thread_id() == thread
    ]
    stack: list[Event] = []
    for event in sorted(events, key=lambda each: (each.start_ns, each.record.correlation_id())):
        while stack and stack[-1].start_ns + stack[-1].ns <= event.start_ns:
            stack.pop()
        if stack:
            stack[-1].children.append(event)
        stack.append(event)
    return [event for event in events if event.name == name]


def innermost(event: Event) -> str:
    """The operator that a chain of wrappers ends in: conv2d gives mkldnn_convolution."""
    if not WRAPPER.match(event.name) or event.name.startswith("aten::native_"):
        return event.name
    inner = [each for each in event.children if OPERATOR.match(each.name)]
    inner = [each for each in inner if not HELPER.match(each.name)]
    if "conv" in event.name:
        inner = [each for each in inner if "conv" in each.name]
    return innermost(inner[0]) if inner else event.name


def describe(event: Event) -> dict[str, Any]:
    """An operator that is a layer of its own."""
    kind = event.name.partition("::")[2].strip("_")
    shapes = [shape for shape in event.record.shapes() if shape]
    images = [shape for shape in shapes if len(shape) > 2]
    if re.search(r"conv(olution|\dd)", kind) and len(images) > 1:
        kind = convolution_type(images[-2], images[-1])
    elif re.search(r"(^|_)linear(_pointwise)?$", kind):
        kind = "Linear"
    types = [TYPE_NAMES.get(name) for name in event.record.dtypes()]
    return {"type": kind, "shape": shape_text(shapes), "precision": next(filter(None, types), None)}


def calls(event: Event, marks: Marks, layer: str) -> Iterator[tuple[str, Event]]:
    """The outermost operators and the marks, each with the mark that it is directly in."""
    for child in event.children:
        if child.name in marks.layers:
            yield layer, child
            yield from calls(child, marks, child.name)
        elif OPERATOR.match(child.name):
            yield layer, child
        else:
            yield from calls(child, marks, layer)


def within(layer: str, part: str) -> str:
    return f"{layer.removesuffix(BACKWARD)}/{part}{BACKWARD if layer.endswith(BACKWARD) else ''}"


def gather(iterations: Sequence[Event], marks: Marks, compiled: bool) -> dict[str, Row]:
    """The profiler does not see generated code, which is a graph's time less its operators'."""
    rows: dict[str, Row] = {}
    graphs = (ROOT, ROOT + BACKWARD) if compiled else ()

    def row_of(name: str, facts: dict[str, Any], channels_last: bool = False) -> Row:
        return rows.setdefault(name, Row(facts, [0] * len(iterations), channels_last))

    for at, iteration in enumerate(iterations):
        seen: Counter[str] = Counter()
        for layer, event in calls(iteration, marks, STEP):
            if event.name in graphs:
                row_of(within(event.name, GENERATED), {}).times_ns[at] += event.ns
            if event.name in marks.layers:
                continue
            name, facts = layer, marks.layers.get(layer, {})
            if not facts.get("type"):
                part = event.name.partition("::")[2].strip("_")
                name, facts = within(layer, part), describe(event)
            if layer in graphs:
                if HELPER.match(event.name):
                    continue
                rows[within(layer, GENERATED)].times_ns[at] -= event.ns
                seen[name] += 1
                name = within(layer, f"{part}.{seen[name] - 1}")
            row = row_of(name, facts, layer in marks.channels_last)
            row.times_ns[at] += event.ns
            if not at:
                row.operators[innermost(event)] = None
    return rows


def tactic(row: Row) -> str | None:
    """A backend has other kernels for channels-last images, but one name for all."""
    names = " + ".join([name for name in row.operators if not HELPER.match(name)] or row.operators)
    if row.channels_last and HAS_LAYOUT_KERNELS.search(names):
        return f"{names} (nhwc)"
    return names or None


def layers(iterations: Sequence[Event], marks: Marks, compiled: bool) -> list[dict[str, Any]]:
    """Largest first. The mean is of the middle half, as a round's is."""
    found = []
    for order, (name, row) in enumerate(gather(iterations, marks, compiled).items()):
        times_ns = sorted(max(time_ns, 0) for time_ns in row.times_ns)
        outer = (len(times_ns) + 1) // 4
        found.append(
            {
                **row.facts,
                "name": name,
                "order": order,
                "tactic": tactic(row),
                "mean_ns": round(statistics.fmean(times_ns[outer : len(times_ns) - outer])),
                "median_ns": round(statistics.median(times_ns)),
            }
        )
    return sorted(found, key=lambda layer: -layer["mean_ns"])
