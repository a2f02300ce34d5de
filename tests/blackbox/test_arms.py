"""Arms with a workload or a device of their own, and arms on several devices at once."""

import json
import sys

import pytest

from contract import assert_refused, assert_unmeasured, codes
from jobs import cube, model_ns, post, quick
from rig import eventually, replace_text

BRIEFLY = {"min_rounds": 3, "max_rounds": 3}
BOTH = ["gpu:0", "gpu:1"]
# An item takes 1 ms on gpu:0 and 2 ms on gpu:1.
PACED = """
import os, sys
batch, gpu = int(sys.argv[1]), int(os.environ["CUDA_VISIBLE_DEVICES"][-1])
if batch > 8 and gpu:
    sys.exit("CUDA out of memory")
for _ in range(3):
    print(f"took {batch * (1 + gpu)}.000 ms")
"""
# Counts its starts on each GPU. After the first, it fails unless the other keeps step.
MEETS = """
import os, pathlib, sys, time
gpu = int(os.environ["CUDA_VISIBLE_DEVICES"][-1])
own, other = (pathlib.Path(sys.argv[1], str(n)) for n in (gpu, 1 - gpu))
with own.open("a") as file:
    file.write("x")
deadline = time.monotonic() + 60
while 1 < own.stat().st_size > other.stat().st_size:
    assert time.monotonic() < deadline, "the other device's process never started"
    time.sleep(0.01)
print("took 1.000 ms")
"""
HOLDS = 'echo >>"$0/began"; until [ -e "$0/go" ]; do sleep 0.05; done; echo "took 1 ms"'
TIMED = {"pattern": "took ([0-9.]+) ms", "unit": "ms"}


@pytest.fixture(scope="module")
def two(shared_lab):
    folder = shared_lab.folder
    python = [sys.executable, "-S", "-c"]
    recipes = {
        "paced": {
            "command": [*python, PACED, "{batch}"],
            "params": {"batch": {"type": "integer", "default": 4}},
            **TIMED,
        },
        "meets": {"command": [*python, MEETS, str(folder)], **TIMED},
        "holds": {
            "command": ["sh", "-c", HOLDS, "{folder}"],
            "params": {"folder": {"type": "text"}},
            **TIMED,
        },
        "true": {"command": ["true"]},
    }
    recipes["counted"] = {
        "command": ["echo", "took {devices} ms"],
        "params": {"devices": {"type": "integer"}},
        **TIMED,
    }
    recipes["tokens"] = {**recipes["paced"], "items": 400}
    (folder / "recipes.json").write_text(json.dumps(recipes))
    return shared_lab.start_gpu("--recipes", folder / "recipes.json", gpus=2)


def recipe(name, params=None, **fields):
    return {"workload": "recipe", "params": {"recipe": name, **(params or {})}, **BRIEFLY, **fields}


def test_arms_on_two_gpus_take_turns(two):
    job = two.run(quick({"precision": "fp16"}, compare=[{"device": name} for name in BOTH]))
    runs = two.runs(job)
    assert [run["device_name"] for run in runs] == BOTH
    assert runs[0]["device_uuid"] != runs[1]["device_uuid"]
    for run in runs:
        assert run["schedule"] == "turns"
        assert "device" not in run["params"]
        assert run["latency_ns"]["median"] == pytest.approx(model_ns(run["params"]), rel=0.01)
    (pair,) = two.comparison(job)["pairs"]
    assert (pair["evidence"], set(pair["differences"])) == ("paired", {"device_uuid"})


def test_the_cpu_against_a_gpu_searches_each_ones_tactics(two):
    on_gpu, on_cpu = two.measure(quick({"precision": "fp32"}, compare=[{}, {"device": "cpu"}]))
    assert (on_gpu["latency_method"], on_cpu["latency_method"]) == ("cupti_span", "host_clock")
    names = [{each["name"] for each in two.part(run, "tactics")} for run in (on_gpu, on_cpu)]
    assert all(names)
    assert not names[0] & names[1]


def test_another_workload_has_its_own_defaults(two):
    arms = [cube(64), {"workload": "conv", "channels": 8, "size": 8}]
    request = {"workload": "gemm", "device": "cpu", "params": {"batch": 2}, "compare": arms}
    job = two.run({**request, **BRIEFLY})
    gemm, conv = two.runs(job)
    assert [(run["workload"], run["status"]) for run in (gemm, conv)] == [
        ("gemm", "ok"),
        ("conv", "ok"),
    ]
    assert (gemm["params"]["batch"], conv["params"]["batch"]) == (2, 2)
    assert "m" not in conv["params"]
    assert "kernel" not in gemm["params"]
    assert post(two, job["spec"]).json()["spec"] == job["spec"]


def test_a_built_in_arm_alternates_with_a_program(two):
    arms = [{**cube(64), "precision": "fp16"}, {"workload": "recipe", "recipe": "paced"}]
    job = two.run({"workload": "gemm", "device": "gpu:0", "compare": arms, **BRIEFLY})
    gemm, program = two.runs(job)
    assert {(run["schedule"], run["round_count"]) for run in (gemm, program)} == {
        ("alternating", 3)
    }
    assert gemm["launches"] == gemm["iterations"]
    assert program["latency_ns"]["median"] == 4_000_000
    assert two.comparison(job)["pairs"][0]["speedup"]["value"] < 0.01
    assert "methods_differ" in codes(two.comparison(job)["pairs"][0])


def test_a_whole_process_is_not_set_against_one_call(two):
    arms = [cube(64), {"workload": "recipe", "recipe": "true"}]
    job = two.run({"workload": "gemm", "device": "cpu", "compare": arms, **BRIEFLY})
    (pair,) = two.comparison(job)["pairs"]
    assert (pair["verdict"], pair["speedup"]) == ("incomparable", None)
    assert "wall" in pair["findings"][0]["message"]


def test_several_devices_split_the_batch_and_add_up(two):
    job = two.run(recipe("paced", {"batch": 5}, compare=[{"device": "gpu:0"}, {"devices": BOTH}]))
    alone, both = two.runs(job)
    assert alone["devices"] is None
    each = {
        name: (part["batch"], part["latency_ns"], part["throughput"])
        for name, part in both["devices"].items()
    }
    assert each == {"gpu:0": (3, 3_000_000, 1000), "gpu:1": (2, 4_000_000, 500)}
    assert (both["latency_ns"]["median"], both["throughput"]) == (4_000_000, 1500)
    assert (both["device"], both["device_name"]) == ("2 x Stand-in GPU", "gpu:0+gpu:1")
    assert both["params"]["batch"] == 5
    (pair,) = two.comparison(job)["pairs"]
    assert (pair["metric"], pair["evidence"], pair["verdict"]) == ("throughput", "paired", "faster")
    assert pair["speedup"]["value"] == pytest.approx(1.5)
    assert sum(entry["delta_ns"] for entry in pair["accounting"]) == pair["delta_ns"]
    by_latency = two.comparison(job, metric="latency")["pairs"][0]
    assert by_latency["speedup"]["value"] == pytest.approx(1.25)


def test_a_report_names_arms_by_their_devices(two, shared_lab):
    job = two.run(
        recipe("paced", compare=[*({"device": name} for name in BOTH), {"devices": BOTH}])
    )
    report = shared_lab.client(two, "compare", job["id"]).stdout
    assert "gpu:0+gpu:1 (arm 2)" in report
    assert "Verdict for arm 2, devices=gpu:0+gpu:1: " in report


def test_separate_jobs_compare_by_throughput_too(two):
    (alone,) = two.measure(recipe("paced", device="gpu:0"))
    (both,) = two.measure(recipe("paced", devices=BOTH))
    (pair,) = two.get("/compare", base=alone["id"], test=both["id"])["pairs"]
    assert (pair["metric"], pair["evidence"]) == ("throughput", "repeated")
    assert pair["speedup"]["value"] == pytest.approx(1.5)
    assert "several_devices" in codes(pair)


def test_a_device_without_an_item_stays_idle_and_one_that_fails_ends_its_point(two):
    one, large, after = two.measure(recipe("paced", devices=BOTH, sweep={"batch": [1, 18, 2]}))
    assert one["devices"]["gpu:1"]["batch"] == 0
    assert one["devices"]["gpu:1"]["throughput"] is None
    assert one["throughput"] == 1000
    assert_unmeasured(large, "out_of_memory", "on gpu:1")
    assert after["throughput"] == 1500


def test_the_processes_run_at_the_same_time(two):
    (run,) = two.measure(recipe("meets", devices=BOTH))
    assert (run["status"], run["throughput"]) == ("ok", 2000)


def test_a_built_in_workload_runs_on_several_devices(two):
    (run,) = two.measure(quick({"precision": "fp16", "batch": 8}, devices=BOTH))
    half_ns = model_ns({**run["params"], "batch": 4})
    assert run["latency_ns"]["median"] == pytest.approx(half_ns, rel=0.01)
    assert run["throughput"] == pytest.approx(8e9 / half_ns, rel=0.01)
    assert run["tactic"]
    assert two.part(run, "kernels")


def holding(two, folder, **fields):
    folder.mkdir()
    return two.submit(recipe("holds", {"folder": str(folder)}, **fields))


def test_a_job_waits_for_all_its_devices_and_then_holds_them(two, tmp_path):
    first, wide = tmp_path / "first", tmp_path / "wide"
    before = holding(two, first, device="gpu:1")
    eventually((first / "began").exists, "the first job runs")
    middle = holding(two, wide, devices=BOTH)
    eventually(lambda: "waiting for gpu:1" in two.log_of(middle), "the second job waits")
    after = two.submit(recipe("paced", device="gpu:1"))
    assert not (wide / "began").exists()
    (first / "go").touch()
    assert two.wait(before)["state"] == "succeeded"
    eventually((wide / "began").exists, "the second job runs")
    assert two.get(f"/jobs/{after}", wait=0.3)["state"] == "queued"
    (wide / "go").touch()
    assert [two.wait(job)["state"] for job in (middle, after)] == ["succeeded"] * 2


def test_cancelling_frees_every_device(two, tmp_path):
    job = holding(two, tmp_path / "held", devices=BOTH)
    eventually((tmp_path / "held/began").exists, "the job runs")
    two.cancel(job)
    for name in BOTH:
        assert two.measure(recipe("paced", device=name))[0]["status"] == "ok"


def test_jobs_that_want_each_others_devices_both_end(two):
    orders = [BOTH, BOTH[::-1]] * 2
    jobs = [two.submit(recipe("paced", devices=order)) for order in orders]
    assert [two.runs(two.wait(job))[0]["throughput"] for job in jobs] == [1500] * 4


def test_the_client_takes_devices_and_arms(two, shared_lab):
    flags = ["--arm", "device=gpu:0", "--arm", "devices=gpu:0+gpu:1", "--max-rounds", 3]
    result = shared_lab.client(two, "submit", "recipe", "recipe=paced", *flags, "--json")
    (pair,) = json.loads(result.stdout)["comparison"]["pairs"]
    assert pair["speedup"]["value"] == pytest.approx(1.5)
    flags = ["--devices", "gpu:1,gpu:0", "--max-rounds", 3, "--json"]
    result = shared_lab.client(two, "submit", "recipe", "recipe=paced", *flags)
    (run,) = json.loads(result.stdout)["runs"]
    shown = shared_lab.client(two, "show", run["id"]).stdout
    assert [line.split()[:2] for line in shown.splitlines() if line.startswith("gpu:")] == [
        ["gpu:1", "2"],
        ["gpu:0", "2"],
    ]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"devices": []}, "names no device"),
        ({"devices": [0]}, "must list names"),
        ({"devices": ["gpu:0", "gpu:7"]}, 'unknown device "gpu:7"'),
        ({"devices": ["gpu:0", "gpu:0"]}, "gpu:0 twice"),
        ({"devices": [f"gpu:{n}" for n in range(17)]}, "up to 16"),
        ({"devices": BOTH, "device": "gpu:0"}, "keep one"),
        ({"compare": [{}, {"device": "auto"}]}, "compare[1].device"),
        ({"compare": [{}, {"device": 1}]}, "compare[1].device must be a string"),
        ({"compare": [{}, {"device": "gpu:7"}]}, 'unknown device "gpu:7"'),
        ({"compare": [{}, {"workload": "convv"}]}, 'did you mean "conv"'),
        ({"params": {"m": 64}, "compare": [{}, {"workload": "conv"}]}, "compare[1]"),
        ({"sweep": {"m": [64]}, "compare": [{}, {"workload": "conv"}]}, "goes in those arms"),
        ({"compare": [{}, {"workload": "conv", "m": 64}]}, 'unknown parameter "m"'),
        ({"sweep": {"device": BOTH}}, "in its arms"),
    ],
)
def test_bad_arms_and_devices_are_refused(two, fields, words):
    assert_refused(post(two, {"workload": "gemm", **fields}), 400, words)


def test_an_arm_cannot_smuggle_in_a_command(two):
    job = {"workload": "gemm", "compare": [{}, {"workload": "command", "command": "true"}]}
    assert_refused(post(two, job), 403, "allow_commands")


def test_auto_needs_a_kind_of_device_that_all_arms_can_use(two):
    arms = [{}, {"workload": "openvino"}]
    job = {"workload": "tensorrt", "params": {"model": "resnet50"}, "compare": arms}
    assert_refused(post(two, job), 400, "give each arm its own")
    (run,) = two.measure({"workload": "tensorrt", "device": "cpu", "params": job["params"]})
    assert_unmeasured(run, "unsupported", "runs only on NVIDIA's GPUs")


def test_stated_items_are_split_with_the_batch(two):
    arms = [{"device": "gpu:0"}, {"devices": BOTH}]
    alone, both = two.measure(recipe("tokens", {"batch": 4}, compare=arms))
    assert (alone["throughput"], both["throughput"]) == (100_000, 150_000)


def test_auto_is_not_the_gpu_that_another_arm_names(two, tmp_path):
    holding(two, tmp_path / "held", device="gpu:0")
    eventually((tmp_path / "held/began").exists, "the first job runs")
    job = two.submit(recipe("paced", compare=[{}, {"device": "gpu:1"}]))
    two.get(f"/jobs/{job}", wait=0.3)
    (tmp_path / "held/go").touch()
    assert [run["device_name"] for run in two.runs(two.wait(job))] == BOTH


def test_jobs_that_borrow_the_same_device_take_it_in_turn(two, tmp_path):
    first = holding(two, tmp_path / "first", device="cpu")
    eventually((tmp_path / "first/began").exists, "the first job runs")
    jobs = [
        holding(two, tmp_path / name[-1], compare=[{"device": name}, {"device": "cpu"}])
        for name in BOTH
    ]
    eventually(lambda: all("waiting for cpu" in two.log_of(job) for job in jobs), "both wait")
    (tmp_path / "first/go").touch()
    eventually(lambda: list(tmp_path.glob("[01]/began")), "one of them runs")
    assert {two.get(f"/jobs/{job}", wait=0.3)["state"] for job in jobs} == {"running"}
    for name in BOTH:
        (tmp_path / name[-1] / "go").touch()
    assert {two.wait(job)["state"] for job in (first, *jobs)} == {"succeeded"}
    # That wait would have had a time limit.
    assert not any("another kernscope process" in two.log_of(job) for job in jobs)


def test_a_lost_gpu_among_several_leaves_service_alone(lab):
    daemon = lab.start_gpu(gpus=2, libraries=f"{lab.standins}/old-nvml:{lab.standins}")
    params = {"precision": "fp16", "tactic": "default", "batch": 2}
    endless = quick(params, devices=BOTH, min_rounds=1000, max_rounds=1000, budget_s=240)
    job = daemon.submit(endless)
    eventually(lambda: daemon.job(job)["round"], "it measures")
    behind = daemon.submit(endless)
    replace_text(lab.model / "nvml", "lost=2\n")
    (run,) = daemon.runs(daemon.wait(job))
    assert_unmeasured(run, "failed", "lost")
    if lab.url:  # another node may yet take it
        why = eventually(lambda: daemon.job(behind)["waiting"], "it says why it waits")
        assert "has no gpu:1 that takes jobs" in why
    else:
        assert "gpu:1 is not available" in daemon.wait(behind)["error"]
        assert_refused(post(daemon, endless), 400, "gpu:1", "lost")
    assert daemon.measure(quick(params))[0]["device_name"] == "gpu:0"


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_a_job_on_several_devices_resumes_and_holds_them_again(lab, end):
    recipes = {"holds": {"command": ["sh", "-c", HOLDS, str(lab.folder)], **TIMED}}
    (lab.folder / "recipes.json").write_text(json.dumps(recipes))
    flags = "--recipes", lab.folder / "recipes.json"
    daemon = lab.start_gpu(*flags, gpus=2)
    jobs = [daemon.submit(recipe("holds", devices=order)) for order in (BOTH, BOTH[::-1])]
    eventually((lab.folder / "began").exists, "a job runs")
    if end == "kill":
        lab.kill(daemon)
    else:
        assert daemon.stop() == 0
    (lab.folder / "go").touch()
    daemon = lab.start_gpu(*flags, gpus=2)
    for job in jobs:
        assert [run["throughput"] for run in daemon.runs(daemon.wait(job))] == [2000]
        assert "another kernscope process" not in daemon.log_of(job)


def test_a_program_may_have_a_parameter_called_devices(two):
    runs = two.measure(recipe("counted", device="cpu", compare=[{"devices": 1}, {"devices": 2}]))
    found = [(run["params"]["devices"], run["latency_ns"]["median"]) for run in runs]
    assert found == [(1, 1_000_000), (2, 2_000_000)]
