"""A store's address, its password and its format."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from boards import send
from contract import assert_refused
from jobs import instant
from postgres import Postgres, dump, sql
from rig import Gate, Lab, descendants, eventually, proc_strings

SECRET = "Zq7secret"
WAITING = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = %s"


@pytest.fixture(scope="module")
def server():
    """Its user `plain` has a password and no privilege."""
    with Postgres() as made:
        rules = made.folder / "data/pg_hba.conf"
        rules.write_text("host all plain 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
        sql(made.url("postgres"), f"CREATE USER plain PASSWORD '{SECRET}'")
        made.stop()
        made.start()
        yield made


@pytest.fixture
def alone(build, tmp_path):
    with Lab(build, tmp_path) as lab:
        yield lab


def as_plain(url, password=SECRET):
    return url.replace("//kernscope@", f"//plain:{password}@" if password else "//plain@")


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("host=127.0.0.1 port={port} password={secret}", "must start with postgresql://"),
        ("mysql://plain:{secret}@{place}/x", "must start with postgresql://"),
        ("postgresql://plain:a@{secret}@{place}/x", "write @ as %40"),
        ("postgresql://plain:{secret}/a@{place}/x", "/ as %2F"),
        ("postgresql://plain:{secret}%zz@{place}/x", "invalid percent-encoded token"),
        ("postgresql://plain:{secret}@[::1/x", "not of the form"),
        ("postgresql://{place}/x?password=a&{secret}=1", "invalid URI query parameter"),
        ("postgresql://127.0.0.1:{secret}/x", "port that is not a number"),
        ("postgresql://plain:{secret}@{place}/x?sslmode=yes", "invalid sslmode"),
        ("postgresql://plain:{secret}@{place}/x?sslmode=require", "does not support SSL"),
        ("postgres://plain:{secret}2@{place}/postgres", "password authentication failed"),
        ("postgresql://plain@{place}/postgres", "no password supplied"),
        ("postgresql://stranger:{secret}@{place}/postgres", '"stranger" does not exist'),
        ("postgresql://plain:{secret}@{place}/absent", '"absent" does not exist'),
    ],
)
def test_a_bad_address_is_final_and_its_password_unsaid(alone, server, address, words):
    url = address.format(secret=SECRET, port=server.port, place=f"127.0.0.1:{server.port}")
    serving = alone.refusal_to_serve("--store", url, "--json")
    for result in (serving, alone.command("token", "list", "--store", url, "--json")):
        assert (result.returncode, json.loads(result.stdout)["code"]) == (2, "invalid")
        assert words in result.stderr
        assert SECRET not in result.stdout + result.stderr


def test_a_database_that_will_not_do_says_what_would(alone, server):
    latin = server.new_database("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    assert "ENCODING 'UTF8'" in alone.refusal_to_serve("--store", latin).stderr
    others = server.new_database()
    sql(others, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    assert "must own the database" in alone.refusal_to_serve("--store", as_plain(others)).stderr
    assert dump(latin) == dump(others) == b""


@pytest.mark.parametrize("way", ["flag", "variable", "libpq"])
def test_the_password_shows_nowhere(alone, server, way):
    url = server.new_database("OWNER plain")
    flags = [] if way == "variable" else [f"--store={as_plain(url, SECRET * (way == 'flag'))}"]
    env = {"variable": {"KERNSCOPE_STORE": as_plain(url)}, "libpq": {"PGPASSWORD": SECRET}}.get(way)
    gate = Gate(alone)
    daemon = alone.start(*flags, env=env)
    job = daemon.submit(instant())
    gate.wait_until_held()
    pid = daemon.process.pid
    shown = [
        text
        for each in (pid, *descendants(pid))
        for name in ("cmdline", "environ")
        for text in proc_strings(each, name)
    ]
    assert "serve" in shown and f"KS_STANDIN_DIR={alone.model}" in shown
    assert Path(f"/proc/{pid}/mem").stat().st_uid == 0, f"user {os.getuid()} can read its memory"
    gate.open()
    assert daemon.wait(job)["state"] == "succeeded"
    listed = alone.command("token", "create", *flags, env=env)
    doctor = alone.command("doctor", "--json", "--devices=cpu", *flags, env=env)
    daemon.stop()
    assert as_plain(url, None) in listed.stderr and as_plain(url, None) in daemon.log.read_text()
    assert SECRET not in "".join([*shown, listed.stderr, doctor.stdout, doctor.stderr])
    assert SECRET.encode() not in alone.everything_written() + dump(url)


def test_the_password_cannot_be_passed_to_workers(alone, server):
    flags = ["--store", as_plain(server.url("postgres")), "--pass-env", "PGPASSWORD"]
    result = alone.command("doctor", *flags)
    assert result.returncode == 2 and "pass_env names PGPASSWORD" in result.stderr


def test_daemons_that_start_together_migrate_once(fleet):
    labs = [fleet.lab(f"node{i}") for i in range(5)]
    with psycopg.connect(fleet.url) as holder, ThreadPoolExecutor(len(labs)) as pool:
        holder.execute("SELECT pg_advisory_xact_lock(hashtextextended('kernscope schema', 0))")
        starting = [pool.submit(lab.start) for lab in labs]
        eventually(lambda: len(fleet.sql(WAITING, "advisory")) == 5, "all have found it empty")
        holder.commit()
    assert [each.result().items("/runs") for each in starting] == [[]] * 5
    assert fleet.sql("SELECT count(*) FROM kernscope_format") == [(1,)]
    assert fleet.sql("SELECT count(*) FROM nodes") == [(5,)]


def test_a_daemon_leaves_a_store_alone_once_a_newer_one_has_migrated_it(fleet):
    daemon = fleet.lab("old").start()
    with psycopg.connect(fleet.url) as newer, ThreadPoolExecutor(1) as pool:
        newer.execute("LOCK TABLE kernscope_format")
        pending = pool.submit(send, daemon, "POST", "/boards", {"name": "late"})
        eventually(lambda: fleet.sql(WAITING, "relation"), "the daemon waits for the migration")
        newer.execute("UPDATE kernscope_format SET version = version + 1")
        newer.commit()
    assert_refused(pending.result(), 503, "format version", "upgrade")
    assert_refused(daemon.request("GET", "/readyz"), 503, "upgrade")
    before = sorted(dump(fleet.url).splitlines())
    assert daemon.stop() == 0
    assert sorted(dump(fleet.url).splitlines()) == before
    assert fleet.sql("SELECT count(*) FROM boards") == [(0,)]
