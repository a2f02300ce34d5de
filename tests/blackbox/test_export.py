"""The verbs export and import, and a run's timeline as a Chrome trace."""

import collections
import http.client
import json
import random
import re
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from contract import assert_refused
from harness import API
from jobs import quick
from rig import eventually
from runfiles import Event, block, export, file_of, head, lines_of, portable, stored

NAME = 'gemm<"a\\b", \t\x01é😀>\n'
STEP = [
    Event("range", "step", 0, 9000, track=101),
    Event("range", "layer", 0, 4000, track=101),
    Event("call", "cudaGraphLaunch", 10, 511, track=101, correlation=5),
    Event("kernel", NAME, 701, 2701, correlation=5, shape=(64, 2, 1, 256, 1, 1)),
    Event("kernel", "early", 2690, 4700, correlation=5),
    Event("call", "cudaMemcpyAsync", 4800, 4900, process=200, track=201, correlation=5),
    Event("copy", "HtoD", 5000, 5000, process=200, device=1, correlation=5, bytes=2**40),
]


def timeline(daemon, *blocks):
    return stored(daemon, file_of(head(), *blocks))[0]


def read_trace(daemon, run, **window):
    """The slices, in exact nanoseconds and with their track's names. Those of a track must nest."""
    reply = daemon.ask(f"/runs/{run}/trace", **window)
    assert reply.status == 200, reply.body
    names, slices, begun, stacks = {}, [], {}, collections.defaultdict(list)
    for each in json.loads(reply.body, parse_float=Decimal)["traceEvents"]:
        if each["ph"] == "M":
            names[each["name"], each["pid"], each["tid"]] = each["args"].get("name")
        elif each["ph"] == "e":
            begun.pop(each["id2"]["local"])["end_ns"] = each["ts"] * 1000
        else:
            each["start_ns"], each["end_ns"] = each["ts"] * 1000, None
            slices.append(each)
            if each["ph"] == "b":
                begun[each["id2"]["local"]] = each
                continue
            each["end_ns"] = (each["ts"] + each["dur"]) * 1000
            process = names["process_name", each["pid"], 0]
            each["track"] = (process, names["thread_name", each["pid"], each["tid"]])
    for each in sorted(slices, key=lambda each: each["start_ns"]):
        stack = stacks[each.get("track", id(each))]
        stack[:] = [end for end in stack if end > each["start_ns"]]
        assert not stack or (each["end_ns"] <= stack[-1] and each["cat"] in ("range", "call"))
        stack.append(each["end_ns"])
    return slices


def spans(slices):
    return sorted((each["cat"], each["name"], each["start_ns"], each["end_ns"]) for each in slices)


def test_a_trace_names_its_tracks_and_ties_launches_to_their_calls(cpu):
    slices = read_trace(cpu, timeline(cpu, block(*STEP)))
    assert spans(slices) == sorted(each[:4] for each in STEP)
    by = {each["name"]: each for each in slices}
    assert {name: each["track"] for name, each in by.items()} == {
        "step": ("process 100", "thread 101 ranges"),
        "layer": ("process 100", "thread 101 ranges"),
        "cudaGraphLaunch": ("process 100", "thread 101 calls"),
        NAME: ("process 100 on GPU 0", "stream 7"),
        "early": ("process 100 on GPU 0", "stream 7 (lane 2)"),
        "cudaMemcpyAsync": ("process 200", "thread 201 calls"),
        "HtoD": ("process 200 on GPU 1", "stream 7"),
    }
    assert (by[NAME]["args"]["grid"], by[NAME]["args"]["block"]) == ([64, 2, 1], [256, 1, 1])
    assert by["HtoD"]["args"]["bytes"] == 2**40
    calls = {each["bind_id"]: each["name"] for each in slices if each.get("flow_out")}
    arrows = {each["name"]: calls[each["bind_id"]] for each in slices if each.get("flow_in")}
    assert arrows == {
        NAME: "cudaGraphLaunch",
        "early": "cudaGraphLaunch",
        "HtoD": "cudaMemcpyAsync",
    }


def test_any_overlap_in_any_order_of_blocks_loses_no_event(cpu):
    draw = random.Random(1)
    events = []
    for i in range(3000):
        start, kind = 2**52 + draw.randrange(10**5), draw.choice(["kernel", "range", "call"])
        events.append(Event(kind, f"e{i % 9}", start, start + draw.choice([0, 7, 300, 20000])))
    run = timeline(cpu, *(block(*events[i::5]) for i in range(5)))
    slices = read_trace(cpu, run)
    assert spans(slices) == sorted(each[:4] for each in events)
    assert {each["ph"] for each in slices} == {"X", "b"}


def test_more_processes_and_streams_than_tracks_lose_no_event(cpu):
    events = [Event("kernel", "k", i, i + 1, process=i // 8, track=i) for i in range(5000)]
    assert spans(read_trace(cpu, timeline(cpu, block(*events)))) == [each[:4] for each in events]


def test_a_window_reads_only_its_blocks(cpu, shared_lab):
    run = timeline(cpu, block(Event("kernel", "late", 9000, 9500)), block(*STEP))

    def names(**window):
        return {each["name"] for each in read_trace(cpu, run, **window)}

    assert names(from_ns=4700, to_ns=5000) == {"step", "cudaMemcpyAsync"}
    assert names(from_ns=5000) == {"step", "HtoD", "late"}
    assert names(from_ns=9500) == set()
    damage = r"'\x01'" if shared_lab.url else "x'01'"
    shared_lab.sql(f"UPDATE timeline SET data = {damage} WHERE run = {run} AND position = 0")
    assert names(to_ns=9000) == {each.name for each in STEP}
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):
        names()
    assert f"run {run}: a block of the timeline is damaged" in cpu.log.read_text()

    kept = shared_lab.folder / "kept.json"
    kept.write_text("earlier")
    failed = shared_lab.client(cpu, "export", run, "--format", "chrome", "--output", kept)
    assert (failed.returncode, "broke off" in failed.stderr) == (3, True), failed.stderr
    assert [path.read_text() for path in shared_lab.folder.glob("kept*")] == ["earlier"]


def test_a_trace_that_cannot_be_given_says_why(cpu):
    assert_refused(cpu.ask(f"/runs/{timeline(cpu)}/trace"), 404, "no timeline", "kernscope trace")
    assert_refused(cpu.ask("/runs/9999/trace"), 404, "no run 9999")
    assert_refused(cpu.ask("/runs/9999/export"), 404, "no run 9999")
    assert_refused(cpu.ask("/runs/1/trace", from_ns=5, to_ns=5), 400, "below to_ns")
    assert_refused(cpu.ask("/runs/1/trace", from_ns=-1), 400, "from_ns")


def test_readers_that_stall_hold_little_memory_and_no_connection_to_the_store(lab, unsanitized):
    daemon = lab.start()
    run = timeline(daemon, block(*(Event("kernel", "k" * 30000, i, i + 1) for i in range(16384))))
    stalled = [http.client.HTTPConnection(urlsplit(daemon.url).netloc) for _ in range(10)]
    for connection in stalled:  # each is owed 490 MB
        connection.request("GET", f"{API}/runs/{run}/trace")
    responses = [connection.getresponse() for connection in stalled]
    assert all(len(response.read(1 << 20)) == 1 << 20 for response in responses)
    assert daemon.request("HEAD", f"{API}/runs/{run}/trace").status == 200
    if lab.url:
        held = "SELECT 1 FROM pg_locks WHERE relation = 'timeline'::regclass AND database = ({})"
        this = "SELECT oid FROM pg_database WHERE datname = current_database()"
        eventually(lambda: not lab.sql(held.format(this)), "no reader holds the timeline")
    else:
        assert lab.sql("PRAGMA wal_checkpoint(TRUNCATE)") == [(0, 0, 0)]
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) < 100_000
    assert daemon.stop() == 0
    for each in [*responses, *stalled]:
        each.close()


def test_a_comparison_moves_to_another_store_and_stays_paired(cpu, shared_lab, lab):
    job = cpu.run(quick(compare=[{}, {"m": 128}, {"sparsity": "2:4"}], labels={"moved": "yes"}))
    traced = timeline(cpu, block(*STEP))
    path = lab.folder / "runs.jsonl"
    path.symlink_to(lab.folder / "target")
    path.write_text("earlier")
    arguments = ["moved=yes", traced, job["runs"][0], "--output", path, "--json"]
    written = json.loads(shared_lab.client(cpu, "export", *arguments).stdout)["runs"]
    assert (written, path.is_symlink()) == ([*job["runs"], traced], True)
    assert shared_lab.client(cpu, "export", "moved=yes", traced).stdout == path.read_text()

    other = lab.start()
    result = lab.client(other, "import", path.name)
    assert (result.stdout, result.stderr) == ("runs.jsonl: runs 1 2 3 4\n", "")
    for copy, original in enumerate(written, 1):
        assert portable(lines_of(export(other, copy))) == portable(lines_of(export(cpu, original)))
    (here,) = cpu.get("/compare", base=written[0], test=written[1])["pairs"]
    (there,) = other.get("/compare", base=1, test=2)["pairs"]
    assert (there["evidence"], there["speedup"]) == ("paired", here["speedup"])
    again = lab.client(other, "import", path)
    assert again.stderr.count("kernscope: warning: ") == again.stderr.count("already stored") == 4
    assert other.stop() == 0


def test_import_takes_several_files_a_pipe_and_labels(cpu, shared_lab):
    (shared_lab.folder / "large").write_bytes(file_of(head()).ljust(3 << 20))
    flags = ["--label", "a&b=c=%d é", "--param", "m=4", "--env", "driver=580", "--json"]
    result = shared_lab.client(cpu, "import", "large", "-", *flags, stdin=file_of(head()).decode())
    runs = cpu.runs(json.loads(result.stdout))
    expected = ({"a&b": "c=%d é"}, {"m": 4}, {"driver": "580"})
    assert [(run["labels"], run["params"], run["environment"]) for run in runs] == [expected] * 2


def test_the_verbs_name_what_is_wrong(cpu, shared_lab):
    first, second = timeline(cpu, block(*STEP)), timeline(cpu)
    chrome = shared_lab.client(cpu, "export", first, "--format", "chrome")
    assert chrome.stdout.encode() == cpu.ask(f"/runs/{first}/trace").body
    (shared_lab.folder / "cut").write_bytes(export(cpu, first)[:-20])
    for status, word, *arguments in [
        (2, "no run matches", "export", first, 9999),
        (2, "holds one run", "export", first, second, "--format", "chrome"),
        (2, "no timeline", "export", second, "--format", "chrome"),
        (1, "cannot write missing/file", "export", first, "--output", "missing/file"),
        (1, "No space left", "export", first, "--output", "/dev/full"),
        (2, "cannot open absent", "import", "absent"),
        (2, "Is a directory", "import", "."),
        (2, "cut: line 3", "import", "cut"),
        (2, "KEY=VALUE", "import", "cut", "--label", "x"),
    ]:
        result = shared_lab.client(cpu, *arguments)
        assert (result.returncode, result.stdout) == (status, ""), result.stderr
        assert word in result.stderr
