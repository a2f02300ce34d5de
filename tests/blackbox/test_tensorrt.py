"""The workload tensorrt, against the stand-in trtexec on the stand-in GPU."""

import json
import os
import sys
from pathlib import Path

import pytest

import onnxfiles as onnx
from contract import assert_refused, codes
from jobs import post
from rig import replace_text

STANDIN = Path(__file__).resolve().parents[1] / "standins" / "trtexec"


def network(channels=(64, 256, 32), kind="fp32", pruned=False, quantised=None):
    """A convolution for each number of input channels."""
    nodes = [
        onnx.node("Conv", [f"x{at}", f"w{at}"], [f"x{at + 1}"], f"conv{at}")
        for at in range(len(channels))
    ]
    tensors = []
    for at, count in enumerate(channels):
        one = (b"\x00\x3c" if kind == "fp16" else b"\x00\x00\x80\x3f") * 2
        data = (one + (bytes(len(one)) if pruned else one)) * count
        head = onnx.field(1, 4, count, 1, 1) + onnx.field(2, onnx.TYPES[kind])
        tensors.append(head + onnx.field(8, f"w{at}") + onnx.field(9, data))
    if quantised:
        nodes.append(onnx.node("QuantizeLinear", ["x0", "scale"], ["q"], "quantise"))
    ends = [[onnx.value(f"x{at}", ["batch", 64, 8, 8], kind)] for at in (0, len(channels))]
    return onnx.model(onnx.graph(nodes, *ends, tensors))


MODELS = {
    "net": network(),
    "half": network(kind="fp16"),
    "pruned": network(pruned=True),
    "quantised": network(quantised=True),
    "text": onnx.text(),
    "fixed": onnx.image((2, 3, 8, 8)),
    "sizes": onnx.image((1, 3, "height", "width"), name="in:0"),
    "comma": onnx.image(name="a,--plugins=b"),
}


class Trtexec:
    """An archive's layout, with the stand-in as its program, and a folder of models."""

    def __init__(self, lab):
        self.lab, self.root = lab, lab.folder / "TensorRT"
        self.program, self.models = self.root / "bin" / "trtexec", lab.folder / "models"
        for name, content in MODELS.items():
            onnx.write(self.models / f"{name}.onnx", content)
        # Imported, it is compiled only once.
        start = f"#!{sys.executable} -IS\nimport sys\nsys.path.insert(0, {str(self.root)!r})\n"
        files = {
            "bin/trtexec": f"{start}import trtexec\nsys.exit(trtexec.main())\n".encode(),
            "lib/libnvinfer.so.10": b"",
        }
        files |= {path.name: path.read_bytes() for path in STANDIN.glob("*.py")}
        onnx.write(self.root / "README", b"", files)
        self.program.chmod(0o755)
        self.configure()

    def start(self, *flags, **gpu):
        self.daemon = self.lab.start_gpu("--model-dirs", self.models, *flags, **gpu)
        return self.daemon

    def configure(self, **settings):
        replace_text(self.lab.model / "trtexec", "".join(f"{k}={v}\n" for k, v in settings.items()))
        replace_text(self.lab.model / "trtexec.calls", "")

    def calls(self, flag):
        lines = (self.lab.model / "trtexec.calls").read_text().splitlines()
        calls = [json.loads(line) for line in lines]
        return [call for call in calls if any(word.startswith(flag) for word in call["flags"])]

    def flags(self, flag):
        """Of the last call that has it, less those that name files."""
        named = ("--onnx", "--saveEngine", "--loadEngine", "--export")
        return {word for word in self.calls(flag)[-1]["flags"] if not word.startswith(named)}

    def job(self, model="net", fields=None, **params):
        path = self.models / f"{model}.onnx"
        params = {"model": str(path) if path.exists() else model, **params}
        brief = {"min_rounds": 3, "max_rounds": 3, "energy": False}
        return {"workload": "tensorrt", "params": params, **brief, **(fields or {})}

    def run(self, model="net", **params):
        (run,) = self.daemon.runs(self.daemon.run(self.job(model, **params)))
        return {**run, "notes": run["notes"] or {}}

    def part(self, run, name):
        return self.daemon.items(f"/runs/{run['id']}/{name}")


@pytest.fixture(scope="module")
def installed(shared_lab):
    trtexec = Trtexec(shared_lab)
    shared_lab.env["NVIDIA_TF32_OVERRIDE"] = "0"
    shared_lab.worker_flags[-1] += ",NVIDIA_TF32_OVERRIDE"
    trtexec.start("--trtexec", trtexec.program)
    return trtexec


@pytest.fixture
def trt(installed):
    installed.configure()
    return installed


def finding(findings, code):
    (found,) = [each for each in findings if each["code"] == code]
    return found


OLD = {"--noDataTransfers", "--useSpinWait"}


@pytest.mark.parametrize(
    ("version", "model", "typing", "defaults"),
    [
        ("8.6.1", "net", {"--fp16"}, OLD),
        ("10.16.1", "net", {"--fp16"}, OLD),
        ("11.1.0", "half", set(), {"--noCudaGraph"}),
    ],
)
def test_each_version_times_the_same_region(trt, version, model, typing, defaults):
    trt.configure(version=version)
    run = trt.run(model, precision="fp16", batch=2)
    assert run["status"] == "ok", run["reason"]
    shapes = "--shapes=x0:2x64x8x8"
    logged = {"--skipInference", "--verbose", "--profilingVerbosity=detailed"}
    assert trt.flags("--onnx") == {shapes, *typing, *logged}
    timed = {flag for flag in trt.flags("--exportTimes") if not flag.startswith("--duration=")}
    pace = {"--exposeDMA", "--warmUp=200", "--iterations=10"}
    assert timed == {shapes, "--loadInputs=x0:input0.bin", *pace, *defaults}
    assert run["environment"]["tensorrt"] == version
    assert (run["latency_method"], run["round_count"]) == ("gpu_compute", 3)
    assert run["latency_ns"]["median"] == pytest.approx(102_000, rel=0.01)
    assert run["throughput"] == pytest.approx(2 / 102e-6, rel=0.01)
    assert (run["figures"]["compile_ns"], run["figures"]["read_ns"]) == (
        12_500_000_000,
        125_000_000,
    )

    layers = trt.part(run, "layers")
    assert {(each["name"], each["mean_ns"], each["precision"]) for each in layers} == {
        (f"conv{at}", 32_000, "fp16") for at in range(3)
    }
    # Neither the warm-up nor the upload of the weights is among the kernels.
    assert (run["capture"], run["launches"]) == ("complete", 3 * run["iterations"])
    assert run["kernel_ns"] / run["iterations"] == pytest.approx(run["layer_ns"], rel=0.01)
    kernels = {(each["layer"], each["name"]) for each in trt.part(run, "kernels")}
    assert kernels == {(each["name"], each["tactic"]) for each in layers}
    assert len(trt.part(run, "tactics")) == 6


def test_sparsity_is_explained_from_cached_engines_too(trt):
    arms = [{"sparsity": "dense"}, {"sparsity": "2:4"}]
    job = trt.job("pruned", {"compare": arms}, precision="fp16")
    for cached in (0, 1):
        trt.configure()
        done = trt.daemon.run(job)
        assert len(trt.calls("--onnx")) == 2 - 2 * cached
        dense, sparse = trt.daemon.runs(done)
        assert (dense["sparse_eligible"], sparse["sparse_eligible"]) == (None, 3)
        assert sparse["figures"]["cached_builds"] == cached
        assert sparse["figures"]["compile_ns"] == 12_500_000_000
        (pair,) = trt.daemon.comparison(done)["pairs"]
        assert pair["speedup"]["value"] == pytest.approx(54 / 50, rel=0.01)
        assert "tactic_changed" in codes(pair)
        facts = finding(pair["findings"], "feature_not_used")["evidence"]["sparsity"]
        assert (facts["eligible"], facts["chosen"], facts["executed"]) == (3, 1, 1)
        assert facts["gain_ceiling"] == pytest.approx(1 + 12 / 44, rel=0.01)
        assert {
            c["layer"]: (c["dense"]["time_ns"], c["sparse"]["time_ns"]) for c in facts["candidates"]
        } == {
            "conv0": (16_000, 20_000),
            "conv1": (16_000, 12_000),
            "conv2": (16_000, 20_000),
        }


@pytest.mark.parametrize(
    ("version", "model", "params", "flags"),
    [
        (
            "10.3.0",
            "net",
            {"optimization_level": 0, "workspace_mb": 64},
            "--noTF32 --builderOptimizationLevel=0 --memPoolSize=workspace:64",
        ),
        ("10.3.0", "net", {"precision": "tf32"}, ""),
        ("9.3.0", "net", {"precision": "bf16", "sparsity": "forced"}, "--bf16 --sparsity=force"),
        ("8.6.1", "net", {"precision": "int8"}, "--int8 --fp16"),
        ("11.0.0", "quantised", {"precision": "int8"}, ""),
    ],
)
def test_parameters_become_build_flags(trt, version, model, params, flags):
    trt.configure(version=version)
    run = trt.run(model, **params)
    assert run["status"] == "ok", run["reason"]
    usual = {
        "--skipInference",
        "--verbose",
        "--profilingVerbosity=detailed",
        "--shapes=x0:1x64x8x8",
    }
    assert trt.flags("--onnx") - usual == set(flags.split())
    assert ("precision" in run["notes"]) == ("--int8" in flags)


@pytest.mark.parametrize(
    ("version", "model", "params", "least", "usual", "most"),
    [
        ("8.6.1", "text", {"batch": 2, "sequence": 384}, "1x1", "2x384", "4x512"),
        ("10.3.0", "text", {"min_sequence": 8, "max_batch": 32}, "1x8", "1x128", "32x256"),
        (
            "10.3.0",
            "sizes",
            {"input": "1x3x8x8", "max_input": "1x3x9x16"},
            "1x3x8x8",
            "1x3x8x8",
            "1x3x9x16",
        ),
    ],
)
def test_a_dynamic_engine_is_timed_at_its_usual_shape(
    trt, version, model, params, least, usual, most
):
    trt.configure(version=version)
    run = trt.run(model, shape="dynamic", **params)
    assert run["status"] == "ok", run["reason"]

    def listed(flag, dims):
        names = ["input_ids", "attention_mask"] if model == "text" else ["in:0"]
        return f"--{flag}=" + ",".join(f"{name}:{dims}" for name in names)

    ends = {listed("minShapes", least), listed("optShapes", usual), listed("maxShapes", most)}
    assert ends <= trt.flags("--onnx")
    assert listed("shapes", usual) in trt.flags("--exportTimes")
    assert most in run["notes"]["shape"]


def test_a_fixed_model_gets_no_shapes_and_gives_its_batch(trt):
    run = trt.run("fixed")
    assert (run["status"], run["params"]["batch"]) == ("ok", 2)
    assert not trt.calls("--shapes")
    assert run["throughput"] == pytest.approx(2e9 / run["latency_ns"]["median"], rel=0.01)


def test_streams_and_graphs_are_timed_but_not_traced(trt):
    trt.configure(version="8.6.1")
    run = trt.run(batch=3, requests=2, cuda_graph=True)
    assert {"--infStreams=2", "--useCudaGraph"} <= trt.flags("--exportTimes")
    assert run["throughput"] == pytest.approx(2 * 3e9 / run["latency_ns"]["median"], rel=0.01)
    assert (run["launches"], run["idle_ns"]) == (3 * run["iterations"], None)
    assert {"requests", "kernels"} <= run["notes"].keys()


def test_kernels_without_their_inferences_are_left_out(trt):
    trt.configure(range="")
    run = trt.run()
    assert (run["status"], run["kernel_ns"], run["layer_ns"]) == ("ok", None, 192_000)
    assert "marked 0 inferences" in run["notes"]["capture"]
    assert trt.part(run, "kernels") == []


def test_a_plan_of_regions_still_gives_layers_and_tactics(trt):
    onnx.write(trt.models / "deep.onnx", network([8] * 40))
    trt.configure(regions=1)
    run = trt.run("deep", precision="fp16", sparsity="forced")
    assert (run["layer_ns"], run["sparse_eligible"]) == (40 * 16_000, 40)
    assert sum(each["time_ns"] is not None for each in trt.part(run, "tactics")) == 120
    assert run["figures"]["compile_ns"] == 12_500_000_000


def test_a_stale_engine_is_built_again_once(trt):
    trt.run(batch=5)
    for builds in (1, 0):
        trt.configure(epoch=1)
        run = trt.run(batch=5)
        assert (run["status"], len(trt.calls("--onnx"))) == ("ok", builds)
        assert ("Version tag does not match" in run["notes"].get("rebuilt", "")) == builds


def test_builds_expose_a_builder_that_varies(trt):
    trt.configure(varies=1)
    arms = [{"sparsity": "dense"}, {"sparsity": "forced"}, {"precision": "int8"}]
    fields = {"compare": arms, "min_rounds": 8, "max_rounds": 8}
    done = trt.daemon.run(trt.job("net", fields, precision="fp16", batch=6, builds=2))
    run = trt.daemon.runs(done)[0]
    assert [each["build"] for each in trt.part(run, "rounds")] == [0, 1] * 4
    figures = [run["figures"][name] for name in ("builds", "distinct_builds", "layers_that_vary")]
    assert figures == [2, 2, 1]
    assert "conv0 (2 tactics, 48" in run["notes"]["builds"]
    builds = finding(run["findings"], "builder_varies")["evidence"]["builds"]
    assert [each["latency_ns"] for each in builds] == pytest.approx([294_000, 342_000], rel=0.01)
    near, far = (
        finding(pair["findings"], "builder_varies") for pair in trt.daemon.comparison(done)["pairs"]
    )
    assert (near["evidence"]["within_spread"], far["evidence"]["within_spread"]) == (True, False)
    assert "is within the spread between builds" in near["message"]
    # The rounds agree closely on a gain that other builds need not have.
    pairs = trt.daemon.comparison(done)["pairs"]
    assert [pair["verdict"] for pair in pairs] == ["undecided", "faster"]
    assert "unstable" not in codes(run)


def test_builds_that_agree_raise_no_finding(trt):
    run = trt.run(batch=7, builds=3)
    assert len(trt.calls("--onnx")) == 3
    assert (run["figures"]["distinct_builds"], run["figures"]["layers_that_vary"]) == (1, 0)
    assert "builder_varies" not in codes(run)


@pytest.mark.parametrize(
    ("fault", "params", "status", "quote"),
    [
        ("parse", {}, "failed", '[6] creator && "Plugin not found"'),
        ("shape", {}, "failed", "x0: dimensions of the profile do not fit the network)"),
        ("library", {}, "failed", "Unable to open library: libnvinfer_plugin.so"),
        ("build_memory", {}, "out_of_memory", "Cuda Runtime (out of memory)"),
        ("hang", {"limit_s": 2}, "failed", "Waiting for the compiler"),
        ("run_memory", {"batch": 9}, "out_of_memory", "Cuda failure: out of memory"),
        ("crash", {"batch": 10}, "failed", "Cask (an illegal memory access)"),
        ("graph", {"batch": 11, "cuda_graph": True}, "unsupported", "use cuda_graph=false"),
    ],
)
def test_a_failure_quotes_its_cause(trt, fault, params, status, quote):
    trt.configure(fault=fault)
    run = trt.run(**{"batch": 8, **params})
    assert run["status"] == status
    assert run["reason"].endswith(quote)
    assert "&&&&" not in run["reason"]


def test_a_hang_at_the_jobs_time_limit_is_still_a_run_that_quotes_it(trt):
    trt.configure(fault="hang")
    fields = {"timeout_s": 8, "compare": [{}, {"precision": "fp16"}]}
    job = trt.daemon.run(trt.job("net", fields, batch=13))
    first, second = trt.daemon.runs(job)
    assert (job["state"], first["status"], second["status"]) == ("failed",) * 3
    assert "timeout_s" in first["reason"]
    assert "timeout_s" in second["reason"]
    assert first["reason"].endswith("Waiting for the compiler")


def test_two_gpus_each_build_for_their_share_of_the_batch(lab):
    own = Trtexec(lab)
    daemon = own.start("--trtexec", own.program, gpus=2)
    job = own.job("net", {"devices": ["gpu:0", "gpu:1"]}, batch=5)
    (run,) = daemon.measure({key: job[key] for key in job.keys() - {"device"}})
    parts = run["devices"].values()
    assert [part["batch"] for part in parts] == [3, 2]
    assert run["throughput"] == pytest.approx(sum(part["throughput"] for part in parts))
    assert run["latency_ns"]["median"] == max(part["latency_ns"] for part in parts)
    assert (run["params"]["batch"], len(own.calls("--onnx"))) == (5, 2)
    assert len(daemon.part(run, "layers")) == 3


def test_what_was_survived_is_no_failure(trt):
    trt.configure(fault="tactic_memory")
    assert trt.run(batch=12)["status"] == "ok"
    trt.configure(fault="profile")
    run = trt.run(batch=12)
    assert (run["status"], run["layer_ns"], len(trt.part(run, "tactics"))) == ("ok", None, 6)
    assert "the profiler gave up" in " ".join(run["notes"].values())


@pytest.mark.parametrize(
    ("version", "model", "params", "reason"),
    [
        ("8.5.3", "net", {}, "8.6 or later"),
        ("8.6.1", "net", {"precision": "bf16"}, "has no --bf16"),
        ("11.1.0", "net", {"precision": "fp16"}, "only in its own types"),
        ("11.1.0", "net", {"precision": "int8"}, "QuantizeLinear"),
        ("11.1.0", "resnet50", {"precision": "int8"}, "QuantizeLinear"),
        ("10.3.0", "net", {"precision": "fp8"}, "QuantizeLinear"),
        ("10.3.0", "half", {}, "use precision=fp16"),
        ("10.3.0", "quantised", {"precision": "fp16"}, "is quantised"),
        ("10.3.0", "quantised", {"precision": "fp8"}, "quantised to int8, not fp8"),
        ("10.3.0", "fixed", {"shape": "dynamic"}, "fixes all its dimensions"),
        ("10.3.0", "sizes", {"shape": "dynamic", "input": "1x3x8x8"}, "widen it"),
        ("10.3.0", "net", {"shape": "dynamic", "max_sequence": 9}, "no sequence open"),
        ("10.3.0", "comma", {}, "rename the input"),
    ],
)
def test_what_cannot_be_expressed_is_unsupported(trt, version, model, params, reason):
    trt.configure(version=version)
    run = trt.run(model, **params)
    assert (run["status"], reason in run["reason"]) == ("unsupported", True), run["reason"]
    assert not trt.calls("--loadEngine")


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"max_batch": 4}, "needs shape=dynamic"),
        ({"shape": "dynamic", "batch": 8, "max_batch": 4}, "leaves out the batch of 8"),
        ({"shape": "dynamic", "min_batch": 1, "min_input": "1x3"}, "includes min_batch"),
    ],
)
def test_a_contradictory_range_is_refused(trt, params, words):
    assert_refused(post(trt.daemon, trt.job(**params)), 400, words)


def test_it_is_found_in_path_with_its_libraries(lab):
    trtexec = Trtexec(lab)
    lab.env["PATH"] = f"{trtexec.program.parent}:{os.environ['PATH']}"
    daemon = trtexec.start(compute_capability=75)
    assert trtexec.calls("--help")[0]["libraries"].startswith(f"{trtexec.root}/lib:{lab.standins}")
    (gpu,) = [each for each in daemon.items("/devices") if each["name"] == "gpu:0"]
    assert gpu["workloads"]["tensorrt"]["available"]
    assert "compute capability 8.0" in trtexec.run(sparsity="2:4")["reason"]


def test_a_missing_trtexec_is_a_reason(lab):
    trtexec = Trtexec(lab)
    trtexec.start("--trtexec", lab.folder / "nowhere")
    run = trtexec.run(fields={"device": "gpu:0"})
    assert run["status"] == "unsupported"
    assert "nowhere: No such file" in run["reason"]
