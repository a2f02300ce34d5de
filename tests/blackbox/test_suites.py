"""The verb suite, without the model tools."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from harness import clean_environment
from jobs import cube, post, quick
from rig import eventually

SUITES = Path(__file__).resolve().parents[2] / "suites"
NAMES = ["depthwise", "fleet", "inference", "precision", "shapes", "sparsity"]
NEEDS = dict.fromkeys(NAMES, "--python") | {"sparsity": "--trtexec", "fleet": "an NVIDIA GPU"}
SCRIPT = """
[ "$1" -gt 8 ] && { echo "CUDA error: out of memory" >&2; exit 1; }
[ "$1" = 7 ] && { echo "error: seven is unlucky" >&2; exit 1; }
echo "took $(($1 * $2)) ms"
"""
RECIPES = {
    "step": {
        "command": ["sh", "-c", SCRIPT, "sh", "{batch}", "{cost}"],
        "params": {key: {"type": "integer", "default": 1} for key in ("batch", "cost")},
        "pattern": "took ([0-9.]+) ms",
        "unit": "ms",
    }
}


def step(sweep=None, **params):
    job = {"workload": "recipe", "params": {"recipe": "step", **params}, "max_rounds": 3}
    return {**job, "sweep": sweep or {}}


def folder(parent, jobs, index=None):
    made = parent / "mine"
    (made / "quick").mkdir(parents=True)
    for name, job in jobs.items():
        (made / f"{name}.json").write_text(json.dumps(job))
    if index is not None:
        (made / "index.suite").write_text(json.dumps(index))
    return made


@pytest.fixture(scope="module")
def daemon(shared_lab):
    (shared_lab.folder / "recipes.json").write_text(json.dumps(RECIPES))
    absent = ["--python", shared_lab.folder / "no-python"]
    return shared_lab.start("--recipes", shared_lab.folder / "recipes.json", *absent)


@pytest.fixture
def suite(shared_lab, daemon):
    def run(*args, status=0):
        result = shared_lab.client(daemon, "suite", *args)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run


def printed(suite, *args):
    return json.loads(suite(*args, "--print").stdout)


def test_the_suites_are_listed_and_written_without_a_daemon(lab):
    nowhere = {"KERNSCOPE_SERVER": "no daemon"}
    listed = json.loads(lab.command("suite", "--json", env=nowhere).stdout)["items"]
    assert [each["name"] for each in listed] == NAMES
    assert all(each["summary"] in lab.command("suite").stdout for each in listed)
    for name in NAMES:
        assert lab.command("suite", name, "--write", f"a/{name}", env=nowhere).returncode == 0
        copy, source = lab.folder / "a" / name, SUITES / name
        files = [
            {path.relative_to(top): path.read_text() for path in top.rglob("*.*")}
            for top in (copy, source)
        ]
        assert files[0] == files[1]
        for form, within in (([], "."), (["--quick"], "quick")):
            jobs = {p.stem: json.loads(p.read_text()) for p in (source / within).glob("*.json")}
            for which in (name, copy):
                shown = lab.command("suite", which, *form, "--print", env=nowhere)
                assert json.loads(shown.stdout) == jobs
    (lab.folder / "a/shapes/vit.json").write_text("mine")
    again = lab.command("suite", "shapes", "--write", "a/shapes")
    assert again.returncode == 2 and "exists already" in again.stderr
    assert (lab.folder / "a/shapes/vit.json").read_text() == "mine"


def test_the_daemon_takes_every_shipped_job_and_alternative(daemon):
    for path in SUITES.rglob("*.json"):
        job = json.loads(path.read_text())
        top = SUITES / path.relative_to(SUITES).parts[0]
        index = json.loads((top / "index.suite").read_text())
        for other in [{}, *{**index, **index["jobs"][path.stem]}.get("alternatives", [])]:
            params = other.get("params", {})
            changed = {
                "workload": other.get("workload", job["workload"]),
                "params": {**job["params"], **params},
                "sweep": {k: v for k, v in job.get("sweep", {}).items() if k not in params},
            }
            reply = post(daemon, {**job, **changed} if other else job)
            assert reply.status == 202, (path, other, reply.body)
            daemon.request("POST", f"/api/v1/jobs/{reply.json()['id']}/cancel")


@pytest.mark.parametrize(("name", "needs"), NEEDS.items())
def test_a_machine_without_the_tools_is_told_what_it_needs(suite, daemon, name, needs):
    before = len(daemon.items("/jobs"))
    result = suite(name, "--quick", status=1)
    assert "Not run." in result.stdout and needs in result.stdout
    assert "measured nothing" in result.stderr and len(daemon.items("/jobs")) == before


def test_out_of_memory_is_a_cell_and_the_suite_goes_on(suite, daemon, tmp_path):
    arms = {"compare": [{"cost": 6}, {"cost": 3}]}
    jobs = {"a": {**step({"batch": [2, 16, 4]}), **arms}, "b": step({"batch": [1, 32]})}
    mine = folder(tmp_path, jobs)
    text = suite(mine).stdout
    rows = [line.split() for line in text.splitlines()]
    assert ["2", "6.000", "12.00"] in rows and "2.000x" in text
    assert ["16", *["out", "of", "memory"] * 2] in rows and ["32", "out", "of", "memory"] in rows
    assert text.index("== a") < text.index("CUDA error: out of memory") < text.index("== b")
    assert len(daemon.items("/runs", where=text.split()[-1])) == 8

    report = json.loads(suite(mine, "--json", "--label", "node=two").stdout)
    first, second = report["jobs"]
    assert [run["status"] for run in second["runs"]] == ["ok", "out_of_memory"]
    assert first["comparison"]["pairs"][0]["speedup"]["value"] == pytest.approx(2)
    assert len(first["tables"][0]["rows"]) == 3
    name = report["selector"].removeprefix("suite_run=")
    labels = {"suite": "mine", "suite_form": "full", "suite_job": "b", "suite_run": name}
    assert second["runs"][0]["labels"] == {**labels, "node": "two"}
    assert len(daemon.items("/runs", where="suite=mine,node=two")) == 8


def test_the_index_orders_the_jobs_and_lays_out_the_tables(suite, tmp_path):
    jobs = {"quick/a": step(cost=1), "quick/z": step({"batch": [1, 2]}, cost=2), "full": step()}
    table = {"rows": "sequence,batch", "columns": "cost", "value": "throughput"}
    index = {"summary": "A *test*.", "jobs": {"z": {"title": "last | first"}}, "overview": [table]}
    text = suite(folder(tmp_path, jobs, index), "--quick", "--format", "md").stdout
    headings = [line for line in text.splitlines() if line.startswith(("# ", "## "))]
    assert headings == [
        r"# Suite mine, quick. A \*test\*.",
        r"## z: last \| first",
        "## a",
        "## Overview",
    ]
    assert "### throughput" in text.partition("## Overview")[2]


def test_the_split_has_each_arm(lab, tmp_path):
    arms = [{"precision": name} for name in ("fp32", "tf32", "fp16")]
    job = quick(cube(4096), compare=[*arms, {"sparsity": "2:4"}])  # which is unsupported
    mine = folder(tmp_path, {"a": job}, {"group": "operation"})
    result = lab.client(lab.start_gpu(), "suite", mine)
    assert result.returncode == 0, result.stderr
    split = result.stdout.partition("by operation")[2].splitlines()
    assert [word for word in split[2].split() if "=" in word] == [
        f"precision={arm['precision']}" for arm in arms
    ]
    name, *cells = split[3].split()
    assert (name, [round(float(cell[:-1])) for cell in cells if "x" in cell]) == ("gemm", [7, 14])


def test_an_alternative_is_taken_and_named(suite, tmp_path):
    others = [
        {"workload": "recipe", "on": ["gpu"]},
        {"workload": "pytorch"},
        {"workload": "gemm", "params": {"m": 8, "n": 16}, "note": "It is smaller."},
    ]
    jobs = {"a": {"workload": "attention", "max_rounds": 3}, "b": {"workload": "tensorrt"}}
    index = {"needs": "Buy a card.", "jobs": {"a": {"alternatives": others}}}
    mine = folder(tmp_path, jobs, index)
    first, second = json.loads(suite(mine, "n=4", "k=4", "--json").stdout)["jobs"]
    (note,), (run,) = first["notes"], first["runs"]
    assert note.startswith("No attention on cpu: ") and "No pytorch on cpu: " in note
    assert note.endswith("Instead, this runs gemm with m=8. It is smaller.")
    assert (run["workload"], run["params"]["m"], run["params"]["n"]) == ("gemm", 8, 4)
    assert second["job"] is None and second["skipped"].endswith("Buy a card.")
    assert "Instead" not in suite(mine, "--workload", "attention", status=1).stdout


def test_a_gpu_machine_does_not_turn_to_the_cpu(lab, tmp_path):
    others = [{"workload": "gemm", "on": ["cpu"], "params": cube(8)}]
    mine = folder(tmp_path, {"a": {"workload": "ckprofiler"}}, {"alternatives": others})
    daemon = lab.start_gpu()
    assert lab.client(daemon, "suite", mine).returncode == 1
    assert lab.client(daemon, "suite", mine, "--device", "cpu", "--max-rounds", 3).returncode == 0


def test_overrides(suite):
    conv, model = printed(suite, "depthwise", "model=resnet18", "channels=8", "batch=2").values()
    assert (conv["params"]["model"], conv["params"]["channels"]) == ("conv", 8)
    assert list(conv["sweep"]) == ["kernel", "stride", "size"]
    assert model["params"] == {"model": "resnet18", "batch": 2}
    assert "mobilenet: Your channels does not" in suite("depthwise", "channels=8", "--print").stderr

    assert list(printed(suite, "inference", "model=BERT")) == ["bert", "bert_long"]
    (job,) = printed(suite, "inference", "model=vgg16", "--devices", "amd:0,amd:1").values()
    assert (job["params"]["model"], job["devices"]) == ("vgg16", ["amd:0,amd:1"])

    flags = ["--sweep", "batch=1,2", "--compare", "requests=1,2", "--budget-s", 5]
    job = printed(suite, "shapes", *flags, "--workload", "tensorrt")["vit"]
    assert (job["workload"], job["sweep"], job["budget_s"]) == ("tensorrt", {"batch": [1, 2]}, 5)
    assert job["compare"] == [{"requests": 1}, {"requests": 2}]

    partly = suite("sparsity", "--quick", "--workload", "pytorch", "--print")
    assert list(json.loads(partly.stdout)) == ["bert"] and "cannot take this job" in partly.stderr


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["shape"], 'did you mean "shapes"'),
        (["--quick"], "name a suite"),
        (["shapes", "bacth=2", "--print"], 'did you mean "batch"'),
        (["shapes", "batch=0", "--print"], "must be from 1"),
        (["shapes", "shape=static", "--print"], "--compare replaces them"),
        (["shapes", "batch"], "not KEY=VALUE"),
        (["shapes", "--workload", "torch"], "unknown workload"),
        (["shapes", "batch=2", "--write", "copy"], "as they are"),
        (["./absent"], "cannot read the folder"),
        (["recipes.json"], "submit runs a single file"),
    ],
)
def test_wrong_commands(suite, args, said):
    assert said in suite(*args, status=2).stderr


@pytest.mark.parametrize(
    ("jobs", "index", "said"),
    [
        ({}, None, "has no jobs"),
        ({"a": [1]}, None, "a.json is no job"),
        ({"a": step()}, [], "index.suite: expected an object"),
        ({"a": step()}, {"jobs": {"a": {"tables": [{"row": "m"}]}}}, "jobs.a: tables[0]: unknown"),
        ({"a": step()}, {"alternatives": [{"on": ["tpu"]}]}, 'unknown kind "tpu"'),
        ({"a": step()}, {"group": "colour"}, "group"),
    ],
)
def test_wrong_folders(suite, tmp_path, jobs, index, said):
    assert said in suite(folder(tmp_path, jobs, index), status=2).stderr


def test_what_fails_a_suite(suite, tmp_path):
    mine = folder(tmp_path, {"a": step({"batch": [7]}), "b": step({"batch": [1]})})
    failed = suite(mine, status=1)
    assert "seven is unlucky" in failed.stdout and "failed runs: 1" in failed.stderr
    assert "1.000" in failed.stdout.partition("== b")[2]
    assert "measured nothing" in suite(mine, "batch=16", status=1).stderr


def test_a_refused_job_takes_back_the_others(lab, gate, tmp_path):
    daemon = lab.start()
    result = lab.client(daemon, "suite", folder(tmp_path, {"a": quick(), "b": quick({"m": 0})}))
    assert result.returncode == 2 and result.stderr.startswith("kernscope: b: params.m")
    assert daemon.wait(1)["state"] == "cancelled"


def test_an_interrupted_suite_names_the_jobs_that_go_on(lab, gate, tmp_path):
    daemon = lab.start()
    mine = folder(tmp_path, {name: quick() for name in "abc"})
    with subprocess.Popen(
        [lab.program, "suite", mine, "--server", daemon.url],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=clean_environment(lab.env),
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as client:
        eventually(lambda: "== a" in client.stdout.readline(), "the first job is followed")
        daemon.cancel(1)
        eventually(lambda: "== b" in client.stdout.readline(), "the second job is followed")
        client.send_signal(signal.SIGINT)
        assert "queued or running: 2 3; `kernscope cancel JOB`" in client.communicate()[1]
    assert client.returncode == -signal.SIGINT
    assert daemon.get("/jobs/3")["state"] == "queued"
