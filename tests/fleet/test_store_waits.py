"""Silence from a server that is well: a lock is waited for, and a dead connection is not."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg

from boards import send
from harness import clean_environment
from jobs import instant
from relay import Relay
from rig import HANG_GUARD_S, Lab, eventually

OURS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'kernscope'"
WAITING = f"SELECT 1 {OURS} AND wait_event = 'relation'"


def test_a_lock_is_waited_for_and_spare_connections_then_close(fleet):
    daemon = fleet.lab("a").start()
    with psycopg.connect(fleet.url) as holder, ThreadPoolExecutor(8) as pool:
        holder.execute("LOCK TABLE boards")
        pending = [pool.submit(daemon.ask, "/boards") for _ in range(6)]
        pending.append(pool.submit(send, daemon, "POST", "/boards", {"name": "patient"}))
        long = f"{WAITING} AND query_start < now() - interval '7 s'"  # a dead one is left by then
        eventually(lambda: len(fleet.sql(long)) == 7, "all have waited long")
        holder.commit()
    assert [each.result().status for each in pending] == [200] * 6 + [201]
    eventually(lambda: len(fleet.sql(f"SELECT 1 {OURS}")) == 2, "only two are held")


def test_slow_writes_hold_up_no_heartbeat_and_cost_no_lease(fleet):
    daemon = fleet.lab("a").start("--heartbeat-s", 0.2)
    with ThreadPoolExecutor(4) as pool, psycopg.connect(fleet.url) as holder:
        holder.execute("LOCK TABLE runs, boards IN SHARE MODE")
        job = daemon.submit(instant(sweep={"m": [8, 16]}))
        eventually(lambda: fleet.sql(f"{WAITING} AND query LIKE 'INSERT INTO runs%%'"), "it stores")
        for name in "abcd":
            pool.submit(send, daemon, "POST", "/boards", {"name": name})
        eventually(
            lambda: len(fleet.sql(f"SELECT 1 {OURS} AND wait_event_type = 'Lock'")) > 3, "all wait"
        )
        outlasted = "SELECT 1 FROM nodes, tasks WHERE heard_at > lease_until + 1000000000"
        eventually(lambda: fleet.sql(outlasted), "it is heard for longer than a lease lasts")
    ended = daemon.wait(job)
    assert (ended["state"], ended["attempts"], len(ended["runs"])) == ("succeeded", 1, 2)


def test_a_daemon_that_waits_for_a_migration_can_be_stopped(fleet):
    lab = fleet.lab("a")
    lab.token("read")
    command = [lab.program, "serve", "--listen", "127.0.0.1:0", "--data", lab.data]
    with psycopg.connect(fleet.url) as holder:
        holder.execute("LOCK TABLE kernscope_format")
        with subprocess.Popen(command, env=clean_environment(lab.env)) as daemon:
            try:
                eventually(lambda: fleet.sql(WAITING), "it waits")
                daemon.terminate()
                assert daemon.wait(HANG_GUARD_S) == 0
            finally:
                daemon.kill()


def test_connections_that_die_silently_are_replaced(build, tmp_path, postgres):
    with Relay(postgres.new_database()) as relay, Lab(build, tmp_path, relay.url) as lab:

        def listening():
            return any(line.listens and not line.dead for line in relay.lines)

        daemon = lab.start()
        eventually(listening, "it listens")
        for line in relay.lines:
            line.dead = True
        eventually(lambda: daemon.ask("/runs").status == 200, "it reads again")
        eventually(listening, "it listens again")
