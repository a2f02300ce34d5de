"""Made-up nightly runs, as a run file."""

import datetime
import random

from runfiles import file_of, head, stored

FIRST = datetime.datetime(2024, 1, 1, 2, tzinfo=datetime.UTC)


def date(night):
    return (FIRST + datetime.timedelta(days=night)).strftime("%Y-%m-%dT%H:%M:%S.000000Z")


def noise(seed, count=200):
    """Factors within 1 % of 1."""
    chance = random.Random(seed)
    return [chance.uniform(0.99, 1.01) for _ in range(count)]


def run(workload, night, ns, **fields):
    """The line of a job's run on host a's GPU, unless the fields say otherwise."""
    usual = {
        "source": "job",
        "capture": "untraced",
        "params": {"m": 256},
        "device": "Card",
        "device_uuid": "GPU-a",
        "host": "a",
        "latency_method": "cupti_span",
        "latency_ns": {"median": round(ns)} if ns else None,
    }
    return head(**{**usual, "workload": workload, "measured_at": date(night), **fields})


def store(daemon, lines):
    return stored(daemon, file_of(*lines))


def series(daemon, where, **query):
    return daemon.items("/series", where=where, **query)


def differences(change):
    return {each["key"]: (each["before"], each["after"]) for each in change["changed"]}


def warnings(one):
    return {warning["code"] for warning in one["warnings"]}
