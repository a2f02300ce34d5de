"""POST /imports: what it keeps, what it refuses, and what an upload may cost."""

import gzip
import http.client
import json
import os
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from contract import assert_refused
from harness import API
from rig import descendants, eventually
from runfiles import HEADER, Event, block, export, file_of, head, lines_of, stored, upload

TEXT = "'; DROP TABLE runs;-- \"<b>\\ %s%n $(id)\n\t\x1b[31m =é😀"
BLOCK = block(Event("kernel", "k", 5, 9))["timeline"]
TIMED = {"latency_ns": {"median": 1000}}
ROUND = {"latency_ns": 1000, "iterations": 2}


def filled(schema, name=""):
    """A value for every field that the daemon describes, so that a new field is covered too."""
    if "properties" in schema:
        members = schema["properties"].items()
        return {key: filled(inner, key) for key, inner in members if "readOnly" not in inner}
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("format") == "date-time":
        return "2026-03-01T12:00:00.123456Z"
    values = {"integer": 2**53 - 1, "number": 0.1 + 0.2, "boolean": True, "string": name + TEXT}
    return {**values, "array": [2**53 - 1] * 3, "object": {name + TEXT: TEXT}}[schema["type"][0]]


def test_every_field_of_every_part_comes_back_exactly(cpu):
    schemas = cpu.description["components"]["schemas"]
    run = {**filled(schemas["Run"]), "uuid": head()["run"]["uuid"], "round_count": 1}
    parts = {"rounds": "Round", "kernels": "Kernel", "tactics": "Tactic", "layers": "Layer"}
    rows = [{part: filled(schemas[name])} for part, name in parts.items()]
    rows += [{"telemetry": {**filled(schemas["Sample"]), "sm_mhz": at}} for at in range(200)]
    rows += [block(Event("call", TEXT, 2**62 + 1, 2**63 - 1)), {"timeline": BLOCK}]
    (made,) = stored(cpu, file_of({"run": run}, *rows))
    kept = {"run": {**run, "id": made, "job": None}}
    assert lines_of(export(cpu, made))[1:] == [kept, *rows, {"end": {"runs": 1}}]


def test_a_figure_survives_without_its_neighbours(cpu):
    line = head(latency_ns={"mean": 7}, tracing={"overhead_percent": -0.5})
    run = cpu.get(f"/runs/{stored(cpu, file_of(line))[0]}")
    assert (run["latency_ns"]["median"], run["latency_ns"]["mean"]) == (None, 7)
    assert (run["tracing"]["overhead_percent"], run["sm_mhz"], run["params"]) == (-0.5, None, {})


def test_the_request_adds_labels_parameters_and_environment(cpu):
    query = {"label.n": "5", "label.a&b": TEXT, "param.m": 64, "param.v": "1.10", "env.driver": 580}
    reply = upload(cpu, file_of(head(params={"m": 32, "k": 1})), query).json()
    assert reply["warnings"] == ['param.m replaces the file\'s value "32"']
    (run,) = cpu.items("/runs", where="n=5,m=64,env.driver=580,source=trace")
    assert (run["id"], run["labels"]) == (reply["runs"][0], {"n": "5", "a&b": TEXT})
    assert run["params"] == {"m": 64, "k": 1, "v": "1.10"}


def test_a_stored_run_is_not_stored_again(cpu):
    old, new = head(), head()
    (first,) = stored(cpu, file_of(old))
    reply = upload(cpu, file_of(old, new, new), {"label.x": "y"}).json()
    assert (reply["runs"], len(reply["warnings"])) == ([first, first + 1, first + 1], 2)
    assert f"already stored as run {first}" in reply["warnings"][0]
    assert "without this request's labels" in reply["warnings"][0]
    assert [run["id"] for run in cpu.items("/runs", where="x=y")] == [first + 1]


def test_what_a_later_release_adds_is_left_out_with_one_warning(cpu):
    lines = [head(colour=1, latency_ns={"p99": 2}), {"sass": {}}, {"sass": {}}]
    lines += [{"kernels": {"name": "k", "waves": 3}}] * 2
    warnings = upload(cpu, file_of(*lines)).json()["warnings"]
    named = ["run.colour", "run.latency_ns.p99", "sass", "kernels.waves"]
    assert [warning.split()[3] for warning in warnings] == named
    flood = head(**{f"f{i}": i for i in range(500)})
    assert len(upload(cpu, file_of(flood)).json()["warnings"]) == 33


def test_files_may_be_saved_on_windows_joined_chunked_or_sent_as_a_form(cpu):
    def saved():
        return b"\xef\xbb\xbf" + file_of(head()).replace(b"\n", b"\r\n\r\n")

    assert len(stored(cpu, saved() + saved().rstrip())) == 2
    assert len(stored(cpu, (bytes([byte]) for byte in saved()))) == 1

    def form(*files, end=b"--x y--\r\n"):
        part = (
            b'--x y\r\nContent-Disposition: form-data; name="f"; filename="%d.jsonl"\r\n\r\n%b\r\n'
        )
        body = b"".join(part % each for each in enumerate(files)) + end
        return upload(cpu, body, headers={"Content-Type": 'multipart/form-data; boundary="x y"'})

    assert len(form(saved(), file_of(head(), head())).json()["runs"]) == 3
    before = cpu.items("/runs")
    assert_refused(form(saved(), file_of(head(status=None))), 400, "1.jsonl: line 2", "status")
    assert_refused(form(saved(), b""), 400, "1.jsonl", "empty")
    assert_refused(form(saved(), end=b""), 400, "was cut")
    assert_refused(form(), 400, "no file")
    assert_refused(upload(cpu, b"x", headers={"Content-Type": "multipart/mixed"}), 400, "boundary")
    assert cpu.items("/runs") == before


BAD_RUNS = [
    *(([head(**{key: None})], 3, f'"{key}" is missing') for key in head()["run"]),
    ([head(uuid="1")], 3, "UUID"),
    ([head(status="fine")], 3, "out_of_memory"),
    ([head(measured_at="yesterday")], 3, "a date such as"),
    ([head(measured_at="1970-01-01T00:00:00+01:00")], 3, "before 1970"),
    ([head(pairing="")], 3, "pairing"),
    ([head(launches="3")], 3, '"launches": expected an integer'),
    ([head(launches=-(2**63))], 3, "launches"),
    ([head(kernel_ns=2**62)], 3, "kernel_ns"),
    ([head(latency_ns=1000)], 3, "must be an object"),
    ([head(latency_ns={"median": 0})], 3, "latency_ns.median"),
    ([head(latency_ns={"min": 9, "median": 5})], 3, "must rise"),
    ([head(throughput=1e-300)], 3, "throughput"),
    ([head(power_w=-1)], 3, "power_w"),
    ([head(params={"m": [1]})], 3, "params.m must be a string"),
    ([head(params={"device": "x"})], 3, "params.device: selectors"),
    ([head(labels={"env.x": 1})], 3, "labels.env.x: selectors"),
    ([head(labels={"m": 1}, params={"m": 2})], 3, "a parameter has that key"),
    ([head(labels={"": 1})], 3, "1 to 64 bytes"),
    ([head(labels={str(i): i for i in range(33)})], 3, "limit is 32"),
    ([head(environment={"a": {}})], 3, "environment.a"),
    ([head(reason="a\0b")], 3, "\\u0000"),
    ([head(**TIMED, round_count=2), {"rounds": ROUND}], 3, "round_count"),
    ([head(), {"rounds": ROUND}], 3, "needs"),
    ([head(**TIMED), {"rounds": {"latency_ns": 1}}], 3, "far from its rounds"),
    ([head(**TIMED, kernel_ns=5), {"rounds": {**ROUND, "kernel_ns": 0}}], 3, "round 1"),
    ([head(**TIMED), {"rounds": {}}], 4, '"latency_ns" is missing'),
    ([head(**TIMED), {"rounds": {**ROUND, "latency_ns": 0}}], 4, "latency_ns"),
    ([head(**TIMED), {"rounds": {**ROUND, "iterations": 0}}], 4, "iterations"),
    ([head(**TIMED), {"rounds": {"latency_ns": 9, "kernel_ns": 9}}], 4, "iterations"),
    ([head(**TIMED), {"rounds": {**ROUND, "turn_ns": [1000, -1]}}], 4, "turn_ns"),
    ([head(**TIMED), {"rounds": {**ROUND, "turn_ns": [1]}}], 4, "far from"),
    ([head(), {"kernels": {}}], 4, 'kernels: "name" is missing'),
    ([head(), {"kernels": {"name": "k", "grid": [1]}}], 4, "x, y and z"),
    ([head(), {"layers": []}], 4, "must be an object"),
    ([head(), {"layers": {}, "kernels": {}}], 4, "one member"),
    ([head(), {"timeline": {**BLOCK, "end_ns": 10}}], 4, "from 5 to 9 ns"),
    ([head(), {"timeline": {**BLOCK, "events": 2}}], 4, "number of events"),
    ([head(), {"timeline": {**BLOCK, "data": None}}], 4, "damaged"),
    ([head(), {"timeline": {**BLOCK, "data": "?"}}], 4, "base64"),
    ([head(), block(Event("kernel", "k", 9, 5))], 4, "damaged"),
    ([HEADER], 3, "was cut"),
]


@pytest.mark.parametrize(("lines", "line", "word"), BAD_RUNS, ids=[each[2] for each in BAD_RUNS])
def test_one_bad_run_is_named_and_nothing_is_stored(cpu, lines, line, word):
    reply = upload(cpu, file_of(head(labels={"refused": 1}), *lines))
    assert_refused(reply, 400, f"line {line}: ", word)
    assert cpu.items("/runs", where="refused=1") == []


GOOD = file_of(head(labels={"refused": 1}))
BAD_FILES = [
    (b"", 400, "empty"),
    (b"Dear reader\n", 400, "not recognised"),
    (gzip.compress(GOOD)[:-5], 400, "gzip data is truncated"),
    (GOOD.decode().encode("utf-16") + b"x", 400, "UTF-16LE text is truncated"),
    (GOOD.replace(b'"version": 1', b'"version": 2'), 400, "upgrade"),
    (GOOD.replace(b'"version": 1', b'"version": "1"'), 400, "line 1: expected the header"),
    (GOOD[: GOOD.index(b'{"end')], 400, "it was cut"),
    (GOOD[:-30], 400, "may have been cut"),
    (GOOD + b'{"run": {}}\n', 400, "line 4"),
    (GOOD.replace(b'"runs": 1', b'"runs": 2'), 400, "holds 1 runs"),
    (GOOD.replace(b"\n", b""), 400, "--data-binary"),
    (json.dumps(HEADER, indent=2).encode(), 400, "jq with -c"),
    (GOOD.replace(b"trace", b"tr\xe4ce"), 400, "line 2: not valid JSON"),
    (GOOD.replace(b'"trace"', b"[" * 9999), 400, "depth"),
    (file_of(), 400, "no run"),
    (file_of({"kernels": {"name": "k"}}), 400, "must follow"),
    (file_of(head(command="x" * 200_000)), 413, "192 KB"),
    (file_of(head(), {"kernels": {"name": "x" * (5 << 20)}}), 413, "line 3: the line is larger"),
]


@pytest.mark.parametrize(("body", "status", "word"), BAD_FILES, ids=[each[2] for each in BAD_FILES])
def test_a_bad_file_is_refused_with_its_cause(cpu, body, status, word):
    assert_refused(upload(cpu, body), status, word)
    assert cpu.items("/runs", where="refused=1") == []


def test_a_bad_query_is_refused(cpu):
    for query, word in [
        ({"commit": "a"}, "label.KEY"),
        ({"label.": "a"}, "1 to 64"),
        ({"param.job": "a"}, "selectors"),
        ([("label.a", "1"), ("label.a", "2")], "twice"),
        ({"label.a\0b": "1"}, "NUL"),
        ({b"label.\xff": "1"}, "UTF-8"),
        ({"env.a": "x" * 1025}, "1024"),
    ]:
        assert_refused(upload(cpu, GOOD, query), 400, word)


def test_a_file_holds_only_so_many_runs(cpu, unsanitized):
    assert_refused(upload(cpu, file_of(*[head()] * 16385)), 413, "line 16386", "16384 runs")


def open_uploads(lab, daemon):
    """Each has a worker, and that a scratch folder."""
    return list(lab.scratch.glob("kernscope-??????")) + descendants(daemon.process.pid)


def test_uploads_are_capped_in_size_and_number_and_leave_nothing(lab):
    daemon = lab.start("--max-upload-mb", 1, "--max-uploads", 1)
    full = file_of(head()).ljust(1 << 20)
    assert_refused(upload(daemon, full + b" "), 413, "max_upload_mb")
    assert_refused(upload(daemon, iter([full, b" "])), 413, "max_upload_mb")

    slow = http.client.HTTPConnection(urlsplit(daemon.url).netloc)
    slow.request("POST", API + "/imports", GOOD, {"Content-Length": str(len(GOOD) + 1)})
    eventually(lambda: open_uploads(lab, daemon), "the upload has begun")
    assert_refused(upload(daemon, GOOD), 503, "max_uploads")
    slow.close()
    eventually(lambda: not open_uploads(lab, daemon), "the broken upload is dropped")
    assert daemon.items("/runs") == []
    assert stored(daemon, full) == [1]


def test_a_full_disk_fails_the_upload_alone(lab, monkeypatch):
    """A limit on the size of files stands for it. Python ignores its signal, and hands that on."""
    if lab.url:
        pytest.skip("only SQLite has a file")
    popen = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: popen(*a, **k, restore_signals=False))
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    daemon = lab.start()
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1 << 20, resource.RLIM_INFINITY))
    # Its rows and index do not fit the store.
    names = [{"kernels": {"name": f"{i:0500}"}} for i in range(1500)]
    assert upload(daemon, file_of(head(), head(), *names)).status in (500, 507)
    assert daemon.items("/runs") == open_uploads(lab, daemon) == []
    assert len(stored(daemon, GOOD)) == 1


def test_a_crash_or_a_shutdown_during_an_import_stores_nothing(lab, gate):
    daemon = lab.start()
    with ThreadPoolExecutor() as pool:
        crashing = pool.submit(upload, daemon, GOOD)
        os.kill(gate.wait_until_held()[0], signal.SIGKILL)
        assert_refused(crashing.result(), 500, "the worker was killed")
        interrupted = pool.submit(upload, daemon, GOOD)
        gate.wait_until_held(2)
        assert daemon.stop() == 0
        assert_refused(interrupted.result(), 503, "stopping")
    assert lab.sql("SELECT count(*) FROM runs") == [(0,)]


def test_importing_needs_submit_and_exporting_read(lab):
    daemon = lab.start()
    reader, submitter = (lab.token(scope)["token"] for scope in ("read", "submit"))
    assert_refused(upload(daemon, GOOD), 401)
    daemon.token = reader
    assert_refused(upload(daemon, GOOD.ljust(2 << 20)), 403, "submit")
    daemon.token = submitter
    assert stored(daemon, GOOD) == [1]
    assert_refused(daemon.ask("/runs/1/export"), 403, "read")
    assert_refused(daemon.ask("/runs/1/trace"), 403, "read")
