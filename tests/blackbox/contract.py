"""A daemon whose every reply is checked against its own OpenAPI description."""

import re
from urllib.parse import urlencode

import pytest
from jsonschema import Draft202012Validator

from harness import API, Daemon
from jobs import flops

PROBLEM = {"$ref": "#/components/schemas/Problem"}


class CheckedDaemon(Daemon):
    _description = None
    killed = False

    @property
    def description(self):
        if not CheckedDaemon._description:
            CheckedDaemon._description = super().request("GET", API + "/openapi.json").json()
        return CheckedDaemon._description

    def validator(self, schema):
        return Draft202012Validator({**schema, "components": self.description["components"]})

    def _responses(self, method, path):
        template = re.sub(r"/\d+(?=/|$)", "/{id}", path.partition("?")[0])
        template = re.sub(r"/(models|suites|static|baselines)/.+", r"/\1/{id}", template)
        operation = self.description["paths"].get(template, {}).get(method.lower())
        return operation["responses"] if operation else {}

    def request(self, method, path, body=None, headers=None, timeout_s=120):
        responses = self._responses(method, path)
        reply = super().request(method, path, body, headers, timeout_s)
        if method == "HEAD":
            return reply
        media = reply.headers.get_content_type()
        if reply.status >= 400:
            assert media == "application/problem+json"
            self.validator(PROBLEM).validate(reply.json())
            assert reply.json()["status"] == reply.status
            return reply
        assert str(reply.status) in responses, f"{method} {path} gave {reply.status}"
        content = responses[str(reply.status)]["content"]
        schema = content["*/*" if "*/*" in content else media].get("schema")
        if schema:
            self.validator(schema).validate(reply.json())
        return reply

    def ask(self, path, **query):
        """A GET under the API's prefix, whatever its status."""
        return self.request("GET", f"{API}{path}?{urlencode(query)}")

    def job(self, job_id):
        return self.get(f"/jobs/{job_id}")

    def log_of(self, job_id):
        return "\n".join(line["text"] for line in self.items(f"/jobs/{job_id}/log"))

    def part(self, run, name):
        return self.items(f"/runs/{run['id']}/{name}")

    def measure(self, job):
        """The runs of a job that must succeed."""
        ended = self.run(job)
        assert (ended["state"], ended["error"]) == ("succeeded", None), self.log_of(ended["id"])
        return self.runs(ended)


def assert_refused(reply, status, *words):
    """The reply is a problem with that status, and its detail holds all the words."""
    assert reply.status == status, reply.body
    for word in words:
        assert word in reply.json()["detail"]


def assert_unmeasured(run, status, *words):
    """The run says why it has no figures, and has none: not even a zero."""
    assert run["status"] == status, run["reason"]
    assert run["reason"]
    for word in words:
        assert word in run["reason"]
    for field in ("latency_ns", "throughput", "tflops", "gbps", "kernel_ns", "launches"):
        assert run[field] is None, field


def assert_no_verdict(comparison):
    (pair,) = comparison["pairs"]
    assert (pair["verdict"], pair["speedup"], pair["delta_ns"]) == ("incomparable", None, None)
    assert comparison["summary"]["verdict"] == "incomparable"
    assert comparison["summary"]["geomean_speedup"] is None


def heads(runs):
    """As lists have them."""
    return [{key: run[key] for key in run.keys() - {"findings"}} for run in runs]


def codes(holder):
    return [finding["code"] for finding in holder["findings"]]


def caveats(holder):
    """The codes that bear on trusting the verdict, and not on its reasons."""
    return [each["code"] for each in holder["findings"] if each["kind"] in ("blocker", "caveat")]


def only(items, flag):
    """The one item that has the flag."""
    (item,) = (item for item in items if item[flag])
    return item


def assert_consistent(daemon, run):
    """A measured run's figures agree with each other and with its kernels, rounds and tactics."""
    assert (run["status"], run["reason"], run["capture"]) == ("ok", None, "complete")
    assert 0 <= run["check_error"] <= 1
    latency, params = run["latency_ns"], run["params"]
    assert 0 < latency["min"] <= latency["p05"] <= latency["median"]
    assert latency["median"] <= latency["p95"] <= latency["max"]
    assert latency["min"] <= latency["mean"] <= latency["max"]
    assert run["tflops"] == pytest.approx(flops(params) / latency["median"] / 1000)
    assert run["throughput"] == pytest.approx(params["batch"] * 1e9 / latency["median"])

    kernels, rounds = daemon.part(run, "kernels"), daemon.part(run, "rounds")
    totals = [kernel["total_ns"] for kernel in kernels]
    assert totals == sorted(totals, reverse=True)
    assert sum(totals) == run["kernel_ns"] == sum(each["kernel_ns"] for each in rounds)
    assert sum(kernel["launches"] for kernel in kernels) == run["launches"] >= run["iterations"]
    assert all(sum(kernel["round_ns"]) == kernel["total_ns"] for kernel in kernels)
    assert len(rounds) == run["round_count"]
    assert sum(each["iterations"] for each in rounds) == run["iterations"]
    for each in rounds:
        assert latency["min"] <= min(each["samples_ns"])
        assert latency["max"] >= max(each["samples_ns"])
    unexplained_ns = latency["mean"] - (run["busy_ns"] + run["idle_ns"]) / run["iterations"]
    assert -1 <= unexplained_ns <= 1 + run["copy_ns"] / run["iterations"]

    tactics = daemon.part(run, "tactics")
    assert len({tactic["name"] for tactic in tactics}) == len(tactics)
    assert only(tactics, "chosen")["name"] == run["tactic"]
    assert only(tactics, "default")["layer"]
    times = [tactic["time_ns"] for tactic in tactics if tactic["status"] == "ok"]
    assert only(tactics, "fastest")["time_ns"] == min(times)


def assert_adds_up(pair):
    """A pair's delta comes from the same estimate as its speed-up, and is all accounted for."""
    speedup = pair["speedup"]
    assert speedup["low"] <= speedup["value"] <= speedup["high"]
    assert pair["delta_ns"] == pair["test_ns"] - pair["base_ns"]
    assert speedup["value"] == pytest.approx(pair["base_ns"] / pair["test_ns"], rel=0.01)
    assert sum(entry["delta_ns"] for entry in pair["accounting"]) == pair["delta_ns"]
