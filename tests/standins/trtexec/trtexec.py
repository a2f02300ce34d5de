#!/usr/bin/env python3
"""A strict imitation of trtexec 8.5 to 11. README.md has its settings."""

import json
import os
import sys
from pathlib import Path

from builder import build, export_layers
from common import (
    CONFIG,
    FAULT,
    FOLDER,
    MAJOR,
    VERSION,
    Failure,
    pairs,
    say,
    violation,
)
from runtime import infer, load

# Flags, from the first version and before the second. With "=" they have a value.
FLAGS = {
    ((0,), (99,)): "onnx= saveEngine= loadEngine= shapes= minShapes= optShapes= maxShapes= noTF32 "
    "sparsity= memPoolSize= preview= timingCacheFile= profilingVerbosity= verbose loadInputs= "
    "iterations= warmUp= duration= exposeDMA noDataTransfers useSpinWait useCudaGraph "
    "separateProfileRun exportTimes= exportProfile= exportLayerInfo= help",
    ((0,), (8, 6)): "buildOnly streams=",
    ((8, 6), (99,)): "skipInference infStreams= builderOptimizationLevel=",
    ((0,), (11,)): "fp16 int8 best",
    ((8, 6), (11,)): "fp8",
    ((9,), (11,)): "bf16",
    ((9,), (99,)): "stronglyTyped",
    ((11,), (99,)): "noCudaGraph noSpinWait includeDataTransfers",
}
KNOWN = [flag for (a, b), flags in FLAGS.items() if a <= VERSION < b for flag in flags.split()]
IDLE = ["noDataTransfers", "useSpinWait", "useCudaGraph", "separateProfileRun", "stronglyTyped"]
IDLE *= MAJOR > 10


def banner(word):
    number = MAJOR * (1000 if MAJOR < 10 else 10000) + VERSION[1] * 100 + VERSION[2]
    build = " [b7]" * (VERSION >= (10, 5))
    print(f"&&&& {word} TensorRT.trtexec [TensorRT v{number}]{build} #", *sys.argv, flush=True)


def show_help():
    if MAJOR == 10:  # options are parsed first; a real line differs only by its time
        say("I", f"TF32 is enabled by default. (process {os.getpid()})")
    for flag in KNOWN:
        prose = (
            "[Deprecated] It is the default now, so the flag is a no-op."
            if flag in IDLE
            else "A flag."
        )
        print(f"  --{flag + 'spec' * flag.endswith('='):28}{prose}")
    print(" " * 32 + "Prose may name flags such as --fp16 and --noCudaGraph in any version.")


def parse_options():
    options = {}
    for word in sys.argv[1:]:
        name, equals, value = word.removeprefix("--").partition("=")
        if not word.startswith("--") or name + equals not in KNOWN or name in options:
            show_help()
            violation(f"{word} is refused")
            raise Failure(f"Unknown option: {word.partition('=')[0]} {value}")
        if name in IDLE or name == "timingCacheFile":
            violation(f"{word} should not be passed")
        options[name] = value
    return options


def run(options):
    if ("onnx" in options) == ("loadEngine" in options) or {
        "loadEngine",
        "saveEngine",
    } <= options.keys():
        raise Failure("Model missing or format not recognized")
    if options.get("sparsity", "disable") not in ("disable", "enable", "force"):
        raise Failure(f"Unknown sparsity mode: {options['sparsity']}")
    if not all(size.isdigit() for size in pairs(options.get("memPoolSize", "")).values()):
        violation("versions read a size's unit differently")
    if not os.path.sameopenfile(1, 2):
        violation("errors and progress are read out of order")
    if "NVIDIA_TF32_OVERRIDE" in os.environ:
        violation("a variable overrides the flags")
    graph = "noCudaGraph" not in options if MAJOR > 10 else "useCudaGraph" in options
    copies = "includeDataTransfers" in options if MAJOR > 10 else "noDataTransfers" not in options
    streams, state = int(options.get("infStreams", 1)), ["Disabled", "Enabled"]
    for line in (
        "=== Model Options ===",
        "Format: ONNX" if "onnx" in options else "Format: *",
        f"Skip inference: {state['skipInference' in options]}",
        f"Load engine: {options.get('loadEngine', '')}",
        f"Inference Streams: {streams}",
        f"Data transfers: {state[copies]}",
        f"CUDA Graph: {state[graph]}",
        "Selected Device: Stand-in GPU",
        f"Selected Device UUID: {os.environ['CUDA_VISIBLE_DEVICES']}",
        f"TensorRT version: {CONFIG['version']}",
    ):
        say("I", line)
    if FAULT == "library":
        raise Failure("Uncaught exception detected: Unable to open library: libnvinfer_plugin.so")
    engine = build(options) if "onnx" in options else load(options["loadEngine"])
    if "saveEngine" in options:
        Path(options["saveEngine"]).write_text(json.dumps(engine))
    say("I", "Engine deserialized in 0.02 sec.")
    if "exportLayerInfo" in options:
        export_layers(engine, options["exportLayerInfo"])
    if "skipInference" not in options:
        infer(options, engine, graph, streams)


def main():
    with (FOLDER / "trtexec.calls").open("a") as calls:
        call = {"flags": sys.argv[1:], "libraries": os.environ.get("LD_LIBRARY_PATH")}
        print(json.dumps(call), file=calls)
    banner("RUNNING")
    try:
        if "--help" in sys.argv:
            show_help()
            return 0
        run(parse_options())
    except Failure as failure:
        for line in failure.args:
            say("E", line)
        banner("FAILED")
        return 1
    banner("PASSED")
    return 0


if __name__ == "__main__":
    sys.exit(main())
