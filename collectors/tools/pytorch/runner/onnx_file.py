"""Exports a model of the zoo, with its batch and sequence left open."""

from __future__ import annotations

import ast
import collections
import contextlib
import inspect
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

import zoo

TYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
# The first with LayerNormalization, and the last that TensorRT 8.6 reads in full.
OPSET = 17
# Tracing runs the model, and a CPU is slow in 16 bits, so one of more weights gets a single item.
LARGE = 500_000_000
PROGRESS_S = 20


@contextlib.contextmanager
def progress() -> Iterator[None]:
    """Shows that layers are being run, since a tool that is silent for long counts as hung."""
    due = time.monotonic() + PROGRESS_S

    def report(layer: nn.Module, *_: object) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + PROGRESS_S
            print(f"Still tracing, now past a {type(layer).__name__}", flush=True)

    with nn.modules.module.register_module_forward_hook(report):
        yield


def trace(model: zoo.Model, inputs: Sequence[Tensor], path: Path) -> None:
    """The TorchScript exporter. It is the quicker one, and names nodes after their modules."""
    has_choice = "dynamo" in inspect.signature(torch.onnx.export).parameters
    # Without gradients that layer takes a fused path, which has no translation.
    fuses = any(isinstance(layer, nn.MultiheadAttention) for layer in model.module.modules())
    with torch.set_grad_enabled(fuses), progress():
        torch.onnx.export(
            model.module,
            tuple(inputs),
            str(path),
            input_names=list(model.input_names),
            output_names=["output"],
            dynamic_axes={**dict(zip(model.input_names, model.open_axes)), "output": {0: "batch"}},
            opset_version=OPSET,
            **({"dynamo": False} if has_choice else {}),
        )


def capture(model: zoo.Model, inputs: Sequence[Tensor], path: Path) -> None:
    """The torch.export exporter, whose nodes are renamed in the manner of the other's."""
    zoo.package("onnxscript")
    shapes = model.open_axes
    program = torch.onnx.export(
        model.module,
        tuple(inputs),
        input_names=list(model.input_names),
        output_names=["output"],
        dynamic_shapes=(shapes,) if isinstance(model.module, zoo.Adapter) else shapes,
        opset_version=OPSET + 1,  # its lowest
        dynamo=True,
        verbose=False,
    )
    counts: collections.Counter[str] = collections.Counter()
    for node in program.model.graph:
        scopes = ast.literal_eval(node.metadata_props.get("pkg.torch.onnx.name_scopes", "[]"))
        name = "/".join(["", *filter(None, scopes[-2:-1]), node.op_type])
        node.name = f"{name}_{counts[name]}" if counts[name] else name
        counts[name] += 1
        node.metadata_props.clear()  # they hold this machine's paths
    program.save(path)


def relabel(path: Path) -> None:
    """Turns a file's bf16 into fp16. What the model computes in fp32 stays so."""
    old, new = onnx.TensorProto.BFLOAT16, onnx.TensorProto.FLOAT16
    limit = torch.finfo(torch.float16).max

    def recoded(data: bytes) -> bytes:
        values = torch.frombuffer(bytearray(data), dtype=torch.bfloat16).float()
        return bytes(values.clamp(-limit, limit).half().numpy().tobytes())

    def visit(message: Any) -> None:
        if isinstance(message, onnx.TensorProto) and message.data_type == old:
            message.data_type = new
            if message.raw_data:
                message.raw_data = recoded(message.raw_data)
            for file in (
                path.with_name(e.value) for e in message.external_data if e.key == "location"
            ):
                file.write_bytes(recoded(file.read_bytes()))
        elif isinstance(message, onnx.TypeProto.Tensor) and message.elem_type == old:
            message.elem_type = new
        elif isinstance(message, onnx.AttributeProto) and message.name == "to" and message.i == old:
            message.i = new
        for field, value in message.ListFields():
            if field.message_type:
                for child in [value] if hasattr(value, "ListFields") else value:
                    visit(child)

    file = onnx.load(str(path), load_external_data=False)
    visit(file)
    path.write_bytes(file.SerializeToString())


def example(model: zoo.Model, params: zoo.Params, dtype: torch.dtype, batch: int) -> list[Tensor]:
    """Converts the model, and returns small inputs for it."""
    model.module.to(dtype)
    sequence = 24 if any(spec.is_sequence for spec in model.specs) else None
    inputs = model.inputs({**params, "batch": batch, "sequence": sequence})
    return [tensor.to(dtype) if tensor.is_floating_point() else tensor for tensor in inputs]


def write(params: zoo.Params, path: Path) -> None:
    """`sequence` is the longest that the file must take. Weights over 2 GB go beside it."""
    warnings.simplefilter("ignore")
    # The exporter turns its log on unasked, and a failure then prints the whole graph.
    torch._C._jit_set_onnx_log_enabled = lambda _: None
    print(f"Exporting {params['model']} to ONNX", flush=True)
    model, dtype = zoo.build(params), TYPES[params["precision"]]
    batch = 1 if sum(weight.numel() for weight in model.module.parameters()) > LARGE else 2
    try:
        trace(model, example(model, params, dtype, batch), path)
    except Exception as error:
        if "not implemented for 'Half'" in str(error):  # on the CPU, before PyTorch 2.3
            trace(model, example(model, params, torch.bfloat16, batch), path)
            relabel(path)
        elif "report" in inspect.signature(torch.onnx.export).parameters:
            print(f"Tracing failed, so torch.export is tried: {str(error)[:300]}", flush=True)
            try:
                capture(model, example(model, params, dtype, 2), path)
            except torch.onnx.OnnxExporterError as second:
                raise error from second  # the second starts with pages of advice
        else:
            raise
