"""Slow GPUs, alerts and schedules, on made-up nightly runs."""

import json
import random
import shlex

import pytest
from playwright.sync_api import expect

from alerting import EAGER, checked, nights
from jobs import instant
from receiver import Receiver
from schedules import add, fire
from tabs import MARKUP

COPY = {"bytes": 1 << 28, "cache": "cold", "host_memory": "pinned"}
SETUPS = {
    "compute": ("gemm", {"m": 8192, "n": 8192, "k": 8192, "precision": "fp16"}, 1.7e6),
    "memory": ("bandwidth", {**COPY, "direction": "device"}, 2e5),
    "link": ("bandwidth", {**COPY, "direction": "host_to_device"}, 5e6),
}
HOT = {"sm_mhz": {"median": 1500}, "temperature_c": 88, "throttle": "hw_thermal"}
FAULTS = {
    11: ({"compute": 1.3, "memory": 1.1}, HOT),
    29: ({"memory": 1.12}, {"host": MARKUP}),
    42: ({"link": 1.9}, {"environment": {"driver": "580.1", "pcie_width": 8}}),
}
NEW = 63  # has had only one night


def sweep(gpu):
    slower, unusual = FAULTS.get(gpu, ({}, {}))
    for name, (workload, params, ns) in SETUPS.items():
        own = random.Random(f"{name} {gpu}")
        usual = ns * slower.get(name, 1) * own.gauss(1, 0.008)
        for night in range(4 if gpu == NEW else 0, 5):
            fields = {
                "workload": workload,
                "params": params,
                "host": f"node{gpu // 8}",
                "device_name": f"gpu:{gpu % 8}",
                "environment": {"driver": "580.1", "pcie_width": 16},
                "latency_ns": {"median": round(usual * own.gauss(1, 0.004))},
                "sm_mhz": {"median": 1980},
                "power_w": 600,
                "temperature_c": 60,
            }
            yield from nights(night, 1, gpu=gpu, **fields | unusual)


@pytest.fixture(scope="module")
def racks(shared_lab):
    """64 GPUs, of which three have a fault each."""
    daemon = shared_lab.start(*EAGER)
    checked(shared_lab, daemon, *(line for gpu in range(64) for line in sweep(gpu)))
    return daemon


def test_outliers_say_what_is_slow_and_lead_to_the_comparison(racks, visit):
    tab, fleet = visit(racks, "#/fleet"), racks.get("/fleet")
    expect(tab.get_by_label("Answer")).to_contain_text("3 are outliers, 60 healthy, and 1 cannot")
    bus, hot, ram = tab.locator(".fleet-outlier").all()
    for card, verdicts in (
        (bus, ["healthy", "healthy", "slow"]),
        (hot, ["slow", "follows the low clock", "healthy"]),
        (ram, ["healthy", "slow", "healthy"]),
    ):
        expect(card.locator(".fleet-resources .badge")).to_have_text(verdicts)
    expect(hot.get_by_role("row", name="SM clock").locator("td")).to_have_text(
        ["1,500 MHz", "1,980 MHz"]
    )
    expect(bus.get_by_role("row", name="env.pcie_width").locator("td")).to_have_text(["8", "16"])
    for group, picture in zip(fleet["groups"], tab.locator(".fleet-group").all(), strict=True):
        expect(picture.locator(".outlier")).to_have_count(group["outliers"])
        limit = picture.locator(".limit").bounding_box()["x"]
        assert all(mark.bounding_box()["x"] > limit for mark in picture.locator(".outlier").all())
    tab.assert_shows_as_text()
    tab.assert_usable()

    bus.get_by_role("link", name="Explain against a typical peer").click()
    worst = fleet["outliers"][0]["setups"][0]
    assert (tab.settle().query["base"], tab.query["test"]) == (
        str(worst["peer_run"]),
        str(worst["run"]),
    )
    expect(tab.main).to_contain_text("slower")


def test_the_ranking_is_paged_and_a_gpu_that_cannot_be_judged_says_why(racks, visit):
    tab = visit(racks, "#/fleet").allow(400)
    ranking = tab.panel("Ranking")
    ranking.get_by_role("link", name="Next").click()
    expect(ranking.locator("tbody td").first).to_have_text("26")
    ranking.get_by_role("link", name="Cannot tell").click()
    expect(ranking.locator("tbody .badge")).to_have_text(["cannot tell"])
    ranking.get_by_role("link", name="node7 gpu:7").click()
    expect(tab.panel(f"Only GPU-{NEW}")).to_contain_text("It has 1 of the 3 runs")
    expect(tab.locator(".fleet-outlier")).to_have_count(0)

    for label, text, words in (
        ("Host or UUID", "nowhere", "nothing is known of it"),
        ("Runs", "host=nowhere", "No run matches"),
        ("Days", "soon", "The request was refused"),
    ):
        tab.get_by_label(label, exact=True).fill(text)
        tab.button("Apply").click()
        expect(tab.main).to_contain_text(words)
    expect(tab.get_by_label("Days")).to_have_value("soon")


def test_the_commands_of_the_empty_page_set_up_the_nightly_sweep(lab, visit, monkeypatch):
    daemon = lab.start_gpu()
    tab = visit(daemon, "#/fleet")
    tab.assert_usable()
    tab.button("Copy the commands").click()
    monkeypatch.chdir(lab.folder)
    for line in tab.clipboard().splitlines():
        done = lab.client(daemon, *shlex.split(line)[1:])
        assert done.returncode == 0, done.stderr
    tab.open("#/schedules")
    expect(tab.locator("tbody strong")).to_have_text(["fleet-compute", "fleet-copies"])


def test_an_alert_leads_to_its_gpu_and_is_acknowledged(racks, visit):
    tab = visit(racks, "#/alerts")
    entry = tab.get_by_label("Sections").get_by_role("link", name="Alerts")
    expect(entry).to_have_text("Alerts 3 open")
    hot = tab.locator(".alerts-item").filter(has_text="gpu:3 on node1")
    hot.get_by_role("link", name="See the GPU").click()
    expect(tab.locator(".fleet-outlier h3")).to_contain_text(["node1 gpu:3"])
    expect(tab.locator(".fleet-group .chosen")).to_have_count(3)

    tab.back()
    hot.get_by_role("button").click()
    tab.get_by_label("Note").fill(f"fan {MARKUP}")
    tab.keyboard.press("Enter")
    expect(entry).to_have_text("Alerts 2 open")
    tab.assert_shows_as_text(f"Note: fan {MARKUP}")
    tab.assert_usable()
    tab.button("Acknowledge the 2 shown").click()
    tab.button("Acknowledge").click()
    expect(entry).to_have_text("Alerts")
    notes = [each["note"] for each in racks.items("/alerts", state="acknowledged")]
    assert sorted(notes, key=bool) == [None, None, f"fan {MARKUP}"]


def test_a_regression_arrives_by_itself_and_a_failing_webhook_shows(lab, visit):
    with Receiver(*[(500, {})] * 100) as receiver:
        daemon = lab.start(*EAGER, *receiver.flags(lab))
        tab = visit(daemon, "#/alerts?kind=regression").allow(400)
        expect(tab.main).to_contain_text("No such alerts")
        (alert,) = checked(lab, daemon, *nights(0, 20), *nights(20, 10, slower=1.2))
        expect(tab.locator(".alerts-item")).to_contain_text(alert["message"])
        expect(tab.panel("Webhooks")).to_contain_text("500")
        expect(tab.panel("Webhooks").locator(".badge")).to_have_text("failing")

        tab.button("Choose the runs").click()
        for where, seen in (
            ("nonsense", ".field-error:not(:empty)"),
            ("branch=main", "main p > a"),
        ):
            tab.get_by_role("dialog").get_by_role("combobox").fill(where)
            tab.get_by_role("dialog").get_by_role("combobox").press("Enter")
            expect(tab.locator(seen)).to_be_visible()
        assert daemon.get("/alerting")["where"] == "branch=main"
        tab.get_by_role("link", name="Explain").click()
        assert tab.settle().query["test"] == str(alert["evidence"]["change"]["test"])


def test_a_schedule_is_run_and_paused_and_a_failing_one_says_why(lab, visit):
    daemon = lab.start()
    add(daemon, "a-sound")
    doomed, stale = add(daemon, "doomed"), json.dumps(instant(target=f"host={MARKUP}"))
    lab.sql(f"UPDATE schedules SET job = '{stale}' WHERE id = {doomed}")  # its host has gone
    fire(lab, daemon, doomed)
    tab = visit(daemon, "#/schedules")
    failing, sound = tab.locator("tbody tr").all()
    expect(failing).to_contain_text(daemon.get(f"/schedules/{doomed}")["failure"]["reason"][1:])
    expect(sound).to_contain_text("never")
    tab.button("Run now: a-sound").click()
    expect(sound).to_contain_text("Job 1")
    daemon.wait(1)
    tab.button("Pause: a-sound").click()
    expect(tab.button("Resume: a-sound")).to_be_visible()
    expect(sound).to_contain_text("not measured")  # it succeeded, with an unsupported run
    assert daemon.items("/schedules", name="a-sound")[0]["paused"]
    tab.assert_shows_as_text()
    tab.assert_usable()
    tab.button("Firings: doomed").click()
    expect(tab.get_by_role("dialog").locator(".badge")).to_have_text(["refused"])


def test_imports_that_may_be_of_different_work_say_so(lab, visit):
    daemon, bare = lab.start(*EAGER), {"source": "import", "params": {}}
    lines = [run for gpu in range(6) for run in nights(0, 5, gpu=gpu, labels={"net": gpu}, **bare)]
    checked(lab, daemon, *lines)
    tab = visit(daemon, "#/fleet")
    expect(tab.locator(".fleet-unjudged")).to_contain_text("differ in net, so none")


def test_a_token_is_offered_only_what_it_may_do(lab, visit):
    daemon = lab.start(*EAGER)
    checked(lab, daemon, *nights(0, 20), *nights(20, 10, slower=1.2))
    reader, writer, admin = (lab.token(each) for each in ("read", "read,submit", "admin"))
    add(daemon, "theirs", token=lab.token("read,submit"))
    add(daemon, "mine", token=writer)

    def offered(token):
        tab = visit(daemon, "#/trends", token=token["token"])
        tab.open("#/fleet").open("#/schedules")
        found = [name for name in ("mine", "theirs") if tab.button(f"Pause: {name}").is_enabled()]
        tab.open("#/alerts")
        expect(tab.locator(".alerts-item")).to_have_count(1)
        found += ["acknowledge"] * tab.locator(".alerts-item").get_by_role("button").count()
        found += ["watch"] * tab.button("Choose the runs").count()
        tab.open("#/nodes")
        expect(tab.locator("tbody tr")).to_have_count(1)
        return found + ["drain"] * tab.get_by_role("button", name="Drain").count()

    assert offered(reader) == []
    assert offered(writer) == ["mine", "acknowledge"]
    assert offered(admin) == ["mine", "theirs", "acknowledge", "watch", "drain"]
