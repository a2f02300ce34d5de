"""The queue of a fleet of 10,000 GPUs. One node is real; the others are rows in the store."""

from __future__ import annotations

import json
import statistics
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from lines import report

import postgres
from harness import API, Daemon, Json

NODES, GPUS, QUEUED = 1250, 8, 10_000
# Nothing runs: no device has 2:4 sparsity in true fp32.
JOB: Json = {"workload": "gemm", "params": {"m": 8, "n": 8, "k": 8, "sparsity": "2:4"}}


def add_nodes(url: str) -> None:
    postgres.sql(
        url,
        "INSERT INTO nodes (uuid, host, labels, heard_at) SELECT 'n' || n, 'node' || n,"
        " json_build_object('rack', (n / 20)::text)::text, ks_now() FROM generate_series(1, %s) n",
        NODES,
    )
    postgres.sql(
        url,
        "INSERT INTO devices (node, uuid, name, model, kind, position, listed, available,"
        " abilities, seen_at) SELECT nodes.id, 'GPU-' || md5(nodes.host || g), 'gpu:' || g,"
        " 'NVIDIA H100 80GB HBM3', 'gpu', g, 1, 1, real.abilities, ks_now() FROM nodes,"
        " generate_series(0, %s) g, (SELECT abilities FROM devices WHERE kind = 'cpu') real"
        " WHERE nodes.host LIKE 'node%%'",
        GPUS - 1,
    )
    postgres.sql(
        url,
        "INSERT INTO device_details SELECT id, (SELECT min(description) FROM device_details)"
        " FROM devices WHERE kind = 'gpu' ON CONFLICT DO NOTHING",
    )
    postgres.sql(url, "ANALYZE")


def median_ms(action: Callable[[], object], count: int = 9) -> str:
    seconds = []
    for _ in range(count):
        began = time.monotonic()
        action()
        seconds.append(time.monotonic() - began)
    return f"{statistics.median(seconds) * 1000:.1f} ms"


def claim_ms(daemon: Daemon, url: str) -> str:
    """From one job's ending to the start of the next, on the real node, by the database's clock."""
    node = f"{API}/nodes/{daemon.items('/nodes', host='real')[0]['id']}"
    daemon.request("POST", f"{node}/drain", b"{}")
    ids = [daemon.submit({**JOB, "device": "cpu", "priority": -1}) for _ in range(12)]
    postgres.sql(url, "ANALYZE tasks")
    daemon.request("POST", f"{node}/resume", b"{}")
    jobs = [daemon.wait(job) for job in ids]
    gaps = [
        datetime.fromisoformat(later["started_at"]) - datetime.fromisoformat(first["finished_at"])
        for first, later in zip(jobs, jobs[1:], strict=False)
    ]
    return f"{statistics.median(gap.total_seconds() for gap in gaps) * 1000:.1f} ms"


def copy_job(url: str, job: int, needs: int) -> None:
    """Queues it again and again, as if with so many different targets."""
    postgres.sql(
        url,
        "INSERT INTO tasks (job, target, origin, need, priority, state, waiting, waiting_since)"
        " SELECT job, target, origin, need + n %% %s, priority, state, waiting, waiting_since"
        " FROM (SELECT * FROM tasks WHERE job = %s LIMIT 1) one, generate_series(1, %s) n",
        needs,
        job,
        QUEUED,
    )


def queue(build: Path, folder: Path) -> None:
    with postgres.Postgres() as server:
        url = server.new_database()
        # The made-up nodes send no heartbeats, and must not be found silent meanwhile.
        flags = ["--store", url, "--devices", "cpu", "--node-name", "real", "--heartbeat-s", "600"]
        with Daemon(build / "kernscope", folder, flags) as daemon:
            add_nodes(url)
            fleet = f"{NODES * GPUS:,} GPUs"
            for path, query in [
                ("/devices", {}),
                ("/devices", {"target": "rack=7,model=H100"}),
                ("/devices/state", {}),
                ("/workloads", {}),
            ]:
                figure = median_ms(lambda: daemon.get(path, **query))  # noqa: B023
                report(f"{fleet}: GET {path} {json.dumps(query) if query else ''}", figure)
            report("  to queue a job for any of them", median_ms(lambda: daemon.submit(JOB)))
            report("  between two jobs, with a short queue", claim_ms(daemon, url))
            each = {**JOB, "each": True}
            report("  to queue a job for each", median_ms(lambda: daemon.submit(each), 1))
            sweep = daemon.get("/jobs", limit=1)["items"][0]["id"]
            report("  to read that job", median_ms(lambda: daemon.get(f"/jobs/{sweep}")))
            report("  between two jobs, behind its tasks", claim_ms(daemon, url))
            for needs in (10, 1000):
                copy_job(url, daemon.submit({**JOB, "device": "cpu", "target": "rack=x"}), needs)
                what = f"  and behind {QUEUED:,} more for its kind, of {needs} other targets"
                report(what, claim_ms(daemon, url))
            report("  to cancel the job for each", median_ms(lambda: daemon.cancel(sweep), 1))
