"""Made-up nightly runs, and waiting for the alerts that they raise."""

import random
from datetime import UTC, datetime, timedelta

from rig import eventually
from runfiles import file_of, head, stored

EAGER = ["--alert-check-s", 0.05]


def nights(first, count, slower=1, gpu=0, **fields):
    for night in range(first, first + count):
        noise = random.Random(f"{gpu} {night}").gauss(1, 0.005)
        usual = {
            "measured_at": (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=night)).isoformat(),
            "workload": "gemm",
            "params": {"m": 8192, "n": 8192, "k": 8192, "precision": "fp16"},
            "device": "NVIDIA H100 80GB HBM3",
            "device_uuid": f"GPU-{gpu}",
            "device_name": "gpu:0",
            "host": f"node{gpu}",
            "environment": {"driver": "570.1"},
            "latency_ns": {"median": round(1.7e6 * slower * noise)},
        }
        yield head(**usual | fields)


def checked(lab, daemon, *lines):
    """Stores the runs, and gives all alerts, oldest first, once the runs have been looked at."""
    stored(daemon, file_of(*lines))
    eventually(lambda: not lab.sql("SELECT run FROM unchecked_runs"), "the runs are checked")
    return daemon.items("/alerts")[::-1]


def states(alerts):
    return [(alert["kind"], alert["state"]) for alert in alerts]
