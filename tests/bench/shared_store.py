"""The figures in docs/store.md."""

from __future__ import annotations

import json
import statistics
import time
import uuid
from pathlib import Path

from lines import report

from harness import API, Daemon, Json
from postgres import Postgres, sql
from relay import Relay

KERNELS, LAYERS, RUNS, DELAY_S = 5000, 2000, 100_000, 0.002
# Each run has ten keys: three that all share, and others with 2 to 1,000 values.
FILL = f"""
    INSERT INTO runs (id, uuid, source, status, measured_at, params, labels, environment, capture)
    SELECT i, i, 'job', 'ok', i, '{{}}', '{{}}', '{{}}', 'complete'
    FROM generate_series(101, {RUNS} + 100) AS i;
    INSERT INTO run_keys (key, text, run, number)
    SELECT key, mod(id, size), id, mod(id, size) FROM runs, (VALUES ('workload', 1), ('source', 1),
        ('k', 1), ('precision', 2), ('m', 10), ('env.driver', 3), ('commit', 90), ('host', 125),
        ('device', 4), ('device_uuid', 1000)) AS keys (key, size)"""
QUERIES: list[dict[str, str]] = [
    {"where": "device_uuid=7"},
    {"where": "workload=0,m=7,commit=7,env.driver=1"},
    {"where": "workload=0"},
    {"sort": "key.commit"},
    {"search": "89"},
]


def large_run(prefix: str) -> bytes:
    head = {"uuid": str(uuid.uuid4()), "source": "trace", "status": "ok", "capture": "complete"}
    kernel = {"launches": 1, "total_ns": 1}
    lines: list[Json] = [
        {"format": "kernscope-runs", "version": 1},
        {"run": {**head, "measured_at": "2026-03-01T12:00:00Z"}},
        *({"kernels": {"name": f"{prefix}{i:0200}", **kernel}} for i in range(KERNELS)),
        *({"layers": {"name": f"{prefix}.{i}", "mean_ns": 1}} for i in range(LAYERS)),
        {"end": {"runs": 1}},
    ]
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def time_import(daemon: Daemon, prefix: str) -> float:
    body, began = large_run(prefix), time.monotonic()
    reply = daemon.request("POST", f"{API}/imports", body)
    assert reply.status == 201, reply.body
    return time.monotonic() - began


def time_queries(daemon: Daemon, state: str) -> None:
    for query in QUERIES:
        seconds = []
        for _ in range(3):
            began = time.monotonic()
            assert daemon.get("/runs", limit=50, **query)["items"]
            seconds.append(time.monotonic() - began)
        ((name, value),) = query.items()
        report(f"  {name}={value}", f"{1000 * statistics.median(seconds):.0f} ms, {state}")


def shared_store(build: Path, folder: Path) -> None:
    with Postgres(autovacuum="off") as server:
        with (
            Relay(server.new_database(), DELAY_S) as relay,
            Daemon(build / "kernscope", folder / "a", ["--devices=cpu", "--store", relay.url]) as a,
        ):
            for names in ("new", "known"):
                time.sleep(1)
                before = relay.trips
                figure = f"{time_import(a, 'k'):.2f} s, {relay.trips - before} round trips"
                report(f"Import of {KERNELS + LAYERS:,} rows, {names} names", figure)
        url = server.new_database()
        with Daemon(build / "kernscope", folder / "b", ["--devices=cpu", "--store", url]) as b:
            sql(url, FILL)
            report(f"A page of {RUNS:,} runs", "")
            time_queries(b, "no statistics")
            sql(url, "VACUUM ANALYZE runs, run_keys_short, run_keys_long")  # as autovacuum does
            time_queries(b, "analysed")
