"""The trends page: series, their changes, tactic switches and baselines."""

import csv
import re

import pytest
from playwright.sync_api import expect

from boards import send
from nightly import noise, run, store
from tabs import MARKUP

STEP = 20
STEADY_HOSTS = 26


@pytest.fixture(scope="module")
def stepped(cpu):
    """The runs of a series that is 20 % slower from STEP on, stored behind a page of others."""
    lines = [
        run("flat", night, 1e6 * factor, host=f"h{host}", device_uuid=f"GPU-{host}")
        for host in range(STEADY_HOSTS)
        for night, factor in enumerate(noise(host, 10))
    ]
    lines += [run("young", night, ns) for night, ns in enumerate([1e6, 1e6, 2e6, None])]
    store(cpu, lines)
    lines = []
    for night, factor in enumerate(noise(1, 36)):
        late = night >= STEP
        ns = 1e6 * factor * (9 if night == 7 else 1.2 if late else 1)
        own = {
            "labels": {"commit": f"c{night}"},
            "environment": {"driver": MARKUP if late else "570.2"},
            "params": {"shape": MARKUP},
        }
        lines.append(run("step", night, ns, **own))
        tactic = MARKUP if late else "winograd"
        lines.append({"layers": {"name": "conv1", "tactic": tactic, "mean_ns": round(ns / 2)}})
    return store(cpu, lines)


def test_a_regression_on_a_later_page_leads_to_its_explanation(visit, cpu, stepped):
    tab = visit(cpu, "#/trends")
    cards = tab.locator(".trends-card")
    expect(cards).to_have_count(24)
    expect(cards.filter(has_text="regression")).to_have_count(0)
    tab.get_by_role("link", name="Next").click()
    expect(cards).to_have_count(STEADY_HOSTS + 2 - 24)
    tab.assert_shows_as_text()
    tab.back().get_by_role("link", name="Regressed").click()
    expect(cards).to_have_count(1)
    tab.assert_usable()

    tab.back().panel("Newest regressions").get_by_role("link").click()
    changes = tab.panel("Changes")
    expect(changes).to_contain_text(re.compile(r"regression \+(19|20)\.\d"))
    expect(changes).to_contain_text(f"570.2 → {MARKUP}")
    expect(changes).to_contain_text(f"c{STEP - 1} → c{STEP}")
    tab.assert_shows_as_text()
    tab.assert_usable()
    changes.get_by_role("link", name="Explain it").click()
    expect(tab.main).to_contain_text("slower")
    assert int(tab.query["base"]) in stepped[:STEP] and int(tab.query["test"]) in stepped[STEP:]


def test_the_axis_shows_a_step_but_neither_noise_nor_a_spike_as_one(visit, cpu, stepped):
    def axis():
        return tab.locator("ks-chart").evaluate("({chart: {scales: {y}}}) => [y.min, y.max]")

    tab = visit(cpu, f"#/runs/{stepped[3]}")
    tab.get_by_role("link", name="History").click()
    expect(tab.main).to_contain_text("A triangle lies beyond the axis")
    assert 1.2e6 < axis()[1] < 1.5e6
    tab.get_by_label("Axis").select_option("zero")
    expect(tab.main).not_to_contain_text("A triangle")
    assert axis()[0] == 0 and axis()[1] > 8.9e6

    with tab.expect_download() as saved:
        tab.button("CSV of points").click()
    rows = csv.DictReader(saved.value.path().read_text().splitlines())
    assert [int(row["run"]) for row in rows] == stepped

    place = "({chart}) => (({x, y}) => ({x, y}))(chart.getDatasetMeta(0).data[7])"
    tab.locator("canvas").click(position=tab.locator("ks-chart").evaluate(place))
    expect(tab.page).to_have_url(re.compile(f"#/runs/{stepped[7]}$"))

    tab.open("#/trends?where=host=h0").locator(".trends-card a").click()
    expect(tab.panel("Changes")).to_contain_text("No lasting change found")
    assert axis()[0] < 0.91e6 and axis()[1] > 1.09e6


def test_too_few_points_never_read_as_no_change(visit, cpu, stepped):
    tab = visit(cpu, "#/trends?where=workload=young")
    for _ in ("in the overview", "by itself"):
        expect(tab.main).to_contain_text("too few points to tell")
        expect(tab.main).to_contain_text("1 run left out: 1 without latency")
        expect(tab.main).not_to_contain_text("change found")
        if "run" not in tab.query:
            tab.locator(".trends-card a").click()
            expect(tab.panel("Points")).to_be_visible()
    tab.open("#/trends?where=workload=young&changed=regression")
    expect(tab.locator(".state-title")).to_have_text("Too few points to tell")
    tab.open("#/trends?where=workload=flat&changed=regression")
    expect(tab.locator(".state-title")).to_have_text("No regression found")


def test_a_refused_setting_can_be_corrected_in_the_form(visit, cpu, stepped):
    tab = visit(cpu, f"#/trends?run={stepped[0]}").allow(400)
    tab.get_by_label("Points by").fill("commit")
    tab.get_by_label("Least change, %").fill("much")
    tab.button("Show").click()
    expect(tab.get_by_role("alert")).to_contain_text("threshold")
    tab.get_by_label("Least change, %").fill("")
    tab.button("Show").click()
    expect(tab.panel("Changes")).to_contain_text(f"at c{STEP}")
    assert tab.query == {"run": str(stepped[0]), "by": "commit"}


def test_a_layer_tells_when_and_where_it_switched(visit, cpu, stepped):
    tab = visit(cpu, "#/trends?tab=tactics")
    tab.get_by_role("link", name="conv1").click()
    switches = tab.panel("Switches of conv1")
    expect(switches).to_contain_text(f"from winograd (20 runs)to {MARKUP} (16 runs)")
    tab.assert_shows_as_text()
    tab.assert_usable()
    switches.get_by_role("link", name="Compare").click()
    assert tab.settle().query == {"base": str(stepped[STEP - 1]), "test": str(stepped[STEP])}


def test_a_baseline_is_offered_only_beside_its_own_series(visit, cpu, stepped):
    tab = visit(cpu, "#/trends?tab=baselines")
    expect(tab.main).to_contain_text("No baselines yet")
    for name, selector in (("release", "commit=c5"), ("other", "workload=flat")):
        send(cpu, "POST", "/baselines", {"name": name, "selector": selector})
    row = tab.reload().get_by_role("row").filter(has_text="@release")
    row.get_by_role("link", name="runs to choose").click()
    assert tab.settle().query == {"base": "@release"}
    beside = tab.open(f"#/trends?run={stepped[0]}").panel("Baselines")
    expect(beside.locator("tbody strong")).to_have_text(["@release"])
    beside.get_by_role("link", name="Compare the latest run").click()
    assert (tab.settle().query["base"], tab.query["test"]) == (str(stepped[5]), str(stepped[-1]))
