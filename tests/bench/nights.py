"""Fills a store with a fleet's nightly runs, as copies of a few that were really stored.

A copy has all the rows of its original, in the order in which a fleet would write them. Its device,
host, date, commit, driver and times are its own. The daemon then indexes it as any other run.
"""

from __future__ import annotations

import json
import random
import sqlite3
import time
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import psycopg

DAY_NS = 86_400 * 10**9
GPUS_A_HOST = 8
PARTS = ("rounds", "kernels", "tactics", "layers", "telemetry", "timeline")
TIMES = ["latency_ns_median", "latency_ns_mean", "latency_ns_min", "latency_ns_max"]
TIMES += ["latency_ns_p05", "latency_ns_p95", "kernel_ns", "busy_ns", "latency_ns", "total_ns"]
COPIES = (
    "n BIGINT PRIMARY KEY, seed BIGINT, seed_job BIGINT, new_job BIGINT, factor DOUBLE PRECISION,"
    " new_at BIGINT, new_uuid TEXT, new_pairing TEXT, gpu TEXT, gpu_name TEXT, new_host TEXT,"
    " new_labels TEXT, new_environment TEXT, new_commit TEXT, new_driver TEXT"
)


class Store:
    """A direct connection to either kind of store."""

    def __init__(self, place: str | Path) -> None:
        self.shared = isinstance(place, str)
        self.connection: Any
        if isinstance(place, str):
            self.connection = psycopg.connect(place, prepare_threshold=None)
            self.sql("SET session_replication_role = replica")  # checks no foreign keys
            self.sql("SET jit = off")
        else:
            self.connection = sqlite3.connect(place)
            self.sql("PRAGMA synchronous = OFF")
            self.sql("PRAGMA cache_size = -1000000")

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def sql(self, statement: str) -> list[tuple[Any, ...]]:
        cursor = self.connection.execute(statement)
        rows = cursor.fetchall() if cursor.description else []
        self.connection.commit()
        return rows

    def columns(self, table: str) -> list[str]:
        cursor = self.connection.execute(f"SELECT * FROM {table} LIMIT 0")
        return [column[0] for column in cursor.description]

    def fill(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        if self.shared:
            with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            marks = ", ".join("?" * len(self.columns(table)))
            self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def copy(self, table: str, source: str, changed: dict[str, str | None]) -> None:
        """Copies rows that `source` calls t. A column that is changed to None gets its default."""
        values = {name: changed.get(name, f't."{name}"') for name in self.columns(table)}
        names = ", ".join(f'"{name}"' for name, value in values.items() if value)
        chosen = ", ".join(filter(None, values.values()))
        self.sql(f"INSERT INTO {table} ({names}) SELECT {chosen} FROM {source}")


def gpu_uuid(gpu: int) -> str:
    return f"GPU-{uuid.UUID(int=random.Random(gpu).getrandbits(128))}"


def copy_runs(store: Store) -> None:
    """Makes a run of each row of `copies`, with its task and its log."""
    scaled: dict[str, str | None] = {name: f"CAST(t.{name} * factor AS BIGINT)" for name in TIMES}
    rates = {name: f"t.{name} / factor" for name in ("throughput", "tflops", "gbps")}
    own = {"id": "n", "uuid": "new_uuid", "job": "new_job", "pairing": "new_pairing"}
    own |= {"measured_at": "new_at", "device_uuid": "gpu", "device_name": "gpu_name"}
    own |= {"host": "new_host", "labels": "new_labels", "environment": "new_environment"}
    store.copy("runs", "copies CROSS JOIN seed_runs t WHERE t.id = seed", scaled | rates | own)
    for part in PARTS:
        source = f"copies CROSS JOIN seed_{part} t WHERE t.run = seed ORDER BY n, t.position"
        store.copy(part, source, scaled | {"run": "n"})
    text = (
        "CASE WHEN t.key = 'device_uuid' THEN gpu WHEN t.key IN ('host', 'env.host') THEN new_host"
        " WHEN t.key = 'job' THEN CAST(new_job AS TEXT) WHEN t.key = 'commit' THEN new_commit"
        " WHEN t.key = 'env.driver' THEN new_driver"
        " WHEN t.key = 'device' AND t.text = 'gpu:0' THEN gpu_name ELSE t.text END"
    )
    source = "copies CROSS JOIN seed_run_keys t WHERE t.run = seed"
    store.copy("run_keys", source, {"run": "n", "text": text})
    for table in ("tasks", "job_log"):
        source = f"copies CROSS JOIN seed_{table} t WHERE t.job = seed_job ORDER BY n, t.id"
        store.copy(table, source, {"id": None, "job": "new_job", "device": "NULL"})
    store.sql("INSERT INTO unindexed_runs (run) SELECT n FROM copies ORDER BY n")


def add_nights(store: Store, seeds: Sequence[int], gpus: int, days: int) -> None:
    """Each run has 2 % noise and each GPU 1 % of its own. One GPU in 100 is 8 % slow throughout.

    One host in 10 gets a new driver after two thirds of the days, which costs the first seed 10 %.
    """
    listed = ", ".join(map(str, seeds))
    for table in ("runs", "run_keys", *PARTS, "tasks", "job_log"):
        key = {"runs": "id", "tasks": "job", "job_log": "job"}.get(table, "run")
        among = f"SELECT job FROM runs WHERE id IN ({listed})" if key == "job" else listed
        store.sql(
            f"CREATE TEMP TABLE seed_{table} AS SELECT * FROM {table} WHERE {key} IN ({among})"
        )
    store.sql(f"CREATE TEMP TABLE copies ({COPIES})")
    heads = store.sql("SELECT id, job, labels, environment FROM seed_runs ORDER BY id")
    chance = random.Random(1)
    own = [chance.gauss(1, 0.01) * (1.08 if gpu % 100 == 50 else 1) for gpu in range(gpus)]
    uuids = [gpu_uuid(gpu) for gpu in range(gpus)]
    first_ns = (time.time_ns() // DAY_NS - days) * DAY_NS
    ((run,),) = store.sql("SELECT MAX(id) FROM runs")
    for day in range(days):
        commit, rows = f"c{chance.getrandbits(24):06x}", []
        for number, (seed, seed_job, labels, environment) in enumerate(heads):
            job = None
            if seed_job:
                fresh = {"id": None, "uuid": f"'{uuid.uuid4()}'"}
                store.copy("jobs", f"jobs t WHERE id = {seed_job}", fresh)
                ((job,),) = store.sql("SELECT MAX(id) FROM jobs")
            tags = json.dumps(json.loads(labels) | {"commit": commit}, separators=(",", ":"))
            software = json.loads(environment)
            for gpu in range(gpus):
                host = f"node{gpu // GPUS_A_HOST:04}"
                upgraded = gpu // GPUS_A_HOST % 10 == 1 and 3 * day >= 2 * days
                driver = "999.1.0" if upgraded else "999.0.1"
                factor = own[gpu] * chance.gauss(1, 0.02) * (1.1 if upgraded and not number else 1)
                at = first_ns + day * DAY_NS + number * 600 * 10**9 + chance.randrange(10**8) * 1000
                now = json.dumps(software | {"host": host, "driver": driver}, separators=(",", ":"))
                run += 1
                named = (
                    str(uuid.uuid4()),
                    str(uuid.uuid4()),
                    uuids[gpu],
                    f"gpu:{gpu % GPUS_A_HOST}",
                )
                rows.append(
                    (run, seed, seed_job, job, factor, at, *named, host, tags, now, commit, driver)
                )
        store.sql("DELETE FROM copies")
        store.fill("copies", rows)
        copy_runs(store)
    if store.shared:
        store.sql(f"SELECT setval(pg_get_serial_sequence('runs', 'id'), {run})")
        store.sql("ANALYZE")
