"""POST /jobs/check, and the field that a refused job's problem names."""

import json

import pytest

from contract import assert_refused
from harness import API
from jobs import post

RECIPES = {"step": {"command": ["echo", "{batch}"], "params": {"batch": {"type": "integer"}}}}


@pytest.fixture(scope="module")
def daemon(shared_lab):
    (shared_lab.folder / "recipes.json").write_text(json.dumps(RECIPES))
    return shared_lab.start_gpu("--recipes", shared_lab.folder / "recipes.json", gpus=2)


def check(daemon, job):
    reply = daemon.request("POST", API + "/jobs/check", json.dumps(job).encode())
    assert reply.status == 200, reply.body
    return reply.json()


def fields(daemon, job):
    return [problem["field"] for problem in check(daemon, job)["problems"]]


def test_a_good_job_is_counted_and_placed_but_not_queued(daemon):
    job = {"workload": "gemm", "sweep": {"m": [1, 2, 3], "n": [4, 5]}, "compare": [{}, {"k": 8}]}
    counts = {"problems": [], "points": 6, "arms": 2, "runs": 12, "note": None}
    counts |= {"tasks": 1, "waits": False, "hosts": [daemon.items("/devices")[0]["host"]]}
    assert check(daemon, job) == {**counts, "devices": ["gpu:0", "gpu:1"], "matches": 2}
    assert check(daemon, {**job, "device": "cpu"}) == {**counts, "devices": ["cpu"], "matches": 1}
    assert daemon.items("/jobs") == []


@pytest.mark.parametrize(
    ("field", "job"),
    [
        ("workload", {"workload": "gem"}),
        ("workload", {"workload": "command", "params": {"command": "true"}}),
        ("compare[1].workload", {"compare": [{}, {"workload": "command"}]}),
        ("compare[1].workload", {"compare": [{}, {"workload": "gem"}]}),
        ("colour", {"colour": 1}),
        ("priority", {"priority": 5000}),
        ("min_rounds", {"min_rounds": 9, "max_rounds": 4}),
        ("logs", {"logs": True}),
        ("params.m", {"params": {"m": 0}}),
        ("params.mm", {"params": {"mm": 1}}),
        ("sweep.m", {"sweep": {"m": [1, "x"]}}),
        ("sweep.m", {"sweep": {"m": [1, 1]}}),
        ("sweep.m", {"sweep": {"m": []}}),
        ("sweep", {"sweep": {key: list(range(1, 20)) for key in "mnk"}}),
        ("compare", {"compare": [{}] * 17}),
        ("compare[1].precision", {"compare": [{}, {"precision": "fp7"}]}),
        ("compare[0].m", {"sweep": {"m": [1]}, "compare": [{"m": 2}]}),
        ("labels.a.b", {"labels": {"a.b": []}}),
        ("labels.m", {"labels": {"m": 1}}),
        ("device", {"device": "gpu:9"}),
        ("devices", {"devices": ["gpu:0", "gpu:0"]}),
        ("compare[1].device", {"compare": [{}, {"device": "gpu:9"}]}),
        ("compare[1].devices", {"compare": [{}, {"devices": ["gpu:0", "gpu:9"]}]}),
        ("params.channels", {"workload": "conv", "params": {"groups": 7}}),
        ("sweep.kernel", {"workload": "conv", "params": {"padding": 0}, "sweep": {"kernel": [99]}}),
        ("params.model", {"workload": "pytorch"}),
        ("sweep.model", {"workload": "openvino", "sweep": {"model": ["resnet50", "absent.onnx"]}}),
        (
            "compare[1].shape",
            {
                "workload": "pytorch",
                "params": {"model": "resnet50"},
                "compare": [{}, {"shape": "dynamic"}],
            },
        ),
        ("params.recipe", {"workload": "recipe", "params": {"recipe": "other"}}),
        ("params.batch", {"workload": "recipe", "params": {"recipe": "step"}}),
        (
            "sweep.batch",
            {"workload": "recipe", "params": {"recipe": "step"}, "sweep": {"batch": [-1]}},
        ),
        (None, {"params": {"m": 1 << 24, "n": 1 << 24}}),
    ],
)
def test_a_problem_names_its_field_and_is_what_submitting_says(daemon, field, job):
    job = {"workload": "gemm", **job}
    (problem,) = check(daemon, job)["problems"]
    refusal = post(daemon, job).json()
    assert problem == {"field": field, "code": refusal["code"], "detail": refusal["detail"]}
    assert refusal.get("field") == field


def test_every_wrong_value_is_listed_but_no_rule_that_their_absence_breaks(daemon):
    job = {"workload": "conv", "priority": 0.5, "params": {"channels": 0, "groups": 7}}
    job |= {"sweep": {"size": [0]}, "compare": [{}, {"pass": "x"}], "labels": {"job": 1}}
    found = "priority params.channels sweep.size compare[1].pass labels.job"
    assert fields(daemon, job) == found.split()
    assert check(daemon, job)["runs"] is None
    assert len(fields(daemon, {"workload": "gemm", **{f"f{i}": 1 for i in range(99)}})) == 16


def test_a_job_that_only_a_rule_refuses_is_still_counted(daemon):
    reply = check(daemon, {"workload": "pytorch", "sweep": {"batch": [1, 2]}})
    assert (len(reply["problems"]), reply["runs"]) == (1, 2)


def test_what_is_no_job(daemon):
    assert fields(daemon, {}) == ["workload"]
    assert fields(daemon, [1]) == [None]
    assert_refused(daemon.request("POST", API + "/jobs/check", b"{"), 400, "not valid JSON")
    assert "field" not in daemon.ask("/jobs/99").json()


def test_checking_needs_only_the_read_scope(lab):
    token = lab.token("read")["token"]
    daemon = lab.start()
    assert daemon.request("POST", API + "/jobs/check", b"{}").status == 401
    daemon.token = token
    assert check(daemon, {"workload": "gemm"})["devices"] == ["cpu"]
