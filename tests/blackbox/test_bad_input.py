"""Each mistake gets a 4xx that names it, and queues nothing."""

import json

import pytest

from contract import assert_refused
from harness import API

MIB = 1 << 20


@pytest.fixture(autouse=True)
def _nothing_is_queued(cpu):
    before = [job["id"] for job in cpu.items("/jobs")]
    yield
    assert [job["id"] for job in cpu.items("/jobs")] == before


def upto(count):
    return list(range(1, count + 1))


BODIES = {
    "empty": (b"", "empty"),
    "cut short": (b'{"workload": "gemm"', "not valid JSON"),
    "line named": (b'{\n"workload": "gemm",\n"params": {m: 1}}', "line 3"),
    "trailing text": (b'{"workload": "gemm"} x', "not valid JSON"),
    "form": (b"workload=gemm", "not valid JSON"),
    "list": (b"[]", "object"),
    "null": (b"null", "object"),
    "repeated key": (b'{"workload": "gemm", "workload": "gemm"}', "duplicate"),
    "NaN": (b'{"workload": "gemm", "threshold": NaN}', "not valid JSON"),
    "past int64": (b'{"workload": "gemm", "params": {"m": 99999999999999999999}}', "too large"),
    "past double": (b'{"workload": "gemm", "params": {"m": 1e999}}', "too large"),
    "invalid UTF-8": (b'{"workload": "gemm", "labels": {"a": "\xff\xfe"}}', "0xff"),
    "half a surrogate": (b'{"workload": "gemm", "labels": {"a": "\\ud800"}}', "Unicode"),
    "NUL": (b'{"workload": "gemm", "labels": {"a": "\\u0000"}}', "u0000"),
    "UTF-16": ('{"workload": "gemm"}'.encode("utf-16"), "UTF-16"),
    "deep": (b"[" * 100_000, "depth"),
    "no workload": (b"{}", "workload"),
}

FIELDS = {
    "workload": ({"workload": "gem"}, 'did you mean "gemm"'),
    "field": ({"parms": {}}, 'did you mean "params"'),
    "parameter": ({"params": {"precison": "fp32"}}, 'did you mean "precision"'),
    "swept parameter": ({"sweep": {"bach": [1]}}, "sweep", 'did you mean "batch"'),
    "arm's parameter": ({"compare": [{}, {"cach": "warm"}]}, "compare[1]", 'mean "cache"'),
    "choice": ({"params": {"precision": "int88"}}, "params.precision", 'did you mean "int8"'),
    "device": ({"device": "cpuu"}, "device", 'did you mean "cpu"'),
    "absent GPU": ({"device": "gpu:99"}, "gpu:99"),
    "long accented name": ({"workload": "gemm", "a" + "é" * 300: 1}, "unknown field"),
    "number for workload": ({"workload": 1}, "workload", "string"),
    "text for size": ({"params": {"m": "64"}}, "params.m", "integer"),
    "fraction for size": ({"params": {"m": 1.5}}, "params.m", "integer"),
    "boolean for size": ({"params": {"m": True}}, "params.m", "integer"),
    "null for size": ({"params": {"m": None}}, "params.m", "integer"),
    "list for params": ({"params": []}, "params", "object"),
    "object for compare": ({"compare": {}}, "compare", "list"),
    "text for arm": ({"compare": [{}, "fp16"]}, "compare[1]", "object"),
    "number for axis": ({"sweep": {"m": 64}}, "sweep.m", "list"),
    "text in axis": ({"sweep": {"m": [64, "x"]}}, "sweep.m[1]", "integer"),
    "object for label": ({"labels": {"a": {}}}, "labels.a"),
    "negative size": ({"params": {"n": -1}}, "params.n", "-1"),
    "zero batch": ({"params": {"batch": 0}}, "params.batch"),
    "size past int32": ({"params": {"k": 2**32 + 64}}, "params.k"),
    "largest int64": ({"params": {"k": 2**63 - 1}}, "params.k"),
    "huge real size": ({"params": {"k": 1e300}}, "params.k"),
    "product": ({"params": {"m": 2**24, "n": 2**24, "batch": 2**16}}, "too large"),
    "product in an arm": ({"sweep": {"m": [1, 2**24]}, "compare": [{}, {"n": 2**24}]}, "too large"),
    "empty axis": ({"sweep": {"m": []}}, "sweep.m"),
    "repeated value": ({"sweep": {"m": [8, 8]}}, "sweep.m[1]", "repeats"),
    "swept and compared": ({"sweep": {"m": [8]}, "compare": [{}, {"m": 4}]}, "compare[1]", "sweep"),
    "points": ({"sweep": {"m": upto(4097)}}, "4097", "4096"),
    "points past int64": ({"sweep": dict.fromkeys([*"mnkabcdefg"], upto(256))}, "sweep", "limit"),
    "arms": ({"compare": [{}] * 17}, "17", "16"),
    "runs": ({"sweep": {"m": upto(4096)}, "compare": [{}] * 5}, "20480", "limit"),
    "labels": ({"labels": {f"l{i}": i for i in upto(33)}}, "labels", "limit"),
    "long label": ({"labels": {"a": "x" * 1025}}, "labels.a", "limit"),
    "label hides a selector key": ({"labels": {"device": "x"}}, "labels.device"),
    "label hides a parameter": ({"labels": {"m": 1}}, "labels.m"),
    "rounds": ({"min_rounds": 9, "max_rounds": 4}, "min_rounds", "max_rounds"),
    "budget": ({"budget_s": -1}, "budget_s"),
    "timeout": ({"timeout_s": 0}, "timeout_s"),
    "priority": ({"priority": 10**9}, "priority"),
}

QUERIES = [
    ("/jobs?limt=1", 'did you mean "limit"'),
    ("/runs?wher=m%3D1", 'did you mean "where"'),
    ("/jobs?state=runing", 'did you mean "running"'),
    ("/jobs?limit=0", "limit"),
    ("/jobs?limit=1001", "1000"),
    ("/jobs?limit=ten", "limit"),
    ("/jobs?limit", "limit"),
    ("/jobs?limit=1&limit=2", "twice"),
    ("/runs?cursor=abc", "cursor"),
    ("/devices?cursor=-1", "cursor"),
    ("/devices?cursor=9223372036854775807", "cursor"),
    ("/jobs/1?wait=-1", "wait"),
    ("/jobs/1?wait=nan", "wait"),
    ("/jobs/1?wait=1e300", "wait"),
    ("/runs?where=precision", "key=value"),
    ("/runs?where=m%3D1,m%3D2", "twice"),
    ("/runs?where=since%3Dyesterday", "since"),
    ("/runs?where=a%3D%ff", "UTF-8"),
    ("/runs?where=a%3Db%00c", "NUL"),
    ("/runs?%ff=1", "unknown query parameter"),
    ("/compare?base=1", "test"),
    ("/compare?base=&test=1", "base"),
    ("/compare?base=1&test=2&metric=latencey", 'did you mean "latency"'),
    ("/compare?base=1&test=2&format=xml", "format"),
    ("/compare?base=1&test=2&threshold=-1", "threshold"),
]


@pytest.mark.parametrize("case", BODIES)
def test_a_bad_body(cpu, case):
    body, word = BODIES[case]
    assert_refused(cpu.request("POST", API + "/jobs", body), 400, word)


@pytest.mark.parametrize("case", FIELDS)
def test_a_bad_field(cpu, case):
    fields, *words = FIELDS[case]
    body = json.dumps({"workload": "gemm", **fields}).encode()
    assert_refused(cpu.request("POST", API + "/jobs", body), 400, *words)


@pytest.mark.parametrize(("path", "word"), QUERIES)
def test_a_bad_query(cpu, path, word):
    assert_refused(cpu.request("GET", API + path), 400, word)


@pytest.mark.parametrize("key", ["k" * 256, "\xff"], ids=["long", "invalid UTF-8"])
def test_a_bad_idempotency_key(cpu, key):
    reply = cpu.request("POST", API + "/jobs", b'{"workload": "gemm"}', {"Idempotency-Key": key})
    assert_refused(reply, 400, "Idempotency-Key")


def test_invalid_utf8_in_a_path_still_gives_a_readable_problem(cpu):
    assert_refused(cpu.request("GET", API + "/%ff%fe"), 404, API)


def test_an_oversized_body_is_refused_before_it_is_sent(cpu):
    reply = cpu.request("POST", API + "/jobs", None, {"Content-Length": str(10**10)})
    assert_refused(reply, 413, str(MIB))


def test_an_oversized_body_that_is_sent_anyway_gets_the_reason(cpu):
    body = b'{"workload": "gemm"}'.ljust(4 * MIB)
    assert_refused(cpu.request("POST", API + "/jobs", body), 413, str(MIB))


def test_an_oversized_chunked_body_is_not_cut_down_to_a_valid_job(cpu):
    chunks = iter([b'{"workload": "gemm"}', *[b" " * 65536] * 32])
    assert_refused(cpu.request("POST", API + "/jobs", chunks), 413, "body")


@pytest.mark.parametrize("send", [bytes, lambda body: iter([body])], ids=["declared", "chunked"])
def test_a_body_at_the_limit_is_read_to_its_end(cpu, send):
    body = b'{"workload": "gem"}'.rjust(MIB)
    assert_refused(cpu.request("POST", API + "/jobs", send(body)), 400, 'did you mean "gemm"')
