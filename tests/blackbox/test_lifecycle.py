"""Starting, stopping and dying: what was accepted survives, and nothing else does."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

import postgres
from contract import assert_unmeasured, heads
from jobs import instant, quick
from rig import HANG_GUARD_S, eventually

SWEEP = quick(sweep={"m": [16, 32, 48]}, compare=[{}, {}])
INTO_THE_SECOND_POINT = 10  # workers; a point takes a search, then three rounds of two


def assert_file_is_sound(lab):
    if not lab.url:
        assert lab.sql("PRAGMA integrity_check") == [("ok",)]
        assert lab.sql("PRAGMA foreign_key_check") == []
        assert lab.sql("PRAGMA journal_mode") == [("wal",)]


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGTERM"])
def test_an_interrupted_sweep_resumes_at_its_unfinished_point(lab, gate, ending):
    daemon = lab.start()
    gate.allow(INTO_THE_SECOND_POINT)
    job, waiting = daemon.submit(SWEEP), daemon.submit(instant())
    gate.wait_until_held()
    before = daemon.runs(daemon.job(job))
    assert len(before) == 2
    if ending == "SIGKILL":
        lab.kill(daemon)
    else:
        assert daemon.stop() == 0

    daemon = lab.start()
    gate.wait_until_held(2)
    assert daemon.items("/runs") == heads(before)[::-1]
    gate.open()
    ended = daemon.wait(job)
    assert (ended["state"], ended["error"], ended["attempts"]) == ("succeeded", None, 2)
    runs = daemon.runs(ended)
    assert runs[:2] == before
    assert [(run["params"]["m"], run["arm"]) for run in runs] == [
        (m, arm) for m in (16, 32, 48) for arm in (0, 1)
    ]
    assert len({run["device_uuid"] for run in runs}) == 1
    assert all(len(daemon.part(run, "rounds")) == 3 for run in runs)
    assert {pair["evidence"] for pair in daemon.comparison(ended)["pairs"]} == {"paired"}
    assert daemon.wait(waiting)["state"] == "succeeded"
    assert_file_is_sound(lab)


def test_every_accepted_job_survives_a_kill_amid_writes(lab):
    daemon = lab.start()
    with ThreadPoolExecutor(4) as pool:
        accepted = list(pool.map(daemon.submit, [instant(compare=[{}, {}, {}])] * 16))
    lab.kill(daemon)
    assert_file_is_sound(lab)
    daemon = lab.start()
    for job in map(daemon.wait, accepted):
        assert (job["state"], len(job["runs"])) == ("succeeded", 3)
    assert len(daemon.items("/runs")) == 3 * len(accepted)


def test_a_job_is_given_up_after_three_crashes(lab, gate):
    daemon = lab.start()
    job, innocent = daemon.submit(quick()), daemon.submit(instant())
    for crash in (1, 2, 3):
        gate.wait_until_held(crash)
        assert daemon.job(job)["state"] == "running"
        lab.kill(daemon)
        daemon = lab.start()
    ended = daemon.job(job)
    assert (ended["state"], ended["attempts"], ended["runs"]) == ("failed", 3, [])
    assert "3 times" in ended["error"]
    gate.open()
    assert daemon.wait(innocent)["state"] == "succeeded"


def test_a_clean_stop_is_not_counted_as_a_crash(lab, gate):
    daemon = lab.start()
    job = daemon.submit(instant())
    for stop, how in enumerate([signal.SIGTERM, signal.SIGINT, signal.SIGTERM], 1):
        gate.wait_until_held(stop)
        assert daemon.stop(how) == 0
        daemon = lab.start()
    gate.open()
    ended = daemon.wait(job)
    assert (ended["state"], ended["error"], ended["attempts"]) == ("succeeded", None, 4)


def test_stopping_answers_those_who_wait(lab, gate):
    daemon = lab.start("--max-connections", 8)
    job = daemon.submit(instant())
    with ThreadPoolExecutor(5) as pool:
        waits = [pool.submit(daemon.ask, f"/jobs/{job}", wait=3600) for _ in range(5)]
        next(as_completed(waits))  # the fifth is refused, which shows that four are waiting
        assert daemon.stop() == 0
    assert sorted(wait.result().status for wait in waits) == [200, 200, 200, 200, 503]


@pytest.mark.parametrize("ending", ["finish", "cancel", "worker dies", "SIGTERM", "SIGKILL"])
def test_a_descendant_that_left_its_session_ends_too(lab, gate, ending):
    daemon = lab.start()
    job = daemon.submit(instant())
    (worker,) = gate.wait_until_held()
    (escaped,) = gate.pids("escaped")
    eventually(lambda: escaped in lab.processes(), "the escaped process is seen")
    assert os.getsid(escaped) != os.getsid(worker)
    {
        "finish": gate.open,
        "cancel": lambda: daemon.cancel(job),
        "worker dies": lambda: os.kill(worker, signal.SIGKILL),
        "SIGTERM": daemon.stop,
        "SIGKILL": lambda: lab.kill(daemon),
    }[ending]()
    eventually(lambda: escaped not in lab.processes(), "the escaped process has ended")


def test_a_killed_worker_fails_its_job_and_not_the_daemon(lab, gate):
    daemon = lab.start()
    job = daemon.submit(quick())
    os.kill(gate.wait_until_held()[0], signal.SIGKILL)
    ended = daemon.wait(job)
    assert ended["state"] == "failed"
    assert "killed" in ended["error"]
    assert_unmeasured(daemon.runs(ended)[0], "failed", "killed")
    gate.open()
    assert daemon.measure(quick())[0]["status"] == "ok"


def test_a_second_daemon_is_refused_and_disturbs_nothing(lab, gate):
    daemon = lab.start()
    job = daemon.submit(instant())
    gate.wait_until_held()
    refusal = lab.refusal_to_serve().stderr
    assert "already" in refusal and str(lab.data) in refusal
    gate.open()
    ended = daemon.wait(job)
    assert (ended["state"], ended["attempts"]) == ("succeeded", 1)


def contents(lab):
    return postgres.dump(lab.url) if lab.url else lab.store.read_bytes()


def assert_refused_unchanged(lab, *words):
    before = contents(lab)
    for result in (lab.refusal_to_serve(), lab.command("token", "create", "--data", lab.data)):
        assert result.returncode == 1
        assert all(word in result.stderr for word in words), result.stderr
    assert contents(lab) == before


def test_a_newer_store_is_refused_unchanged(lab):
    lab.start().stop()
    lab.sql(f"{'UPDATE kernscope_format SET version' if lab.url else 'PRAGMA user_version'} = 9999")
    assert_refused_unchanged(lab, "9999", "newer", "upgrade")


def test_another_programs_database_is_refused_unchanged(lab):
    lab.data.mkdir()
    lab.sql("CREATE TABLE recipes (name TEXT)")
    assert_refused_unchanged(lab, "not a kernscope store")


def test_a_file_that_is_no_database_is_refused_unchanged(lab):
    if lab.url:
        pytest.skip("only SQLite has a file")
    lab.data.mkdir()
    lab.store.write_text("notes\n" * 1000)
    assert_refused_unchanged(lab, "not a database")


@pytest.mark.parametrize("kind", ["path", "abstract"])
def test_systemd_hears_of_readiness_and_of_stopping(lab, kind):
    name = str(lab.folder / "notify") if kind == "path" else f"@kernscope-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name if kind == "path" else "\0" + name[1:])
        systemd.settimeout(HANG_GUARD_S)
        daemon = lab.start(env={"NOTIFY_SOCKET": name})
        assert systemd.recv(100) == b"READY=1"
        assert daemon.request("GET", "/healthz").status == 200
        daemon.stop()
        assert systemd.recv(100) == b"STOPPING=1"


def test_a_job_whose_device_is_gone_waits_and_says_why(lab):
    daemon = lab.start_gpu(fault="hang")
    job = daemon.submit(quick())
    eventually(lambda: "attempt 1" in daemon.log_of(job), "the job has started")
    uuid = daemon.items("/devices")[1]["uuid"]
    assert daemon.stop() == 0

    daemon = lab.start_gpu(gpus=0)
    assert daemon.job(job)["state"] == "queued"
    awaited = "gpu" if lab.url else uuid  # a fleet may run it on any other
    assert f"waiting for {awaited}, which is not available" in daemon.log_of(job)
    assert daemon.stop() == 0
    assert lab.start_gpu().wait(job)["state"] == "succeeded"
