"""The workload onnxruntime on a stand-in library; tests/standins/onnxruntime/README.md."""

import shutil

import pytest

import onnxfiles
from harness import DaemonError
from rig import replace_text

SOME_NODES, ALL_NODES = 1, 2
NO_MEMORY, HANG, CRASH, BUILD_FAILS = 1, 2, 3, 4
ODD_NAME = "input:0"


def library(lab):
    return lab.standins / "onnxruntime" / "libonnxruntime.so"


def configure(lab, **settings):
    replace_text(lab.model / "onnxruntime", "".join(f"{k}={v}\n" for k, v in settings.items()))
    (lab.model / "onnxruntime.log").write_text("")


def sessions(lab):
    lines = (lab.model / "onnxruntime.log").read_text().splitlines()
    return [dict(word.split("=", 1) for word in line.split()) for line in lines]


def start(lab, path=None, **gpu):
    files = {
        "text.onnx": onnxfiles.text(),
        "half.onnx": onnxfiles.image(kind="fp16"),
        "fixed.onnx": onnxfiles.image(dims=(1, 3, 8, 8)),
        "nameless.onnx": onnxfiles.image(dims=(None, 3, 8, 8)),
        "sizes.onnx": onnxfiles.image(dims=(1, 3, "height", "width")),
        "odd.onnx": onnxfiles.image(name=ODD_NAME),
    }
    onnxfiles.write(lab.folder / "models" / "image.onnx", onnxfiles.image(), files)
    flags = "--onnxruntime", path or library(lab), "--model-dirs", lab.folder / "models"
    lab.env["NVIDIA_TF32_OVERRIDE"] = "0"
    lab.worker_flags[-1] += ",NVIDIA_TF32_OVERRIDE"
    return lab.start_gpu(*flags, **gpu)


@pytest.fixture(scope="module")
def shared(shared_lab):
    return start(shared_lab)


@pytest.fixture
def ort(shared, shared_lab):
    configure(shared_lab)
    return shared


def job(params=None, **fields):
    brief = {"device": "gpu:0", "min_rounds": 3, "max_rounds": 3, "energy": False}
    params = {"model": "image.onnx", **(params or {})}
    return {"workload": "onnxruntime", "params": params, **brief, **fields}


def one(daemon, params=None, **fields):
    (run,) = daemon.runs(daemon.run(job(params, **fields)))
    return daemon.get(f"/runs/{run['id']}")


def options_of(daemon, lab, params):
    """Of the first session. Its run fails, which spares the rounds."""
    configure(lab, fault=NO_MEMORY)
    assert one(daemon, params)["status"] == "out_of_memory"
    return sessions(lab)[0]


def part(daemon, run, name):
    return {row["name"]: row for row in daemon.items(f"/runs/{run['id']}/{name}")}


def codes(holder):
    return [finding["code"] for finding in holder["findings"]]


def test_a_gpu_runs_the_cuda_provider_in_true_fp32_and_its_times_are_the_kernels(ort, shared_lab):
    run = one(ort, {"batch": 4})
    assert run["status"] == "ok", run["reason"]
    assert run["params"].items() >= {"provider": "cuda", "precision": "fp32"}.items()
    assert run["environment"]["onnxruntime"] == "1.22.0"
    assert run["latency_ns"]["median"] >= 16_000
    assert run["throughput"] * run["latency_ns"]["median"] == pytest.approx(4e9, rel=0.5)
    assert (run["figures"]["read_ns"], run["figures"]["compile_ns"]) == (100_000, 300_000)
    for session in sessions(shared_lab):
        assert session.items() >= {"use_tf32": "0", "tf32_override": "0", "batch": "4"}.items()
        assert session["level"] == "99" and "tensorrt" not in session

    conv = part(ort, run, "kernels")["implicit_convolve_sgemm"]
    assert (run["capture"], run["warmup_iterations"]) == ("complete", 3)
    assert conv["launches"] == run["iterations"]
    assert conv["total_ns"] / conv["launches"] == pytest.approx(16_000, rel=0.02)
    node = part(ort, run, "layers")["conv"]
    assert (node["provider"], node["mean_ns"]) == ("CUDAExecutionProvider", None)
    assert node["host_ns"] == 9000 * node["calls"], "the cold run is left out"
    assert run["layer_ns"] is None

    assert run["figures"]["cpu_fallback_ns"] == 2000
    assert "only work out shapes" in run["notes"]["fallback"]
    assert "cpu_fallback" not in codes(run)


def test_each_point_of_a_sweep_gets_its_own_tf32_setting(ort, shared_lab):
    swept = ort.run(job(sweep={"precision": ["fp32", "tf32"]}))
    for run in ort.runs(swept):
        (conv,) = [row for row in part(ort, run, "kernels").values() if row["op"] == "conv"]
        assert conv["precision"] == run["params"]["precision"]
    settings = {(each["use_tf32"], each["tf32_override"]) for each in sessions(shared_lab)}
    assert settings == {("0", "0"), ("1", "")}


def test_real_work_on_the_cpu_is_flagged_on_the_run_and_the_pair(ort, shared_lab):
    configure(shared_lab, fallback=SOME_NODES)
    done = ort.run(job(compare=[{}, {"optimization": "basic"}]))
    run = ort.get(f"/runs/{done['runs'][0]}")
    nms = part(ort, run, "layers")["nms"]
    assert (nms["provider"], nms["mean_ns"]) == ("CPUExecutionProvider", 150_000)
    assert run["figures"]["cpu_fallback_ns"] == 152_000
    assert "the longest is nms." in run["notes"]["fallback"]
    (pair,) = ort.comparison(done)["pairs"]
    for holder in (run, pair):
        (finding,) = [each for each in holder["findings"] if each["code"] == "cpu_fallback"]
        assert "nms (NonMaxSuppression)" in finding["message"]
        assert finding["at_stake_ns"] == 150_000
        assert finding["evidence"].items() >= {"count": 1, "shape_nodes": 1, "copies": 1}.items()
    assert {session["level"] for session in sessions(shared_lab)} == {"1", "99"}
    (by_layers,) = ort.comparison(done, metric="layers")["pairs"]
    assert by_layers["verdict"] == "incomparable", "only the nodes on the CPU have times"


def test_tensorrt_builds_once_for_each_set_of_options(ort, shared_lab):
    params = {"provider": "tensorrt", "precision": "fp16", "batch": 3}
    first, again = one(ort, params), one(ort, params)
    assert [run["status"] for run in (first, again)] == ["ok"] * 2
    assert "built for this run" in first["notes"]["engine"]
    assert "in the cache" in again["notes"]["engine"]
    (built,) = [session for session in sessions(shared_lab) if session["built"] == "1"]
    assert (built["trt_fp16_enable"], built.get("trt_sparsity_enable")) == ("1", None)
    sparse = options_of(ort, shared_lab, {**params, "sparsity": "2:4"})
    assert (sparse["built"], sparse["trt_sparsity_enable"]) == ("1", "1")
    layers = part(ort, first, "layers")
    assert layers["conv + bias"]["mean_ns"] > 0
    assert layers["TRTKernel_graph_0"]["provider"] == "TensorrtExecutionProvider"


def test_int8_may_use_fp16_as_it_does_in_trtexec(ort, shared_lab):
    ends = [[onnxfiles.value(name, ["batch", 3])] for name in "xy"]
    nodes = [onnxfiles.node("QuantizeLinear", ["x", "scale"], ["y"], "quantise")]
    model = onnxfiles.model(onnxfiles.graph(nodes, *ends, []))
    onnxfiles.write(shared_lab.folder / "models" / "quantised.onnx", model)
    session = options_of(ort, shared_lab, {"model": "quantised.onnx", "provider": "tensorrt"})
    assert (session["trt_int8_enable"], session["trt_fp16_enable"]) == ("1", "1")


def test_a_dynamic_engine_is_built_for_a_range(ort, shared_lab):
    params = {"provider": "tensorrt", "shape": "dynamic"}
    params |= {"model": "text.onnx", "batch": 2, "sequence": 16}
    session = options_of(ort, shared_lab, params)
    assert "batch" not in session and "sequence" not in session
    for bound, shape in (("min", "1x1"), ("opt", "2x16"), ("max", "4x16")):
        expected = f"input_ids:{shape},attention_mask:{shape}"
        assert session[f"trt_profile_{bound}_shapes"] == expected


def test_the_cpu_runs_its_own_provider_and_its_nodes_have_times(ort, shared_lab):
    run = one(ort, {"model": "nameless.onnx", "batch": 2}, device="cpu")
    assert run["params"]["provider"] == "cpu"
    assert (run["layer_ns"], part(ort, run, "layers")["conv"]["mean_ns"]) == (14_000, 9000)
    assert "cpu_fallback_ns" not in run["figures"]
    assert "stay dynamic" in run["notes"]["shape"]
    assert not any("cuda" in session for session in sessions(shared_lab))


def test_products_that_ran_in_fp32_are_owned_up_to(ort):
    run = one(ort, {"model": "half.onnx"}, device="cpu")
    assert run["params"]["precision"] == "fp16"
    assert "1 of its 1 convolutions and matrix products ran in fp32" in run["notes"]["precision"]


@pytest.mark.parametrize(
    ("device", "params", "standin", "status", "reason"),
    [
        ("cpu", {"provider": "cuda"}, {}, "unsupported", "needs an NVIDIA GPU"),
        ("cpu", {"precision": "tf32"}, {}, "unsupported", "needs an NVIDIA GPU"),
        ("gpu:0", {"provider": "cpu"}, {}, "unsupported", "runs on the device cpu"),
        ("gpu:0", {"precision": "fp16"}, {}, "unsupported", "the file is in fp32"),
        ("gpu:0", {"precision": "int8"}, {}, "unsupported", "quantised"),
        ("gpu:0", {"model": "fixed.onnx", "shape": "dynamic"}, {}, "unsupported", "fixes all"),
        (
            "gpu:0",
            {"model": "odd.onnx", "shape": "dynamic", "provider": "tensorrt"},
            {},
            "unsupported",
            ODD_NAME,
        ),
        (
            "gpu:0",
            {"model": "sizes.onnx", "input": "1x3x8x8", "shape": "dynamic", "provider": "tensorrt"},
            {},
            "unsupported",
            "the range holds only",
        ),
        (
            "gpu:0",
            {"provider": "tensorrt", "precision": "bf16"},
            {},
            "unsupported",
            'Unknown provider option: "trt_bf16_enable"',
        ),
        ("gpu:0", {}, {"fallback": ALL_NODES}, "unsupported", "takes none of the model's nodes"),
        (
            "gpu:0",
            {},
            {"wheels": 1},
            "unsupported",
            "CUDA provider: [ONNXRuntimeError] : 1 : FAIL : Failed to load library "
            "libonnxruntime_providers_cuda.so with error: libcurand.so.999: cannot open",
        ),
        (
            "gpu:0",
            {},
            {"fault": NO_MEMORY},
            "out_of_memory",
            "Name:'conv' Status Message: Failed to allocate memory for requested buffer of size 99",
        ),
        ("gpu:0", {"limit_s": 0.5}, {"fault": HANG}, "failed", "stopped after 0.5 s"),
        ("gpu:0", {}, {"fault": CRASH}, "failed", "std::runtime_error"),
        (
            "gpu:0",
            {"provider": "tensorrt", "batch": 7},
            {"fault": BUILD_FAILS},
            "failed",
            "had said: Error Code 10: Could not find any implementation for node conv.",
        ),
    ],
)
def test_what_cannot_run_says_why(ort, shared_lab, device, params, standin, status, reason):
    configure(shared_lab, **standin)
    run = one(ort, params, device=device)
    assert (run["status"], run["latency_ns"]) == (status, None)
    assert reason in run["reason"]


@pytest.mark.parametrize(
    ("params", "remedy"),
    [
        ({"precision": "fp8"}, "give fp32"),
        ({"model": "resnet50", "precision": "int8"}, "quantised ONNX file"),
        ({"sparsity": "2:4"}, "give provider=tensorrt"),
    ],
)
def test_contradictions_are_refused(ort, params, remedy):
    with pytest.raises(DaemonError, match=remedy):
        ort.submit(job(params))


def test_an_old_wheel_finds_nvidias_wheels_and_keeps_tf32_off_without_the_option(lab):
    packages = lab.folder / "venv/lib/python3.11/site-packages"
    for source, name in (
        (library(lab), "onnxruntime/capi/libonnxruntime.so.1.17.0"),
        (lab.standins / "libcudart.so.999", "nvidia/curand/lib/libcurand.so.999"),
    ):
        onnxfiles.write(packages / name, source.read_bytes())
    onnxfiles.write(lab.folder / "models/image.onnx", onnxfiles.image())
    (lab.folder / "venv/bin").mkdir()
    python = shutil.copy(shutil.which("false"), lab.folder / "venv/bin/python")
    configure(lab, minor=17, wheels=1, providers=2)
    daemon = lab.start_gpu("--python", python, "--model-dirs", lab.folder / "models")
    run = one(daemon)
    assert (run["status"], run["environment"]["onnxruntime"]) == ("ok", "1.17.0"), run["reason"]
    assert {session["tf32_override"] for session in sessions(lab)} == {"0"}
    assert "without the TensorRT provider" in one(daemon, {"provider": "tensorrt"})["reason"]


@pytest.mark.parametrize(
    ("path", "standin", "reason"),
    [
        ("nowhere/libonnxruntime.so", {}, "No such file or directory"),
        ("libcudart.so.999", {}, "lacks OrtGetApiBase"),
        ("onnxruntime", {"minor": 10}, "1.10.0 is too old"),
        ("onnxruntime", {"providers": 1}, "install onnxruntime-gpu"),
    ],
)
def test_a_library_that_will_not_do_is_named(lab, path, standin, reason):
    configure(lab, **standin)
    run = one(start(lab, lab.standins / path))
    assert run["status"] == "unsupported"
    assert reason in run["reason"]
