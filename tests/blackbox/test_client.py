"""The client's verbs, as a person or a script uses them."""

import contextlib
import csv
import io
import json
import os
import pty
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from contract import heads
from jobs import cube, decisive, instant, quick
from rig import eventually

OK, INCOMPLETE, USAGE, UNREACHABLE, VERDICT = range(5)
SMALL = ["gemm", "m=32", "n=32", "k=32", "--max-rounds", 3]
SLOWER = decisive(compare=[cube(4), cube(256)], labels={"case": "slower"})


@pytest.fixture(scope="module")
def client(shared_lab, cpu):
    def call(*args, status=OK, **options):
        result = shared_lab.client(cpu, *args, **options)
        assert result.returncode == status, result.stderr
        return json.loads(result.stdout) if "--json" in args else result

    return call


@pytest.fixture(scope="module")
def slower(cpu):
    return cpu.run(SLOWER)


def test_submit_builds_the_job_from_flags(client, cpu):
    result = client(
        *("submit", "gemm", "n=8", "k=8", "--sweep", "m=8,16", "--compare", "precision=fp32,int8"),
        *("--arm", "cache=warm,batch=2", "--arm", "", "--label", "commit=0012", "--device=cpu"),
        *("--priority", -2, "--threshold", 2.5, "--budget-s", 0, "--max-rounds", 3, "--json"),
    )
    job = result["job"]
    arms = [{"precision": "fp32"}, {"precision": "int8"}, {"cache": "warm", "batch": 2}, {}]
    expected = {"sweep": {"m": [8, 16]}, "compare": arms, "labels": {"commit": "0012"}}
    expected.update(device="cpu", priority=-2, threshold=2.5, budget_s=0, max_rounds=3)
    assert {key: job["spec"][key] for key in expected} == expected
    assert (job["spec"]["params"]["n"], job["state"]) == (8, "succeeded")
    assert result["comparison"] == cpu.comparison(job)


def test_submit_reads_a_file_and_flags_override_it(client, cpu, tmp_path):
    path = tmp_path / "job.json"
    path.write_text(json.dumps(quick(labels={"from": "file"})))
    result = client("submit", path, "m=8", "--label", "and=flag", "--json")
    assert result["runs"] == heads(cpu.runs(result["job"]))
    (run,) = result["runs"]
    assert (run["params"]["m"], run["params"]["n"]) == (8, 64)
    assert run["labels"] == {"from": "file", "and": "flag"}


def test_submit_reads_stdin_and_prints_a_table(client):
    result = client("submit", "-", stdin=json.dumps({**SLOWER, "labels": {}}))
    said = " ".join(result.stdout.split())
    assert re.search(r"m=4\b.* m=256\b.* slower .* 0\.\d+x, 95 % interval .* to .* paired", said)
    assert "Verdict: slower" in result.stdout
    assert re.fullmatch(r"job \d+\n", result.stderr), "no progress bar without a terminal"


def test_submit_of_one_arm_prints_its_runs(client):
    header, *rows = client("submit", *SMALL, "--sweep", "batch=1,2").stdout.splitlines()
    assert "latency" in header
    assert [re.search(r" ok .*batch=(\d)", row)[1] for row in rows] == ["1", "2"]


def test_submit_without_waiting_prints_the_id(client, cpu):
    args = ["submit", *SMALL, "--no-wait", "--idempotency-key", "once"]
    job = int(client(*args).stdout)
    assert client(*args, "--json")["job"]["id"] == job
    assert cpu.wait(job)["state"] == "succeeded"


def test_a_terminal_shows_a_progress_bar(lab, gate):
    daemon = lab.start()
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    screen = bytearray()

    def shows(text):
        with contextlib.suppress(BlockingIOError):
            screen.extend(os.read(ours, 65536))
        return text in screen

    gate.allow(4)  # the first point: a search and three rounds
    with ThreadPoolExecutor(1) as pool:
        args = ["submit", *SMALL, "--sweep", "batch=1,2"]
        running = pool.submit(lab.client, daemon, *args, stderr=theirs)
        try:
            eventually(lambda: shows(b"point 2 of 2"), "the bar shows the second point")
        finally:
            gate.open()
    os.close(ours)
    os.close(theirs)
    assert re.search(rb"\r.*\[#+ +\] +50 %", screen)
    assert running.result().returncode == OK
    assert "\x1b" not in running.result().stdout


def test_jobs(client, cpu, slower):
    assert client("jobs", "--json", "--limit", 1000)["items"] == cpu.items("/jobs")
    assert client("jobs", "--json", "--state", "cancelled")["items"] == []
    assert len(client("jobs", "--limit", 1).stdout.splitlines()) == 2
    assert re.search(rf"^ *{slower['id']} +succeeded .*case=slower", client("jobs").stdout, re.M)
    log = cpu.items(f"/jobs/{slower['id']}/log")
    assert client("jobs", slower["id"], "--json") == {**slower, "log": log}
    shown = client("jobs", slower["id"]).stdout
    assert all(line["text"] in shown for line in log)


def test_runs(client, cpu, slower):
    assert client("runs", "case=slower", "--json")["items"] == heads(cpu.runs(slower))[::-1]
    _, *rows = client("runs", "case=slower").stdout.splitlines()
    assert [int(row.split()[0]) for row in rows] == slower["runs"][::-1]


def test_show(client, cpu, slower):
    run = cpu.runs(slower)[1]
    parts = {name: cpu.part(run, name) for name in ("kernels", "layers", "tactics")}
    assert client("show", run["id"], "--json") == {**run, **parts}
    shown = client("show", run["id"]).stdout
    assert all(item["name"] in shown for items in parts.values() for item in items)
    assert "m=256" in shown and "median" in shown


def test_compare(client, cpu, slower):
    base, test = slower["runs"]
    assert client("compare", slower["id"], "--json") == cpu.comparison(slower)
    assert client("compare", base, test, "--json") == cpu.get("/compare", base=base, test=test)
    query = {"where": "case=slower", "on": "batch", "metric": "kernel", "threshold": 7}
    flags = [f"--{key}={value}" for key, value in query.items()]
    expected = cpu.get("/compare", base="m=4", test="m=256", **query)
    assert client("compare", "m=4", "m=256", *flags, "--json") == expected
    assert "Verdict: faster" in client("compare", test, base).stdout


def test_compare_formats(client, cpu, slower):
    markdown = cpu.ask(f"/jobs/{slower['id']}/comparison", format="md").body.decode()
    assert client("compare", slower["id"], "--format", "md").stdout == markdown
    text = client("compare", slower["id"], "--format", "csv").stdout
    assert [row["verdict"] for row in csv.DictReader(io.StringIO(text))] == ["slower"]


def test_fail_on_gates_on_the_verdict(client, slower):
    client("compare", slower["id"], "--fail-on", "faster,undecided", status=OK)
    failed = client("compare", slower["id"], "--fail-on", "same,slower", status=VERDICT)
    assert "Verdict: slower" in failed.stdout
    job = json.dumps({**SLOWER, "labels": {}})
    result = client("submit", "-", "--fail-on", "slower", "--json", stdin=job, status=VERDICT)
    assert result["comparison"]["summary"]["verdict"] == "slower"


@pytest.mark.parametrize(
    "rest",
    [
        ["sparsity=2:4"],
        ["--sweep", "sparsity=dense,2:4"],
        ["--compare", "sparsity=dense,2:4"],
        ["--compare", "sparsity=dense,2:4", "--fail-on", "slower"],
        ["--arm=", "--arm=", "--arm=sparsity=2:4"],
    ],
    ids=" ".join,
)
def test_anything_unmeasured_gives_1_and_the_reason(client, rest):
    assert "NVIDIA GPU" in client("submit", *SMALL, *rest, status=INCOMPLETE).stdout


def test_a_job_that_times_out_gives_1(lab, gate):
    result = lab.client(lab.start(), "submit", *SMALL, "--timeout-s", 0.1)
    assert result.returncode == INCOMPLETE
    assert "timeout_s" in result.stderr


def test_cancel_ends_the_job_and_its_waiting_client(lab, gate):
    daemon = lab.start()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(lab.client, daemon, "submit", *SMALL)
        gate.wait_until_held()
        (job,) = daemon.items("/jobs")
        cancelled = lab.client(daemon, "cancel", job["id"], "--json")
    assert (cancelled.returncode, json.loads(cancelled.stdout)["state"]) == (OK, "cancelled")
    assert waiting.result().returncode == INCOMPLETE
    assert "cancelled" in waiting.result().stderr


@pytest.mark.parametrize(
    ("args", "word"),
    [
        (["submit"], "usage"),
        (["submit", "gem"], 'did you mean "gemm"'),
        (["submit", "gemm", "m"], "KEY=VALUE"),
        (["submit", "gemm", "m=-1"], "params.m"),
        (["submit", "gemm", "--swep", "m=1"], 'did you mean "sweep"'),
        (["submit", "gemm", "--fail-on", "slower"], "two arms"),
        (["submit", "absent.json"], "absent.json"),
        (["submit", "-"], "empty"),
        (["show", "one"], "id"),
        (["show", 9999], "9999"),
        (["cancel", 9999], "9999"),
        (["runs", "m"], "key=value"),
        (["jobs", "--limit", 0], "--limit"),
        (["compare", 1, 2, 3], "usage"),
        (["compare", 1, "--fail-on", "slow"], "slower"),
    ],
    ids=str,
)
def test_a_mistake_gives_2_and_queues_nothing(client, cpu, args, word):
    before = cpu.items("/jobs")
    result = client(*args, status=USAGE)
    assert word in result.stderr
    assert result.stdout == ""
    assert word in client(*args, "--json", status=USAGE)["detail"]
    assert cpu.items("/jobs") == before


@pytest.mark.parametrize(
    "args", [["submit", "gemm"], ["jobs"], ["runs"], ["show", 1], ["compare", 1], ["cancel", 1]]
)
def test_no_daemon_gives_3(lab, args):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        result = lab.command(*args, "--server", url, "--json")
    assert result.returncode == UNREACHABLE
    assert url in result.stderr and "kernscope serve" in result.stderr
    assert url in json.loads(result.stdout)["detail"]


def test_tokens_from_creation_to_revocation(lab):
    daemon = lab.start()
    created = lab.command("token", "create", "--data", lab.data, "--name", "nightly")
    secret, reader = created.stdout.strip(), lab.token("read")["token"]

    def status(*args, token=""):
        options = {"env": {"KERNSCOPE_TOKEN": token}, "stdin": json.dumps(instant())}
        return lab.client(daemon, *args, **options).returncode

    assert status("jobs") == status("jobs", token="wrong") == UNREACHABLE
    assert status("jobs", token=reader) == status("jobs", "--token", reader, token="wrong") == OK
    assert status("submit", "-", "--no-wait", token=reader) == UNREACHABLE
    assert status("submit", "-", "--no-wait", token=secret) == OK

    def listed():
        return json.loads(lab.command("token", "list", "--data", lab.data, "--json").stdout)

    (token,) = (each for each in listed()["items"] if each["name"] == "nightly")
    assert (token["scopes"], token["revoked_at"]) == ("read,submit", None)
    assert "nightly" in lab.command("token", "list", "--data", lab.data).stdout
    revoked = lab.command("token", "revoke", token["id"], "--data", lab.data, "--json")
    assert json.loads(revoked.stdout) == {"id": token["id"], "revoked": True}
    assert [each["name"] for each in listed()["items"] if each["revoked_at"]] == ["nightly"]
    assert status("jobs", token=secret) == UNREACHABLE
    assert lab.command("token", "revoke", 9999, "--data", lab.data).returncode == USAGE


def test_a_mistyped_scope_leaves_the_daemon_open(shared_lab, cpu):
    result = shared_lab.command("token", "create", "--data", cpu.data, "--scopes", "read,sumbit")
    assert (result.returncode, result.stdout) == (USAGE, "")
    assert 'did you mean "submit"' in result.stderr
    assert cpu.ask("/jobs").status == 200


def test_help_covers_every_verb(lab):
    overview = lab.command("--help")
    assert overview.returncode == OK
    for verb in ("serve", "submit", "jobs", "cancel", "runs", "show", "compare", "token", "doctor"):
        assert re.search(rf"^ +{verb} ", overview.stdout, re.M)
        result = lab.command(verb, "--help")
        assert result.returncode == OK
        assert f"usage: kernscope {verb}" in result.stdout and "--json" in result.stdout
    assert re.fullmatch(r"kernscope \d+\.\d+\.\d+\n", lab.command("--version").stdout)
    assert lab.command().returncode == USAGE
    mistyped = lab.command("sumbit")
    assert mistyped.returncode == USAGE and 'did you mean "submit"' in mistyped.stderr


def test_doctor_says_what_is_there_and_how_to_get_the_rest(lab):
    args = ["doctor", "--devices", "cpu", *lab.worker_flags]
    report, result = json.loads(lab.command(*args, "--json").stdout), lab.command(*args)
    assert result.returncode == OK
    assert [device["name"] for device in report["devices"] if device["available"]] == ["cpu"]
    assert "oneDNN" in [each["name"] for each in report["components"] if each["found"]]
    for each in report["components"]:
        assert each["name"] in result.stdout
        assert each["found"] or (each["problem"] and each["remedy"] in result.stdout)
    assert not lab.data.exists()


def test_doctor_gives_1_when_nothing_can_run(lab):
    result = lab.command("doctor", "--devices", "gpu:99", *lab.worker_flags)
    assert result.returncode == INCOMPLETE
    assert "gpu:99" in result.stderr


def test_mistakes_are_explained_in_the_terms_of_the_command_line(lab):
    daemon = lab.start()
    result = lab.client(daemon, "submit", "gemm", "--max-round", "3")
    assert (result.returncode, 'did you mean "max-rounds"' in result.stderr) == (2, True)
    result = lab.client(daemon, "compare", "1", "--where", "m=1")
    assert (result.returncode, "need two selectors" in result.stderr) == (2, True)
    typo = lab.command(
        "token", "create", "--data", lab.folder / "typo", env={"KERNSCOPE_STORE": ""}
    )
    assert "is new" in typo.stderr
    assert lab.command("jobs", env={"KERNSCOPE_SERVER": daemon.url}).returncode == 0
