"""Which node takes which job, as a hub sees it."""

import fcntl
import json
from concurrent.futures import ThreadPoolExecutor

import psycopg

from contract import assert_refused
from harness import API
from jobs import instant, post, quick
from rig import Gate, eventually

BRISK = ["--heartbeat-s", 0.2]
GPU_0 = "GPU-a057a9d1-0001-4002-8003-fedcba987600"


def hub_of(fleet, *flags, name="hub"):
    return fleet.lab(name).serve("--devices", "none", *flags)


def places(daemon, job):
    return sorted((run["host"], run["device_name"]) for run in daemon.runs(job))


def takers(daemon, **query):
    devices = daemon.items("/devices", **query)
    return [(each["host"], each["name"]) for each in devices if each["available"]]


def test_a_hub_answers_for_the_fleet_and_sends_jobs_where_they_can_run(fleet, tmp_path):
    recipes = tmp_path / "recipes.json"
    params = {"n": {"type": "integer", "default": 1, "max": 8}}
    recipes.write_text(json.dumps({"greet": {"command": ["echo", "secret{n}"], "params": params}}))
    hub = hub_of(fleet)
    assert hub.get("/devices") == {"items": [], "next": None, "total": 0, "components": []}
    fleet.lab("a").start("--node-labels", "rack=1")
    b = fleet.lab("b").start("--node-labels", "rack=2", "--recipes", recipes)
    assert takers(hub) == takers(b) == [("a", "cpu"), ("b", "cpu")]
    assert takers(hub, target="rack=2") == [("b", "cpu")]
    assert hub.get("/devices", host="b")["components"] == b.get("/devices")["components"] != []
    states = {each["host"]: each for each in b.items("/devices/state", target="kind=cpu")}
    assert [(each["state"], each["live"]) for each in states.values()] == [
        ("idle", False),
        ("idle", True),
    ]
    workloads = {each["name"]: each for each in hub.items("/workloads")}
    assert [each["name"] for each in workloads["recipe"]["recipes"]] == ["greet"]
    assert (workloads["recipe"]["available"], workloads["command"]["available"]) == (True, False)
    assert "secret" not in str(fleet.sql("SELECT * FROM node_software"))

    greet = {"workload": "recipe", "params": {"recipe": "greet"}, "max_rounds": 3}
    jobs = [hub.submit(job) for job in [greet] * 3 + [instant(target="rack=1")] * 3]
    assert [hub.wait(job)["host"] for job in jobs] == list("bbbaaa")
    assert "program: secret1" in hub.log_of(jobs[0])
    assert_refused(post(hub, greet | {"params": {"recipe": "greet", "n": 9}}), 400, "n must be")
    assert_refused(post(hub, {"workload": "command", "params": {"command": "true"}}), 403)
    assert_refused(post(hub, instant(device="gpu:5")), 400, "unknown device")
    everywhere = hub.run(greet | {"each": True})
    assert places(hub, everywhere) == [("b", "cpu")]
    assert "none for 1 that cannot run it" in hub.log_of(everywhere["id"])

    result = fleet.lab("hub").client(hub, "submit", "gemm", "m=8", "--each", "--max-rounds", 3)
    assert result.returncode == 0, result.stderr
    header, *rows = (line.split() for line in result.stdout.splitlines())
    assert header[-1] == "host" and sorted(row[-1] for row in rows) == ["a", "b"]
    assert "rack=2" in fleet.lab("hub").client(hub, "devices", "--target", "host=b").stdout


def test_a_job_waits_for_its_gpu_and_says_so(fleet):
    hub = hub_of(fleet)
    typo = hub.submit(instant(target="host=cpus"))
    assert "has joined yet" in hub.job(typo)["waiting"] == hub.log_of(typo)
    fleet.lab("cpu").start()
    early = hub.submit(instant(target="host=late"))
    eventually(lambda: 'did you mean "cpu"' in hub.job(typo)["waiting"], "it names the cause")
    told = fleet.lab("hub").client(hub, "submit", "gemm", "--target", "model=Z9", "--wait-s", 0.1)
    assert told.returncode == 1
    assert "is waiting for gpu with model=Z9" in told.stderr and "given up after" in told.stderr

    late = fleet.lab("late").start_gpu()
    assert places(hub, hub.wait(early)) == [("late", "gpu:0")]
    late.stop()
    for_a_gpu = hub.submit(instant())
    assert places(hub, hub.run(instant(device="cpu"))) == [("cpu", "cpu")]
    assert "the node late has left" in hub.job(for_a_gpu)["waiting"]
    fleet.lab("next").start_gpu("--node-name", "late")  # a new allocation of that machine
    ended = hub.wait(for_a_gpu)
    assert (ended["device"], ended["waiting"], hub.job(typo)["state"]) == ("gpu:0", None, "queued")
    assert takers(hub, host="late") == [("late", "cpu"), ("late", "gpu:0")]
    assert {each["node_state"] for each in hub.items("/devices", host="late")} == {"up"}


def test_a_gpu_that_vanishes_is_missed_until_it_turns_up_elsewhere(fleet):
    fleet.lab("a").start_gpu(gpus=2).stop()
    a = fleet.lab("a").start_gpu(gpus=1)
    states = {each["name"]: each["state"] for each in a.items("/devices/state")}
    assert states == {"cpu": "idle", "gpu:0": "idle", "gpu:1": "lost"}
    job = a.run(instant(each=True, wait_s=0))
    assert (job["state"], places(a, job)) == ("succeeded", [("a", "gpu:0")])
    assert "1 of 2 devices" in job["error"] and "did not find it" in job["error"]
    fleet.lab("b").start_gpu("--devices", "gpu:1", gpus=2)
    listed = [(each["host"], each["name"]) for each in a.items("/devices", target="kind=gpu")]
    assert listed == [("a", "gpu:0"), ("b", "gpu:1")]


def test_a_node_takes_no_job_for_a_gpu_that_went_to_another(fleet):
    fleet.lab("a").start_gpu(gpus=2).stop()
    fleet.lab("b").start_gpu("--devices", "gpu:1", gpus=2).stop()
    a = fleet.lab("a").start_gpu(gpus=1)
    arms = [{"device": "gpu:0"}, {"device": "gpu:1"}]
    pair = a.submit(instant(target="host=a", compare=arms))
    assert a.run(instant(device="gpu:0"))["state"] == "succeeded"  # it was behind the pair
    assert (a.job(pair)["state"], a.job(pair)["attempts"]) == ("queued", 0)
    assert a.job(pair)["waiting"] == (
        "waiting for gpu:0 and gpu:1 with host=a, which are not all available now: "
        "a has no gpu:1 that takes jobs"
    )


def test_a_dead_node_leaves_a_gap_in_a_sweep_and_no_verdict_on_the_whole(fleet):
    gate = Gate(fleet.lab("b"))
    a, b = (fleet.lab(name).start(*BRISK) for name in "ab")
    job = a.submit(quick(each=True, wait_s=0.2, compare=[{}, {}]))
    gate.wait_until_held()
    running = a.items("/devices/state", host="b", target="kind=cpu")[0]
    assert (running["state"], running["job"], running["live"]) == ("running", job, False)
    fleet.lab("b").kill(b)
    ended = a.wait(job)
    assert (ended["state"], places(a, ended)) == ("succeeded", [("a", "cpu")] * 2)
    (missed,) = a.items(f"/jobs/{job}/tasks", state="missed")
    assert missed["host"] == "b" and "is silent" in missed["error"]
    assert missed["error"] in ended["error"]
    comparison = a.comparison(ended)
    assert comparison["summary"]["verdict"] == "undecided"
    assert "incomplete" in [finding["code"] for finding in comparison["findings"]]


def test_another_machine_starts_a_sweep_again(fleet):
    hub, a = hub_of(fleet), fleet.lab("a").start()
    job = hub.submit(quick(sweep={"m": [8, 16]}))
    first = hub.wait(job)["runs"]
    baseline = json.dumps({"name": "early", "selector": f"job={job}"}).encode()
    assert hub.request("POST", API + "/baselines", baseline).status == 201
    assert len(hub.items("/series")) == 2
    a.stop()
    # As if its node had gone after one point, and before the job was freed.
    fleet.sql("UPDATE jobs SET state = 'queued', finished_at = NULL")
    fleet.sql("UPDATE tasks SET state = 'queued', points_done = 1")
    fleet.lab("b").start()
    ended = hub.wait(job)
    assert (places(hub, ended), ended["points_done"]) == ([("b", "cpu")] * 2, 2)
    assert {run["id"] for run in hub.items("/runs", where=f"job={job}")} == set(ended["runs"])
    assert [hub.get(f"/runs/{run}")["job"] for run in first] == [None, None]
    assert "starts again" in hub.log_of(job)
    for where, host in (("@early", "a"), (f"job={job}", "b")):
        assert [each["device"]["host"] for each in hub.items("/series", where=where)] == [host] * 2
    assert [each["point_count"] for each in hub.items("/series", per="model")] == [2, 2]
    assert len(hub.get("/compare", base="@early", test=f"job={job}")["pairs"]) == 2


def test_a_job_moves_only_to_a_gpu_that_its_target_allows(fleet):
    lab = fleet.lab("a")
    with (lab.folder / f"kernscope-{GPU_0}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        daemon = lab.start_gpu(gpus=2)
        # To the store only gpu:0 is one, so it takes the job. To the daemon neither is.
        fleet.sql("UPDATE devices SET model = 'Z9' WHERE name = 'gpu:0'")
        stays = daemon.submit(instant(target="model=Z9"))
        eventually(lambda: "waiting for gpu:0" in daemon.log_of(stays), "it waits for the lock")
    assert (daemon.wait(stays)["device"], daemon.job(stays)["attempts"]) == ("gpu:0", 1)


def test_two_nodes_devices_of_one_name_are_not_confused(fleet):
    a, _ = (fleet.lab(name).start() for name in "ab")
    job = a.run(quick(each=True, compare=[{}, {"precision": "int8"}]))
    runs = {run["id"]: run for run in a.runs(job)}
    assert len({run["device_uuid"] for run in runs.values()}) == 2
    within = a.get("/compare", base="run.arm=0", test="run.arm=1", where="device=cpu")
    hosts = [{runs[pair[side]]["host"] for side in ("base", "test")} for pair in within["pairs"]]
    assert (sorted(map(list, hosts)), within["superseded"]) == ([["a"], ["b"]], [])
    (across,) = a.get("/compare", base="host=a,run.arm=0", test="host=b,run.arm=1")["pairs"]
    assert across["evidence"] == "repeated" and "host" in across["differences"]
    table = a.get("/table", rows="device", columns="precision")
    assert "host" in json.dumps(table["warnings"])


def test_limits_and_keys_hold_across_daemons(fleet):
    hubs = [hub_of(fleet, "--max-queued", 5, name=f"hub{i}") for i in range(3)]
    with ThreadPoolExecutor(12) as pool:
        same = list(pool.map(lambda i: post(hubs[i % 3], instant(), "key"), range(12)))
        many = list(pool.map(lambda i: post(hubs[i % 3], instant()), range(24)))
    assert len({reply.json()["id"] for reply in same}) == 1
    assert sum("Idempotent-Replayed" not in reply.headers for reply in same) == 1
    assert sorted(reply.status for reply in many) == [202] * 4 + [503] * 20


def test_sweeps_end_once_while_they_are_cancelled_and_their_logs_skip_nothing(fleet):
    hub = hub_of(fleet)
    for name in "abc":
        fleet.lab(name).start()

    def follow(number):
        job, seen = hub.submit(instant(each=True)), []
        while True:
            state = hub.job(job)
            cursor = {"cursor": seen[-1]} if seen else {}
            seen += [line["id"] for line in hub.get(f"/jobs/{job}/log", **cursor)["items"]]
            if state["finished_at"]:
                return job, seen
            if number % 2 and state["points_done"]:
                assert hub.request("POST", f"{API}/jobs/{job}/cancel").status in (200, 409)

    for job, seen in map(follow, range(6)):
        ended, lines = hub.job(job), hub.items(f"/jobs/{job}/log")
        assert [line["id"] for line in lines][: len(seen)] == seen
        assert [line["text"] for line in lines if not line["task"]][-1:] == [ended["state"]]
        assert sum(line["text"] in ("succeeded", "cancelled") for line in lines) == 1
        assert ended["task_states"]["succeeded"] + ended["task_states"]["cancelled"] == 3
        assert len(ended["runs"]) == ended["points_done"]


def test_a_line_waits_for_an_earlier_one_that_is_not_committed(fleet):
    a = fleet.lab("a").start()
    job = a.submit(instant(target="host=none"))
    with psycopg.connect(fleet.url) as other:
        other.execute("SELECT 1 FROM jobs FOR NO KEY UPDATE")
        fleet.sql("UPDATE tasks SET waiting = NULL, waiting_since = NULL")  # so it is said again
        blocked = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
        blocked += " AND datname = current_database() AND query LIKE 'INSERT INTO job_log%%'"
        eventually(lambda: fleet.sql(blocked), "the daemon waits")
        other.execute("INSERT INTO job_log (job, at, text) VALUES (%s, 0, 'earlier')", [job])
    eventually(lambda: len(a.log_of(job).splitlines()) == 3, "the daemon's line is stored")
    assert a.log_of(job).splitlines()[1] == "earlier"
