"""What gpu-check asks of the pytorch workload beyond eager inference."""

from __future__ import annotations

from gpu_checks import Bench, Check, describe
from gpu_checks_models import compare, device_for, has_zoo, require_capture, require_layers
from harness import Json

RESNET: Json = {"model": "resnet18", "batch": 128, "layout": "nhwc"}
STEP_PARTS = {"conv1", "conv1 (backward)", "fc (backward)", "(loss)", "(optimizer)"}
CONV: Json = {"model": "conv", "batch": 32, "channels": 128, "out_channels": 128, "size": 56}


def check_training(bench: Bench) -> None:
    if not device_for(bench, "pytorch") or not has_zoo(bench, "torchvision"):
        return
    arms = [{"precision": "fp32"}, {"precision": "fp16"}]
    params = {**RESNET, "mode": "training"}
    runs, pair = compare(bench, 120, workload="pytorch", params=params, compare=arms)
    for run in runs:
        require_capture(bench, run)
        require_layers(bench, run)
        lacking = STEP_PARTS - {kernel["layer"] for kernel in run["kernels"]}
        bench.result.require(not lacking, f"{describe(run['params'])}: no kernel ran in {lacking}")
    bench.result.require(not runs or pair["speedup"]["value"] > 1, "FP16 is not ahead of FP32")


def check_autotune(bench: Bench) -> None:
    arms = bench.possible([{"precision": "fp32"}, {"precision": "tf32", "cudnn": "autotune"}])
    if len(arms) < 2 or not device_for(bench, "pytorch"):
        return
    runs, _ = compare(bench, 90, workload="pytorch", params=CONV, compare=arms)
    for run, wanted in zip(runs, (False, True)):
        require_capture(bench, run)
        what, used = describe(run["params"]), any(k["tensor_core"] for k in run["kernels"])
        bench.result.require(used == wanted, f"{what}: the use of tensor cores is {used}")
        trials = [k["name"] for k in run["kernels"] if k["launches"] % (run["iterations"] or 1)]
        bench.result.require(not trials, f"{what}: not in every iteration: {trials[:1]}")


def check_compiled(bench: Bench) -> None:
    if not device_for(bench, "pytorch") or not has_zoo(bench, "torchvision"):
        return
    arms = [{"compile": False}, {"compile": True}]
    params = {**RESNET, "precision": "fp16"}
    runs, _ = compare(bench, 240, workload="pytorch", params=params, compare=arms)
    for run, wanted in zip(runs, (False, True)):
        require_capture(bench, run)
        require_layers(bench, run)
        what = describe(run["params"])
        generated = any(kernel["name"].startswith("triton_") for kernel in run["kernels"])
        bench.result.require(generated == wanted, f"{what}: generated kernels ran: {generated}")
    timed = not runs or runs[1]["figures"].get("compile_ns", 0) > 0
    bench.result.require(timed, "the time of compiling is missing")


CHECKS = [
    Check("training", "A training step's kernels have their layers", check_training),
    Check("autotune", "TF32 and cuDNN's autotuning are switched by arm", check_autotune),
    Check("compiled", "A compiled model runs generated kernels", check_compiled),
]
