"""A fleet's nodes: who they are, and what becomes of their jobs when they go."""

import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from contract import assert_refused
from harness import API
from jobs import instant, quick
from rig import Gate, eventually

BRISK = ["--heartbeat-s", 0.1]


def node(daemon, host):
    (found,) = daemon.items("/nodes", host=host)
    return found


def await_state(daemon, host, state):
    eventually(lambda: node(daemon, host)["state"] == state, f"{host} is {state}")


def cpu_uuid(daemon):
    return daemon.runs(daemon.run(instant(device="cpu")))[0]["device_uuid"]


@pytest.fixture
def busy(fleet):
    """Node a is held in a job, and b is free."""
    gate = Gate(fleet.lab("a"))
    a = fleet.lab("a").start(*BRISK)
    job = a.submit(quick())
    gate.wait_until_held()
    return a, fleet.lab("b").start(*BRISK), job, gate


def assert_done_by(daemon, job, host, attempts):
    ended = daemon.wait(job)
    assert (ended["state"], ended["attempts"]) == ("succeeded", attempts), daemon.log_of(job)
    assert [(run["host"], run["status"]) for run in daemon.runs(ended)] == [(host, "ok")]
    assert daemon.log_of(job).splitlines().count("succeeded") == 1


def test_a_folder_is_a_node_and_a_copy_of_it_another(fleet):
    first = fleet.lab("a").start("--node-labels", "rack=7, pool = ci")
    before = node(first, "a")
    assert (before["state"], before["labels"]) == ("up", {"rack": "7", "pool": "ci"})
    shutil.copytree(fleet.lab("a").data, fleet.lab("copy").data)
    copy = fleet.lab("copy").start("--node-name", "a")
    assert len({each["uuid"] for each in first.items("/nodes", host="a", state="up")}) == 2
    first.stop()
    assert copy.get(f"/nodes/{before['id']}")["state"] == "left"
    fleet.lab("a").start("--node-name", "renamed")
    assert node(copy, "renamed")["uuid"] == before["uuid"]


def test_a_folder_keeps_its_cpu_when_it_joins_a_fleet(fleet):
    alone = fleet.lab("a").start(env={"KERNSCOPE_STORE": ""})
    before = cpu_uuid(alone)
    assert node(alone, "a")["heard_at"] is None
    alone.stop()
    assert cpu_uuid(fleet.lab("a").start()) == before


def test_a_daemon_whose_place_is_taken_exits(fleet):
    daemon = fleet.lab("a").start(*BRISK)
    fleet.sql("UPDATE nodes SET session = 'another'")
    daemon.killed = True
    assert daemon.process.wait(60) == 1
    assert "another daemon has joined as node" in daemon.log.read_text()


def test_a_node_that_lost_its_folder_replaces_its_twin_and_stays_drained(fleet):
    lab = fleet.lab("a")
    first = lab.start(*BRISK)
    old = first.request("POST", f"{API}/nodes/{node(first, 'a')['id']}/drain?reason=fan").json()
    lab.kill(first)
    shutil.rmtree(lab.data)
    second = lab.start(*BRISK)
    eventually(lambda: len(second.items("/nodes")) == 1, "the twin is forgotten")
    new = node(second, "a")
    assert new["id"] != old["id"]
    assert (new["state"], new["drain_reason"]) == ("drained", "fan")


@pytest.mark.parametrize(("dead", "other"), [("gpu:0", "gpu:1"), ("cpu", "none"), ("none", "cpu")])
def test_a_neighbour_with_other_devices_does_not_replace_a_dead_node(fleet, dead, other):
    lab = fleet.lab("a")
    lab.kill(
        lab.start(*BRISK) if dead == "cpu" else lab.start_gpu(*BRISK, "--devices", dead, gpus=2)
    )
    neighbour = fleet.lab("b").start_gpu(*BRISK, "--node-name", "a", "--devices", other, gpus=2)
    eventually(lambda: fleet.sql("SELECT 1 FROM nodes WHERE silent_at > 0"), "it is missed")
    assert [each["state"] for each in neighbour.items("/nodes")] == ["silent", "up"]


def test_a_hub_that_lost_its_folder_replaces_its_twin(fleet):
    lab = fleet.lab("a")
    lab.kill(lab.serve(*BRISK, "--devices", "none"))
    shutil.rmtree(lab.data)
    second = lab.serve(*BRISK, "--devices", "none")
    eventually(lambda: [each["state"] for each in second.items("/nodes")] == ["up"], "it is alone")


def test_a_dead_nodes_job_runs_elsewhere_and_the_node_can_be_forgotten(fleet, busy):
    a, b, job, _ = busy
    path = f"{API}/nodes/{node(b, 'a')['id']}"
    assert_refused(b.request("DELETE", path), 409, "alive")
    fleet.lab("a").kill(a)
    assert_done_by(b, job, "b", attempts=2)
    assert node(b, "a")["state"] == "silent"
    assert "(a) fell silent" in b.log_of(job)
    assert fleet.lab("b").client(b, "nodes", "forget", "a").returncode == 0
    assert_refused(b.request("GET", path), 404, "no node")


def test_a_stopped_nodes_job_runs_elsewhere(busy):
    a, b, job, _ = busy
    a.stop()
    assert_done_by(b, job, "b", attempts=2)
    assert node(b, "a")["state"] == "left"


def test_a_node_that_comes_back_late_stops_its_work(fleet, busy):
    a, b, job, _ = busy
    a.process.send_signal(signal.SIGSTOP)
    try:
        assert_done_by(b, job, "b", attempts=2)
    finally:
        a.process.send_signal(signal.SIGCONT)
    await_state(b, "a", "up")
    eventually(lambda: not fleet.lab("a").processes(), "its workers have ended")
    assert_done_by(b, job, "b", attempts=2)


def test_only_the_point_that_a_pause_has_met_is_measured_again(fleet):
    gate = Gate(fleet.lab("a"))
    gate.allow(5)  # a point takes a search and three rounds
    daemon = fleet.lab("a").start()
    job = daemon.submit(quick(sweep={"m": [16, 32]}))
    gate.wait_until_held()
    (first,) = daemon.job(job)["runs"]
    fleet.lab("b").start()
    daemon.process.send_signal(signal.SIGSTOP)
    daemon.process.send_signal(signal.SIGCONT)
    gate.open()
    ended = daemon.wait(job)
    assert (ended["state"], ended["attempts"], ended["runs"][0]) == ("succeeded", 2, first)
    assert [run["host"] for run in daemon.runs(ended)] == ["a", "a"]
    assert "was paused" in daemon.log_of(job)


def test_a_job_is_cancelled_and_awaited_through_any_daemon(fleet, busy):
    a, b, job, _ = busy
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(a.get, f"/jobs/{job}", wait=600)
        b.cancel(job)
        assert waiting.result()["state"] == "cancelled"
    eventually(lambda: not fleet.lab("a").processes(), "its workers have ended")


@pytest.mark.parametrize(("losses", "state"), [(4, "succeeded"), (5, "failed")])
def test_only_a_job_that_kills_node_after_node_is_given_up(fleet, busy, losses, state):
    a, b, job, _ = busy
    fleet.sql("UPDATE tasks SET crashes = 2, losses = %s, lost_node = 99", losses)
    fleet.lab("a").kill(a)
    assert b.wait(job)["state"] == state


@pytest.mark.parametrize(("starts", "state"), [(19, "succeeded"), (20, "failed")])
def test_a_job_that_outlasts_every_allocation_is_given_up(fleet, starts, state):
    first = fleet.lab("a").start()
    job = first.run(quick())["id"]
    first.stop()
    fleet.sql("UPDATE runs SET job = NULL")
    fleet.sql("UPDATE jobs SET state = 'queued', finished_at = NULL")
    fleet.sql("UPDATE tasks SET state = 'queued', points_done = 0, attempt = %s", starts - 1)
    gate = Gate(fleet.lab("a"))
    allocation = fleet.lab("a").start("--until-idle")
    gate.wait_until_held()
    allocation.stop()
    ended = fleet.lab("b").start().wait(job)
    assert ended["state"] == state
    assert ("stopped unfinished 20 times" in (ended["error"] or "")) == (state == "failed")


@pytest.mark.parametrize(("days", "listed"), [(3, ["cpu", "new"]), (31, ["cpu"])])
def test_the_last_allocation_of_a_model_keeps_gpu_jobs_off_a_cpu(fleet, days, listed):
    for index, name in enumerate(["old", "new"]):
        fleet.lab(name).start_gpu("--devices", f"gpu:{index}", gpus=2).stop()
    cpu = fleet.lab("cpu").start(*BRISK)
    fleet.sql(
        "UPDATE nodes SET until_idle = 1, left_at = left_at - %s WHERE host <> 'cpu'",
        days * 86400 * 10**9,
    )
    eventually(lambda: not cpu.items("/nodes", host="old"), "the older one is forgotten")
    assert sorted(each["host"] for each in cpu.items("/nodes")) == listed
    assert (cpu.job(cpu.submit(instant()))["waiting"] is not None) == ("new" in listed)


def test_allocations_share_a_host_and_take_only_gpu_jobs(fleet):
    resident = fleet.lab("resident").start_gpu()
    resident.request("POST", f"{API}/nodes/{node(resident, 'resident')['id']}/drain")
    on_cpu = resident.submit(quick(device="cpu"))
    on_gpu = [resident.submit(instant()) for _ in range(3)]
    lab = fleet.lab("cluster")
    lab.configure()
    command = ["serve", "--until-idle", "--json", "--library-path", lab.standins, *lab.worker_flags]
    env = {"SLURM_JOB_ID": "1", "CUDA_VISIBLE_DEVICES": "0", "XDG_STATE_HOME": ""}
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: lab.command(*command, env=env), range(2)))
    assert [result.returncode for result in results] == [0, 0], results
    assert all("/allocations/cluster-" in json.loads(each.stdout)["data"] for each in results)
    assert [resident.job(job)["state"] for job in on_gpu] == ["succeeded"] * 3
    assert resident.job(on_cpu)["state"] == "queued"
    assert {each["state"] for each in resident.items("/nodes", host="cluster")} == {"left"}


def test_a_killed_allocation_has_left_and_is_not_silent(fleet):
    gate = Gate(fleet.lab("a"))
    first = fleet.lab("a").start()
    job = first.submit(quick())
    gate.wait_until_held()
    first.stop()
    allocation = fleet.lab("a").start("--until-idle", *BRISK)
    gate.wait_until_held(2)
    b = fleet.lab("b").start(*BRISK)
    fleet.lab("a").kill(allocation)
    assert_done_by(b, job, "b", attempts=3)
    assert node(b, "a")["state"] == "left"
