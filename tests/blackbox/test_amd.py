"""AMD's GPUs, rocprofv3, ckProfiler and the shipped recipes, against tests/standins/rocm."""

import json
import shutil
from pathlib import Path

import pytest

from contract import assert_refused, assert_unmeasured
from jobs import post

ROOT = Path(__file__).resolve().parents[2]
TIMED = {"pattern": "took ([0-9.]+) ms", "unit": "ms"}
BRIEFLY = {"min_rounds": 3, "max_rounds": 3}
CONV, RELU = "igemm_fwd_gtcx2_nhwc_fp16", "relu(float*)"
EXAMPLES = {
    "01_resnet-50": "benchmark_ait.py",
    "03_bert": "benchmark_ait.py",
    "04_vit": "benchmark_ait.py",
    "05_stable_diffusion": "src/benchmark.py",
}


class Rocm:
    """An installation in a lab, with checkouts of the benchmarks beside it."""

    def __init__(self, lab):
        self.lab, self.folder = lab, lab.folder / "rocm"
        shutil.copytree(ROOT / "tests/standins/rocm", self.folder)
        (self.folder / ".info").mkdir()
        (self.folder / ".info/version").write_text("6.4.1-83\n")
        self.app = str(self.folder / "bin/hip-app")
        links = [lab.folder / "ft/bin" / f"{model}_example" for model in ("bert", "vit")]
        for example, script in EXAMPLES.items():
            (lab.folder / "a it/examples" / example / "tmp").mkdir(parents=True)
            links.append(lab.folder / "a it/examples" / example / script)
        for link in links:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(self.folder / "bin/benchmark")

    def configure(self, **settings):
        (self.folder / "rocm.json").write_text(json.dumps(settings))
        (self.folder / "executions").write_text("")

    def executions(self):
        return list(map(json.loads, (self.folder / "executions").read_text().splitlines()))

    def serve(self, *flags, env=None):
        libraries = ["--library-path", self.lab.build / "standins"]
        return self.lab.serve("--rocm", self.folder, *libraries, *flags, env=env)

    def trace(self, *words, flags=("--rounds", 0), device="amd:1"):
        where = ["--scratch", self.lab.scratch, "--device", device]
        env = {"KERNSCOPE_ROCM": str(self.folder), "CUDA_VISIBLE_DEVICES": "5"}
        result = self.lab.command(
            "trace", "--json", *where, *flags, "--", self.app, *words, env=env
        )
        assert result.stdout, result.stderr
        return json.loads(result.stdout)["runs"][0]


@pytest.fixture(scope="module")
def installed(shared_lab):
    return Rocm(shared_lab)


@pytest.fixture
def rocm(installed):
    installed.configure()
    return installed


@pytest.fixture(scope="module")
def daemon(installed):
    installed.configure()
    lab = installed.lab
    paths = f"aitemplate={lab.folder / 'a it'}, fastertransformer={lab.folder / 'ft'}"
    flags = ["--recipes", ROOT / "recipes", "--recipe-paths", paths, "--allow-commands"]
    token = lab.token("read,submit,exec")["token"]
    started = installed.serve(*flags)
    started.token = token
    return started


def run_of(daemon, workload, params, **fields):
    job = {"workload": workload, "device": "amd:0", "params": params, **BRIEFLY, **fields}
    (run,) = daemon.runs(daemon.run(job))
    return run


def amd_devices(daemon):
    return {d["name"]: d for d in daemon.items("/devices") if d["kind"] == "amd"}


def test_each_half_of_an_mi250_is_a_device(daemon):
    devices = amd_devices(daemon)
    assert [d["uuid"] for d in devices.values()] == ["AMD-1f3a00c2d94e7b01", "AMD-8be0417a55c3d902"]
    half = devices["amd:1"]
    assert (half["model"], half["memory_bytes"]) == ("AMD Instinct MI250X/MI250", 67092480 * 1024)
    facts = {"rocm": "6.4.1", "driver": "6.12.12", "architecture": "gfx90a", "sms": 104}
    assert half["environment"].items() >= facts.items()
    assert half["host"]
    usable = {name for name, workload in half["workloads"].items() if workload["available"]}
    assert usable >= {"command", "recipe", "ckprofiler"}
    assert "gemm" not in usable


def test_gpus_without_an_id_of_their_own_are_chosen_by_position(lab):
    rocm, shared = Rocm(lab), {"id": "GPU-00000000000000aa", "pci": 0x500}
    rocm.configure(gpus=[{"id": "GPU-XX", "pci": 0x300, "model": ""}, shared, shared])
    devices = amd_devices(rocm.serve()).values()
    assert [d["uuid"] for d in devices] == ["AMD-pci-0300-0", "AMD-pci-0500-0", "AMD-pci-0500-1"]
    assert next(iter(devices))["model"] == "gfx90a"
    assert rocm.trace(device="amd:2")["status"] == "ok"
    assert [execution["nodes"] for execution in rocm.executions()] == [[4]]


@pytest.mark.parametrize(
    "env",
    [
        {"ROCR_VISIBLE_DEVICES": "GPU-8BE0"},
        {"HIP_VISIBLE_DEVICES": "1"},
        {"ROCR_VISIBLE_DEVICES": "1,0", "HIP_VISIBLE_DEVICES": "0"},
    ],
)
def test_gpus_that_the_operator_hides_are_left_alone(lab, env):
    assert list(amd_devices(Rocm(lab).serve(env=env))) == ["amd:1"]


def test_doctor_quotes_why_rocminfo_fails(lab):
    rocm = Rocm(lab)
    rocm.configure(fault="denied")
    said = lab.command("doctor", "--rocm", rocm.folder, "--library-path", lab.build / "standins")
    assert "/dev/kfd read-write: Permission denied" in said.stdout
    assert "[31m" not in said.stdout
    assert "amd:0" not in said.stdout


@pytest.mark.parametrize("release", [[6, 2], [7, 1]])
def test_a_trace_of_two_processes_has_exact_totals_without_the_warm_up(rocm, release):
    rocm.configure(release=release)
    run = rocm.trace("child=exit", "name=step {}")
    assert (run["status"], run["capture"], run["processes"]) == ("ok", "complete", 2)
    assert (run["iterations"], run["warmup_iterations"], run["excluded_launches"]) == (8, 2, 14)
    assert {execution["nodes"][0] for execution in rocm.executions()} == {3}


def test_kernels_and_layers_are_per_iteration_and_rounds_are_untraced(daemon, rocm):
    run = run_of(daemon, "command", {"command": [rocm.app, "child=exit"], **TIMED}, device="amd:1")
    assert (run["capture"], run["processes"], run["iterations"]) == ("complete", 2, 8)
    assert (run["latency_method"], run["latency_ns"]["median"]) == ("output_pattern", 352_000)
    assert (run["kernel_ns"], run["copy_ns"]) == (8 * 340_000, 8 * 5000)
    kernels = daemon.items(f"/runs/{run['id']}/kernels")
    assert [(k["name"], k["launches"], k["grid"]) for k in kernels] == [
        (name, 8, [104, 1, 1]) for name in (CONV, RELU)
    ]
    layers = daemon.items(f"/runs/{run['id']}/layers")
    assert [(row["name"], row["mean_ns"]) for row in layers] == [
        ("conv", 300_000),
        ("relu", 40_000),
    ]
    executions = rocm.executions()
    assert [execution["traced"] for execution in executions] == [True] * 2 + [False] * 6
    assert all(execution["nodes"] == [3] for execution in executions)


def test_ranges_are_not_latency_since_the_rounds_cannot_see_them(daemon, rocm):
    params = {"command": [rocm.app, "name=batch {}"], "iteration": "^batch", "warmup": 3}
    run = run_of(daemon, "command", params)
    assert (run["latency_method"], run["iterations"]) == ("wall_time", 3)
    assert "rocprofv3" in run["notes"]["latency"]
    run = run_of(daemon, "command", {**params, "latency": "nvtx"})
    assert (run["status"], "pattern" in run["reason"]) == ("failed", True)


@pytest.mark.parametrize(
    ("word", "fault", "status", "capture", "said"),
    [
        ("child=_exit", None, "ok", "truncated", "before rocprofv3 wrote"),
        ("end=_exit", None, "ok", "untraced", "before rocprofv3 wrote"),
        ("lose=1", None, "ok", "truncated", "1 launch calls have no kernel"),
        ("iterations=0", None, "ok", "empty", "recorded no kernel"),
        ("end=exit", "cuts_json", "ok", "truncated", "warm-up included"),
        ("child=exit", "only_tables", "ok", "truncated", "only one process"),
        ("end=no_memory", None, "out_of_memory", "truncated", "HIP out of memory"),
    ],
)
def test_a_trace_says_what_it_lacks(rocm, word, fault, status, capture, said):
    rocm.configure(fault=fault)
    run = rocm.trace(word)
    assert (run["status"], run["capture"]) == (status, capture)
    assert said in (run["reason"] or run["notes"]["capture"])


def test_ranges_that_were_named_and_not_recorded_are_a_loss(rocm):
    rocm.configure(fault="no_ranges")
    run = rocm.trace(flags=["--rounds", 0, "--iteration", "^iteration$"])
    assert (run["capture"], "no ROCTx range" in run["notes"]["capture"]) == ("truncated", True)


@pytest.mark.parametrize("said", ["rocprofv3 is missing", "outside of valid rocprofiler"])
def test_a_program_is_timed_although_rocprofv3_is_missing_or_breaks(lab, said):
    rocm = Rocm(lab)
    rocm.configure(fault="breaks")
    if "missing" in said:
        (rocm.folder / "bin/rocprofv3").unlink()
    run = rocm.trace(flags=["--rounds", 1, "--pattern", TIMED["pattern"], "--unit", "ms"])
    assert (run["status"], run["capture"], run["launches"]) == ("ok", "untraced", None)
    assert (run["latency_ns"]["median"], run["tracing"]) == (352_000, None)
    assert said in run["notes"]["capture"]


@pytest.mark.parametrize(
    ("device", "program", "said"),
    [("cpu", None, "no ROCm-capable device"), ("amd:0", "/no/such", "cannot start")],
)
def test_a_program_that_cannot_run_says_why(daemon, rocm, device, program, said):
    run = run_of(daemon, "command", {"command": [program or rocm.app]}, device=device)
    assert (run["status"], said in run["reason"]) == ("failed", True)


GEMM = {"m": 1000, "n": 2000, "k": 4000, "precision": "fp16"}
DEPTHWISE = {"batch": 2, "channels": 32, "groups": "depthwise", "stride": 2, "precision": "bf16"}
GROUPED = {"channels": 64, "out_channels": 32, "groups": 4, "dilation": 2, "layout": "nchw"}


@pytest.mark.parametrize(
    ("release", "params", "line"),
    [
        ([6, 0], GEMM, "gemm 1 1 0 2 0 1 1000 2000 4000 -1 -1 -1"),
        (
            [6, 4],
            {**GEMM, "layout": "km_kn", "precision": "int8"},
            "gemm 3 2 0 1 0 1 1000 2000 4000 -1 -1 -1 3 20",
        ),
        (
            [6, 4],
            {**GEMM, "batch": 5, "data": "constant"},
            "batched_gemm 1 1 0 0 0 1 1000 2000 4000 -1 -1 -1 -1 -1 -1 5",
        ),
        (
            [6, 2],
            {**DEPTHWISE, "verify": True},
            "grouped_conv_fwd 2 1 0 2 0 1 2 32 2 1 1 3 3 56 56 2 2 1 1 1 1 1 1",
        ),
        ([7, 0], GROUPED, "grouped_conv_fwd 0 3 0 0 2 0 1 2 4 1 8 16 3 3 56 56 1 1 2 2 2 2 2 2"),
    ],
)
def test_ckprofiler_gets_the_arguments_of_its_release(daemon, rocm, release, params, line):
    rocm.configure(release=release)
    run = run_of(daemon, "ckprofiler", params)
    assert (run["status"], run["latency_method"]) == ("ok", "kernel_events")
    assert run["command"].endswith(f"ckProfiler {line}")
    assert all(execution["nodes"] == [2] for execution in rocm.executions())


def test_a_lucky_instance_does_not_lower_a_round(daemon, rocm):
    run = run_of(daemon, "ckprofiler", {**GEMM, "batch": 5})
    assert [r["latency_ns"] for r in daemon.items(f"/runs/{run['id']}/rounds")] == [800_000] * 3
    assert (run["tflops"], run["gbps"], run["throughput"]) == (100, 123.5, 6250)
    tactics = daemon.items(f"/runs/{run['id']}/tactics")
    assert [(t["time_ns"], t["chosen"], t["status"]) for t in tactics] == [
        (800_000, True, "ok"),
        (816_000, False, "ok"),
        (None, False, "refused"),
    ]
    assert run["tactic"] == tactics[0]["name"] == "DeviceBatchedGemmXdl<256, 128, 128, 32>"


def test_ckprofiler_compares_precisions(daemon, rocm):
    arms = [{"precision": "fp32"}, {"precision": "fp16"}]
    job = {"workload": "ckprofiler", "params": {"verify": True}, "compare": arms, "max_rounds": 12}
    (pair,) = daemon.comparison(daemon.run(job))["pairs"]
    assert (pair["verdict"], pair["speedup"]["value"]) == ("faster", pytest.approx(2, rel=0.03))


@pytest.mark.parametrize(
    ("params", "fault", "status", "said"),
    [
        ({"k": 1001}, None, "unsupported", "does not support this problem"),
        ({"k": 1001, "batch": 2}, None, "unsupported", "does not support this problem"),
        ({}, "no_instances", "unsupported", "0 instances"),
        ({"precision": "fp8", "batch": 2}, None, "unsupported", "layout is not implemented"),
        ({"precision": "tf32"}, None, "unsupported", "TF32"),
        ({"m": 65536, "n": 65536}, None, "unsupported", "2^31"),
        ({}, "crashes_late", "failed", "Memory access fault"),
        ({}, "no_memory", "out_of_memory", "HIP runtime error: out of memory"),
        ({"verify": True}, "wrong", "failed", "<256, 128, 128, 32> is wrong: Error: Incorrect"),
        ({"limit_s": 1.5}, "hangs", "failed", "found 3 instances"),
    ],
)
def test_ckprofiler_fails_in_its_own_words(daemon, rocm, params, fault, status, said):
    rocm.configure(fault=fault)
    run = run_of(daemon, "ckprofiler", params)
    assert_unmeasured(run, status, said)


@pytest.mark.parametrize(
    ("params", "said"),
    [
        ({"op": "gemm", "batch": 2}, "op=batched_gemm"),
        ({"m": 8, "channels": 8}, "op=conv has no m"),
        ({"layout": "nchw"}, "mk_nk"),
        ({"channels": 6, "groups": 4}, "multiple of groups"),
        ({"kernel": 1000}, "kernel"),
        ({"precision": "int8", "data": "decimal"}, "data=integer"),
    ],
)
def test_contradictions_are_refused(daemon, params, said):
    assert_refused(post(daemon, {"workload": "ckprofiler", "params": params}), 400, said)


def test_a_missing_ckprofiler_is_named(lab):
    rocm = Rocm(lab)
    (rocm.folder / "bin/ckProfiler").unlink()
    run = run_of(rocm.serve(), "ckprofiler", {})
    assert (run["status"], "ckProfiler was not found" in run["reason"]) == ("unsupported", True)


@pytest.mark.parametrize(
    ("recipe", "params", "model", "ms"),
    [
        ("aitemplate_resnet50", {"batch": 8}, "resnet50", 3),
        ("aitemplate_bert", {"batch": 4, "sequence": 384}, "bert_base", 2),
        ("aitemplate_vit", {"batch": 16}, "vit_b_16", 5),
        ("aitemplate_unet", {"batch": 2}, "sd2_unet", 1.5),
        ("fastertransformer_bert", {"batch": 8, "precision": "fp32"}, "bert_base", 16),
        ("fastertransformer_vit", {"batch": 8, "precision": "fp16"}, "vit_b_16", 8),
    ],
)
def test_the_shipped_recipes(daemon, rocm, recipe, params, model, ms):
    run = run_of(daemon, "recipe", {"recipe": recipe, **params})
    assert (run["status"], run["latency_ns"]["median"]) == ("ok", ms * 1e6)
    assert run["throughput"] == pytest.approx(params["batch"] / ms * 1000)
    assert run["params"].items() >= {"model": model, "precision": "fp16", **params}.items()


def test_the_two_halves_of_an_mi250_share_the_batch(daemon, rocm):
    params = {"recipe": "aitemplate_resnet50"}
    job = {"workload": "recipe", "params": params, "sweep": {"batch": [24, 1024]}, **BRIEFLY}
    run, too_large = daemon.runs(daemon.run({**job, "devices": ["amd:0", "amd:1"]}))
    assert (run["latency_ns"]["median"], run["throughput"]) == (4e6, pytest.approx(6000))
    seen = {(*e["nodes"], e["args"][-1]) for e in rocm.executions() if e["args"][-1] != "512"}
    assert seen == {(2, "12"), (3, "12")}
    assert too_large["status"] == "out_of_memory"


def test_a_recipe_names_the_path_that_it_lacks(lab):
    files = ",".join(str(path) for path in (ROOT / "recipes").glob("*.json"))
    job = {"workload": "recipe", "params": {"recipe": "aitemplate_vit"}}
    assert_refused(post(lab.start("--recipes", files), job), 400, "aitemplate=PATH")


@pytest.mark.parametrize(
    ("recipe", "flags", "said"),
    [
        ({"command": ["true"]}, ["--recipe-paths", "x=relative"], "NAME=/absolute/path"),
        ({"command": ["{x}"], "paths": {"x": 1}}, [], "paths.x"),
        (
            {"command": ["a", "{x}"], "params": {"x": {"type": "boolean", "values": ["0", "1"]}}},
            [],
            "one string for each choice",
        ),
        ({"command": ["true"]}, [], "an earlier file"),
    ],
)
def test_bad_recipes_stop_the_daemon(lab, recipe, flags, said):
    (lab.folder / "recipes").mkdir()
    for name in "ab":
        (lab.folder / "recipes" / f"{name}.json").write_text(json.dumps({"one": recipe}))
    assert said in lab.refusal_to_serve("--recipes", lab.folder / "recipes", *flags).stderr
