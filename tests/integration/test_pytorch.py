"""The pytorch workload with the real PyTorch, on the CPU."""

import json
import os
import socket
import struct
import subprocess

import pytest

SMALL = {"model": "shufflenet_v2_x0_5", "input": "2x3x64x64"}
DEPTHWISE = {"model": "conv", "groups": "depthwise", "channels": 8, "size": 14}


def run_job(daemon, params, **fields):
    job = {"workload": "pytorch", "params": params, "min_rounds": 3, "max_rounds": 3, **fields}
    job = daemon.run(job, 1800)
    return job, daemon.runs(job)


def layers_of(daemon, run):
    assert run["status"] == "ok", run["reason"]
    return {layer["name"]: layer for layer in daemon.items(f"/runs/{run['id']}/layers")}


def test_mobilenet_channels_last_splits_into_depthwise_and_pointwise(tools):
    arms = [{"layout": "nchw"}, {"layout": "nhwc"}]
    job, runs = run_job(tools, {"model": "mobilenet_v2"}, compare=arms)
    sums = []
    for run in runs:
        layers = layers_of(tools, run)
        kinds = {"depthwise": [], "pointwise": []}
        for layer in layers.values():
            kinds.get(layer["variant"], []).append(layer["mean_ns"])
        assert [len(times) for times in kinds.values()] == [17, 34]
        sums.append({f"{kind}_conv": sum(times) for kind, times in kinds.items()})
        assert run["layer_ns"] == sum(layer["mean_ns"] for layer in layers.values())
        assert sorted(layer["order"] for layer in layers.values()) == list(range(len(layers)))
        first = layers["features.1.conv.0.0"]
        assert (first["shape"], first["precision"]) == ("1x32x112x112,32x1x3x3", "fp32")
        assert first["tactic"].endswith("(nhwc)") == (run["params"]["layout"] == "nhwc")
        assert layers["features.3/add"]["op"] == "elementwise"
        assert layers["classifier.1"]["op"] == "gemm"
        assert (run["schedule"], run["latency_method"]) == ("turns", "host_clock")
        assert run["throughput"] == pytest.approx(1e9 / run["latency_ns"]["median"], rel=1e-3)
        assert run["figures"]["first_inference_ns"] > 0
        assert {"torch", "torchvision", "python"} <= run["environment"].keys()
        assert "channels" not in run["params"]

    [pair] = tools.comparison(job)["pairs"]
    assert pair["evidence"] == "paired" and pair["speedup"]["value"] > 0
    assert all(row["base_names"] == row["test_names"] for row in pair["rows"])
    [pair] = tools.comparison(job, group="operation", metric="layers")["pairs"]
    rows = {row["name"]: row for row in pair["rows"]}
    for kind in ("depthwise_conv", "pointwise_conv"):
        assert [rows[kind]["base_ns"], rows[kind]["test_ns"]] == [side[kind] for side in sums]
    assert {"conv", "norm", "elementwise"} <= rows.keys()


def test_a_training_step_has_backward_passes_and_an_optimiser(tools):
    _, [run] = run_job(tools, {**SMALL, "mode": "training", "sparsity": "2:4"})
    layers = layers_of(tools, run)
    forward, backward = layers["stage2.0.branch1.0"], layers["stage2.0.branch1.0 (backward)"]
    assert forward["op"] == backward["op"] == "depthwise_conv"
    assert "backward" in backward["tactic"] and backward["mean_ns"] > 0
    steps = [forward, layers["(loss)"], backward, layers["(optimizer)"]]
    assert [layer["order"] for layer in steps] == sorted(layer["order"] for layer in steps)
    assert layers["(optimizer)"]["variant"] == "optimizer"
    assert run["sparse_eligible"] > 0 and run["sparse_chosen"] == 0
    assert "run dense kernels" in run["notes"]["sparsity"]


def test_static_against_dynamic_compiles_once_and_for_open_shapes(tools):
    params = {"model": "timm:test_efficientnet", "input": "1x3x32x32", "compile": True}
    _, runs = run_job(tools, params, compare=[{"shape": "static"}, {"shape": "dynamic"}])
    for run in runs:
        layers = layers_of(tools, run)
        assert run["figures"]["compile_ns"] > 0
        assert layers["(model)/(generated code)"]["mean_ns"] > 0
        assert {"depthwise", "pointwise"} <= {layer["variant"] for layer in layers.values()}
    # Inductor passes each open size to its kernels as an argument named ks0, ks1 and so on.
    opened = {}
    for key in (tools.data / "cache").glob("*/cache-key.json"):
        if shape := json.loads(key.read_text()).get("params", {}).get("shape"):
            opened[shape] = any("ks0" in path.read_text() for path in key.parent.rglob("*.cpp"))
    assert opened == {"static": False, "dynamic": True}


def test_a_conv_sweep_names_its_backends_and_goes_on_after_out_of_memory(tools):
    params = {**DEPTHWISE, "batch": 2, "pass": "all"}
    arms = [{"cudnn": "off"}, {"cudnn": "on"}]
    job, runs = run_job(tools, params, sweep={"size": [65536, 14]}, compare=arms)
    assert job["state"] == "succeeded"
    assert [run["status"] for run in runs] == ["out_of_memory"] * 2 + ["ok"] * 2
    assert "allocate" in runs[0]["reason"]
    own, library = runs[2:]
    assert (own["tactic"], library["tactic"]) == ("slow_conv2d", "mkldnn_convolution")
    assert "oneDNN off" in own["notes"]["cudnn"] and "cudnn" not in (library["notes"] or {})
    assert own["params"].items() >= {"layout": "nhwc", "kernel": 3, "cache": "cold"}.items()
    assert own["tflops"] > 0
    layers = layers_of(tools, library)
    assert layers.keys() == {"forward", "backward_data", "backward_weights"}
    assert {layer["op"] for layer in layers.values()} == {"depthwise_conv"}
    table = tools.get("/table", where=f"job={job['id']}", rows="size", columns="cudnn")
    assert "out_of_memory" in json.dumps(table)


@pytest.mark.parametrize(
    ("params", "status", "quote"),
    [
        ({"model": "squeezenet1_1", "input": "1x3x4x4"}, "failed", "Output size is too small"),
        ({**SMALL, "limit_s": 0.05}, "failed", "limit_s"),
        ({**SMALL, "cudnn": "autotune"}, "unsupported", "does not autotune"),
    ],
)
def test_a_failure_is_a_run_that_quotes_pytorch(tools, params, status, quote):
    _, [run] = run_job(tools, params)
    assert run["status"] == status and quote in run["reason"]
    assert "Traceback" not in run["reason"]


class Runner:
    """The runner as the daemon sees it."""

    HEADER = struct.Struct("=2sHI")

    def __init__(self, python, build, first):
        self.channel, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [python, "-B", build / "kernscope-torch", "load", json.dumps(first)],
                preexec_fn=lambda: os.dup2(theirs.fileno(), 3),
                close_fds=False,
            )

    def receive(self):
        size = self.HEADER.unpack(self.channel.recv(self.HEADER.size, socket.MSG_WAITALL))[2]
        return json.loads(self.channel.recv(size, socket.MSG_WAITALL))

    def ask(self, op, **fields):
        text = json.dumps({"op": op, **fields}).encode()
        self.channel.sendall(self.HEADER.pack(b"KS", 2, len(text)) + text)
        return self.receive()


def point(**params):
    conv = {"channels": 8, "out_channels": 8, "groups": 8, "size": 14, "out_size": 14, "kernel": 3}
    conv.update(stride=1, padding=1, dilation=1)
    usual = {"batch": 1, "precision": "fp32", "layout": "nchw", "compile": False, "cudnn": "on"}
    return {
        "params": {**usual, "pass": "forward", "cache": "warm", **params},
        "state": {"gpu": False, "threads": 1, "conv": conv},
    }


def test_one_process_serves_points_until_one_would_leave_something_behind(python, build):
    """Only a fresh process reports a first inference."""
    runner = Runner(python, build, point(cudnn="off"))
    with runner.channel:
        first = runner.receive()
        assert first["tactic"] == "slow_conv2d" and "first_inference_ns" in first["figures"]
        assert len(runner.ask("iterate", warmup=2, iterations=5)["samples_ns"]) == 5
        assert runner.ask("unload") == {}
        assert runner.ask("iterate", iterations=1)["error"] == "invalid"
        second = runner.ask("load", **point())
        assert second["tactic"] == "mkldnn_convolution"
        assert second["figures"] == second["notes"] == {}
        assert runner.ask("load", **point(cudnn="autotune", batch=2))["figures"] == {}
        assert "first_inference_ns" in runner.ask("load", **point(batch=2))["figures"]
    assert runner.process.wait(30) == 0


def test_an_output_that_is_not_finite_is_no_measurement(python, build, tmp_path):
    script = """
import json, sys, torch, session, zoo
layer = torch.nn.Linear(4, 4)
layer.weight.data.fill_(float(sys.argv[1]))
layer.bias.data.zero_()
zoo.build = lambda params: zoo.Model(layer, (zoo.Input("x", (4,)),))
session.report("prepare", json.loads(sys.argv[2]))
"""
    request = point(precision="fp16", mode="inference", sparsity="dense")
    del request["state"]["conv"]

    def report(weight):
        env = {"PYTHONPATH": str(build / "kernscope-torch")}
        command = [python, "-B", "-c", script, weight, json.dumps(request)]
        subprocess.run(command, cwd=tmp_path, env=env, check=True)
        return json.loads((tmp_path / "report.json").read_text())

    assert "NaN or infinite" in report("1e6")["message"]
    assert "vanishes in fp16" in report("1e-7")["notes"]["output"]


def test_the_transposed_convolution_computes_both_backward_passes(python, build):
    script = """
import itertools, json, sys, torch, convolution, device
request = json.loads(sys.argv[1])
cpu = device.Device(request["params"], request["state"])
for kernel, stride, dilation, size in itertools.product((1, 3, 5), (1, 2, 3), (1, 2), (10, 11)):
    conv = request["state"]["conv"]
    conv.update(kernel=kernel, stride=stride, dilation=dilation, size=size)
    conv["out_size"] = (size + 1 - dilation * (kernel - 1)) // stride + 1
    work = convolution.Convolution(cpu, request["params"], conv)
    for name in convolution.PASSES[1:]:
        results = [getattr(work, way + name)(*work.current) for way in ("", "cudnn_")]
        torch.testing.assert_close(*results)
"""
    command = [python, "-B", "-c", script, json.dumps(point(**{"pass": "all"}))]
    subprocess.run(command, env={"PYTHONPATH": str(build / "kernscope-torch")}, check=True)
