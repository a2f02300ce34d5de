"""The machine that the stand-ins describe."""

import json
import os
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1]
HALF = {"target": "gfx90a", "model": "AMD Instinct MI250X/MI250", "units": 104, "kb": 67092480}
DEFAULTS = {
    "release": [6, 4],
    "gpus": [
        {**HALF, "id": "GPU-1f3a00c2d94e7b01", "pci": 0xC100},
        {**HALF, "id": "GPU-8be0417a55c3d902", "pci": 0xC600},
    ],
    # rocminfo: denied. rocprofv3: breaks, cuts_json, only_tables, no_ranges.
    # ckProfiler: hangs, no_memory, wrong, no_instances, crashes_late.
    "fault": None,
}
GIVEN = FOLDER / "rocm.json"
SETTINGS = {**DEFAULTS, **(json.loads(GIVEN.read_text()) if GIVEN.exists() else {})}
RELEASE, FAULT = tuple(SETTINGS["release"]), SETTINGS["fault"]
GPUS = [{**HALF, **gpu, "node": 2 + i} for i, gpu in enumerate(SETTINGS["gpus"])]


def select(gpus, variable):
    """The list ends at the first item that does not name exactly one GPU."""
    chosen = []
    for item in variable.upper().split(","):
        named = [g for g in gpus if g["id"] != "GPU-XX" and g["id"].upper().startswith(item)]
        found = gpus[int(item) :][:1] if item.isdigit() else named if len(item) > 4 else []
        if len(found) != 1:
            break
        chosen += found
    return chosen


def rocr_gpus():
    variable = os.environ.get("ROCR_VISIBLE_DEVICES")
    return GPUS if variable is None else select(GPUS, variable)


def hip_gpus():
    variable = os.environ.get("HIP_VISIBLE_DEVICES") or os.environ.get("CUDA_VISIBLE_DEVICES")
    return select(rocr_gpus(), variable) if variable else rocr_gpus()


def log_execution():
    """Returns how many there were before."""
    entry = {
        "program": Path(sys.argv[0]).name,
        "args": sys.argv[1:],
        "nodes": [gpu["node"] for gpu in hip_gpus()],
        "traced": "ROCPROF_OUTPUT_PATH" in os.environ,
    }
    with (FOLDER / "executions").open("a+") as log:
        print(json.dumps(entry), file=log, flush=True)
        log.seek(0)
        return len(log.readlines()) - 1
