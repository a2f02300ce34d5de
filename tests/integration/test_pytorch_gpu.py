"""The runner's GPU branch: the real PyTorch and NVTX, the tracer, and tests/standins/torch_cuda."""

import subprocess
import time
from pathlib import Path

import pytest
from test_pytorch import DEPTHWISE, SMALL, layers_of, run_job

import gpu_check
import gpu_checks_modes
from gpu_checks import Bench

MOCK = Path(__file__).parents[1] / "standins/torch_cuda"
PASSES = ["backward_data", "backward_weights", "forward"]


@pytest.fixture(scope="module")
def gpu(shared_lab, python):
    lab, asked = shared_lab, "import importlib.metadata as m; print(m.requires('torch'))"
    if b"cu" not in subprocess.run([python, "-c", asked], capture_output=True).stdout:
        pytest.skip("this PyTorch was built without CUDA, and so without NVTX")
    lab.configure()
    (lab.model / "libraries").symlink_to(lab.standins)
    return lab.serve(
        "--library-path", lab.standins, "--python", python, env={"PYTHONPATH": str(MOCK)}
    )


def test_modules_tell_what_kernels_names_do_not(gpu):
    _, [run] = run_job(gpu, {**SMALL, "mode": "training", "precision": "bf16"}, device="gpu:0")
    layers = layers_of(gpu, run)
    assert run["capture"] == "complete" and run["layer_ns"] is None
    for name in ("stage2.0.branch1.0", "stage2.0.branch1.0 (backward)"):
        assert layers[name]["calls"] >= run["iterations"] >= 3
        assert (layers[name]["type"], layers[name]["precision"]) == ("DepthwiseConv2d", "bf16")
    [pair] = gpu.get("/compare", base=run["id"], test=run["id"], group="operation")["pairs"]
    times = {row["name"]: row["base_ns"] for row in pair["rows"]}
    # Each convolution has one kernel of 4 us forward, and one backward.
    for kind, count in (("depthwise_conv", 19), ("pointwise_conv", 36), ("conv", 1)):
        assert times[kind] == pytest.approx(2 * 4000 * count, rel=0.01)
    assert times["optimizer"] > 0 and "unknown" not in times


def test_pruned_linear_layers_run_sparse_kernels_and_the_rest_say_why_not(gpu):
    params = {"model": "timm:test_vit", "precision": "fp16", "sparsity": "2:4"}
    _, [run] = run_job(gpu, {**params, "input": "1x3x32x32"}, device="gpu:0")
    layers = layers_of(gpu, run)
    assert run["sparse_chosen"] == run["sparse_eligible"] - 1 > 0
    assert layers["blocks.0.mlp.fc1"]["sparse_chosen"] and not layers["head"]["sparse_chosen"]
    assert "1000" in run["notes"]["sparsity"]
    kernels = gpu.items(f"/runs/{run['id']}/kernels")
    sparse = {kernel["layer"] for kernel in kernels if kernel["sparse"]}
    assert sparse == {name for name, layer in layers.items() if layer["sparse_chosen"]}


def test_cudnn_on_never_times_pytorchs_own_depthwise_kernel(gpu):
    params = {**DEPTHWISE, "layout": "nchw", "cache": "warm", "pass": "all", "stride": 2}
    arms = [{"cudnn": "off"}, {}, {"size": 65536}]
    _, (own, forced, huge) = run_job(gpu, params, compare=arms, device="gpu:0")
    assert (own["tactic"], forced["tactic"]) == ("conv_depthwise2d", "cudnn_convolution")
    assert "called directly" in forced["notes"]["cudnn"]
    for run in (own, forced):
        kernels = gpu.part(run, "kernels")
        assert sorted(kernel["layer"] for kernel in kernels) == PASSES
        assert {"depthwise2d" in kernel["name"] for kernel in kernels} == {run is own}
    assert huge["status"] == "out_of_memory" and "CUDA out of memory" in huge["reason"]


@pytest.mark.parametrize("name", ["training", "autotune"])
def test_gpu_check_finds_no_fault_in_a_mode(gpu, monkeypatch, name):
    """The mock computes on the CPU, so the problems are small and their speeds mean nothing."""
    monkeypatch.setattr(gpu_checks_modes, "RESNET", {"model": "resnet18", "input": "2x3x32x32"})
    monkeypatch.setattr(gpu_checks_modes, "CONV", {"model": "conv", "size": 8, "cache": "warm"})
    bench = Bench(gpu, "gpu:0", time.monotonic() + 300, [], {})
    result = gpu_check.run_check(bench, gpu_check.CHECKS[name])
    assert result.rows and set(result.failures) <= {"FP16 is not ahead of FP32"}
