"""--fail-on-slower, and pairing over a fleet."""

import json
import random
import uuid
from itertools import chain

import pytest

from jobs import cube, decisive, quick
from runfiles import file_of, head, stored, upload

PASS, USAGE, SLOWER, UNDECIDED, INCOMPARABLE = 0, 2, 4, 5, 6
NAMES = {SLOWER: "slower", UNDECIDED: "undecided", INCOMPARABLE: "incomparable"}
STEADY = (1, 1.001, 0.999, 1, 1.002, 0.998, 1, 1)
LATER = "2026-03-02T12:00:00Z"


def run(side, m, ms=1.0, rounds=STEADY, **fields):
    times = [round(ms * 1e6 * share) for share in rounds]
    if "status" not in fields:
        fields["latency_ns"] = {"median": round(ms * 1e6)}
    fields = {"workload": "gemm", "params": {"m": m}, "labels": {"side": side}, **fields}
    return [head(**fields), *({"rounds": {"latency_ns": ns, "iterations": 1}} for ns in times)]


def failed(side, m, status="failed", **fields):
    return run(side, m, rounds=(), status=status, reason="it \x1b[2J broke\ndown", **fields)


def assert_gate(result, status, words=""):
    assert result.returncode == status, result.stderr
    lines = [line for line in result.stderr.splitlines() if "the gate" in line]
    assert len(lines) == (status != PASS)
    assert "\x1b" not in result.stderr
    for line in lines:
        assert f"fails as {NAMES[status]}: " in line
        assert words in line


BASE = [run("a", 1), run("a", 2)]
GOOD = [run("b", 1), run("b", 2)]
CASES = {
    "same": (GOOD, PASS, ""),
    "slower within the threshold": ([run("b", 1, 1.04), GOOD[1]], PASS, ""),
    "faster": ([run("b", 1, 0.5), run("b", 2, 0.5)], PASS, ""),
    "undecided between same and faster": (
        [run("b", 1, 0.9, (1, 1.06, 0.94, 1, 1.03)), GOOD[1]],
        PASS,
        "",
    ),
    "a new point": ([*GOOD, run("b", 3)], PASS, ""),
    "a failure made good": ([failed("b", 1), run("b", 1, measured_at=LATER), GOOD[1]], PASS, ""),
    "slower": ([run("b", 1, 1.06), run("b", 2, 1.2)], SLOWER, "20.0 % longer at m=2"),
    "mixed": ([run("b", 1, 0.2), run("b", 2, 1.1)], SLOWER, "10.0 % longer at m=2"),
    "slower and missing": ([run("b", 2, 1.1)], SLOWER, "10.0 % longer"),
    "two rounds": ([GOOD[0], run("b", 2, rounds=(1, 1.001))], UNDECIDED, "too few rounds"),
    "faster beside a wide interval": (
        [run("b", 1, 0.5), run("b", 2, rounds=(1, 1.3, 0.7, 1.1, 0.9))],
        UNDECIDED,
        "longer at m=2",
    ),
    "missing": ([GOOD[0]], INCOMPARABLE, "at m=2 has no test run"),
    "no point in common": ([run("b", 3)], INCOMPARABLE, "no value of m in common"),
    "out of memory": ([GOOD[0], failed("b", 2, "out_of_memory")], INCOMPARABLE, "out_of_memory"),
    "unsupported": ([GOOD[0], failed("b", 2, "unsupported")], INCOMPARABLE, "unsupported"),
    "wrong output": (
        [GOOD[0], run("b", 2, 0.5, check_error=40)],
        INCOMPARABLE,
        "m=2 is implausible",
    ),
    "all failed": ([failed("b", 1), failed("b", 2)], INCOMPARABLE, "broke down"),
    "a newer failure": ([*GOOD, failed("b", 2, measured_at=LATER)], INCOMPARABLE, "at m=2"),
    "a failure with no parameters": ([*GOOD, failed("b", 0, params={})], INCOMPARABLE, "failed"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_gate_on_stored_runs_and_on_files(shared_lab, cpu, case):
    tests, status, words = CASES[case]
    for name, runs in ("a.jsonl", BASE), ("b.jsonl", tests):
        lines = [line for each in runs for line in each]
        fresh = [
            {"run": {**line["run"], "uuid": str(uuid.uuid4())}} if "run" in line else line
            for line in lines
        ]
        (shared_lab.folder / name).write_bytes(file_of(*fresh))
        stored(cpu, file_of(*fresh), {"label.case": case})
    flags = ["--fail-on-slower", 5]
    result = shared_lab.client(cpu, "compare", "side=a", "side=b", f"--where=case={case}", *flags)
    assert_gate(result, status, words)
    assert "Verdict" in result.stdout
    assert_gate(
        shared_lab.command("compare", "a.jsonl", "b.jsonl", *flags, "--json"), status, words
    )


@pytest.mark.parametrize(
    ("results", "status", "words"),
    [
        ({1: "ok", 2: "unsupported"}, PASS, ""),
        ({2: "unsupported"}, INCOMPARABLE, "status unsupported"),
        ({1: "ok", 2: "unsupported", 3: "out_of_memory"}, INCOMPARABLE, "status out_of_memory"),
    ],
)
def test_a_file_against_its_copy_may_skip_points_but_not_fail(shared_lab, results, status, words):
    runs = [run("a", m) if end == "ok" else failed("a", m, end) for m, end in results.items()]
    for name in "a.jsonl", "b.jsonl":
        (shared_lab.folder / name).write_bytes(file_of(*chain(*runs)))
    result = shared_lab.command("compare", "a.jsonl", "b.jsonl", "--fail-on-slower=5")
    assert_gate(result, status, words)


def test_a_table_of_single_figures_is_judged_against_its_own_scatter(shared_lab):
    def gate(*percents):
        for name, changes in ("a.csv", [0] * 30), ("b.csv", percents):
            lines = [f"{at},{100 + change}\n" for at, change in enumerate(changes, 1)]
            (shared_lab.folder / name).write_text("batch,latency_ms\n" + "".join(lines))
        return shared_lab.command("compare", "a.csv", "b.csv", "--fail-on-slower=5", "--json")

    noise = [2, -1, 3, 0, -4, -2, 1, -3, 2, 0, -2, 1, -1, 4] * 2
    result = gate(*noise, -1, 6)
    assert_gate(result, PASS)
    reply = json.loads(result.stdout)
    assert (reply["summary"]["verdict"], reply["summary"]["counts"]["slower"]) == ("undecided", 1)
    assert [finding["code"] for finding in reply["findings"]] == ["within_noise"]
    assert_gate(gate(*noise, -1, 10), SLOWER, "10.0 % longer at batch=30")
    assert_gate(gate(*[each / 4 for each in noise], 0, 6), SLOWER, "6.0 % longer at batch=30")


def test_a_selector_that_finds_nothing_or_the_baseline_does_not_pass(shared_lab, cpu):
    (only,) = stored(cpu, file_of(*run("alone", 77)))

    def gate(*words):
        return shared_lab.client(cpu, "compare", *words, "--fail-on-slower", 5)

    assert gate("side=alone", "side=absent").returncode == USAGE
    assert_gate(gate("side=alone", "m=77"), INCOMPARABLE, f"both sides select run {only}")
    assert_gate(gate(only, "m=77"), INCOMPARABLE, "both sides")
    assert_gate(gate(only, only), PASS)


def test_submit_takes_the_threshold_and_fails_on_any_slower_arm(shared_lab, cpu):
    def submit(job, *flags):
        return shared_lab.client(cpu, "submit", "-", *flags, "--json", stdin=json.dumps(job))

    job = decisive(compare=[cube(96), cube(4), cube(256)], threshold=1)
    result = submit(job, "--fail-on-slower", 7, "--group", "kernel", "--rows", 3)
    assert_gate(result, SLOWER, "arm=2")
    reply = json.loads(result.stdout)
    assert reply["job"]["spec"]["threshold"] == 7
    assert [arm["gate"] for arm in reply["comparison"]["summary"]["arms"]] == ["pass", "slower"]
    assert reply["comparison"] == cpu.comparison(reply["job"], group="kernel", rows=3)
    assert_gate(submit(decisive(compare=[cube(256), cube(4)]), "--fail-on-slower", 7), PASS)
    unsupported = quick(compare=[{}, {"sparsity": "2:4"}])
    assert_gate(submit(unsupported, "--fail-on-slower", 7), INCOMPARABLE, "unsupported")


def test_an_unfinished_or_cancelled_job_does_not_pass(lab, gate):
    daemon = lab.start()
    job = daemon.submit(quick(compare=[{}, {}]))
    gate.wait_until_held()
    for _ in range(2):
        result = lab.client(daemon, "compare", job, "--fail-on-slower", 5)
        assert_gate(result, INCOMPARABLE, "has not measured")
        daemon.cancel(job)
        daemon.wait(job)


def test_trace_gates_two_commands(lab):
    def trace(base, test):
        flags = ["--device=cpu", "--fail-on-slower=50", "--budget-s=60", "--scratch", lab.scratch]
        return lab.command("trace", "--base", base, "--test", test, *flags, "--group=kernel")

    assert_gate(trace("true", "sleep 0.1"), SLOWER)
    assert_gate(trace("true", "false"), INCOMPARABLE, "the test run has the status failed")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["compare", 1, 2, "--fail-on-slower=5", "--threshold=3"], "leave out --threshold"),
        (["compare", 1, 2, "--fail-on-slower=-1"], "--fail-on-slower"),
        (["submit", "gemm", "--fail-on-slower=5"], "two arms"),
        (["submit", "gemm", "--arm=", "--arm=", "--no-wait", "--fail-on-slower=5"], "--no-wait"),
        (["trace", "--fail-on-slower=5", "--", "true"], "--base and --test"),
    ],
    ids=str,
)
def test_a_gate_that_could_not_fail_is_refused(shared_lab, cpu, args, words):
    result = shared_lab.client(cpu, *args)
    assert (result.returncode, words in result.stderr) == (USAGE, True)


def fleet(workloads, absent):
    """Each GPU has its own speed, and the new driver costs all of them a tenth."""
    rng = random.Random(1)
    rows = [
        {
            "host": f"node{gpu // 8}",
            "device_uuid": f"GPU-{gpu:04}",
            "device": f"Card {gpu // 96}",
            "workload": workload,
            "driver": driver,
            "ms": (1 + gpu / 100) * (at + 1) * cost,
        }
        for gpu in range(200)
        for at, workload in enumerate(workloads)
        for driver, cost in (("570.86.15", 1), (("580.10", "580.65.06")[gpu % 2], 1.1))
        if (gpu, driver[:3]) not in absent
    ]
    rng.shuffle(rows)
    return rows


def as_table(rows):
    lines = (
        "{host},{device_uuid},{device},{workload},{driver},{ms:.6f}\n".format(**row) for row in rows
    )
    return ("host,device_uuid,device,workload,env.driver,latency_ms\n" + "".join(lines)).encode()


def as_run_file(rows):
    return file_of(
        *(
            head(
                **{key: row[key] for key in ("host", "device_uuid", "device", "workload")},
                environment={"driver": row["driver"]},
                params={row["workload"] + "_size": 8},
                latency_ns={"median": round(row["ms"] * 1e6)},
            )
            for row in rows
        )
    )


@pytest.mark.parametrize("form", [as_table, as_run_file])
@pytest.mark.parametrize(
    ("workloads", "absent"),
    [(["gemm"], []), (["gemm", "conv"], [(3, "570"), (4, "580"), (199, "580")])],
)
def test_a_driver_upgrade_over_200_gpus_pairs_each_with_itself(cpu, form, workloads, absent):
    label = f"{form.__name__}{len(workloads)}"
    assert upload(cpu, form(fleet(workloads, absent)), {"label.fleet": label}).status == 201
    found = cpu.get(
        "/compare", base="env.driver=570", test="env.driver=580", where=f"fleet={label}"
    )
    points = {(pair["key"]["device_uuid"], pair["key"]["workload"]) for pair in found["pairs"]}
    assert len(points) == len(found["pairs"]) == (200 - len(absent)) * len(workloads)
    for pair in found["pairs"]:
        assert pair["speedup"]["value"] == pytest.approx(1 / 1.1, rel=1e-5)
    assert sorted((each["key"]["device_uuid"], each["side"]) for each in found["unpaired"]) == [
        (f"GPU-{gpu:04}", "test" if driver == "570" else "base")
        for gpu, driver in absent
        for _ in workloads
    ]
    assert found["superseded"] == []
    assert (found["summary"]["verdict"], found["summary"]["gate"]) == ("slower", "slower")
