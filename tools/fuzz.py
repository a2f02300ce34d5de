"""Runs the libFuzzer targets of tests/fuzz, as many at once as there are cores. See ./dev fuzz."""

from __future__ import annotations

import argparse
import contextlib
import gzip
import itertools
import os
import re
import runpy
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
FIXTURES = TESTS / "fixtures/imports"
FINDINGS = TESTS / "fuzz/findings"
BRIEF_RUNS = 3000
LARGEST_SEED = 256 << 10
QUERIES = [
    b"name=a.txt&device=GPU&iterations=3&param.batch=8&label.n=1&env.driver=580",
    b"columns=batch&value=latency_ms&rows=model&decimal=comma",
]


def database(script: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "seed.db")
        with contextlib.closing(sqlite3.connect(path)) as made:
            made.executescript("PRAGMA page_size = 512;" + script.read_text(encoding="utf-8"))
        return path.read_bytes()


def fixtures(pattern: str) -> Iterator[tuple[str, bytes]]:
    """The names and contents of the files that can be uploaded."""
    for path in sorted(FIXTURES.glob(pattern)):
        if path.is_file():
            yield path.name, database(path) if path.suffix == ".sql" else path.read_bytes()


def zstd_frame(content: bytes) -> bytes:
    """One block that is stored as it is (RFC 8878)."""
    content = content[: 1 << 16]
    header = len(content).to_bytes(4, "little") + (len(content) << 3 | 1).to_bytes(3, "little")
    return b"\x28\xb5\x2f\xfd\xa0" + header + content


def uploads() -> Iterator[bytes]:
    """Each format's files, plain and packed, and each tool's files together."""
    names = sorted(folder.name for folder in FIXTURES.glob("*"))
    for name in names:
        for at, (_, content) in enumerate(fixtures(f"{name}/*")):
            yield QUERIES[at % len(QUERIES)] + b"\n" + content
            if at == 0:
                yield b"\n" + gzip.compress(content, mtime=0)
                yield b"\n" + zstd_frame(content)
                yield b"\n" + content.decode(errors="replace").encode("utf-16")
    part = b'--b\r\nContent-Disposition: form-data; name="f"; filename="%b"\r\n\r\n%b\r\n'
    for tool in sorted({name.split("_")[0] for name in names}):
        files = [(name.encode(), content) for name, content in fixtures(f"{tool}*/*")]
        stems = itertools.groupby(sorted(files), lambda file: file[0].split(b".")[0])
        for group in [files, *(list(same) for _, same in stems)]:
            if len(group) > 1:
                yield b"\n" + b"".join(part % file for file in group) + b"--b--\r\n"


def models() -> Iterator[bytes]:
    write = runpy.run_path(str(TESTS / "blackbox/onnxfiles.py"))
    yield b"\n" + write["dense_external"]("sub/weights.bin")[0]
    yield b"2x3x8x8\n" + write["image"](("N", 3, None, None))
    yield b"input_ids:2x16,attention_mask:2x16\n" + write["text"]()
    for hide in write["PLACES"].values():
        yield b"\n" + hide(write["tensor"]("t", [2, 2], location="w"))


def seeds(target: str) -> Iterator[bytes]:
    if target == "upload":
        yield from uploads()
    elif target == "onnx":
        yield from models()
    elif target == "scan":
        yield from (content for _, content in fixtures("*/*.json"))
    else:
        yield from (content for _, content in fixtures(f"{target}/*"))
        yield from (path.read_bytes() for path in sorted(FIXTURES.glob(f"{target}/*.sql")))
    for path in sorted([*TESTS.glob(f"fuzz/seeds/{target}/*"), *FINDINGS.glob(f"{target}/*")]):
        yield from (
            path.read_bytes().splitlines() if path.suffix == ".lines" else [path.read_bytes()]
        )


def fuzz(program: Path, target: str, seconds: int | None) -> bool:
    """A timed run goes on from what earlier ones found. A brief one starts from the seeds."""
    home = program.parent / "fuzz" / target
    corpus, seeded = home / ("corpus" if seconds else "brief"), home / "seeds"
    for folder in (home / "brief", seeded, home / "tmp"):
        shutil.rmtree(folder, ignore_errors=True)
    for folder in (corpus, seeded, home / "tmp"):
        folder.mkdir(parents=True, exist_ok=True)
    for at, seed in enumerate(seeds(target)):
        (seeded / str(at)).write_bytes(seed[:LARGEST_SEED])
    limit = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", f"-runs={BRIEF_RUNS}"]
    flags = [*limit, "-timeout=30", "-reload=0", f"-artifact_prefix={home}/"]
    settings = {
        "KS_FUZZ_TARGET": target,
        "TMPDIR": str(home / "tmp"),
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }
    with (home / "log").open("wb") as log:
        status = subprocess.run(
            [program, *flags, corpus, seeded], stderr=log, env={**os.environ, **settings}
        ).returncode
    text = (home / "log").read_text(errors="replace")
    if status:
        report = [line for line in text.splitlines() if not re.match(r"#\d+\t|INFO:", line)]
        print(f"{target}: FAILED; the log is {home / 'log'}", *report[:50], sep="\n", flush=True)
        print(f"Once it is fixed, keep the input in {FINDINGS / target}.", flush=True)
    else:
        runs, edges = re.findall(r"#(\d+)\s+DONE\s+cov: (\d+)", text)[-1]
        print(f"{target}: {runs} runs, {edges} edges", flush=True)
    return not status


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("words", nargs="*", metavar="[SECONDS] TARGET")
    arguments = parser.parse_args()
    program, targets = arguments.program.resolve(), arguments.words
    seconds = int(targets.pop(0)) if targets and targets[0].isdigit() else None
    os.environ.pop("KS_FUZZ_TARGET", None)
    known = subprocess.check_output([program], text=True).split()
    for target in set(targets) - set(known):
        parser.error(f"there is no target {target}; there are {' '.join(known)}")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda target: fuzz(program, target, seconds), targets or known))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
