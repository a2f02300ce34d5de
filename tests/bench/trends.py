"""The error rates in docs/trends.md, from the real detectors, and Apache Otava's beside them."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

from lines import report

from harness import Json, clean_environment

SEED = "2026"  # the thresholds were set on others
MANY, SOME, BESIDE_OTAVA = 10_000, 2_000, 25
FOUND_WITHIN, NEAR = 10, 3  # as in tests/unit/trend_trials.h
# The tally that is promised, and the range of its share.
PROMISES = {
    "flat": ("alarmed", 0, 0.01),
    "one spike": ("alarmed", 0, 0.03),
    "5 % after 50": ("near", 0.95, 1),
    "5 % after 80": ("near", 0.95, 1),
    "5 % after 150": ("near", 0.95, 1),
    "64 healthy": ("wrong", 0, 0.02),
    "1 of 64 by 8 %": ("exact", 0.95, 1),
}
OTAVA = "apache-otava==0.8.0"
OTAVA_HOME = Path(__file__).resolve().parents[2] / ".deps/otava"
# Its defaults are window_len 50, max_pvalue 0.001 and min_magnitude 0.
OTAVA_OPTIONS = {"defaults": {}, "strict": {"max_pvalue": 1e-5, "min_magnitude": 0.02}}
OTAVA_KINDS = [
    "flat",
    "one spike",
    "flat, AR(1) 0.5",
    "flat, AR(1) 0.8",
    "5 % after 50",
    "5 % after 50, AR(1) 0.5",
]


def rates(build: Path, *args: object) -> list[Json]:
    command = [str(each) for each in (build / "tests/trend-rates", *args)]
    return [json.loads(line) for line in subprocess.check_output(command).splitlines()]


def share(tally: Json, key: str, of: str = "trials") -> str:
    return f"{key} {100 * tally[key] / tally[of]:.1f} %"


def report_tally(build: Path, mode: str, tally: Json, keys: list[str]) -> None:
    name, target, met = tally["name"], "", True
    if name in PROMISES:
        (tally,) = rates(build, mode, SEED, MANY, name)
        key, low, high = PROMISES[name]
        target = f"{key} {100 * low:.0f} to {100 * high:.0f} %"
        met = low <= tally[key] / tally["trials"] <= high
    shares = [share(tally, key) for key in keys]
    if tally.get("changes"):
        shares += [share(tally, key, "changes") for key in ("in_range", "in_interval")]
    report(f"  {name}", f"{', '.join(shares)} of {tally['trials']:,} ", target, met)


def change_points(build: Path, _: Path) -> None:
    for timing in rates(build, "speed"):
        report(f"Change points, CPU: {timing['name']}", f"{timing['ms']:.1f} ms")
    for tally in rates(build, "series", SEED, SOME):
        keys = ["alarmed", "gradual"] if "drift" in tally["name"] else ["alarmed"]
        report_tally(build, "series", tally, ["found", "near", "exact"] if tally["step"] else keys)


def outliers(build: Path, _: Path) -> None:
    for tally in rates(build, "fleets", SEED, SOME):
        keys = ["exact", "wrong", "cleared"] if tally["slow"] else ["wrong"]
        report_tally(build, "fleets", tally, keys)


def install_otava() -> Path:
    python, stamp = OTAVA_HOME / "bin/python", OTAVA_HOME / "requirements.txt"
    if not stamp.exists() or stamp.read_text() != OTAVA:
        subprocess.run([sys.executable, "-m", "venv", "--clear", OTAVA_HOME], check=True)
        pip = ["-m", "pip", "install", "-q", "--disable-pip-version-check", "--no-compile"]
        subprocess.run([python, *pip, OTAVA], check=True)
        stamp.write_text(OTAVA)
    return python


def watch_with_otava(series: list[Json], options: object, step: int) -> tuple[int, float]:
    """How many series alarmed, or had their step found in place; and the CPU time of one look."""
    script = Path(__file__).with_name("otava_watch.py")
    end = step + FOUND_WITHIN if step else None
    output = subprocess.check_output(
        [install_otava(), script, json.dumps(options), "all" if step else "until-alarm"],
        input="".join(json.dumps(values[:end]) + "\n" for values in series).encode(),
        env=clean_environment({"OMP_NUM_THREADS": "1"}),
    )
    watched = [json.loads(line) for line in output.splitlines()]
    hits = sum(
        any(not step or abs(at - step) <= NEAR for look in each["looks"][step:] for at in look)
        for each in watched
    )
    return hits, sum(each["cpu_s"] for each in watched) / sum(len(e["looks"]) for e in watched)


def otava(build: Path, _: Path) -> None:
    for name in OTAVA_KINDS:
        (tally,) = rates(build, "series", SEED, BESIDE_OTAVA, name)
        series = rates(build, "values", SEED, BESIDE_OTAVA, name)
        key = "near" if tally["step"] else "alarmed"
        figure = f"kernscope {tally[key]}"
        for title, options in OTAVA_OPTIONS.items():
            hits, look_s = watch_with_otava(series, options, tally["step"])
            figure += f"; Otava, {title}: {hits} ({1000 * look_s:.1f} ms a look)"
        report(f"{name}: {key} of {BESIDE_OTAVA}", figure)
