"""The list of runs: filtering, sorting, paging, ticking and labelling."""

import pytest
from playwright.sync_api import expect

from boards import send
from runfiles import file_of, head, stored
from tabs import MARKUP

ODD = "a,b=c\\"


def gemm(m, precision):
    return head(
        workload="gemm",
        device="Big GPU",
        params={"m": m, "n": 512, "precision": precision},
        latency_ns={"median": m * (1000 if precision == "fp32" else 400)},
    )


def fill_store(daemon):
    """Runs 1 to 60 are a sweep. Run 62 was measured before all the others."""
    runs = [gemm(m, precision) for m in range(1, 31) for precision in ("fp32", "fp16")]
    runs += [
        head(workload="nsys", files="late.sqlite", kernel_ns=9_000_000, labels={"tag": ODD}),
        head(
            workload="pytorch",
            files=MARKUP,
            measured_at="2020-01-01T00:00:00Z",
            kernel_ns=15_000_000,
            outside_ns=9_000_000,
            iterations=3,
            labels={"__proto__": MARKUP, "step": 7},
            environment={"driver": "580.65"},
        ),
        head(workload="conv", status="unsupported", reason="no fp8", params={"precision": "fp8"}),
    ]
    stored(daemon, file_of(*runs))
    return daemon


@pytest.fixture(scope="module")
def daemon(cpu):
    return fill_store(cpu)


def expect_runs(tab, *ids):
    expect(tab.locator("tbody td:nth-child(2)")).to_have_text([str(each) for each in ids])
    tab.settle()


def tick(tab, run):
    return tab.get_by_role("checkbox", name=f"Tick run {run}", exact=True)


def row(tab, run):
    return tab.get_by_role("row").filter(has=tick(tab, run))


def link(tab, name):
    return tab.get_by_role("link", name=name, exact=True).first


def filter_field(tab):
    return tab.get_by_role("combobox", name="Filter")


def filter_by(tab, selector):
    filter_field(tab).fill(selector)
    filter_field(tab).press("Enter")


def test_rows_tell_runs_apart(daemon, visit):
    tab = visit(daemon, "#/runs")
    expect(row(tab, 60).locator(".chip")).to_have_text(["m=30", "precision=fp16"])
    expect(row(tab, 60)).to_contain_text("12.0 µs")
    expect(row(tab, 61)).to_contain_text("9.00 ms kernel time, whole capture")
    expect(row(tab, 62).locator("td.number").nth(1)).to_have_text("2.00 ms kernel time")
    expect(row(tab, 63)).to_contain_text("unsupported")
    tab.assert_shows_as_text()
    tab.assert_usable()


def test_chips_facets_and_search_filter_and_back_undoes_it(daemon, visit):
    tab = visit(daemon, "#/runs")
    row(tab, 60).get_by_role("link", name="m=30").click()
    expect_runs(tab, 60, 59)
    link(tab, "precision=fp32, 1 run").click()
    expect_runs(tab, 59)
    expect(link(tab, "Lay out as a table")).to_have_attribute(
        "href", "#/tables?where=m=30,precision=fp32"
    )
    link(tab, "Remove m=30").click()
    expect(tab.main.get_by_role("status")).to_have_text("30 runs")
    tab.get_by_role("searchbox").press_sequentially("big 29", delay=60)
    expect_runs(tab, 57)
    assert tab.query == {"where": "precision=fp32", "search": "big 29"}
    expect_runs(tab.reload(), 57)
    expect(tab.back().main.get_by_role("status")).to_have_text("30 runs")
    row(tab.open("#/runs"), 61).get_by_role("link", name=f"tag={ODD}").click()
    expect_runs(tab, 61)


def test_sorting_and_paging_are_in_the_address(daemon, visit):
    tab = visit(daemon, "#/runs")
    tab.get_by_label("Sort", exact=True).select_option("key.m")
    expect_runs(tab, *range(1, 51))
    link(tab, "Next page").click()
    expect_runs(tab, *range(51, 64))
    expect(tab.reload().main.get_by_role("status")).to_have_text("51\u201363 of 63")
    link(tab, "Previous page").click()
    expect_runs(tab, *range(1, 51))
    tab.button("Latency").click()
    expect(tab.locator("tbody tr").first).to_contain_text("30.0 µs")
    expect(tab.button("Latency")).to_be_focused()
    assert tab.query == {"sort": "-latency"}


def test_two_ticks_compare_with_the_older_as_base(daemon, visit):
    tab = visit(daemon, "#/runs")
    compare = tab.get_by_role("group", name="Ticked runs").get_by_role("link", name="Compare")
    tick(tab, 62).check()
    link(tab, "Next page").click()
    expect_runs(tab, *range(13, 0, -1))
    tick(tab, 2).check()
    expect(compare).to_have_attribute("href", "#/compare?base=62&test=2")
    expect(row(tab, 2).locator("td").first).to_have_text("test")
    tab.button("Swap base and test").press("Enter")
    expect(tab.button("Swap base and test")).to_be_focused()
    filter_by(tab, "m=1")
    expect_runs(tab, 2, 1)
    expect(tick(tab.reload(), 2)).to_be_checked()
    expect(compare).to_have_attribute("href", "#/compare?base=2&test=62")
    tab.assert_shows_as_text()
    tab.assert_usable()
    tick(tab, 2).press("Enter")
    assert tab.query == {"base": "2", "test": "62"}


def test_the_filter_suggests_keys_and_then_values(daemon, visit):
    tab = visit(daemon, "#/runs")
    field, options = filter_field(tab), tab.get_by_role("listbox").get_by_role("option")
    field.fill("m=3,prec")
    expect(options).to_have_text(["precision fp16, fp32"])
    field.press("ArrowDown")
    field.press("Enter")
    expect(options).to_have_text(["fp16 1 run", "fp32 1 run"])
    field.press("ArrowUp")
    tab.assert_usable()
    field.press("Enter")
    expect_runs(tab, 5)
    expect(field).to_be_focused()

    field.fill("tag=b")
    options.click()
    expect(field).to_have_value("tag=a\\,b\\=c\\\\")
    expect_runs(tab, 61)

    field.fill("work,m=3")
    field.evaluate("(input) => input.setSelectionRange(4, 4)")
    field.press("ArrowDown")
    expect(options).to_have_text(["workload gemm"])
    field.press("Escape")
    expect(field).to_have_attribute("aria-expanded", "false")
    expect(field).to_have_value("work,m=3")


def test_a_side_of_a_comparison_suggests_runs(daemon, visit):
    tab = visit(daemon, "#/compare")
    base = tab.get_by_role("combobox", name="Base")
    base.fill("late.sq")
    tab.get_by_role("option", name="Run 61 late.sqlite").click()
    expect(base).to_have_value("61")


def test_a_filter_that_finds_nothing_says_why(daemon, visit):
    tab = visit(daemon, "#/runs?where=precison=fp16,m=2")
    expect(tab.main).to_contain_text("No run has the key “precison”. Did you mean precision?")
    tab.assert_usable()
    link(tab, "precision").click()
    expect_runs(tab, 4)
    for selector, words in {
        "driver=580": "Did you mean env.driver?",
        "precision=FP16": "No run has “FP16” as its precision. There is fp16,",
        "m=2,workload=conv": "none has them all",
        "999": "There is no run 999",
        "gemm": "Write “gemm” as key=value",
    }.items():
        filter_by(tab, selector)
        expect(tab.main).to_contain_text(words)


def test_a_mangled_address_gives_a_message(daemon, visit):
    tab = visit(daemon, "#/runs?ticked=x,999,60").allow(400)
    expect(tab.main).to_contain_text("1 ticked")
    expect(tab.open("#/runs?sort=latncy").main).to_contain_text('did you mean "latency"')
    expect(tab.open("#/runs?cursor=1").main).to_contain_text("The list ends before this page")
    tab.open("#/runs?where=since=soon")
    expect(filter_field(tab)).to_have_accessible_description(
        'since must be a date such as 2026-03-01 or 2026-03-01T12:00:00Z, not "soon".'
    )


def test_a_baseline_stays_in_the_filter(daemon, visit):
    send(daemon, "POST", "/baselines", {"name": "v1", "selector": "m=30"})
    tab = visit(daemon, "#/runs")
    filter_field(tab).fill("@v1")
    filter_field(tab).press("Enter")
    expect_runs(tab, 60, 59)
    link(tab, "precision=fp32, 1 run").click()
    expect_runs(tab, 59)
    assert tab.query == {"where": "@v1,precision=fp32"}
    link(tab, "Remove @v1").click()
    expect(filter_field(tab)).to_have_value("precision=fp32")


def test_ticked_runs_are_labelled(lab, visit):
    daemon = fill_store(lab.start())
    tab = visit(daemon, "#/runs").allow(400)
    tick(tab, 62).check()
    tick(tab, 60).click(modifiers=["Shift"])
    tab.button("Label").click()
    dialog = tab.get_by_role("dialog", name="Labels of 3 runs")
    tab.button("Remove tag").click()
    dialog.get_by_label("Key").last.fill("device")
    tab.button("Save").click()
    expect(dialog).to_contain_text("Give it a value")
    dialog.get_by_label("Value", exact=True).fill("r1")
    tab.button("Save").click()
    expect(dialog).to_contain_text("selectors already use that key", ignore_case=True)
    tab.assert_usable()
    dialog.get_by_label("Key").last.fill("constructor")
    tab.keyboard.press("Enter")
    expect(row(tab, 60)).to_contain_text("constructor=r1")
    assert [daemon.get(f"/runs/{run}")["labels"] for run in (59, 60, 61, 62)] == [
        {},
        {"constructor": "r1"},
        {"constructor": "r1"},
        {"constructor": "r1", "__proto__": MARKUP, "step": 7},
    ]

    reader = visit(daemon, "#/runs?ticked=60", token=lab.token("read")["token"])
    expect(reader.button("Label")).to_be_disabled()


def test_labelling_that_stops_part_way_says_how_far_it_came(lab, visit):
    daemon = lab.start()
    full = {f"key{n}": n for n in range(32)}
    stored(daemon, file_of(head(), head(labels=full), head(device_shared=True)))
    tab = visit(daemon, "#/runs?ticked=1,2,3").allow(400)
    expect(row(tab, 3)).to_contain_text("shared GPU")
    tab.button("Label").click()
    for text, key in (("release", "Tab"), ("r1", "Enter")):
        tab.keyboard.type(text)
        tab.keyboard.press(key)
    extent = "It stopped at run 2, with 1 of 3 runs changed."
    expect(tab.get_by_role("dialog").get_by_role("alert")).to_contain_text(extent)
    tab.keyboard.press("Escape")
    expect(tab.locator(".toast")).to_contain_text(extent)
    expect(row(tab, 1)).to_contain_text("release=r1")
    labels = [daemon.get(f"/runs/{run}")["labels"] for run in (1, 2, 3)]
    assert labels == [{"release": "r1"}, full, {}]


def test_an_empty_store_points_to_the_first_steps(lab, visit):
    tab = visit(lab.start(), "#/runs")
    expect(tab.main.get_by_role("link")).to_have_text(["New job", "Import"])
    tab.assert_usable()


def test_the_list_waits_for_a_daemon_that_is_away(daemon, visit):
    tab = visit(daemon, "#/runs").allow(0)
    tab.context.set_offline(True)
    filter_by(tab, "m=2")
    expect(tab.main).to_contain_text("No connection")
    expect(filter_field(tab)).to_have_value("m=2")
    tab.context.set_offline(False)
    expect_runs(tab, 4, 3)
