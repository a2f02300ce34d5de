"""Names for fixed sets of runs, and @NAME in selectors."""

import json

import pytest

from boards import new_board, save, send
from contract import assert_refused, codes
from runfiles import export, file_of, head, lines_of, stored


def add_run(daemon, latency_ms, params=None, day=1, **labels):
    latency = {"median": latency_ms * 10**6, "mean": latency_ms * 10**6}
    fields = {
        "params": params or {},
        "labels": labels,
        "measured_at": f"2026-03-{day:02}T12:00:00Z",
    }
    (run,) = stored(daemon, file_of(head(latency_ns=latency, **fields)))
    return run


def name(daemon, baseline, selector, token=None, **fields):
    body = {"name": baseline, "selector": str(selector), **fields}
    return send(daemon, "POST", "/baselines", body, token)


def ids(daemon, where):
    return sorted(run["id"] for run in daemon.items("/runs", where=where))


def pairs(comparison):
    return [(pair["base"], pair["test"]) for pair in comparison["pairs"]]


def test_it_is_frozen_until_it_is_replaced(cpu):
    first, second = (add_run(cpu, 10, {"m": m}, day=m, tag="v1") for m in (1, 2))
    made = name(cpu, "v1", "tag=v1").json()
    assert (made["run_count"], made["ok_count"], made["unfinished_jobs"]) == (2, 2, 0)
    assert (made["oldest_at"][:10], made["newest_at"][:10]) == ("2026-03-01", "2026-03-02")
    later = add_run(cpu, 10, {"m": 1}, tag="v1")
    send(cpu, "PATCH", f"/runs/{first}", {"labels": {"tag": None}})
    assert ids(cpu, "@v1") == [first, second]
    assert ids(cpu, "m=1, @v1") == ids(cpu, "@v1,until=2026-03-02") == [first]
    assert cpu.get("/baselines/v1") == made
    assert made in cpu.items("/baselines")

    assert_refused(name(cpu, "v1", later), 409, "replace")
    assert_refused(name(cpu, "v1", "tag=none", replace=True), 404, "no run matches")
    assert ids(cpu, "@v1") == [first, second]
    assert name(cpu, "copy", "@v1").status == 201
    assert name(cpu, "v1", "@v1,m=2", replace=True).status == 201
    assert ids(cpu, "@v1") == ids(cpu, "@copy,@v1") == [second]
    assert name(cpu, "v1", later, replace=True).status == 201
    assert (ids(cpu, "@v1"), ids(cpu, "@copy")) == ([later], [first, second])
    assert send(cpu, "DELETE", "/baselines/v1").json()["removed"]
    assert_refused(cpu.ask("/baselines/v1"), 404, "unknown baseline")
    assert ids(cpu, "tag=v1") == [second, later]


def test_sides_pair_as_if_the_runs_had_been_listed(cpu):
    def sweep(commit, precision, latency_ms, day):
        points = ({"size": size, "precision": precision} for size in (1, 2))
        return [add_run(cpu, latency_ms, point, day, commit=commit) for point in points]

    old, new = sweep("old", "fp16", 10, 1), sweep("abc", "fp16", 20, 2)
    newest = sweep("abc", "int8", 5, 3)
    name(cpu, "release", "commit=old,precision=fp16")
    name(cpu, "int8", "precision=int8")
    # The parameter that chose the baseline still pairs, or the newer int8 runs would hide these.
    comparison = cpu.get("/compare", base="@release", test="commit=abc")
    assert pairs(comparison) == list(zip(old, new))
    assert (comparison["summary"]["verdict"], comparison["superseded"]) == ("slower", [])
    assert sorted(each["run"] for each in comparison["unpaired"]) == newest
    assert comparison["pairs"][0]["differences"]["commit"] == {"base": "old", "test": "abc"}
    assert pairs(cpu.get("/compare", base="@release", test="@int8")) == list(zip(old, newest))
    # Nothing on the line says fp16, so a change of precision is not taken for the commit's work.
    hidden = cpu.get("/compare", base="@release", test="commit=abc,since=2026-03-03")
    assert "settings_differ" in codes(hidden["pairs"][0])
    itself = cpu.get("/compare", base="@release", test="@release")
    assert itself["summary"]["gate"] == "incomparable"
    table = cpu.get("/table", base="@release", test="commit=abc", rows="size")
    assert len(table["rows"]) == 2


def test_history_follows_it(cpu):
    for day in (1, 2, 3):
        add_run(cpu, 10, {"line": 1}, day)
    name(cpu, "early", "line=1,until=2026-03-03")
    assert (
        cpu.get("/series", where="@early")["items"]
        == (cpu.get("/series", where="line=1,until=2026-03-03")["items"])
    )
    assert (
        cpu.get("/series", where="@early")["items"] != cpu.get("/series", where="line=1")["items"]
    )


def test_an_unknown_name_is_an_error_everywhere(cpu):
    run = add_run(cpu, 10, {"m": 7})
    name(cpu, "stable", run)
    assert [
        each["value"] for each in cpu.items("/keys", where="@stable", key="m")[0]["values"]
    ] == ["7"]
    item = save(cpu, new_board(cpu, "b"), "i", base="@stabel", test="m=7")
    for reply in [
        cpu.ask("/runs", where="@stabel"),
        cpu.ask("/runs", where="m=7,@stabel", sort="latency", count="true"),
        cpu.ask("/keys", where="@stabel"),
        cpu.ask("/fleet", where="@stabel"),
        cpu.ask("/series", where="@stabel"),
        cpu.ask("/table", where="@stabel", rows="m"),
        cpu.ask("/compare", base=run, test="@stabel"),
        cpu.ask("/compare", base=run, test=run, where="@stabel"),
        cpu.ask(f"/board-items/{item}/state"),
        name(cpu, "other", "@stabel"),
    ]:
        assert_refused(reply, 400, 'unknown baseline "stabel"', 'did you mean "stable"')


def test_selectors_that_were_valid_keep_their_meaning(cpu):
    labelled = add_run(cpu, 10, **{"baseline": "gold", "@gold": "1", "mail": "a,@gold"})
    name(cpu, "gold", add_run(cpu, 10))
    for selector in ("baseline=gold", "@gold=1", r"\@gold=1", r"mail=a\,@gold"):
        assert ids(cpu, selector) == [labelled]
    assert ids(cpu, "@gold=") == ids(cpu, "@gold,@gold=1") == []


@pytest.mark.parametrize(
    ("selector", "words"),
    [
        ("@", "is no baseline"),
        ("@a b", "is no baseline"),
        (r"\@gold", "is not key=value"),
        ("@a,", "is not key=value"),
        ("@a,@b,@c,@d,@e", "limit of 4 baselines"),
    ],
)
def test_a_malformed_term(cpu, selector, words):
    assert_refused(cpu.ask("/runs", where=selector), 400, words)


def test_only_an_admin_sets_one(lab):
    daemon = lab.start()
    run = add_run(daemon, 10)
    admin, user = lab.token("admin"), lab.token("read,submit")
    daemon.token = user["token"]
    assert_refused(daemon.ask("/runs", where="@a"), 400, "none yet")
    assert_refused(name(daemon, "a", run), 403, "admin")
    assert_refused(name(daemon, "a,b", run, admin), 400, "letters, digits")
    assert name(daemon, "a", run, admin).json()["owner"] == admin["id"]
    assert_refused(send(daemon, "DELETE", "/baselines/a"), 403, "admin")
    assert ids(daemon, "@a") == [run]
    rows = ",".join(f"('b{n}', '', 0)" for n in range(999))
    lab.sql(f"INSERT INTO baselines (name, selector, set_at) VALUES {rows}")
    assert_refused(name(daemon, "more", run, admin), 409, "1000")
    assert name(daemon, "a", run, admin, replace=True).status == 201


def test_the_client(shared_lab, cpu):
    def client(*args, status=0):
        result = shared_lab.client(cpu, *args)
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    base, test = add_run(cpu, 10, pr="0"), add_run(cpu, 20, pr="1")
    assert "pr=1" in client("baseline", "set", "main", "pr=1")
    assert "--replace" in client("baseline", "set", "main", "pr=0", status=1)
    client("baseline", "set", "@main", "pr=0", "--replace")
    assert json.loads(client("baseline", "show", "main", "--json"))["selector"] == "pr=0"
    assert "main" in client("baseline", "list")
    client("compare", "@main", test, "--fail-on-slower", 5, status=4)
    assert lines_of(client("export", "@main"))[1]["run"]["id"] == base
    assert 'did you mean "main"' in client("export", "@mian", status=2)
    assert "KEY=VALUE" in client("submit", "gemm", "--arm", "m=1,@main", status=2)

    for file, run in (("@old", base), ("new.jsonl", test)):
        (shared_lab.folder / file).write_bytes(export(cpu, run))
    assert "slower" in client("compare", "@old", "new.jsonl")
    for words in (["@main"], ["@main,pr=0"], ["@old", "--base", "@main"]):
        assert "has no baselines" in client("compare", "new.jsonl", *words, status=2)
    client("baseline", "delete", "main")
    client("baseline", "show", "main", status=2)
