"""Pairing and verdicts, on runs of the stand-in GPU, whose true speed-ups are known."""

import csv
import io
import math
from datetime import date, timedelta

import pytest

from contract import assert_adds_up, assert_no_verdict, assert_refused, codes
from jobs import DENSE_AND_SPARSE, decisive, model_ns

SHAPE = {"m": 256, "n": 512, "k": 512}
PRECISIONS = [{"precision": "fp32"}, {"precision": "fp16"}]


@pytest.fixture(scope="module")
def jobs(gpu):
    """Oldest first. "new" has one point in common with "old", and "redo" repeats that point."""

    def labelled(commit, **fields):
        labels = {"suite": "main", "commit": commit}
        return gpu.run(decisive(SHAPE, labels=labels, **fields))

    return {
        "old": labelled("old", sweep={"m": [256, 512]}, compare=PRECISIONS),
        "new": labelled("new", sweep={"m": [256, 1024]}),
        "redo": labelled("new", compare=[{}, {"batch": 2}]),
    }


def true_speedup(pair):
    base, test = (model_ns(pair["sides"][side]["params"]) for side in ("base", "test"))
    return pytest.approx(base / test, rel=0.01)


def ids(comparison):
    return sorted((pair["base"], pair["test"]) for pair in comparison["pairs"])


def test_a_jobs_arms_are_paired_at_each_point(gpu, jobs):
    comparison = gpu.comparison(jobs["old"])
    a, b, c, d = jobs["old"]["runs"]
    assert ids(comparison) == [(a, b), (c, d)]
    assert [pair["key"] for pair in comparison["pairs"]] == [{"m": 256}, {"m": 512}]
    assert (comparison["on"], comparison["unpaired"], comparison["findings"]) == (["m"], [], [])
    for pair in comparison["pairs"]:
        assert (pair["metric"], pair["evidence"]) == ("latency", "paired")
        assert (pair["verdict"], pair["threshold"]) == ("faster", 1)
        assert pair["speedup"]["value"] == true_speedup(pair)
        assert pair["speedup"]["low"] > 1 and pair["delta_ns"] < 0
        assert pair["differences"] == {"precision": {"base": "fp32", "test": "fp16"}}
        assert_adds_up(pair)


def test_a_pair_carries_each_sides_tactic_and_kernels(gpu, jobs):
    pair = gpu.comparison(jobs["old"])["pairs"][0]
    (row,) = pair["rows"]
    for side in ("base", "test"):
        run = gpu.get(f"/runs/{pair[side]}")
        kernels = gpu.part(run, "kernels")
        assert pair["sides"][side]["kernels"] == kernels
        assert row[f"{side}_names"] == [kernel["name"] for kernel in kernels]
        assert row[f"{side}_tactic"] == run["tactic"]
        assert row[f"{side}_ns"] == pytest.approx(model_ns(run["params"]), rel=0.01)


def test_the_summary_counts_verdicts_and_names_the_worst_pair(gpu, jobs):
    comparison = gpu.comparison(jobs["old"])
    summary, (small, large) = comparison["summary"], comparison["pairs"]
    assert (summary["verdict"], summary["mixed"]) == ("faster", False)
    assert {key: count for key, count in summary["counts"].items() if count} == {"faster": 2}
    product = small["speedup"]["value"] * large["speedup"]["value"]
    assert summary["geomean_speedup"] == pytest.approx(math.sqrt(product))
    assert [entry["test"] for entry in summary["worst"]] == [small["test"], large["test"]]


def test_two_ids_make_one_pair_and_swapping_them_inverts_it(gpu, jobs):
    a, _, _, d = jobs["old"]["runs"]
    (forward,) = gpu.get("/compare", base=a, test=d)["pairs"]
    (backward,) = gpu.get("/compare", base=d, test=a)["pairs"]
    assert (forward["verdict"], backward["verdict"]) == ("faster", "slower")
    assert forward["speedup"]["value"] * backward["speedup"]["value"] == pytest.approx(1)
    assert forward["evidence"] == "repeated", "different points were not measured together"


def test_selectors_pair_on_what_neither_side_names(gpu, jobs):
    query = {"base": "precision=fp32", "test": "precision=fp16", "where": "commit=old"}
    comparison = gpu.get("/compare", **query)
    params = {"m", "n", "k", "batch", "sparsity", "tactic", "cache"}
    assert set(comparison["on"]) == params | {"workload", "device", "host", "device_uuid"}
    by_job = {pair["base"]: pair for pair in gpu.comparison(jobs["old"])["pairs"]}
    assert len(comparison["pairs"]) == 2
    for pair in comparison["pairs"]:
        assert pair["evidence"] == "paired"
        assert pair["speedup"] == by_job[pair["base"]]["speedup"]


def test_the_newest_run_stands_and_the_rest_are_reported(gpu, jobs):
    comparison = gpu.get("/compare", base="commit=old", test="commit=new", where="precision=fp32")
    old_256, _, old_512, _ = jobs["old"]["runs"]
    new_256, new_1024 = jobs["new"]["runs"]
    redone, batched = jobs["redo"]["runs"]
    assert ids(comparison) == [(old_256, redone)]
    assert comparison["superseded"] == [{"run": new_256, "side": "test", "by": redone}]
    assert {(each["side"], each["run"], each["key"]["m"]) for each in comparison["unpaired"]} == {
        ("base", old_512, 512),
        ("test", new_1024, 1024),
        ("test", batched, 256),
    }
    assert {"unpaired", "separate_jobs"} <= set(codes(comparison))
    (pair,) = comparison["pairs"]
    assert (pair["evidence"], pair["threshold"]) == ("repeated", 5)
    assert pair["verdict"] in ("same", "undecided")
    assert_adds_up(pair)


def test_a_key_with_no_common_value_is_not_paired_on_but_is_pointed_out(gpu, jobs):
    base = f"job={jobs['new']['id']}"
    comparison = gpu.get("/compare", base=base, test="commit=old,run.arm=1")
    assert "precision" not in comparison["on"]
    (pair,) = comparison["pairs"]
    assert (pair["key"]["m"], pair["verdict"]) == (256, "faster")
    assert "settings_differ" in codes(pair)


def test_on_overrides_the_pairing(gpu, jobs):
    sides = {"base": f"job={jobs['old']['id']}", "test": f"job={jobs['new']['id']}"}
    comparison = gpu.get("/compare", on="precision,suite", **sides)
    assert comparison["on"] == ["precision", "suite"]
    assert ids(comparison) == [(jobs["old"]["runs"][2], jobs["new"]["runs"][1])]
    assert comparison["pairs"][0]["key"] == {"precision": "fp32", "suite": "main"}
    assert_refused(gpu.ask("/compare", on="precison", **sides), 400, "precison")


def test_a_run_against_itself_is_pointed_out(gpu, jobs):
    run = jobs["old"]["runs"][0]
    assert "same_run" in codes(gpu.get("/compare", base=run, test=run)["pairs"][0])


def test_nothing_to_compare_is_an_error_that_says_why(gpu, jobs):
    assert_refused(gpu.ask("/compare", base="commit=old", test="commit=none"), 404, "test", "none")
    assert_refused(gpu.ask(f"/jobs/{jobs['new']['id']}/comparison"), 409, "one arm")


def test_the_metric_can_reverse_the_verdict(gpu, jobs):
    """Two products in one call take longer than one, but less than twice as long."""
    latency, throughput, kernel = (
        gpu.comparison(jobs["redo"], metric=metric)["pairs"][0]
        for metric in ("latency", "throughput", "kernel")
    )
    assert [pair["verdict"] for pair in (latency, kernel)] == ["slower", "slower"]
    assert (throughput["metric"], throughput["verdict"]) == ("throughput", "faster")
    assert throughput["speedup"]["value"] == pytest.approx(2 * latency["speedup"]["value"])
    assert kernel["speedup"]["value"] == true_speedup(kernel)
    assert "metrics_disagree" in codes(latency)
    assert_adds_up(throughput)


def test_a_metric_that_the_runs_lack_gives_no_verdict(gpu, jobs):
    assert_no_verdict(gpu.comparison(jobs["redo"], metric="layers"))


def test_the_threshold_says_what_counts_as_the_same(gpu, jobs):
    (pair,) = gpu.comparison(jobs["redo"], threshold=100)["pairs"]
    assert (pair["verdict"], pair["threshold"]) == ("same", 100)


def test_a_jobs_own_threshold_is_its_comparisons_default(gpu):
    job = gpu.run(decisive(compare=[{}, {"tactic": "default"}], threshold=50))
    (pair,) = gpu.comparison(job)["pairs"]
    assert (pair["verdict"], pair["threshold"]) == ("same", 50)


def test_csv_has_the_same_figures(gpu, jobs):
    reply = gpu.ask(f"/jobs/{jobs['old']['id']}/comparison", format="csv")
    assert reply.headers.get_content_type() == "text/csv"
    rows = list(csv.DictReader(io.StringIO(reply.body.decode())))
    assert [(row["m"], row["verdict"]) for row in rows] == [("256", "faster"), ("512", "faster")]
    for row, pair in zip(rows, gpu.comparison(jobs["old"])["pairs"]):
        assert int(row["delta_ns"]) == pair["delta_ns"]
        assert float(row["speedup"]) == pytest.approx(pair["speedup"]["value"])


def test_markdown_has_the_same_figures(gpu, jobs):
    reply = gpu.ask(f"/jobs/{jobs['old']['id']}/comparison", format="md")
    assert reply.headers.get_content_type() == "text/markdown"
    rows = [line for line in reply.body.decode().splitlines() if "| faster |" in line]
    assert len(rows) == 2
    for row, pair in zip(rows, gpu.comparison(jobs["old"])["pairs"]):
        assert row.startswith(f"| {pair['key']['m']} |")
        assert f"{pair['speedup']['value']:.3f}x" in row


def test_runs_are_selected_by_their_setting(gpu, jobs):
    runs = gpu.items("/runs", where="suite=main")
    assert len(runs) == 8
    keys = {key: runs[0][key] for key in ("device_uuid", "host")}
    keys.update({"device": "Stand-in GPU", "workload": "gemm", "source": "job"})
    for key, value in {**keys, "env.driver": "999.0.1", "env.cuda": "13.0"}.items():
        assert gpu.items("/runs", where=f"suite=main,{key}={value}") == runs, key
        assert gpu.items("/runs", where=f"suite=main,{key}=other") == [], key
    assert gpu.items("/runs", where=runs[3]["id"]) == [runs[3]]


@pytest.mark.parametrize(("version", "found"), [("999", 8), ("999.0", 8), ("99", 0), ("999.1", 0)])
def test_a_driver_is_selected_by_the_start_of_its_version(gpu, jobs, version, found):
    assert len(gpu.items("/runs", where=f"suite=main,env.driver={version}")) == found


def test_since_and_until_split_the_runs(gpu, jobs):
    def found(term):
        return {run["job"] for run in gpu.items("/runs", where=f"suite=main,{term}")}

    old, new, redo = (job["id"] for job in jobs.values())
    moment = jobs["new"]["created_at"]
    assert found(f"until={moment}") == {old}
    assert found(f"since={moment}") == {new, redo}
    assert found(f"since={moment},until={jobs['redo']['created_at']}") == {new}
    assert found(f"since={date.today() + timedelta(days=3)}") == set()
    assert found("since=2020-01-01") == {old, new, redo}


def test_a_sweep_that_wins_and_loses_has_no_single_verdict(shared_lab, gpu):
    """The sparse kernel's longer start pays off only at the large size."""
    params = {"n": 2048, "k": 2048, "precision": "tf32"}
    job = gpu.run(decisive(params, sweep={"m": [64, 2048]}, compare=DENSE_AND_SPARSE))
    comparison = gpu.comparison(job)
    assert [pair["verdict"] for pair in comparison["pairs"]] == ["slower", "faster"]
    assert all(pair["speedup"]["value"] == true_speedup(pair) for pair in comparison["pairs"])
    assert (comparison["summary"]["verdict"], comparison["summary"]["mixed"]) == ("undecided", True)
    assert "mixed_results" in codes(comparison)
    assert shared_lab.client(gpu, "compare", job["id"], "--fail-on", "slower").returncode == 4


def test_an_unfinished_job_has_no_verdict(lab, gate):
    daemon = lab.start()
    job = daemon.job(daemon.submit(decisive(compare=[{}, {}])))
    comparison = daemon.comparison(job)
    assert (comparison["pairs"], comparison["summary"]["verdict"]) == ([], "undecided")
    assert codes(comparison) == ["incomplete"]
    assert lab.client(daemon, "compare", job["id"]).returncode == 1
