"""The stand-in's settings, and how it speaks."""

import os
import sys
import time
from pathlib import Path

FOLDER = Path(os.environ["KS_STANDIN_DIR"])
CONFIG = {"version": "10.3.0", "epoch": "0"}
CONFIG.update(line.split("=", 1) for line in (FOLDER / "trtexec").read_text().splitlines())
VERSION, FAULT = tuple(map(int, CONFIG["version"].split("."))), CONFIG.get("fault")
MAJOR = VERSION[0]
CONFIG.setdefault("range", "ExecutionContext::enqueue" + "V3" * (VERSION >= (10, 16)))
BUILD_FAILED = [
    "Building engine failed",
    "Failed to create engine from model or file.",
    "Engine set up failed",
]


class Failure(Exception):
    """Its arguments are the error lines."""


def say(level, text):
    stream = sys.stderr if level in "WE" else sys.stdout
    print(time.strftime("[%m/%d/%Y-%H:%M:%S]"), f"[{level}] {text}", file=stream, flush=True)


def violation(text):
    with (FOLDER / "violations").open("a") as file:
        print(f"trtexec: {text}", file=file)


def pairs(spec):
    found = dict(item.rsplit(":", 1) for item in spec.split(",") if item)
    if any(name.count("'") not in (0, 2) for name in found):
        raise Failure(f"Found invalid number of 's when parsing {spec}")
    return {name.replace("'", ""): value for name, value in found.items()}


def shapes_of(options, flag):
    return {
        name: [*map(int, dims.split("x"))] for name, dims in pairs(options.get(flag, "")).items()
    }
