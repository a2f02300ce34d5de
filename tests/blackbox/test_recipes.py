"""Recipes and commands over HTTP: what may run, what it sees, and how it is timed."""

import json
import os
import sys
from pathlib import Path

import pytest

from contract import assert_refused, codes
from jobs import post
from rig import Lab, eventually

SHOW = """
import json, os, sys
ancestors, pid = [], os.getppid()
while pid != int(sys.argv[1]) and pid > 1:
    ancestors.append(open(f"/proc/{pid}/environ").read())
    pid = int(open(f"/proc/{pid}/stat").read().rpartition(")")[2].split()[1])
seen = {"argv": sys.argv[3:], "env": dict(os.environ), "ancestors": ancestors}
seen["fds"] = sorted(os.listdir("/proc/self/fd"))
open(sys.argv[2], "w").write(json.dumps(seen))
"""
# It prints the latencies that it is told to, so verdicts do not depend on the machine.
REPORT = 'echo "took 900 ms"; for i in 1 2 3; do printf "took %.3f ms\\n" $1; done'
TIMED = {"pattern": "took ([0-9.]+) ms", "unit": "ms"}
FORKS = "(setsid sleep 300 & echo $! >$1.new; mv $1.new $1); sleep 300"
BRIEFLY = {"min_rounds": 3, "max_rounds": 3}


def recipes_in(folder):
    (folder / "show.py").write_text(SHOW)
    show = [sys.executable, str(folder / "show.py"), str(os.getpid()), str(folder / "seen")]
    return {
        "show": {
            "summary": "Shows what it was given",
            "command": [*show, "{text}", "--n={n}", "{mode}", "{other}"],
            "env": {"GIVEN": "{text}"},
            "params": {
                "text": {"type": "text", "default": "plain", "max": 100},
                "n": {"type": "integer", "default": 1, "min": 1, "max": 8},
                "mode": {"type": "choice", "choices": ["--fast", "1.10"], "default": "--fast"},
            },
        },
        "report": {
            "command": ["sh", "-c", REPORT, "sh", "{ms}", "{batch}"],
            "params": {"ms": {"type": "number"}, "batch": {"type": "integer", "default": 4}},
            **TIMED,
        },
        "forks": {"command": ["sh", "-c", FORKS, "sh", str(folder / "escaped")]},
    }


def recipes_file(lab, recipes):
    path = lab.folder / "recipes.json"
    path.write_text(recipes if isinstance(recipes, str) else json.dumps(recipes))
    return path


@pytest.fixture(scope="module")
def daemon(shared_lab):
    path = recipes_file(shared_lab, recipes_in(shared_lab.folder))
    return shared_lab.start("--recipes", path, env={"DAEMON_SECRET": "swordfish"})


@pytest.fixture(scope="module")
def free(build, tmp_path_factory):
    """A daemon that takes any command."""
    with Lab(build, tmp_path_factory.mktemp("free")) as lab:
        token = lab.token("read,submit,exec")["token"]
        started = lab.start("--allow-commands", "--program-memory-mb", 200)
        started.token = token
        yield started


def recipe(name, fields=None, **params):
    return {"workload": "recipe", "params": {"recipe": name, **params}, **BRIEFLY, **(fields or {})}


def command(line, fields=None, **params):
    return {
        "workload": "command",
        "params": {"command": line, **params},
        **BRIEFLY,
        **(fields or {}),
    }


def seen_by(lab, daemon, **params):
    (run,) = daemon.runs(daemon.run(recipe("show", **params)))
    assert run["status"] == "ok", run["reason"]
    return json.loads((lab.folder / "seen").read_text())


@pytest.mark.parametrize(
    "text", ["; rm -rf x", "$(touch x) `id`", "a 'b' \"c\" \\", "{n}", "*", ""]
)
def test_a_value_stays_one_inert_argument(shared_lab, daemon, text):
    seen = seen_by(shared_lab, daemon, text=text, n=3)
    assert seen["argv"] == [text, "--n=3", "--fast", "{other}"]
    assert seen["env"]["GIVEN"] == text


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"text": "a\nb"}, ["text", "new line"]),
        ({"text": "-rf"}, ["text", "option"]),
        ({"text": -1}, ["text", "option"]),
        ({"text": "x" * 101}, ["text", "100"]),
        ({"text": ["a"]}, ["params.text"]),
        ({"n": "1; id"}, ["n", "integer"]),
        ({"n": 9}, ["n", "8"]),
        ({"mode": "--slow"}, ["mode", "--fast"]),
        ({"txt": "a"}, ['did you mean "text"']),
        ({"command": "id"}, ['unknown parameter "command"']),
        ({"recipe": "shwo"}, ['did you mean "show"']),
        ({"recipe": "report"}, ['"ms" is missing']),
    ],
)
def test_a_bad_value_is_refused(daemon, params, words):
    assert_refused(post(daemon, recipe("show", **params)), 400, *words)


def test_every_point_of_a_sweep_is_checked_first(daemon):
    assert_refused(post(daemon, recipe("show", {"sweep": {"text": ["a", "-b"]}})), 400, "option")
    assert_refused(post(daemon, recipe("show", {"labels": {"n": 1}})), 400, "labels.n")
    assert_refused(post(daemon, recipe("show", {"counters": True})), 400, "built-in")


def test_a_program_cannot_see_the_daemons_environment_or_descriptors(shared_lab, daemon):
    seen = seen_by(shared_lab, daemon)
    assert len(seen["ancestors"]) == 3  # the worker, its supervisor and the daemon
    assert "swordfish" not in json.dumps(seen)
    assert seen["env"]["CUDA_VISIBLE_DEVICES"] == ""
    assert seen["fds"] == ["0", "1", "2", "3"]  # the last is the listing's own


def test_a_forking_program_is_gone_after_a_cancel(shared_lab, daemon):
    job, mark = daemon.submit(recipe("forks")), shared_lab.folder / "escaped"
    eventually(mark.exists, "the program has forked")
    escaped = int(mark.read_text())
    assert escaped in shared_lab.processes()
    assert daemon.cancel(job)["state"] == "cancelled"
    assert (shared_lab.processes(), Path(f"/proc/{escaped}").exists()) == ([], False)


def test_recipes_have_sweeps_and_arms(daemon):
    fields = {"sweep": {"batch": [2, 8]}, "compare": [{"ms": 5}, {"ms": 2.5}], "max_rounds": 50}
    job = daemon.run(recipe("report", fields))
    pairs = daemon.comparison(job)["pairs"]
    assert [(p["key"], p["verdict"], p["evidence"]) for p in pairs] == [
        ({"batch": n}, "faster", "paired") for n in (2, 8)
    ]
    assert [p["speedup"]["value"] for p in pairs] == pytest.approx([2, 2])
    run = daemon.runs(job)[2]
    assert run["params"] == {"recipe": "report", "batch": 8, "ms": 5}
    assert (run["latency_method"], run["latency_ns"]["max"]) == ("output_pattern", 5_000_000)
    assert (run["capture"], run["schedule"], run["tracing"]) == ("untraced", "alternating", None)
    assert (run["throughput"], run["tflops"], run["launches"]) == (1600, None, None)
    assert "program: took 900 ms" in [
        line["text"] for line in daemon.items(f"/jobs/{job['id']}/log")
    ]


def test_programs_that_are_timed_differently_are_not_compared(daemon):
    arms = [{"recipe": "report", "ms": 1}, {"recipe": "show"}]
    (pair,) = daemon.comparison(daemon.run(recipe("show", {"compare": arms})))["pairs"]
    assert (pair["verdict"], codes(pair)) == ("incomparable", ["not_comparable"])
    assert "output_pattern" in pair["findings"][0]["message"]


def test_the_catalogue_lists_recipes_without_their_commands(daemon):
    workloads = {entry["name"]: entry for entry in daemon.items("/workloads")}
    show = workloads["recipe"]["recipes"][0]
    assert (show["name"], [p["name"] for p in show["params"]]) == ("show", ["text", "n", "mode"])
    assert "show.py" not in json.dumps(workloads)
    assert (workloads["recipe"]["available"], workloads["command"]["available"]) == (True, False)


def test_the_client_passes_values_as_they_were_typed(shared_lab, daemon):
    flags = ["recipe=show", "text=007", "mode=1.10", "--max-rounds", 3]
    assert shared_lab.client(daemon, "submit", "recipe", *flags).returncode == 0
    assert json.loads((shared_lab.folder / "seen").read_text())["argv"][:3] == [
        "007",
        "--n=1",
        "1.10",
    ]


def text_in(line, **more):
    return {"r": {"command": line, "params": {"x": {"type": "text"}}, **more}}


@pytest.mark.parametrize(
    ("recipes", "words"),
    [
        ("[]", "object of recipes"),
        ('{"r": ', "line 1"),
        ({"r": {}}, '"command" is missing'),
        ({"r": {"comand": "a"}}, 'did you mean "command"'),
        (text_in("a"), "no {x}"),
        (text_in("{x} a"), "free text"),
        (text_in("bash -ec 'echo {x}'"), "free text"),
        (text_in("bash -c -- 'echo {x}'"), "free text"),
        (text_in("env A=1 bash -o pipefail -c 'echo {x}'"), "free text"),
        (text_in("python3.12 '-cprint({x})'"), "free text"),
        (text_in("perl -e {x}"), "free text"),
        (
            {
                "r": {
                    "command": "{sh} -c {x}",
                    "params": {"x": {"type": "text"}, "sh": {"type": "choice", "choices": ["sh"]}},
                }
            },
            "free text",
        ),
        (text_in("a", cwd="/{x}"), "free text"),
        (text_in("a {x} | b"), "no shell"),
        (text_in("a {x}", pattern="(", unit="s"), "regular expression"),
        (text_in("a {x}", pattern="(\\d+)", unit="s"), "[0-9]"),
        (text_in("a {x}", pattern="([0-9]+)"), "unit"),
        ({"r": {"command": "a {x}", "params": {"x": {"type": "choice"}}}}, "choices"),
        (
            {"r": {"command": "a {x}", "params": {"x": {"type": "integer", "default": -1}}}},
            "from 0",
        ),
        ({"r": {"command": "a {host}", "params": {"host": {"type": "text"}}}}, "selectors"),
    ],
)
def test_a_bad_recipes_file_stops_the_daemon(lab, recipes, words):
    message = lab.refusal_to_serve("--recipes", recipes_file(lab, recipes)).stderr
    assert "recipes.json" in message
    assert words in message


def test_a_recipe_that_has_gone_fails_its_job_and_leaves_old_ones_readable(lab, gate):
    path = recipes_file(lab, recipes_in(lab.folder))
    job = recipe("report", {"compare": [{"ms": 1}, {"ms": 2}]})
    gate.open()
    first = lab.start("--recipes", path)
    done = first.run(job)
    gate.allow(0)
    waiting = first.submit(job)
    first.stop()
    gate.open()
    second = lab.start()
    assert second.comparison(done)["pairs"][0]["speedup"]["value"] == pytest.approx(0.5)
    if lab.url:  # another node may yet have it
        why = eventually(lambda: second.job(waiting)["waiting"], "it says why it waits")
        assert "cannot run recipe report" in why
    else:
        assert "no recipes" in second.wait(waiting)["error"]


@pytest.mark.parametrize(
    ("flags", "scopes", "status"),
    [
        ([], None, 403),
        (["--allow-commands"], None, 403),
        (["--allow-commands"], "admin", 403),
        ([], "submit,exec", 403),
        (["--allow-commands"], "submit,exec", 202),
    ],
)
def test_a_command_needs_the_setting_and_the_scope(lab, flags, scopes, status):
    token = scopes and lab.token(scopes)["token"]
    started = lab.start(*flags)
    started.token = token
    assert post(started, command("true")).status == status


def test_two_environments_are_compared(free):
    arms = [{"env": {"MS": 3}}, {"env": "MS={slow}", "slow": 6}]
    job = command(["sh", "-c", 'echo "took $MS ms"'], {"compare": arms, "max_rounds": 50}, **TIMED)
    (pair,) = free.comparison(free.run(job))["pairs"]
    assert (pair["verdict"], pair["base_ns"], pair["test_ns"]) == ("slower", 3_000_000, 6_000_000)


def test_wall_time_is_the_last_resort_and_says_so(free):
    job = free.run(command("sleep {s}", {"compare": [{"s": 0.02}, {"s": 0.03}]}))
    run = free.runs(job)[1]
    assert (run["latency_method"], run["command"]) == ("wall_time", "sleep 0.03")
    assert run["latency_ns"]["min"] >= 30_000_000
    assert "wall_time" in codes(free.comparison(job)["pairs"][0])


@pytest.mark.parametrize(
    ("params", "status", "words"),
    [
        ({"command": "sh -c 'echo oh no; exit 7'"}, "failed", ["7", "oh no"]),
        ({"command": "no-such-program"}, "failed", ["no-such-program"]),
        ({"command": "sleep 60", "limit_s": 0.2}, "failed", ["limit_s"]),
        ({"command": "true", **TIMED}, "failed", ["pattern"]),
        ({"command": "true", "latency": "nvtx"}, "failed", ["NVTX"]),
        (
            {"command": [sys.executable, "-c", "import time; x = b'x' * 2**29; time.sleep(60)"]},
            "out_of_memory",
            ["program_memory_mb"],
        ),
    ],
)
def test_a_program_that_fails_costs_only_its_arm(free, params, status, words):
    good, bad = free.runs(free.run(command("true", {"compare": [{}, params]})))
    assert (good["status"], bad["status"], bad["latency_ns"]) == ("ok", status, None)
    assert [word for word in words if word not in bad["reason"]] == []


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"command": "a > b"}, ["no shell"]),
        ({"command": 'a "$HOME"'}, ["no shell"]),
        ({"command": "a 'b"}, ["never closed"]),
        ({"command": ["a", 1]}, ["item 1"]),
        ({"command": " "}, ["missing"]),
        ({"patern": "x"}, ['did you mean "pattern"']),
        ({"env": "A"}, ["NAME=VALUE"]),
        ({"cwd": "here"}, ["absolute"]),
        ({"latency": "output"}, ["needs a pattern"]),
        ({"iteration": "(a{99}){99}"}, ["braces"]),
    ],
)
def test_a_bad_command_is_refused(free, params, words):
    assert_refused(
        post(free, {"workload": "command", "params": {"command": "a", **params}}), 400, *words
    )
