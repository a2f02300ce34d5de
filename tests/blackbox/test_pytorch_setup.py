"""The pytorch workload without PyTorch: its parameters, its survey, and a broken PyTorch."""

import sys

import pytest

from jobs import post

MODEL = {"model": "resnet18"}


@pytest.mark.parametrize(
    ("params", "remedy"),
    [
        ({"model": "weights/net.onnx"}, "onnxruntime"),
        ({**MODEL, "kernel": 3}, "only for model=conv"),
        ({**MODEL, "cache": "warm"}, "only for model=conv"),
        ({**MODEL, "shape": "dynamic"}, "compile=true"),
        ({"model": "conv", "mode": "training"}, "pass=all"),
        ({"model": "conv", "input": "1x3x8x8"}, "channels and size"),
        ({"model": "conv", "groups": 7}, "multiple of groups"),
    ],
)
def test_a_contradiction_is_refused_with_its_remedy(cpu, params, remedy):
    reply = post(cpu, {"workload": "pytorch", "params": params})
    assert reply.status in (400, 422) and remedy in reply.json()["detail"]


def with_torch(lab, version, body="", cuda=None):
    """Flags and variables for a daemon whose Python has, in PYTHONPATH, a package of that name."""
    package = lab.folder / "packages/torch"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text(body)
    stated = f"__version__ = {version!r}\ncuda: Optional[str] = {cuda!r}\nhip = None\n"
    (package / "version.py").write_text(stated)
    return ["--python", sys.executable], {"PYTHONPATH": str(package.parent)}


def only_run(daemon, params=MODEL, device="cpu"):
    [run] = daemon.runs(daemon.run({"workload": "pytorch", "params": params, "device": device}))
    return run


def test_only_a_convolution_has_the_conv_workloads_defaults(lab):
    daemon = lab.start("--python", lab.folder / "absent")
    model, conv = only_run(daemon), only_run(daemon, {"model": "conv"})
    assert model["status"] == "unsupported" and "absent" in model["reason"]
    [workload] = [each for each in daemon.items("/workloads") if each["name"] == "conv"]
    defaults = {row["name"]: row["default"] for row in workload["params"] if "default" in row}
    del defaults["tactic"]
    assert conv["params"].items() >= defaults.items()
    assert model["params"].keys() & defaults.keys() == {"batch", "layout", "precision"}
    assert model["params"]["layout"] == "nchw"


def test_an_old_pytorch_is_refused(lab):
    flags, env = with_torch(lab, "1.13.1")
    assert "1.13.1, but 2.1 or later" in only_run(lab.start(*flags, env=env))["reason"]


def test_a_build_for_the_cpu_is_not_imported_and_supports_no_gpu(lab):
    flags, env = with_torch(lab, "2.4.0+cpu", "raise OSError('libgomp.so.1: wrong ELF class')")
    daemon = lab.serve("--library-path", lab.standins, *flags, env=env)
    on_gpu, on_cpu = only_run(daemon, device="gpu:0"), only_run(daemon)
    assert on_gpu["status"] == "unsupported"
    assert "2.4.0+cpu was built without CUDA" in on_gpu["reason"]
    assert on_cpu["status"] == "failed"
    assert on_cpu["reason"].endswith("OSError: libgomp.so.1: wrong ELF class")
    assert only_run(daemon, {**MODEL, "precision": "int8"})["status"] == "unsupported"


@pytest.mark.parametrize("end", ["time.sleep(600)", "os.abort()"])
def test_a_pytorch_that_hangs_or_crashes_is_quoted(lab, end):
    body = f"import os, sys, time\nprint('waiting for a lock', file=sys.stderr, flush=True)\n{end}"
    flags, env = with_torch(lab, "2.4.0", body)
    run = only_run(lab.start(*flags, env=env), {**MODEL, "limit_s": 3})
    assert run["status"] == "failed" and "waiting for a lock" in run["reason"]
