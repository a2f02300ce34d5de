"""`kernscope compare` on files, which needs no daemon."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import clean_environment
from rig import Gate

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "imports"
HEADER = "model,device,precision,batch,latency_ms,env.driver\n"


def table(scale, driver, batches=(1, 8, 64)):
    rows = (
        f"{model},Card A,{precision},{batch},{batch * scale * cost:.4f},{driver}\n"
        for model in ("heron", "wren")
        for precision, cost in (("fp32", 2), ("fp16", 1))
        for batch in batches
    )
    return HEADER + "".join(rows)


def write(lab, files):
    for name, text in files.items():
        (lab.folder / name).parent.mkdir(exist_ok=True)
        (lab.folder / name).write_text(text)


def compare(lab, *args, status=0, **options):
    """With a server whose address cannot even be parsed, so that any request would fail."""
    env = {"KERNSCOPE_SERVER": "http://[", "TMPDIR": str(lab.scratch)}
    result = lab.command("compare", *args, env=env, **options)
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout) if "--json" in args else result


def store(lab, daemon, *args):
    result = lab.client(daemon, "import", *args, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["runs"]


def test_one_run_a_side_gives_what_the_daemon_gives_for_two_ids(lab):
    daemon = lab.start()
    nsys = FIXTURES / "nsys_stats" / "kernels.csv"
    cases = [
        ([FIXTURES / "kineto" / "steps.json"], [FIXTURES / "kineto" / "2021.json"], [], []),
        ([FIXTURES / "onnxruntime" / "cpu.json"], [FIXTURES / "onnxruntime" / "gpu.json"], [], []),
        (
            [nsys],
            [nsys],
            ["--iterations", "10", "--param", "precision=fp32", "--device", "Card A"],
            ["--iterations", "20", "--param", "precision=fp16", "--device", "Card A"],
        ),
    ]
    for base, test, base_flags, test_flags in cases:
        ids = [*store(lab, daemon, *base, *base_flags), *store(lab, daemon, *test, *test_flags)]
        own = [word if word.startswith("--") else f"test:{word}" for word in test_flags]
        for flags, query in (
            ([], {}),
            (["--group=operation", "--rows=2"], {"group": "operation", "rows": 2}),
        ):
            found = compare(lab, *base, *test, *own, *base_flags, *flags, "--json")
            text = json.dumps(daemon.get("/compare", base=ids[0], test=ids[1], **query))
            for number, run in enumerate(ids, 1):
                for key in ("base", "test"):
                    text = text.replace(f'"{key}": {run},', f'"{key}": {number},')
            assert found == json.loads(text)
    assert found["pairs"][0]["speedup"]["value"] == pytest.approx(2)
    assert found["on"] == []


def unnamed(comparison):
    """Without what follows from selectors, which name the sides as two files do not."""
    for pair in comparison["pairs"]:
        pair["differences"].pop("side", None)
        for finding in pair["findings"]:
            if finding["code"] == "settings_differ":
                del finding["message"], finding["next"]
    return comparison


def test_many_runs_pair_and_are_selected_as_in_a_store(lab):
    write(lab, {"a.csv": table(1, "570.86.15"), "b.csv": table(1.25, "580.10", (1, 8, 32))})
    daemon = lab.start()
    store(lab, daemon, "a.csv", "--label", "side=a")
    store(lab, daemon, "b.csv", "--label", "side=b")
    words = ["a.csv", "b.csv", "--label", "base:side=a", "--label", "test:side=b"]
    for query, pairs in [
        ({}, 8),
        ({"where": "batch=8.0,device=Card A"}, 4),
        ({"where": "precision=fp16,since=2020-01-01", "on": "model,batch"}, 4),
        ({"on": "model", "threshold": 30, "metric": "latency"}, 2),
    ]:
        found = compare(lab, *words, *(f"--{key}={query[key]}" for key in query), "--json")
        selected = daemon.get("/compare", base="side=a", test="side=b", **query)
        assert unnamed(found) == unnamed(selected)
        assert len(found["pairs"]) == pairs
    sides = {"base": "env.driver=570,precision=fp32", "test": "env.driver=580,precision=fp16"}
    flags = [f"--{key}={value}" for key, value in sides.items()]
    assert compare(lab, "a.csv,b.csv", *flags, "--json") == daemon.get("/compare", **sides)
    for shape in ("md", "csv"):
        printed = lab.client(daemon, "compare", *sides.values(), "--format", shape).stdout
        assert compare(lab, "a.csv", "b.csv", *flags, "--format", shape).stdout == printed
        served = daemon.ask("/compare", **sides, format=shape).body.decode()
        assert served.splitlines() == printed.splitlines()
    assert "none of the runs" in compare(lab, *words, "--where", "env.driver=57", status=2).stderr


def test_the_files_of_one_run_are_a_folder_a_list_or_a_pattern(lab):
    for side, scale in ("old", 2), ("new[1]", 1):
        layers = [
            {"name": name, "timeMs": 10 * ms * scale, "averageMs": ms * scale}
            for name, ms in (("conv", 3), ("relu", 1))
        ]
        graph = [
            {"Name": name, "LayerType": "CaskConvolution", "TacticName": f"tile{scale}"}
            for name in ("conv", "relu")
        ]
        write(
            lab,
            {
                f"{side}/net.profile.json": json.dumps([{"count": 10}, *layers]),
                f"{side}/net.graph.json": json.dumps({"Layers": graph}),
                f"{side}/.hidden": "no result",
            },
        )
    found = compare(lab, "old", "new[1]/", "--json")
    (pair,) = found["pairs"]
    assert (pair["base_ns"], pair["test_ns"]) == (8_000_000, 4_000_000)
    for base in ("old/net.graph.json,old/net.profile.json", "old/net.*"):
        assert compare(lab, base, "new[1]", "--json") == found


def test_ids_and_selectors_keep_their_meaning_beside_files_of_those_names(lab):
    files = ["1", "2", "batch=1", "batch=8", "batch=1.csv", "batch=8.csv", "lr=1/t", "lr=2/t"]
    write(
        lab,
        {name: f"model,latency_ms\nheron,{3 + at % 2 * 3}.000\n" for at, name in enumerate(files)},
    )
    write(lab, {"a.csv": table(1, "570")})
    daemon = lab.start()
    store(lab, daemon, "a.csv")

    def speedup(*words):
        reply = json.loads(lab.client(daemon, "compare", *words, "--json").stdout)
        return pytest.approx(reply["summary"]["geomean_speedup"])

    assert speedup(1, 2) == speedup("batch=1", "batch=8") == 1 / 8
    for words in ("./1", 2), ("batch=1", "./batch=8"), files[4:6], files[6:]:
        assert speedup(*words) == 1 / 2


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["a.csv", "typo.csv"], "typo.csv: no such file"),
        (["runs/lr=1/a.json", "runs/lr=2/a.json"], "runs/lr=1/a.json: no such file"),
        (["m=1", "typo"], "typo: no such file"),
        (["typo.csv"], "typo.csv: no such file"),
        (["a.csv,typo.csv", "a.csv"], "typo.csv: no such file"),
        (["a.csv,", "a.csv"], "empty path"),
        (["a.csv"], "second file"),
        (["a.csv", "reports"], "holds no file"),
        (["a.csv", "in/junk.txt"], "in/junk.txt: "),
        (["a.csv", "in/empty.txt"], "in/empty.txt: "),
        (["a.csv", "a.csv", "--iterations", "test:0"], "--iterations"),
        (["a.csv", "a.csv", "--param", "m"], "KEY=VALUE"),
        (["a.csv", "a.csv", "--on", "typo"], '"typo"'),
        (["a.csv", "a.csv", "--part", "rows"], "--format csv"),
        ([1, 2, "--param", "m=1"], "for files"),
    ],
    ids=str,
)
def test_a_mistake_is_named(lab, args, words):
    write(lab, {"a.csv": table(1, "570"), "in/junk.txt": "no result\n", "in/empty.txt": ""})
    result = compare(lab, *args, status=2)
    assert (words in result.stderr, result.stdout) == (True, ""), result.stderr


def test_warnings_go_to_standard_error_and_nothing_stays_behind(lab):
    wide = "| Model | Batch 1 | Batch 8 |\n|-|-|-|\n| heron | 2.00 | 16.0 |\n"
    write(lab, {"a.csv": "model,batch,duration_ms\nheron,1,4.00\nheron,8,32.0\n"})
    before = set(lab.folder.rglob("*"))
    flags = ["--columns=test:batch", "--value=test:latency_ms", "--row-keys=test:model"]
    result = compare(lab, "a.csv", "-", *flags, "--format=csv", stdin=wide)
    assert result.stderr.startswith("kernscope: warning: a.csv")
    assert ("warning" in result.stdout, result.stdout.count("faster")) == (False, 2)
    assert (set(lab.folder.rglob("*")), lab.processes()) == (before, [])


def test_an_interruption_ends_the_worker_first(lab):
    gate = Gate(lab)
    shutil.copy(FIXTURES / "kineto" / "steps.json", lab.folder)
    env = {**lab.env, "TMPDIR": str(lab.scratch), "KERNSCOPE_PASS_ENV": ",".join(lab.passed)}
    with subprocess.Popen(
        [lab.program, "compare", "steps.json", "steps.json"],
        cwd=lab.folder,
        env=clean_environment(env),
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        gate.wait_until_held()
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGINT)
    assert (lab.processes(), list(lab.scratch.iterdir())) == ([], [])


def test_a_file_beyond_the_limit_is_refused_unread(lab):
    with (lab.folder / "huge.json").open("wb") as file:
        file.truncate(1 << 35)
    result = lab.command("compare", "huge.json", "huge.json")
    (lab.folder / "huge.json").unlink()
    assert result.returncode == 2
    assert "larger than the limit" in result.stderr


def test_a_sweep_says_once_what_a_side_shares_and_warns_of_runs_that_a_csv_lacks(lab):
    rows = ["A,x,1", "A,y,2", "A,y,3", "B,z,1", "B,z,2"]
    text = "device,engine,batch,latency_ms\n" + "".join(f"{row},5\n" for row in rows)
    (lab.folder / "t.csv").write_text(text)
    words = ["compare", "t.csv", "--base=device=A", "--test=device=B"]
    report = lab.command(*words).stdout
    assert "base  device=A\n" in report
    assert report.count("device=A") == 1 and "engine=y" in report
    assert "not in the CSV: 1" in lab.command(*words, "--format=csv").stderr
