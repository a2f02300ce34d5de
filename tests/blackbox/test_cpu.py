"""Real measurements through oneDNN. Nothing here depends on how fast or quiet the machine is."""

import pytest

from contract import (
    assert_adds_up,
    assert_consistent,
    assert_no_verdict,
    assert_unmeasured,
    codes,
    only,
)
from jobs import DENSE_AND_SPARSE, cube, decisive, quick


@pytest.fixture(scope="module")
def run(cpu):
    (measured,) = cpu.measure(quick(labels={"commit": "9f2c1ab"}))
    return measured


def test_a_run_says_what_ran_where_and_how(cpu, run):
    assert_consistent(cpu, run)
    defaults = {"batch": 1, "precision": "fp32", "sparsity": "dense", "tactic": "fastest"}
    assert run["params"] == {**cube(64), **defaults, "cache": "warm"}
    assert run["labels"] == {"commit": "9f2c1ab"}
    device = only(cpu.items("/devices"), "available")
    assert (run["device"], run["device_uuid"]) == (device["model"], device["uuid"])
    assert (run["device_name"], run["latency_method"]) == ("cpu", "host_clock")
    assert (run["schedule"], run["round_count"], run["source"]) == ("alone", 3, "job")
    assert run["environment"]["onednn"] and run["environment"]["host"] == run["host"]
    assert run["launches"] == run["iterations"]
    assert run["gbps"] == pytest.approx(3 * 64 * 64 * 4 / run["latency_ns"]["median"])


def test_what_a_cpu_does_not_have_is_null(cpu, run):
    (kernel,) = cpu.part(run, "kernels")
    assert [kernel[key] for key in ("grid", "block", "registers", "stream")] == [None] * 4
    assert run["event_ns"] is None


@pytest.mark.parametrize(
    "params",
    [
        {"precision": "int8"},
        {"batch": 3},
        {"m": 1, "n": 1, "k": 1},
        {"m": 17, "n": 5, "k": 131},
        {"m": 3, "n": 67, "k": 129, "precision": "int8", "batch": 2},
        {"cache": "cold"},
    ],
    ids=lambda params: ",".join(f"{key}={value}" for key, value in params.items()),
)
def test_shapes_and_precisions(cpu, params):
    (run,) = cpu.measure(quick(params))
    assert params.items() <= run["params"].items()
    assert_consistent(cpu, run)
    assert cpu.part(run, "kernels")[0]["precision"] == run["params"]["precision"]


def test_the_tactic_that_was_asked_for_runs(cpu):
    names = [tactic["name"] for tactic in cpu.part(cpu.measure(quick(cube(8)))[0], "tactics")]
    wanted = ["fastest", "default", names[-1]]
    runs = cpu.measure(quick(cube(8), compare=[{"tactic": name} for name in wanted]))
    tactics = [cpu.part(run, "tactics") for run in runs]
    assert runs[0]["tactic"] == only(tactics[0], "fastest")["name"]
    assert runs[1]["tactic"] == only(tactics[1], "default")["name"]
    assert runs[2]["tactic"] == names[-1]
    for run in runs:
        assert_consistent(cpu, run)
    times = {tuple(tactic["time_ns"] for tactic in each) for each in tactics}
    assert len(times) == 1, "the arms share one search"


def test_an_unknown_tactic_is_not_replaced_by_another(cpu, run):
    (refused,) = cpu.measure(quick({"tactic": "defualt"}))
    assert_unmeasured(refused, "unsupported", 'did you mean "default"', run["tactic"])
    assert not any(tactic["chosen"] for tactic in cpu.part(refused, "tactics"))


@pytest.mark.parametrize("precision", ["tf32", "fp16", "bf16", "fp8"])
def test_a_precision_runs_exactly_when_the_catalogue_says_so(cpu, precision):
    limits = only(cpu.items("/devices"), "available")["workloads"]["gemm"]["unsupported"]
    (run,) = cpu.measure(quick({"precision": precision}))
    if f"precision={precision}" in limits:
        assert_unmeasured(run, "unsupported", precision)
    else:
        assert_consistent(cpu, run)


@pytest.mark.parametrize("order", [1, -1], ids=["test arm", "baseline"])
def test_an_unsupported_arm_leaves_the_other_measured(cpu, order):
    job = cpu.run(quick(compare=DENSE_AND_SPARSE[::order]))
    dense, sparse = cpu.runs(job)[::order]
    assert job["state"] == "succeeded"
    assert_consistent(cpu, dense)
    assert_unmeasured(sparse, "unsupported", "2:4")
    comparison = cpu.comparison(job)
    assert_no_verdict(comparison)
    assert sparse["reason"] in comparison["pairs"][0]["findings"][0]["message"]


def test_a_shape_too_large_for_memory_costs_only_its_point(cpu):
    """The first point needs 16 TiB."""
    huge, small = cpu.measure(quick({"n": 1, "k": 2**18}, sweep={"m": [2**24, 1]}))
    assert_unmeasured(huge, "out_of_memory", "memory")
    assert_consistent(cpu, small)


def test_a_sweep_is_every_combination(cpu):
    job = cpu.run(quick(sweep={"m": [8, 16], "n": [24, 32]}))
    runs = cpu.runs(job)
    assert (job["points"], [run["point"] for run in runs]) == (4, [0, 1, 2, 3])
    assert [(run["params"]["m"], run["params"]["n"]) for run in runs] == [
        (m, n) for m in (8, 16) for n in (24, 32)
    ]
    assert len({run["uuid"] for run in runs}) == len({run["pairing"] for run in runs}) == 4


def test_three_arms_are_each_judged_against_the_first(cpu):
    """Each step is 64 times the work or more, which no noise reverses."""
    job = cpu.run(decisive(cube(64), compare=[{}, cube(256), cube(4)]))
    runs = cpu.runs(job)
    assert {(run["schedule"], run["stopped"]) for run in runs} == {("turns", "decided")}
    assert len({(run["pairing"], run["round_count"]) for run in runs}) == 1
    comparison = cpu.comparison(job)
    base, large, small = job["runs"]
    assert [(p["base"], p["test"], p["arm"], p["verdict"]) for p in comparison["pairs"]] == [
        (base, large, 1, "slower"),
        (base, small, 2, "faster"),
    ]
    for pair in comparison["pairs"]:
        assert pair["evidence"] == "paired"
        assert_adds_up(pair)
    arms = comparison["summary"]["arms"]
    assert [(arm["arm"], arm["params"], arm["verdict"]) for arm in arms] == [
        (1, cube(256), "slower"),
        (2, cube(4), "faster"),
    ]


@pytest.mark.parametrize(
    ("limits", "stopped"),
    [({"budget_s": 0, "max_rounds": 1000}, "budget"), ({"budget_s": 9999}, "max_rounds")],
)
def test_an_open_question_ends_at_its_limit(cpu, limits, stopped):
    """One arm is decided when its latency is known to the threshold, which 0 never allows."""
    (run,) = cpu.measure(quick(threshold=0, **limits))
    assert (run["stopped"], run["round_count"]) == (stopped, 3)


def test_min_rounds_run_whatever_the_budget(cpu):
    job = cpu.run(quick(compare=[{}, {}], min_rounds=4, max_rounds=1000, budget_s=0))
    assert [run["round_count"] for run in cpu.runs(job)] == [4, 4]
    assert "incomplete" not in codes(cpu.comparison(job))
