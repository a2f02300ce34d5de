"""Loads an engine, checks its inputs and reports times."""

import json
import math
import os
import random
import struct
import subprocess
import sys
from pathlib import Path

from common import (
    BUILD_FAILED,
    CONFIG,
    FAULT,
    MAJOR,
    VERSION,
    Failure,
    pairs,
    say,
    shapes_of,
    violation,
)

INTS = ("i", "q")


def load(path):
    if not os.path.exists(path):
        raise Failure(f"Error opening engine file: {path}", *BUILD_FAILED[1:])
    text = Path(path).read_text()
    if not text.endswith("}") or json.loads(text)["made_by"] != [
        CONFIG["version"],
        CONFIG["epoch"],
    ]:
        raise Failure(
            "[TRT] IRuntime::deserializeCudaEngine: Serialization (Version tag does not match)",
            "Engine deserialization failed",
            "Got invalid engine!",
            "Inference set up failed",
        )
    return json.loads(text)


def bind(options, engine, streams):
    shapes, files = shapes_of(options, "shapes"), pairs(options.get("loadInputs", ""))
    for name in (shapes.keys() | files.keys()) - engine["inputs"].keys():
        raise Failure(f'Cannot find input tensor with name "{name}" in the engine bindings!')
    shared = MAJOR > 9 or engine["options"].get("preview") == "+profileSharing0806"
    if streams > 1 and engine["profile"] and not shared:
        raise Failure("Set optimization profile failed.", "Inference set up failed")
    for name, value in engine["inputs"].items():
        dims = shapes.get(name, value["dims"])
        least, _, most = engine["profile"].get(name, [value["dims"]] * 3)
        if not all(a <= b <= c for a, b, c in zip(least, dims, most)):
            raise Failure(
                f"[TRT] IExecutionContext::setInputShape: Error Code 3: {name} is out of range"
            )
        code = {1: "f", 6: "i", 7: "q" if MAJOR > 8 else "i", 10: "e"}.get(value["type"])
        data = Path(files[name]).read_bytes() if name in files else b""
        if code and name in files and len(data) != math.prod(dims) * struct.calcsize(code):
            raise Failure(
                f"Uncaught exception detected: Unexpected file size for input file: {files[name]}"
            )
        numbers = {number for (number,) in struct.iter_unpack(code, data)} if code in INTS else {1}
        if not numbers or not numbers <= ({1} if "mask" in name else {*range(128)}):
            violation(f"{name} gets values that no tokenizer gives")
        say("I", f"Input binding for {name} with dimensions {'x'.join(map(str, dims))} is created.")


def launch(engine, count, graph):
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    program = next(path for folder in folders if (path := Path(folder, "trtexec-enqueue")).exists())
    layers = [str(layer[key]) for layer in engine["layers"] for key in ("name", "tactic", "work")]
    subprocess.run([program, str(count), "" if graph else CONFIG["range"], *layers], check=True)


def report_times(options, times, streams):
    def summary(values):
        ordered = sorted(values)
        figures = [ordered[0], ordered[-1], sum(values) / len(values), ordered[len(values) // 2]]
        figures += [ordered[len(values) * 95 // 100]]
        names = ["min", "max", "mean", "median", "percentile(95%)"]
        return ", ".join(f"{name} = {figure:g} ms" for name, figure in zip(names, figures))

    wall_s = sum(times) / streams / 1000
    say("I", f"Timing trace has {len(times)} queries over {wall_s:g} s")
    say("I", "=== Performance summary ===")
    say("I", f"Throughput: {len(times) / wall_s:g} qps")
    for label, values in (
        ("Latency", times),
        ("Enqueue Time", [0.005]),
        ("GPU Compute Time", times),
    ):
        say("I", f"{label}: {summary(values)}")
    say("I", f"Total Host Walltime: {wall_s:g} s")
    start = float(options.get("warmUp", 200))
    records = [
        {"startComputeMs": start + at * ms, "computeMs": ms, "latencyMs": ms}
        for at, ms in enumerate(times)
    ]
    if "exportTimes" in options:
        Path(options["exportTimes"]).write_text(json.dumps(records))


def infer(options, engine, graph, streams):
    bind(options, engine, streams)
    say("I", "Starting inference")
    if FAULT == "run_memory":
        print("Cuda failure: out of memory", file=sys.stderr)
        sys.exit(1)
    if FAULT == "crash":
        say(
            "E", "[TRT] IExecutionContext::enqueueV3: Error Code 1: Cask (an illegal memory access)"
        )
        os.abort()
    if FAULT == "graph" and graph:
        say(
            "W",
            "The engine has operations that are not permitted under CUDA graph capture mode.",
        )
        say("W", "The inference will be launched without using CUDA graph.")
    layers_ms = [layer["work"] * 0.004 for layer in engine["layers"]]
    each_ms = (sum(layers_ms) + 0.006) * (1.4 if streams > 1 else 1) * random.gauss(1, 0.0005)
    # From 11.1 it runs one more, to put the inputs in place.
    least = int(options.get("iterations", 10)) + (VERSION >= (11, 1))
    count = max(least, min(int(float(options.get("duration", 3)) * 1000 / each_ms), 300))
    if "CUDA_INJECTION64_PATH" in os.environ:
        launch(engine, count, graph)
    # Up to 10 the first can start before the event that times count from, and is then warm-up.
    count -= MAJOR == 8
    if "exportProfile" not in options or "separateProfileRun" in options or MAJOR > 10:
        report_times(
            options, [round(each_ms * random.gauss(1, 0.002), 6) for _ in range(count)], streams
        )
    if "exportProfile" in options:
        if FAULT == "profile":
            raise Failure(
                "[TRT] Error Code 2: the profiler gave up", "Error occurred during inference"
            )
        rows = [
            {"name": layer["name"], "timeMs": ms * count, "averageMs": ms, "medianMs": ms}
            for layer, ms in zip(engine["layers"], layers_ms)
        ]
        Path(options["exportProfile"]).write_text(json.dumps([{"count": count}, *rows]))
