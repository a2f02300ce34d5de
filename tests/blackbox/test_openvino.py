"""The openvino workload on GPUs and with the C++ tool, against tests/standins/openvino."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from contract import assert_adds_up, assert_refused, assert_unmeasured
from harness import API

STANDIN = Path(__file__).parents[1] / "standins/openvino"
PACKAGE = """
class Core:
    def get_property(self, device, key):
        return {
            "FULL_DEVICE_NAME": "Stand-in Graphics (iGPU)",
            "DEVICE_ARCHITECTURE": "GPU: vendor=0x8086 arch=v12.3.0",
            "GPU_DEVICE_TOTAL_MEM_SIZE": 1 << 33,
        }[key]
"""


class Tool:
    """An installation in the lab's folder, with the models beside it."""

    def __init__(self, lab, flavour, devices):
        self.lab, self.folder = lab, lab.folder / "openvino"
        self.folder.mkdir()
        self.config = {"flavour": flavour, "devices": devices}
        self.set()
        code = f"import benchmark_app as b; b.main(b.Path({str(self.folder)!r}))"
        self.script("benchmark_app", STANDIN, "-c", code)

    def script(self, name, modules, *words):
        command = shlex.join(["env", f"PYTHONPATH={modules}", sys.executable, "-BS", *words])
        (self.folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (self.folder / name).chmod(0o755)

    def add_python(self, version):
        (self.folder / "openvino.py").write_text(PACKAGE)
        (self.folder / "openvino-0.dist-info").mkdir()
        (self.folder / "openvino-0.dist-info/METADATA").write_text(f"Version: {version}\n")
        self.script("python", self.folder)

    def set(self, **changes):
        (self.folder / "config.json").write_text(json.dumps(self.config | changes))
        (self.folder / "calls").write_text("")

    def calls(self):
        return [json.loads(line) for line in (self.folder / "calls").read_text().splitlines()]

    def start(self):
        places = ["--benchmark-app", self.folder / "benchmark_app", "--model-dirs", self.folder]
        self.daemon = self.lab.serve(*places, "--library-path", self.folder)
        return self

    def intel(self):
        return [each for each in self.daemon.items("/devices") if each["kind"] == "intel"]

    def model(self, **inputs):
        """Each input is a type and a shape. The loop's own parameter is none of the model's."""
        layers = "".join(
            f'<layer name="{name}" type="Parameter"><data shape="{shape}" element_type="{kind}"/>'
            "</layer>"
            for name, (kind, shape) in (inputs or {"x": ("f32", "?,3,8,8")}).items()
        )
        inner = '<layer name="i" type="Parameter"><data shape="?" element_type="i64"/></layer>'
        loop = f'<layer name="loop" type="Loop"><body><layers>{inner}</layers></body></layer>'
        (self.folder / "model.xml").write_text(f"<net><layers>{loop}{layers}</layers></net>")
        return str(self.folder / "model.xml")

    def run(self, inputs=None, compare=None, **params):
        params["model"] = self.model(**inputs or {})
        job = {"workload": "openvino", "device": "intel:0", "params": params, "max_rounds": 3}
        self.ended = self.daemon.run(job | ({"compare": compare} if compare else {}))
        runs = self.daemon.runs(self.ended)
        return runs if compare else runs[0]


@pytest.fixture(scope="module")
def installed(shared_lab):
    tool = Tool(shared_lab, "c++", ["CPU", "GPU.0", "GPU.1", "GPU.1.0", "NPU"])
    library = tool.folder / "libopenvino_c.so.2440"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, STANDIN / "library.c"], check=True)
    return tool.start()


@pytest.fixture
def tool(installed):
    installed.set()
    return installed


def option(run, name):
    words = shlex.split(run["command"])
    return words[words.index(name) + 1] if name in words else None


def test_only_intels_gpus_are_listed(tool):
    (device,) = tool.intel()
    assert (device["name"], device["model"]) == ("intel:0", "Stand-in Arc (dGPU)")
    assert (device["available"], device["memory_bytes"]) == (True, 16225243136)
    assert device["uuid"].endswith("-8680a056080000000300000000000000")
    wanted = {"openvino_device": "GPU.1", "architecture": "v12.55.8", "execution_units": 512}
    assert device["environment"].items() >= wanted.items()
    assert "precision=bf16" in device["workloads"]["openvino"]["unsupported"]
    assert not device["workloads"]["gemm"]["available"]


@pytest.mark.parametrize(
    ("flavour", "static_ns", "resolution_ns"), [("c++", 2012340, 10), ("python", 2010000, 10000)]
)
def test_static_against_dynamic(tool, flavour, static_ns, resolution_ns):
    tool.set(flavour=flavour)
    static, dynamic = tool.run(compare=[{}, {"shape": "dynamic"}], precision="fp16")
    assert (static["latency_ns"]["median"], static["resolution_ns"]) == (static_ns, resolution_ns)
    assert (option(static, "-shape"), option(static, "-data_shape")) == ("[1,3,8,8]", None)
    assert (option(dynamic, "-shape"), option(dynamic, "-data_shape")) == (None, "[1,3,8,8]")
    assert (option(static, "-t"), option(dynamic, "-t")) == (None, "5")
    assert (option(static, "-d"), option(static, "-nthreads")) == ("GPU.1", None)
    assert "counters" not in static["command"].replace("no_counters", "")
    assert all(call["types"] == ["f32"] and not call["telemetry"] for call in tool.calls())
    times = {"read_ns": 12500000, "compile_ns": 1027400000, "first_inference_ns": 109960000}
    assert static["figures"] == times
    assert static["environment"]["openvino"].startswith("2024.")

    layer, _ = tool.daemon.part(static, "layers")
    assert (layer["name"], layer["tactic"]) == ("fc<1>", "fully_connected_gpu_bf_tiled__f16")
    assert (layer["sources"], layer["shape"]) == ("fc<1>\nadd", "1x3x8x8")
    assert (layer["precision"], layer["op"]) == ("fp16", "gemm")
    (pair,) = tool.daemon.comparison(tool.ended)["pairs"]
    assert (pair["verdict"], round(pair["speedup"]["value"], 1)) == ("faster", 3.9)
    assert_adds_up(pair)


def test_parallel_requests_count_items_and_dilute_the_cold_ones(tool):
    run = tool.run(requests=4, batch=8)
    assert [option(run, name) for name in ("-api", "-nireq", "-nstreams")] == ["async", "4", "4"]
    assert option(run, "-infer_precision") == "f32"
    latency_ns = run["latency_ns"]["median"]
    assert run["throughput"] == pytest.approx(4 * 8 * 1e9 / latency_ns, rel=1e-3)
    cold_ns = run["figures"]["first_inference_ns"] - latency_ns
    assert int(option(run, "-niter")) / 4 * latency_ns > 30 * cold_ns


@pytest.mark.parametrize("flavour", ["c++", "python"])
def test_text_inputs_are_valid_whatever_their_names(tool, flavour):
    tool.set(flavour=flavour)
    inputs = {"in/token_ids": ("i64", "?,1..512"), "attention_mask": ("u8", "?,1..512")}
    inputs |= {"token_type_ids": ("i32", "?,1..512"), "step": ("i64", "1"), "z": ("f32", "?,4")}
    run = tool.run(inputs, batch=2, sequence=64, shape="dynamic")
    assert (run["status"], run["params"]["sequence"]) == ("ok", 64), run["reason"]
    assert "step" not in option(run, "-data_shape")
    values = tool.calls()[-1]["values"]
    tokens, reals = values.pop("in/token_ids"), values.pop("z")
    assert -1 <= reals[0] < reals[-1] <= 1
    assert 0 <= tokens[0] < tokens[-1] < 100
    assert values == {"attention_mask": [1], "token_type_ids": [0], "step": [1]}


def test_a_fixed_model_is_opened_or_the_run_says_why_not(tool):
    fixed = {"x": ("f32", "1,16")}
    run = tool.run(fixed, shape="dynamic", batch=2)
    assert (option(run, "-shape"), option(run, "-data_shape")) == ("[?,16]", "[2,16]")
    assert "first of each input was opened" in run["notes"]["shape"]
    tool.set(flavour="python-2023.0")
    assert_unmeasured(tool.run(fixed, shape="dynamic"), "unsupported", "async API only")


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("fills", "unsupported", "filling of inputs would be timed"),
        ("fp16", "unsupported", '"fc<1>" in fp16, not fp32'),
        ("shape", "unsupported", "ran inputs of 9x9"),
        ("memory", "out_of_memory", "says: [GPU] clEnqueueNDRangeKernel"),
        ("crash", "failed", "Abort was called"),
        ("hang", "failed", "waiting for the device"),
    ],
)
def test_what_goes_wrong_is_the_runs_reason(tool, fault, status, words):
    tool.set(flavour="python", fault=fault)
    run = tool.run(**({"limit_s": 3} if fault == "hang" else {}))
    assert_unmeasured(run, status, words)
    assert "main.py" not in run["reason"]


def test_what_cannot_be_asked_for_starts_nothing(tool):
    assert_unmeasured(tool.run(precision="bf16"), "unsupported", "only on the CPU")
    assert_unmeasured(tool.run(precision="tf32"), "unsupported", "tf32")
    flag = {"-cdir": ("f32", "1,8"), "b": ("f32", "1,8")}
    assert_unmeasured(tool.run(flag), "unsupported", "-cdir")
    job = {"workload": "openvino", "params": {"model": "resnet50", "precision": "int8"}}
    reply = tool.daemon.request("POST", f"{API}/jobs", json.dumps(job).encode())
    assert_refused(reply, 400, "quantised")
    assert tool.calls() == []


def test_a_wheel_is_asked_through_its_python(lab):
    tool = Tool(lab, "python", ["CPU", "GPU"])
    tool.add_python("2024.1.0")
    (device,) = tool.start().intel()
    assert (device["model"], device["memory_bytes"]) == ("Stand-in Graphics (iGPU)", 1 << 33)
    run = tool.run()
    assert (run["status"], run["device_uuid"], option(run, "-d")) == ("ok", device["uuid"], "GPU")


@pytest.mark.parametrize("words", ["2022.3.0 is too old", "No such file"])
def test_a_missing_or_old_tool_says_so(lab, words):
    tool = Tool(lab, "python", ["CPU", "GPU"])
    tool.add_python("2022.3.0")
    if "old" not in words:
        (tool.folder / "benchmark_app").unlink()
    assert tool.start().intel() == []
    job = {"workload": "openvino", "device": "cpu", "params": {"model": tool.model()}}
    (run,) = tool.daemon.runs(tool.daemon.run(job))
    assert_unmeasured(run, "unsupported", words)
