"""How fast `kernscope migrate` is, and how much memory it takes."""

from __future__ import annotations

import json
import os
import subprocess
import time
import uuid
from pathlib import Path

from lines import report

from harness import API, Daemon, Json, clean_environment
from postgres import Postgres

RUNS, KERNELS, RUNS_A_FILE = 1000, 50, 100


def run_file(first: int) -> bytes:
    lines: list[Json] = [{"format": "kernscope-runs", "version": 1}]
    for number in range(first, first + RUNS_A_FILE):
        head = {"uuid": str(uuid.uuid4()), "source": "trace", "status": "ok", "capture": "complete"}
        params = {f"p{index}": number % (index + 2) for index in range(10)}
        lines.append({"run": {**head, "measured_at": "2026-03-01T12:00:00Z", "params": params}})
        lines += [
            {"kernels": {"name": f"kernel{index}", "launches": 1, "total_ns": number + 1000}}
            for index in range(KERNELS)
        ]
    lines.append({"end": {"runs": RUNS_A_FILE}})
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def migration(build: Path, folder: Path) -> None:
    with Daemon(build / "kernscope", folder, ["--devices", "cpu"]) as daemon:
        for first in range(0, RUNS, RUNS_A_FILE):
            reply = daemon.request("POST", API + "/imports", run_file(first))
            assert reply.status == 201, reply.body
    with Postgres(fsync="on") as server:
        command = [str(build / "kernscope"), "migrate", "--data", str(daemon.data)]
        command += ["--store", server.new_database()]
        for what in (f"Migrating {RUNS} runs of {KERNELS} kernels", "  the same again"):
            began, quiet = time.monotonic(), subprocess.DEVNULL
            process = subprocess.Popen(command, stdout=quiet, stderr=quiet, env=clean_environment())
            _, process.returncode, usage = os.wait4(process.pid, 0)
            figure = f"{time.monotonic() - began:.1f} s, at most {usage.ru_maxrss / 1024:.0f} MiB"
            report(what, figure, "verified", process.returncode == 0)
