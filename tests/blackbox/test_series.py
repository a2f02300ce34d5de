"""A metric's history: what makes a series, its points, its changes and what came with them."""

import csv
import io
import json
import random
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from contract import assert_refused
from harness import API
from nightly import date, differences, noise, run, series, store, warnings
from runfiles import stored

STEP = 30


@pytest.fixture(scope="module")
def stepped(cpu):
    """Host a's GPU is 20 % slower from night 30 on, with a new driver, and host b's stays flat."""
    lines = []
    for night, factor in enumerate(noise(1, 50)):
        late = night >= STEP
        labels = {"commit": f"c{night}", "build": 900 + night, "suite": "nightly"}
        software = {"driver": "580.1" if late else "570.2", "cudnn": "9.1", "host": "a"}
        ns = 1e6 * factor * (1.2 if late else 1)
        own = {"labels": labels, "throughput": 1e9 / ns, "tactic": "narrow" if late else "wide"}
        lines.append(run("step", night, ns, environment=software, **own))
        lines.append(run("step", night, 1e6 * factor, labels=labels, host="b", device_uuid="GPU-b"))
    return store(cpu, lines)[::2]


def test_a_step_is_found_with_what_changed_across_it(cpu, stepped):
    slow, flat = series(cpu, "workload=step")
    assert (flat["device"]["host"], flat["changes"], flat["point_count"]) == ("b", [], 50)
    assert [point["run"] for point in slow["points"]] == stepped
    assert slow["points"][3]["value"] == cpu.get(f"/runs/{stepped[3]}")["latency_ns"]["median"]
    (change,) = slow["changes"]
    assert (change["direction"], change["after"]["run"]) == ("regression", stepped[STEP])
    assert change["percent"]["low"] < 20 < change["percent"]["high"] < 22
    assert differences(change) == {
        "env.driver": ("570.2", "580.1"),
        "commit": ("c29", "c30"),
        "step": ("wide", "narrow"),
    }
    assert [change["range"][end]["labels"]["build"] for end in ("from", "to")] == [929, 930]
    assert "env.driver from 570.2 to 580.1" in change["message"]
    assert series(cpu, slow["where"]) == series(cpu, "", run=stepped[7]) == [slow]


def test_a_fresh_jump_is_a_warning_until_it_has_lasted(cpu):
    def after(nights, slower):
        store(cpu, [run("jump", n, 1e6 * slower * noise(5)[n]) for n in nights])
        (one,) = series(cpu, "workload=jump")
        return warnings(one), one["change_count"]

    assert after(range(60), 1) == (set(), 0)
    assert after(range(60, 62), 1.3) == ({"unsettled"}, 0)
    assert after(range(62, 70), 1.3) == (set(), 1)


def test_a_point_of_many_runs_is_their_median(cpu):
    chance = random.Random(7)
    points = [[chance.randrange(1000, 1020) for _ in range(count)] for count in range(1, 25)]
    flat = [(commit, ns) for commit, values in enumerate(points) for ns in values]
    store(cpu, [run("many", n, ns, labels={"commit": f"c{c}"}) for n, (c, ns) in enumerate(flat)])
    (one,) = series(cpu, "workload=many", by="commit")
    found = [point["value"] for point in one["points"]]
    assert found == pytest.approx([statistics.median(values) for values in points])


def test_a_drift_is_not_counted_as_noise(cpu):
    store(cpu, [run("creep", n, 1e6 * 1.001**n * noise(6)[n]) for n in range(120)])
    (one,) = series(cpu, "workload=creep")
    assert [change["gradual"] for change in one["changes"]] == [True]
    assert one["noise_percent"] == pytest.approx(1 / 3**0.5, rel=0.15)


@pytest.mark.parametrize("metric", ["latency", "throughput"])
def test_the_linked_comparison_agrees(cpu, stepped, metric):
    (one,) = series(cpu, "workload=step", metric=metric, changed="regression")
    (change,) = one["changes"]
    assert (change["percent"]["value"] > 0) == (metric == "latency")
    (pair,) = cpu.request("GET", change["compare"]).json()["pairs"]
    assert (pair["verdict"], pair["metric"]) == ("slower", metric)


def test_a_change_too_small_for_two_runs_verdict_still_links_to_one(cpu):
    values = [1e6 * factor * (0.965 if at >= 40 else 1) for at, factor in enumerate(noise(2, 80))]
    store(cpu, [run("small", night, ns) for night, ns in enumerate(values)])
    (one,) = series(cpu, "workload=small", changed="improvement")
    assert cpu.request("GET", one["changes"][0]["compare"]).json()["summary"]["verdict"] == "faster"
    assert series(cpu, "workload=small", changed="regression") == []
    assert series(cpu, "workload=small", changed="any", threshold=5) == []
    assert len(series(cpu, "workload=small", changed_since=date(35))) == 1
    assert series(cpu, "workload=small", changed_since=date(60)) == []


@pytest.mark.parametrize(
    "terms",
    [
        "env.driver=580",
        "env.host=a,suite=nightly",
        "build=905.0",
        "m=256,host=b,commit=c3",
        "device=Card,run.status=ok",
        f"since={date(10)},until={date(45)}",
        "host=nowhere",
        "run.status=failed",
    ],
)
def test_a_selector_chooses_the_runs_that_it_lists(cpu, stepped, terms):
    where = f"workload=step,{terms}"
    shown = {point["run"] for one in series(cpu, where) for point in one["points"]}
    assert shown == {each["id"] for each in cpu.items("/runs", where=where)}
    assert bool(shown) == (terms not in ("host=nowhere", "run.status=failed"))


def test_fewer_points_keep_the_changes_and_their_neighbours(cpu, stepped):
    (whole,), (few,) = (series(cpu, "workload=step,host=a", points=n) for n in (500, 7))
    listed = [point["index"] for point in few["points"]]
    assert len(listed) == 7 and {0, STEP - 1, STEP, 49} < set(listed)
    assert (few["changes"], few["point_count"]) == (whole["changes"], 50)


def test_unfit_runs_make_no_change_and_are_counted(cpu):
    lines = [run("unfit", night, 1e6 * factor) for night, factor in enumerate(noise(3, 20))]
    lines += [run("unfit", 20 + night, 3e6, device_shared=True) for night in range(8)]
    lines += [run("unfit", 30 + night, 1e5, check_error=40) for night in range(7)]
    lines += [run("unfit", 40, None, status="failed", latency_method=None), run("unfit", 41, None)]
    store(cpu, lines)
    (one,) = series(cpu, "workload=unfit")
    assert (one["changes"], one["point_count"], one["run_count"]) == ([], 20, 37)
    expected = {"failed": 1, "implausible": 7, "shared": 8, "no_metric": 1, "no_label": 0}
    assert one["left_out"] == expected


def test_two_arms_of_one_job_are_one_point(cpu):
    job = {"workload": "gemm", "params": dict.fromkeys("mnk", 16), "max_rounds": 5}
    done = cpu.run({**job, "compare": [{}, {}]})
    medians = [each["latency_ns"]["median"] for each in cpu.runs(done)]
    (one,) = series(cpu, f"job={done['id']}")
    assert [(point["runs"], point["value"]) for point in one["points"]] == [(2, sum(medians) / 2)]
    assert warnings(one) == {"too_short"}
    (kernel,) = series(cpu, "workload=gemm", metric="layers")
    assert (kernel["points"], kernel["latest"], kernel["left_out"]["no_metric"]) == ([], None, 2)


def test_by_a_label_repeats_are_combined_in_order_of_first_appearance(cpu):
    given = [("z", 100), ("a", 200), ("z", 300), ("z", 110), (None, 999), ("m", 400)]
    lines = [run("by", n, ns, labels={"commit": c} if c else {}) for n, (c, ns) in enumerate(given)]
    ids = store(cpu, reversed(lines))
    (one,) = series(cpu, "workload=by", by="commit")
    shown = [(point["label"], point["runs"], point["value"]) for point in one["points"]]
    assert (shown, one["left_out"]["no_label"]) == (
        [("z", 3, 110), ("a", 1, 200), ("m", 1, 400)],
        1,
    )

    body = json.dumps({"labels": {"commit": "late"}}).encode()
    assert cpu.request("PATCH", f"{API}/runs/{ids[1]}", body).status == 200
    (one,) = series(cpu, "workload=by", by="commit")
    assert ([point["label"] for point in one["points"]], one["run_count"]) == (
        ["z", "a", "late", "m"],
        6,
    )
    assert "by_parameter" in warnings(series(cpu, "workload=by", by="m")[0])


def test_a_pool_of_runners_is_one_series_whose_hosts_are_not_blamed(cpu):
    chance, lines = random.Random(4), []
    for night, factor in enumerate(noise(4, 40)):
        host = f"runner{chance.randrange(12)}"
        own = {"host": host, "device_uuid": f"GPU-{host}", "labels": {"commit": f"c{night // 5}"}}
        lines.append(run("pool", night, 1e6 * factor * (1.3 if night >= 20 else 1), **own))
    store(cpu, lines)
    assert series(cpu, "workload=pool", changed="any") == []
    (one,) = series(cpu, "workload=pool", per="model")
    assert one["device"] == {"uuid": None, "host": None, "model": "Card", "name": None}
    assert [differences(change) for change in one["changes"]] == [{"commit": ("c3", "c4")}]


def test_a_gpu_that_moves_keeps_its_series(cpu):
    hosts = ["old"] * 15 + ["new"] * 15
    times = [1e6 * factor * (1 + (n >= 15)) for n, factor in enumerate(noise(5, 30))]
    store(cpu, [run("moved", n, times[n], host=hosts[n]) for n in range(30)])
    (one,) = series(cpu, "workload=moved")
    assert (one["device"]["host"], differences(one["changes"][0])) == (
        "new",
        {"host": ("old", "new")},
    )


def test_runs_that_timed_different_things_are_not_one_series(cpu):
    methods = ["wall_time"] * 10 + ["nvtx_range"] * 10
    store(
        cpu, [run("how", n, 1e9 if n < 10 else 1e6, latency_method=methods[n]) for n in range(20)]
    )
    found = [
        (one["method"]["latency_method"], one["changes"]) for one in series(cpu, "workload=how")
    ]
    assert found == [("wall_time", []), ("nvtx_range", [])]


def bare(workload, night, ns, **fields):
    return run(workload, night, ns, source="import", params={}, **fields)


@pytest.mark.parametrize("key", ["model", "file"])
def test_imports_that_take_turns_are_parted(cpu, key):
    lines = []
    for night in range(12):
        for name, ns in (("heron", 1e6), ("ibis", 5e6)):
            own = {"files": name} if key == "file" else {"labels": {key: name, "n": night}}
            lines.append(bare(f"turns-{key}", night, ns, **own))
    store(cpu, lines)
    heron, ibis = series(cpu, f"workload=turns-{key}")
    assert (heron["split"], ibis["split"]) == ({key: "heron"}, {key: "ibis"})
    assert "split" in warnings(heron) and heron["id"] != ibis["id"]
    first = cpu.get("/series", where=f"workload=turns-{key}", limit=1)
    second = cpu.get("/series", where=f"workload=turns-{key}", limit=1, cursor=first["next"])
    assert (first["items"], second["items"], second["next"]) == ([heron], [ibis], None)
    (joined,) = series(cpu, f"workload=turns-{key}", split="none")
    assert "may_be_mixed" in warnings(joined)


def test_imports_that_follow_each_other_are_not_blended_unnoticed(cpu):
    store(cpu, [bare("follow", n, 1e6 * (1 + n // 8), labels={"net": n // 8}) for n in range(16)])
    (one,) = series(cpu, "workload=follow")
    assert "differ in net" in one["warnings"][0]["message"]
    parted = series(cpu, "workload=follow", split="net")
    assert [(each["changes"], each["warnings"]) for each in parted] == [([], [])] * 2


def test_a_tables_dates_and_commits_are_no_part_of_its_set_up(cpu):
    rows = [f"sheet,heron,{date(n)[:10]},c{n},{10 + 5 * (n >= 10)}" for n in range(20)]
    stored(cpu, "\n".join(["workload,model,date,commit,latency_ms", *rows, ""]).encode())
    (one,) = series(cpu, "workload=sheet", by="commit")
    assert (one["setup"]["params"], one["warnings"]) == ({"model": "heron"}, [])
    assert one["changes"][0]["after"]["at"] == "2024-01-11T00:00:00.000000Z"
    assert series(cpu, "workload=sheet,commit=c4")[0]["point_count"] == 1


def test_runs_that_are_stored_and_asked_for_at_once_are_each_counted_once(cpu):
    def add(first):
        ids = store(cpu, [run("busy", night, 1e6) for night in range(first, first + 20)])
        assert set(ids) <= {point["run"] for point in series(cpu, "workload=busy")[0]["points"]}

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(0, 160, 20)))
    (one,) = series(cpu, "workload=busy")
    assert [point["at"] for point in one["points"]] == [date(night) for night in range(160)]


def test_csv_holds_every_page_and_keeps_text_inert(cpu, stepped):
    def rows(**query):
        reply = cpu.ask("/series", format="csv", limit=1, **query)
        return list(csv.DictReader(io.StringIO(reply.body.decode())))

    assert len(rows(where="workload=step", points=5)) == 100
    (change,) = rows(where="workload=step", part="changes")
    assert change["direction"] == "regression" and "env.driver: 570.2 -> 580.1" in change["changed"]
    store(cpu, [run("inert", 0, 5, labels={"commit": "=cmd()"})])
    assert rows(where="workload=inert", by="commit")[0]["label"] == "'=cmd()"


@pytest.mark.parametrize(
    ("query", "status", "word"),
    [
        ({"where": "workload"}, 400, "key=value"),
        ({"where": "@nothing"}, 400, "baseline"),
        ({"by": "host"}, 400, "a label"),
        ({"split": "a,,b"}, 400, "a label"),
        ({"split": ",".join("abcdefghi")}, 400, "limit of 8"),
        ({"cursor": "7"}, 400, "earlier page"),
        ({"changed_since": "lately"}, 400, "a date"),
        ({"run": 10**9}, 404, "no run"),
    ],
)
def test_a_bad_query_is_refused(cpu, query, status, word):
    assert_refused(cpu.ask("/series", **query), status, word)


def test_the_client_draws_a_series_and_its_command_answers(cpu, shared_lab, stepped):
    lines = shared_lab.client(
        cpu, "series", "workload=step", "--changed", "any"
    ).stdout.splitlines()
    title, _, picture, marks, change, _ = lines
    assert title == "step m=256 on a GPU-a (Card)"
    assert marks.index("R") == 2 + STEP and picture[1 + STEP] in "▁▂" and picture[2 + STEP] in "▇█"
    command = change.partition("kernscope ")[2].split()
    assert "slower" in shared_lab.client(cpu, *command).stdout
    as_json = shared_lab.client(cpu, "series", "workload=step", "--json").stdout
    assert json.loads(as_json)["items"] == series(cpu, "workload=step")
    as_csv = shared_lab.client(cpu, "series", "workload=step", "--format", "csv").stdout
    assert len(as_csv.splitlines()) == 101
    store(cpu, [run("escape", 0, 5, host="\x1b[2J")])
    assert "\x1b" not in shared_lab.client(cpu, "series", "workload=escape").stdout


def test_a_damaged_index_says_so_and_is_built_again_as_the_manual_has_it(lab):
    daemon = lab.start()
    store(daemon, [run("mend", night, 1e6 * factor) for night, factor in enumerate(noise(6, 40))])
    whole = series(daemon, "")
    lab.sql("UPDATE history_chunks SET data = substr(data, 1, 70)")
    assert_refused(daemon.ask("/series"), 500, "damaged")
    manual = (Path(__file__).parents[2] / "docs/history.md").read_text()
    for statement in manual.partition("BEGIN;")[2].partition("COMMIT;")[0].strip().splitlines():
        lab.sql(statement)
    assert series(daemon, "") == whole


def test_a_commit_is_only_as_sure_as_the_place_of_its_change(cpu):
    def change_of(workload, factors):
        lines = (
            run(workload, night, 1e6 * factor * error, labels={"commit": f"c{night}"})
            for night, (factor, error) in enumerate(zip(factors, noise(workload), strict=False))
        )
        store(cpu, lines)
        (change,) = series(cpu, f"workload={workload}")[0]["changes"]
        (commit,) = change["changed"]
        ends = [change["range"][end]["labels"]["commit"] for end in ("from", "to")]
        assert commit["likely"] == ([commit["before"], commit["after"]] != ends)
        assert commit["likely"] == ("most likely" in change["message"])
        return change["gradual"], commit["likely"]

    assert change_of("sharp", [1] * 40 + [1.1] * 40) == (False, False)
    assert change_of("blurred", [1] * 40 + [1.011] * 4 + [1.022] * 40) == (False, True)
    assert change_of("drifts", [1 + night / 1000 for night in range(100)]) == (True, False)
