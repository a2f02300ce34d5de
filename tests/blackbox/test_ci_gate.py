"""deploy/ci/kernscope-gate.sh, against a daemon and a mock of GitHub's comments."""

import html
import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from harness import clean_environment

SCRIPT = Path(__file__).resolve().parents[2] / "deploy/ci/kernscope-gate.sh"
BOT, MARKER = "github-actions[bot]", "<!-- kernscope-gate release -->"
JOB = {"workload": "recipe", "params": {"recipe": "bench"}, "min_rounds": 5, "max_rounds": 5}


class Comments(BaseHTTPRequestHandler):
    """The three routes, for pull request 7 of o/r."""

    def answer(self):
        url, comments = urlsplit(self.path), self.server.comments
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        route = f"{self.command} {url.path.removeprefix('/repos/o/r/issues/')}"
        status, reply = 404, {}
        if self.headers["Authorization"] != "Bearer secret":
            status = 403
        elif len(sent.get("body", "")) > 65536:
            status = 422
        elif route == "GET 7/comments":
            size, page = (int(parse_qs(url.query)[key][0]) for key in ("per_page", "page"))
            status, reply = 200, comments[(page - 1) * size : page * size]
        elif route == "POST 7/comments":
            status, reply = 201, {"id": len(comments), "user": {"login": BOT}, **sent}
            comments.append(reply)
        elif found := re.fullmatch(r"PATCH comments/(\d+)", route):
            status, reply = 200, comments[int(found[1])]
            reply.update(sent)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), Comments) as server:
        server.comments = []
        thread = threading.Thread(target=server.serve_forever, args=[0.05])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture(scope="module")
def daemon(shared_lab):
    """A revision's latency is its number, and one that is none fails."""
    params = {"revision": {"type": "text"}}
    recipe = {"command": ["/bin/echo", "{revision}"], "pattern": "^([0-9.]+)", "unit": "ms"}
    (shared_lab.folder / "recipes.json").write_text(
        json.dumps({"bench": {**recipe, "params": params}})
    )
    (shared_lab.folder / "job.json").write_text(json.dumps(JOB))
    started = shared_lab.start("--recipes", shared_lab.folder / "recipes.json")
    job = started.run({**JOB, "params": {"recipe": "bench", "revision": "10.000"}})
    made = shared_lab.client(started, "baseline", "set", "release", f"job={job['id']}")
    assert made.returncode == 0, made.stderr
    return started


@pytest.fixture
def gate(shared_lab, daemon, github):
    def run(revision, status, **variables):
        environment = {
            "KERNSCOPE": str(shared_lab.program),
            "KERNSCOPE_SERVER": daemon.url,
            "GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}",
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_TOKEN": "secret",
            "GATE_BASELINE": "release",
            "GATE_PULL_REQUEST": "7",
            "GATE_COMMIT": "abc",
            "no_proxy": "127.0.0.1",
        }
        result = subprocess.run(
            [SCRIPT, "job.json", f"revision={revision}"],
            cwd=shared_lab.folder,
            env=clean_environment({**shared_lab.env, **environment, **variables}),
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert result.returncode == status, result.stderr
        return result

    return run


def test_one_comment_follows_the_verdicts(gate, github):
    others = [{"id": n, "user": {"login": "someone"}, "body": MARKER} for n in range(130)]
    github.comments += [dict(each) for each in others]
    for revision, status, outcome in [
        ("20.000", 4, "slower"),
        ("10.010", 0, "no slowdown"),
        ("broken", 6, "incomparable"),
    ]:
        result = gate(revision, status)
        *untouched, ours = github.comments
        assert untouched == others
        assert ours["body"].startswith(f"{MARKER}\n\n### kernscope: {outcome}\n")
        assert result.stdout.strip() in ours["body"]
        assert "Verdict: " in result.stdout
    gate("10.010", 0, GATE_NAME="second")
    assert len(github.comments) == len(others) + 2


def test_a_branchs_name_stays_text(shared_lab, daemon, gate, github):
    branch = '-x,m=1/$(touch made)`"</code><b>@team|[a](b)é'
    gate("10.010", 0, GATE_BRANCH=branch)
    assert daemon.items("/runs")[0]["labels"] == {"commit": "abc", "branch": branch}
    assert not (shared_lab.folder / "made").exists()
    shown = re.findall(r"<code>([\w ,/;&#]*)</code>", github.comments[0]["body"])
    assert branch in map(html.unescape, shown)
    assert "@team" not in github.comments[0]["body"]


def test_the_exit_code_does_not_hang_on_the_comment(gate, github):
    assert "not posted" in gate("20.000", 4, GITHUB_TOKEN="read-only").stderr
    assert "not posted" in gate("10.010", 0, GITHUB_TOKEN="").stderr
    assert "not posted" not in gate("10.010", 0, GATE_PULL_REQUEST="").stderr
    assert github.comments == []


def test_a_mistake_fails_before_anything_is_measured(daemon, gate, github):
    jobs = len(daemon.items("/jobs"))
    assert 'did you mean "release"' in gate("10.010", 2, GATE_BASELINE="relaese").stderr
    assert "not measured" in github.comments[0]["body"]
    assert "GATE_PULL_REQUEST" in gate("10.010", 2, GATE_PULL_REQUEST="7/../8").stderr
    assert len(daemon.items("/jobs")) == jobs


def test_a_long_report_is_cut_at_a_line(shared_lab, gate, github):
    padded = shared_lab.folder / "padded"
    rows = "[ $1 != compare ] || yes '| é | row |' | head -n 9000"
    padded.write_text(f'#!/bin/sh\n"{shared_lab.program}" "$@" || exit\n{rows}\n')
    padded.chmod(0o755)
    assert gate("10.010", 0, KERNSCOPE=str(padded)).stdout.count("| row |") == 9000
    assert github.comments[0]["body"].endswith("| é | row |\n\nThe rest is in the log.\n")
