"""Series and fleet queries on a fleet's nightly runs, and the bytes that a run takes.

The runs are copies of the stand-in GPU's, so their times are no GPU's.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

from large_run import write_large_run
from lines import report
from nights import GPUS_A_HOST, PARTS, Store, add_nights, gpu_uuid

import postgres
from harness import API, Daemon, Json

GPUS, DAYS, TARGET_MS, TIMES = 1000, 90, 200, 9
LABELS = {"suite": "nightly", "commit": "first"}
JOBS: list[Json] = [
    {"workload": "gemm", "params": {"m": 512, "n": 512, "k": 512, "precision": "fp16"}},
    {"workload": "bandwidth", "params": {"bytes": 1 << 22}},
    {"workload": "bandwidth", "params": {"bytes": 1 << 22, "direction": "host_to_device"}},
]


def serve(build: Path, folder: Path, url: str | None, devices: str) -> Daemon:
    flags = ["--library-path", str(build / "standins"), "--devices", devices]
    return Daemon(build / "kernscope", folder, flags + (["--store", url] if url else []))


def measure_seeds(daemon: Daemon) -> list[int]:
    jobs = [daemon.run({**job, "device": "gpu:0", "labels": LABELS}) for job in JOBS]
    return [job["runs"][0] for job in jobs]


def import_model(daemon: Daemon) -> list[int]:
    with tempfile.NamedTemporaryFile() as trace:
        write_large_run(Path(trace.name), kernels=300, steps=20)
        query = urlencode({"label.commit": "first", "param.host": "a", "param.device_uuid": "a"})
        return list(daemon.request("POST", f"{API}/imports?{query}", trace.read()).json()["runs"])


def await_index(daemon: Daemon, place: str | Path) -> None:
    with Store(place) as store:
        while store.sql("SELECT 1 FROM unindexed_runs LIMIT 1"):
            assert daemon.process.poll() is None, daemon.log.read_text()
            time.sleep(0.5)


def fill(build: Path, folder: Path, url: str | None, gpus: int, days: int) -> None:
    """Does what a kept data set still lacks."""
    place = url or folder / "data/kernscope.db"
    if not (folder / "copied").exists():
        with serve(build, folder, url, "gpu:0") as daemon:
            seeds = measure_seeds(daemon)
        with Store(place) as store:
            add_nights(store, seeds, gpus, days)
        (folder / "copied").touch()
    with Store(place) as store:
        ((waiting,),) = store.sql("SELECT COUNT(*) FROM unindexed_runs")
    if waiting:
        with serve(build, folder, url, "cpu") as daemon:
            began = time.monotonic()
            await_index(daemon, place)
            seconds = time.monotonic() - began
        report(
            f"  indexing {waiting:,} runs", f"{seconds:.0f} s, {waiting / seconds:,.0f} a second"
        )
        if url:
            postgres.sql(url, "VACUUM ANALYZE")  # as autovacuum would have over the months


def cpu_ms(daemon: Daemon) -> float:
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2].split()
    return 1000 * (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def timed(daemon: Daemon, what: str, path: str, least: int, **query: object) -> None:
    times_ms, cpu_before = [], cpu_ms(daemon)
    for _ in range(TIMES):
        began = time.monotonic()
        reply = daemon.request("GET", f"{API}{path}?{urlencode(query)}")
        times_ms.append(1000 * (time.monotonic() - began))
    count = len(reply.json().get("items", ()))
    median = statistics.median(times_ms)
    figure = (
        f"{median:.0f} ms ({min(times_ms):.0f} to {max(times_ms):.0f}; first {times_ms[0]:.0f})"
    )
    figure += f", CPU {(cpu_ms(daemon) - cpu_before) / TIMES:.0f}"
    figure += f", {count} items" if reply.status == 200 else f", status {reply.status}"
    report(
        f"  {what}",
        figure,
        f"under {TARGET_MS} ms",
        median < TARGET_MS and reply.status == 200 and count >= least,
    )


def queries(daemon: Daemon, gpus: int) -> None:
    one, upgraded = f"device_uuid={gpu_uuid(GPUS_A_HOST)}", min(gpus // 13, 100)
    timed(daemon, "one GPU's series", "/series", 3, where=one)
    timed(daemon, "  by commit", "/series", 3, where=one, by="commit")
    timed(daemon, "a page of all series", "/series", min(100, gpus))
    timed(daemon, "  of a label and a workload", "/series", 1, where="suite=nightly,workload=gemm")
    timed(daemon, "a page of those that changed", "/series", upgraded, changed="any")
    timed(daemon, "all that changed", "/series", upgraded, changed="any", limit=1000, points=0)
    timed(daemon, "one series a model", "/series", 3, per="model")
    timed(daemon, "the layers that switched", "/tactics/switched", 0)
    timed(daemon, "the fleet", "/fleet", 1)
    timed(daemon, "  of a label and a workload", "/fleet", 1, where="suite=nightly,workload=gemm")


def table_bytes(url: str) -> dict[str, int]:
    """With TOAST and indexes."""
    sizes = "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables"
    return dict(postgres.sql(url, sizes))


def report_bytes(what: str, before: dict[str, int], after: dict[str, int], runs: int) -> None:
    each = {table: (size - before.get(table, 0)) / runs for table, size in after.items()}
    each["history"] = sum(each.pop(table) for table in after if table.startswith("history_"))
    report(f"  bytes of {what}", f"{sum(each.values()):,.0f}")
    largest = sorted(each.items(), key=lambda item: -item[1])
    print("    " + ", ".join(f"{table} {size:,.0f}" for table, size in largest if size >= 50))


def model_bytes(build: Path, folder: Path, url: str, gpus: int = 50, days: int = 10) -> None:
    with serve(build, folder, url, "cpu") as daemon:
        seeds = import_model(daemon)
    before = table_bytes(url)
    with Store(url) as store:
        add_nights(store, seeds, gpus, days)
    with serve(build, folder, url, "cpu") as daemon:
        await_index(daemon, url)
    postgres.sql(url, "VACUUM")
    report_bytes("a traced model's run", before, table_bytes(url), gpus * days)


@contextlib.contextmanager
def kept_server(folder: Path) -> Iterator[postgres.Postgres]:
    """A server whose data lies in `folder` between uses. It has PostgreSQL's default memory."""
    with postgres.Postgres(max_wal_size="4GB") as server:
        kept, data = folder / "postgres", server.folder / "data"
        if kept.exists():
            server.stop()
            shutil.rmtree(data)
            owned_move(kept, data, server.owner)
            server.start()
        else:
            server.new_database()
        try:
            yield server
        finally:
            server.stop()
            shutil.move(data, kept)


def owned_move(source: Path, target: Path, owner: str | None) -> None:
    """A move to another file system gives the files to whoever moves them."""
    shutil.move(source, target)
    if owner:
        for path in [target, *target.rglob("*")]:
            shutil.chown(path, owner)


def on_sqlite(build: Path, folder: Path, gpus: int, days: int) -> None:
    fill(build, folder, None, gpus, days)
    with serve(build, folder, None, "cpu") as daemon:
        queries(daemon, gpus)


def on_postgresql(build: Path, folder: Path, gpus: int, days: int) -> None:
    with kept_server(folder) as server:
        url = server.url("store1")
        fill(build, folder, url, gpus, days)
        with serve(build, folder, url, "cpu") as daemon:
            queries(daemon, gpus)
        report_bytes("a built-in run", {}, table_bytes(url), gpus * days * len(JOBS))
        counts = [f"(SELECT COUNT(*) FROM {part} WHERE run <= {len(JOBS)})" for part in PARTS]
        (rows,) = postgres.sql(url, f"SELECT {', '.join(counts)}")
        print(
            "    rows a run: " + ", ".join(f"{p} {n / len(JOBS):.1f}" for p, n in zip(PARTS, rows))
        )
    with postgres.Postgres() as server, tempfile.TemporaryDirectory() as scratch:
        model_bytes(build, Path(scratch), server.new_database())


STORES = {"postgresql": on_postgresql, "sqlite": on_sqlite}


def history(build: Path, folder: Path, gpus: int = GPUS, days: int = DAYS, only: str = "") -> None:
    if not (build / "standins/libcuda.so.1").exists():
        print("History is not measured, since the GPU stand-ins are not built.")
        return
    for name in [only] if only else STORES:
        print(f"{gpus:,} GPUs, {days} nights, {len(JOBS)} set-ups, on {name}", flush=True)
        place = folder / f"{name}-{gpus}-{days}"
        place.mkdir(parents=True, exist_ok=True)
        STORES[name](build, place, gpus, days)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--gpus", type=int, default=GPUS)
    parser.add_argument("--days", type=int, default=DAYS)
    parser.add_argument("--store", choices=STORES, default="")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the data for the next time")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        kept_in = (given.keep or Path(temporary)).resolve()
        history(given.build.resolve(), kept_in, given.gpus, given.days, given.store)
