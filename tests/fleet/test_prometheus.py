"""The metrics, and what deploy/ builds on them, in the real promtool and Prometheus."""

import contextlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest

from contract import assert_refused
from fleet import Fleet
from jobs import instant
from postgres import Postgres, free_port
from rig import Gate, eventually
from scraping import scrape
from test_gpu_state import endless, start_measuring

ROOT = Path(__file__).resolve().parents[2]
SHIPPED = ROOT / "deploy" / "prometheus"
METRIC = re.compile(r"kernscope_\w+(?:\{[^}]*\})?")


def program(name):
    path = os.pathsep.join([os.environ["PATH"], str(ROOT / ".deps/prometheus/usr/bin")])
    return shutil.which(name, path=path) or pytest.fail(f"./dev test integration unpacks {name}")


def promtool(*args, stdin=None):
    command = [program("promtool"), *args]
    result = subprocess.run(command, input=stdin, capture_output=True, timeout=120)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()


@contextlib.contextmanager
def prometheus(folder, daemon):
    """Runs the shipped configuration, with another address and a faster pace."""
    config = (SHIPPED / "prometheus.yml").read_text()
    config = config.replace("127.0.0.1:8640", urlsplit(daemon.url).netloc)
    (folder / "prometheus.yml").write_text(config.replace("30s", "1s"))
    (folder / "kernscope.token").write_text(daemon.token + "\n")
    shutil.copy(SHIPPED / "rules.yml", folder)
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"]
    with (folder / "log").open("wb") as log:
        command = [program("prometheus"), *flags, f"--web.listen-address={address}"]
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

    def ask(path, **query):
        url = f"http://{address}/api/v1/{path}?{urlencode(query)}"
        with build_opener(ProxyHandler({})).open(url, timeout=60) as reply:
            return json.load(reply)["data"]

    def ready():
        assert process.poll() is None, (folder / "log").read_text()
        with contextlib.suppress(OSError):
            return ask("query", query="1")

    try:
        eventually(ready, "Prometheus answers")
        yield ask
    finally:
        process.kill()
        process.wait()


def dashboard_queries():
    dashboard = json.loads((ROOT / "deploy/grafana/kernscope.json").read_text())
    for panel in dashboard["panels"]:
        for target in panel.get("targets", []):
            yield target["expr"].replace("$instance", ".*").replace("$__rate_interval", "1m")
    yield from METRIC.findall(json.dumps(dashboard["templating"]))


def test_promtool_accepts_the_rules_and_their_tests_cover_each():
    promtool("check", "rules", SHIPPED / "rules.yml")
    promtool("test", "rules", SHIPPED / "rules_test.yml")
    rules = re.findall(r"alert: (\w+)", (SHIPPED / "rules.yml").read_text())
    tested = re.findall(r"- alertname: (\w+)", (SHIPPED / "rules_test.yml").read_text())
    assert sorted(rules) == sorted(tested)


def test_prometheus_scrapes_a_daemon_and_answers_every_shipped_query(fleet, tmp_path):
    lab = fleet.lab("a")
    daemon = lab.start_gpu()
    job = start_measuring(daemon, endless())
    admin = lab.token("admin")["token"]
    daemon.token = lab.token("read")["token"]
    daemon.items("/runs")
    with prometheus(tmp_path, daemon) as ask:
        promtool("check", "config", tmp_path / "prometheus.yml")
        promtool("check", "metrics", stdin=daemon.request("GET", "/metrics?scope=all").body)

        def values(query):
            return [each["value"][1] for each in ask("query", query=query)["result"]]

        for query in dashboard_queries():
            eventually(lambda query=query: set(values(query)) - {"NaN"}, f"{query} has a value")
        assert values("up") == ["1", "1"]
        assert values('kernscope_fleet_jobs{state="running"}') == ["1"]
        daemon.token = admin
        daemon.cancel(job)

        def evaluated():
            rules = [rule for group in ask("rules")["groups"] for rule in group["rules"]]
            return all(rule["health"] == "ok" for rule in rules) and rules

        for rule in eventually(evaluated, "every rule has been evaluated"):
            assert values(rule["query"]) == [], rule["name"]
            # A healthy daemon has every series that the rules select, except that of a lost GPU.
            for selector in METRIC.findall(rule["query"]):
                assert values(selector.replace('"lost"', '"idle"')), selector


@pytest.fixture(scope="module")
def server():
    """For the tests that stop it, and start it again."""
    with Postgres() as made:
        yield made


def test_results_that_wait_for_the_database_are_counted(build, tmp_path, server):
    with Fleet(build, tmp_path, server) as fleet:
        lab = fleet.lab("a")
        gate = Gate(lab)
        daemon = lab.start()
        daemon.submit(instant())
        gate.wait_until_held()
        assert scrape(daemon)["spool_files"] == 0
        server.stop(crash=True)
        gate.open()
        eventually(lambda: scrape(daemon)["spool_files"], "the result is spooled")
        server.start()
        eventually(lambda: not scrape(daemon)["spool_files"], "the spool is empty")


@pytest.mark.parametrize("tokens", [False, True])
def test_it_answers_while_the_database_is_away(build, tmp_path, server, tokens):
    with Fleet(build, tmp_path, server) as fleet:
        lab = fleet.lab("a")
        daemon = lab.start()
        strangers = []
        if tokens:
            made = [lab.token(scopes) for scopes in ("submit", "read", "read")]
            submitter, revoked, daemon.token = (each["token"] for each in made)
            strangers = [{"Authorization": f"Bearer {each}"} for each in (submitter, revoked, "x")]
            assert scrape(daemon)["store_up"] == scrape(daemon, None, strangers[1])["store_up"] == 1
            lab.command("token", "revoke", made[1]["id"])
            for headers, status in zip(strangers, (403, 401, 401)):
                assert_refused(daemon.request("GET", "/metrics", None, headers), status)
        assert daemon.description
        server.stop(crash=True)

        away = scrape(daemon, "all")
        assert away["store_up"] == 0
        assert 'device_state{device="cpu",state="idle"}' in away
        assert scrape(daemon, "fleet") == {"fleet_up": 0}
        promtool("check", "metrics", stdin=daemon.request("GET", "/metrics?scope=all").body)
        assert_refused(daemon.ask("/jobs"), 503)
        for headers in strangers:
            assert_refused(daemon.request("GET", "/metrics", None, headers), 503)
        if not tokens:
            assert_refused(daemon.request("GET", "/metrics", None, {"Via": "proxy"}), 403)

        server.start()
        eventually(lambda: scrape(daemon)["store_up"], "the store is back")


def test_a_nodes_scrape_reads_none_of_the_fleets_tables(fleet):
    daemon = fleet.lab("a").start()
    fleet.sql("ALTER TABLE jobs RENAME TO hidden")
    assert scrape(daemon)["store_up"] == 1
    assert_refused(daemon.request("GET", "/metrics?scope=fleet"), 500)
    fleet.sql("ALTER TABLE hidden RENAME TO jobs")
