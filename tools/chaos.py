"""Runs a fleet through small jobs while daemons and the database fail, and then audits the store.

The seed fixes the faults, their order and their victims. Each strikes once its share of the jobs
has ended, so that all of them meet work however fast the machine is.
"""

from __future__ import annotations

import argparse
import contextlib
import http.client
import json
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, fields
from pathlib import Path

import psycopg

from harness import API, Daemon, Json
from postgres import Postgres, sql

ROUNDS = 3
LONGEST_BEATS = 200  # of a long fault, in case no daemon is left to notice it
FAULTS = ("pause", "kill", "crash database", "long pause", "long kill", "stop database", "wipe")
HELD = """SELECT tasks.id FROM tasks JOIN devices ON devices.id = device
    JOIN nodes ON nodes.id = node WHERE host = %s AND state = 'running'"""
UNFINISHED = "SELECT id FROM tasks WHERE id = ANY(%s) AND state <> 'done'"
ENDING = "text ~ '^(succeeded|failed|cancelled)(:|$)'"


@dataclass(frozen=True)
class Plan:
    daemons: int = 20
    jobs: int = 1000
    faults: int = 70
    seed: int = 1
    heartbeat_s: float = 1.0
    limit_s: float = 3600.0


@dataclass
class Outcome:
    faults: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    runs: int = 0
    repeated: int = 0  # jobs that were started more than once
    spooled: int = 0  # attempts that wrote to a spool
    disowned: int = 0  # runs of attempts that another device began again
    seconds: float = 0


def request_for(number: int) -> Json:
    """Every fourth job has two points of two arms, so that it can be cut in the middle."""
    params = {"m": 8, "n": 8, "k": 8, "cache": "warm"}
    job = {"workload": "gemm", "params": params, "labels": {"number": number}}
    wide = {"sweep": {"batch": [1, 2]}, "compare": [{}, {}]} if number % 4 == 0 else {}
    return {**job, **wide, "min_rounds": ROUNDS, "max_rounds": ROUNDS}


def places_of(number: int) -> list[tuple[int, int]]:
    return [(0, 0), (0, 1), (1, 0), (1, 1)] if number % 4 == 0 else [(0, 0)]


class Node:
    def __init__(self, build: Path, folder: Path, url: str, heartbeat_s: float) -> None:
        self.program, self.folder = build / "kernscope", folder
        self.url, self.heartbeat_s = url, heartbeat_s
        self.flags = [
            *("--store", url, "--node-name", folder.name, "--heartbeat-s", str(heartbeat_s)),
            *("--devices", "cpu", "--lock-dir", str(folder), "--scratch", str(folder)),
            *("--library-path", str(build / "standins")),  # if built, they load faster
        ]
        self.daemon: Daemon | None = None
        self.fault: Future[None] | None = None

    def start(self) -> None:
        self.daemon = Daemon(self.program, self.folder, self.flags)

    def is_well(self) -> bool:
        return not self.fault or self.fault.done()

    def stay_away(self, fault: str, seconds: float) -> None:
        """A long fault lasts until another node has finished this one's job."""
        time.sleep(seconds)
        held: list[int] = []
        for _ in range(LONGEST_BEATS if "long" in fault else 0):
            with contextlib.suppress(psycopg.OperationalError):
                held = held or [task for (task,) in sql(self.url, HELD, self.folder.name)]
                if not held or not sql(self.url, UNFINISHED, held):
                    return
            time.sleep(self.heartbeat_s)

    def suffer(self, fault: str, seconds: float) -> None:
        assert self.daemon
        if "pause" in fault:
            self.daemon.process.send_signal(signal.SIGSTOP)
            self.stay_away(fault, seconds)
            self.daemon.process.send_signal(signal.SIGCONT)
            return
        self.daemon.stop(signal.SIGKILL)
        if fault == "wipe":
            shutil.rmtree(self.daemon.data)
        self.stay_away(fault, seconds)
        self.start()


class Trial:
    def __init__(self, plan: Plan, server: Postgres, build: Path, folder: Path) -> None:
        self.plan, self.server, self.url = plan, server, server.new_database()
        self.deadline = time.monotonic() + plan.limit_s
        self.nodes = [
            Node(build, folder / f"node{i}", self.url, plan.heartbeat_s)
            for i in range(plan.daemons)
        ]

    def until(self, condition: Callable[[], object], what: str) -> None:
        while not condition():
            if time.monotonic() > self.deadline:
                raise TimeoutError(f"gave up waiting until {what}")
            time.sleep(0.2)

    def count(self, rows: str) -> int:
        return int(sql(self.url, f"SELECT count(*) FROM {rows}")[0][0])

    def await_endings(self, jobs: int) -> None:
        self.until(lambda: self.count("jobs WHERE finished_at > 0") >= jobs, f"{jobs} jobs end")

    def submit(self, number: int, chance: random.Random) -> None:
        """Through any daemon, again and again under one key, as a careful client would."""
        body, key = json.dumps(request_for(number)).encode(), {"Idempotency-Key": str(number)}

        def accepted() -> bool:
            daemon = chance.choice(self.nodes).daemon
            assert daemon
            with contextlib.suppress(OSError, http.client.HTTPException):
                reply = daemon.request("POST", f"{API}/jobs", body, key, timeout_s=2)
                if reply.status not in (202, 503):
                    raise RuntimeError(f"a submission gave {reply.status}: {reply.body!r}")
                return reply.status == 202
            return False

        self.until(accepted, f"job {number} is accepted")

    def submit_all(self) -> None:
        chance = random.Random(self.plan.seed)
        for number in range(self.plan.jobs):
            self.submit(number, chance)

    def strike(self, fault: str, chance: random.Random, pool: ThreadPoolExecutor) -> None:
        beats = chance.uniform(0.5, 3)
        node = chance.choice(self.nodes)
        if "database" in fault:
            self.server.stop(crash="crash" in fault)
            time.sleep(2 * beats * self.plan.heartbeat_s)
            self.server.start()
            return
        self.until(node.is_well, "the victim has recovered")
        if node.fault:
            node.fault.result()
        node.fault = pool.submit(node.suffer, fault, beats * self.plan.heartbeat_s)

    def work(self, outcome: Outcome, pool: ThreadPoolExecutor) -> None:
        plan, chance = self.plan, random.Random(self.plan.seed)
        list(pool.map(Node.start, self.nodes))
        sending = pool.submit(self.submit_all)
        faults = [FAULTS[i % len(FAULTS)] for i in range(plan.faults)]
        chance.shuffle(faults)
        for i, fault in enumerate(faults):
            self.await_endings(max((i + 1) * (plan.jobs - plan.daemons) // (plan.faults + 1), 1))
            self.strike(fault, chance, pool)
            outcome.faults[fault] += 1
        sending.result()
        for node in self.nodes:
            if node.fault:
                node.fault.result()
        self.await_endings(plan.jobs)
        self.until(lambda: not self.count("tasks WHERE state <> 'done'"), "every task is done")
        self.until(lambda: not self.spool_files(), "every spool is empty")

    def spool_files(self) -> list[Path]:
        return [path for node in self.nodes for path in node.folder.glob("data/spool/*")]

    def stop(self, outcome: Outcome) -> None:
        for node in self.nodes:
            if node.daemon and (status := node.daemon.stop()):
                outcome.problems.append(f"{node.folder.name} exited with {status}")
            if node.daemon:
                outcome.spooled += node.daemon.log.read_text().count("is spooled to disk")


def audit(url: str, jobs: int, outcome: Outcome) -> None:
    """Reads the tables themselves, since the API might hide a second row."""
    say = outcome.problems.append
    number = "(spec::json -> 'labels' ->> 'number')::int"
    endings = f"(SELECT count(*) FROM job_log WHERE job = jobs.id AND {ENDING})"
    attempts = "(SELECT sum(attempt) FROM tasks WHERE job = jobs.id)"
    rows = sql(url, f"SELECT id, {number}, state, error, {endings}, {attempts} FROM jobs")
    if sorted(row[1] for row in rows) != list(range(jobs)):
        say(f"{jobs} jobs were sent and {len(rows)} stored, or not each of them once")
    stored, disowned = defaultdict(list), Counter[int]()
    rounds = "(SELECT count(*) FROM rounds WHERE run = runs.id)"
    label = "(labels::json ->> 'number')::int"
    for run, job, sent, point, arm, status, count in sql(
        url, f"SELECT id, job, {label}, point, arm, status, {rounds} FROM runs"
    ):
        if job is None:
            disowned[sent] += 1
        else:
            stored[job].append((point, arm))
        if (status, count) != ("ok", ROUNDS):
            say(f"run {run} is {status} with {count} rounds")
    for job, sent, state, error, ended, started in rows:
        outcome.repeated += started > 1
        outcome.runs += len(stored[job])
        if (state, error, ended) != ("succeeded", None, 1):
            say(f"job {job} is {state} ({error}) and ended {ended} times")
        if sorted(stored[job]) != places_of(sent):
            say(f"job {job} has runs for the points and arms {sorted(stored[job])}")
        # Only an unfinished sweep is begun again, so all but its last point can be left over.
        if disowned[sent] > (started - 1) * (len(places_of(sent)) // 2):
            say(f"job {job} left {disowned[sent]} stray runs in {started} attempts")
    outcome.disowned = disowned.total()
    for what, query in {
        "a line twice in its log": "job_log GROUP BY job, at, text HAVING count(*) > 1",
        "a point from two measurements": "runs WHERE job > 0 GROUP BY job, point"
        " HAVING count(DISTINCT pairing) > 1",
    }.items():
        outcome.problems += [
            f"job {job} has {what}" for (job,) in sql(url, f"SELECT job FROM {query}")
        ]


def run(plan: Plan, build: Path, folder: Path) -> Outcome:
    outcome, began = Outcome(), time.monotonic()
    with Postgres(fsync="on", max_connections=20 + 15 * plan.daemons) as server:
        trial = Trial(plan, server, build, folder)
        try:
            with ThreadPoolExecutor(plan.daemons + 1) as pool:
                trial.work(outcome, pool)
        except (TimeoutError, psycopg.OperationalError) as problem:
            outcome.problems.append(str(problem))
        finally:
            trial.stop(outcome)
        audit(trial.url, plan.jobs, outcome)
    outcome.seconds = time.monotonic() - began
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--keep", type=Path, help="a new folder for the daemons' data and logs")
    for size in fields(Plan):
        flag = "--" + size.name.replace("_", "-")
        parser.add_argument(flag, type=type(size.default), default=size.default)
    given = vars(parser.parse_args())
    build, keep = given.pop("build").resolve(), given.pop("keep")
    with tempfile.TemporaryDirectory() as scratch:
        outcome = run(Plan(**given), build, keep.resolve() if keep else Path(scratch))
    print(json.dumps(vars(outcome), indent=1))
    return bool(outcome.problems)


if __name__ == "__main__":
    sys.exit(main())
