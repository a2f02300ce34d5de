"""Targets and jobs on each device, as far as one machine shows them."""

import json

import pytest

from contract import assert_refused
from harness import API
from jobs import instant, post, quick
from rig import Gate
from runfiles import export, file_of, lines_of, stored


def check(daemon, job):
    return daemon.request("POST", f"{API}/jobs/check", json.dumps(job).encode()).json()


def test_a_malformed_target_is_refused_with_its_remedy(lab):
    daemon = lab.start("--node-name", "a", "--node-labels", "rack=7")
    for target, word in [
        ("H100", "KEY=VALUE"),
        ("host=a,", "KEY=VALUE"),
        ("host=a|", "empty value"),
        ("kind=gup", 'did you mean "gpu"'),
        ("model=H1*", "whole words"),
        ("device=H100", "model="),
        (",".join(["rack=7"] * 17), "16 terms"),
    ]:
        reply = post(daemon, instant(target=target))
        assert_refused(reply, 400, word)
        assert reply.json()["field"] == "target"
        assert_refused(daemon.ask("/devices", target=target), 400, word)
    for target, word in [("host=b", "Known: a"), ("rakc=7", 'did you mean "rack"')]:
        assert_refused(post(daemon, instant(target=target, each=True)), 400, word)
    mixed = instant(each=True, compare=[{"device": "cpu"}, {}])
    assert_refused(post(daemon, mixed), 400, "either no arm names a device")
    if not lab.url:  # no other node could ever come
        assert_refused(post(daemon, instant(target="host=b")), 400, "no device can take")
    assert daemon.items("/jobs") == []


def test_targets_select_by_whole_words_patterns_and_labels(lab):
    daemon = lab.start_gpu("--node-name", "gpu-a7", "--node-labels", "rack=7,model=dgx", gpus=3)
    models = ["NVIDIA A100-SXM4-80GB", "NVIDIA A10", "NVIDIA GH100"]
    for index, model in enumerate(models):
        lab.sql(f"UPDATE devices SET model = '{model}' WHERE name = 'gpu:{index}'")
    everything = ["cpu", "gpu:0", "gpu:1", "gpu:2"]
    for target, names in {
        "model=A10": ["gpu:1"],
        "model=a100 80gb": ["gpu:0"],
        "model=A100 40GB": [],
        "model=H100": [],
        "model=A10|GH100": ["gpu:1", "gpu:2"],
        "kind=gpu, model!=A10": ["gpu:0", "gpu:2"],
        "host=gpu-a": [],
        "host=gpu-*7,rack=6|7": everything,
        "host=gpu-a[67]": [],
        "label.model=dgx": everything,
        "pool=*": [],
        "pool!=ci": everything,
        "rack=6\\|7": [],
    }.items():
        assert [each["name"] for each in daemon.items("/devices", target=target)] == names, target
    page = daemon.get("/devices", host="gpu-a7", model="nvidia", limit=2)
    assert (len(page["items"]), page["total"], page["next"]) == (2, 3, "2")
    (run,) = daemon.measure(instant(target="model=A10"))
    assert run["device_name"] == "gpu:1"


def test_each_pairs_arms_within_every_device(lab):
    daemon = lab.start_gpu(gpus=2)
    request = quick(each=True, sweep={"m": [64, 128]}, compare=[{}, {"precision": "fp16"}])
    outline = check(daemon, request)
    assert (outline["tasks"], outline["runs"], outline["devices"]) == (2, 8, ["gpu:0", "gpu:1"])
    job = daemon.run(request)
    assert (job["state"], job["error"], job["device"]) == ("succeeded", None, None)
    assert (job["points"], job["points_done"], job["progress"], job["attempts"]) == (4, 4, 1, 1)
    assert job["task_states"]["succeeded"] == job["task_count"] == 2
    runs = {run["id"]: run for run in daemon.runs(job)}
    comparison = daemon.comparison(job)
    assert comparison["on"] == ["host", "device_uuid", "m"]
    assert len({tuple(pair["key"].values()) for pair in comparison["pairs"]}) == 4
    assert "incomplete" not in [finding["code"] for finding in comparison["findings"]]
    for pair in comparison["pairs"]:
        sides = [pair["base"], pair["test"]]
        assert {runs[side]["device_uuid"] for side in sides} == {pair["key"]["device_uuid"]}
        assert pair["evidence"] == "paired"
        assert daemon.get(f"/runs/{sides[0]}/summary")["arms"] == sides
    table = daemon.get("/table", job=job["id"], rows="device_uuid", columns="m", value="speedup")
    assert (len(table["rows"]), len(table["columns"])) == (2, 2)
    for task in daemon.items(f"/jobs/{job['id']}/tasks"):
        lines = daemon.items(f"/jobs/{job['id']}/log", task=task["id"])
        assert {(line["host"], line["device"]) for line in lines} == {
            (task["host"], task["device"])
        }
        assert lines[-1]["text"] == "task succeeded"
    shown = lab.client(daemon, "tasks", job["id"]).stdout
    assert shown.count("succeeded") == 2 and "gpu:1" in shown


def test_cancelling_ends_every_task_once(lab):
    gate = Gate(lab)
    daemon = lab.start_gpu(gpus=2)
    first, second = (daemon.submit(quick(each=True)) for _ in range(2))
    gate.wait_until_held(2)
    for job in (second, first):
        assert daemon.cancel(job)["task_states"]["cancelled"] == 2
        assert daemon.log_of(job).splitlines().count("cancelled") == 1


def test_a_sweep_reports_the_devices_that_a_drained_node_leaves_out(lab):
    daemon = lab.start()
    (node,) = daemon.items("/nodes")
    assert daemon.request("POST", f"{API}/nodes/{node['id']}/drain", b"{}").status == 200
    job = daemon.run(instant(each=True, wait_s=0.2))
    assert (job["state"], job["task_states"]["missed"], job["runs"]) == ("failed", 1, [])
    assert "1 of 1 devices" in job["error"] and "is drained" in job["error"]


@pytest.mark.parametrize(
    ("change", "evidence"),
    [
        ({}, "paired"),
        ({"host": "elsewhere"}, "repeated"),
        ({"device_uuid": "CPU-of-another-machine"}, "repeated"),
        ({"environment": {"host": "elsewhere"}}, "repeated"),
    ],
)
def test_runs_of_two_machines_are_not_paired_whatever_their_file_claims(lab, change, evidence):
    daemon = lab.start()
    ids = []
    for arm, run in enumerate(daemon.measure(quick(compare=[{}, {}]))):
        lines = lines_of(export(daemon, run["id"]))[1:-1]
        lines[0]["run"] |= {"uuid": f"{arm}" * 8 + run["uuid"][8:], **(change if arm else {})}
        ids += stored(daemon, file_of(*lines))
    (pair,) = daemon.get("/compare", base=ids[0], test=ids[1])["pairs"]
    assert pair["evidence"] == evidence


def test_arms_that_name_their_devices_run_once_a_machine(lab):
    daemon = lab.start_gpu(gpus=3)
    arms = [{"device": "cpu"}, {"device": "gpu:1"}]
    job = daemon.run(instant(each=True, target="kind=gpu", compare=arms))
    assert (job["task_count"], job["device"]) == (1, "gpu:1")
    assert [run["device_name"] for run in daemon.runs(job)] == ["cpu", "gpu:1"]
    assert check(daemon, instant(each=True, target="kind=cpu|gpu"))["tasks"] == 4
    absent = instant(each=True, target="kind=gpu", compare=[*arms, {"device": "gpu:7"}])
    assert_refused(post(daemon, absent), 400, "has no gpu:7")


def test_a_suite_runs_on_each_device_and_leaves_out_its_tables(lab):
    daemon = lab.start_gpu(gpus=2)
    small = ["m=64", "n=64", "k=64", "bytes=4096", "cache=warm", "--energy=false"]
    flags = ["--quick", "--each", "--target", "kind=gpu", "--max-rounds", 3, "--json"]
    result = lab.client(daemon, "suite", "fleet", *small, *flags)
    assert result.returncode == 0, result.stderr
    for job in json.loads(result.stdout)["jobs"]:
        assert {run["device_name"] for run in job["runs"]} == {"gpu:0", "gpu:1"}
        assert job["tables"] == []
