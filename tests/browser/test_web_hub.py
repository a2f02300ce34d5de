"""The dashboard of a hub: many nodes, jobs with a target, and a database that goes away."""

import json

from playwright.sync_api import expect

from fleet import Fleet
from jobs import instant, quick
from postgres import Postgres
from tabs import MARKUP


def hub_of(fleet):
    return fleet.lab("hub").serve("--devices", "none")


def add_nodes(fleet, count):
    """Each with eight copies of the stand-in GPU of the host zombie."""
    ((real,),) = fleet.sql("SELECT id FROM devices WHERE kind = 'gpu'")
    fleet.sql(
        "INSERT INTO nodes (uuid, host, labels, heard_at) SELECT 'n' || n, 'node' || n,"
        " json_build_object('rack', (n / 20)::text)::text, ks_now() FROM generate_series(1, %s) n",
        count,
    )
    fleet.sql(
        "INSERT INTO devices (node, uuid, name, model, kind, position, listed, available,"
        " abilities, seen_at) SELECT nodes.id, 'GPU-' || md5(host || ' ' || g), 'gpu:' || g, model,"
        " 'gpu', g, 1, 1, abilities, ks_now() FROM nodes, generate_series(0, 7) g, devices"
        " WHERE host ~ '^node' AND devices.id = %s",
        real,
    )
    fleet.sql(
        "INSERT INTO device_details SELECT devices.id, replace(description, 'zombie', host)"
        " FROM devices, nodes, device_details WHERE nodes.id = node AND device = %s"
        " ON CONFLICT DO NOTHING",
        real,
    )


def test_a_thousand_devices_are_shown_by_host_and_a_node_is_drained_or_forgotten(fleet, visit):
    hub, lab = hub_of(fleet), fleet.lab("zombie")
    lab.kill(lab.start_gpu())
    add_nodes(fleet, 130)
    fleet.sql("UPDATE nodes SET silent_at = ks_now() WHERE host = 'zombie'")
    tab = visit(hub, "#/")
    devices = tab.panel("Devices")
    expect(tab.locator(".heading")).to_contain_text("131 hosts")
    expect(devices).to_contain_text("1,042 devices on 131 nodes: 1,040 idle, 2 unavailable")
    expect(devices.locator(".badge")).to_have_text(["silent"] + ["up"] * 7)
    tab.assert_usable()

    devices.get_by_role("link", name="See all nodes").click()
    expect(tab.main).to_contain_text("1 to 25 of 132")
    tab.get_by_label("Host, label or model").fill("rack=6 node13")
    expect(tab.locator("tbody tr")).to_contain_text(["8 × Stand-in GPU"])
    expect(tab.locator("tbody strong")).to_have_text(["node130"])
    tab.button("Drain node130").click()
    tab.get_by_label("Reason").fill(f"a&b {MARKUP}")
    tab.button("Drain the node").click()
    tab.assert_shows_as_text(f"Drained: a&b {MARKUP}")
    tab.open("#/nodes").assert_usable()
    tab.button("Resume node130").click()
    tab.button("Forget zombie").click()
    tab.button("Forget the node").click()
    expect(tab.get_by_label("States").get_by_role("link")).to_have_text(["All 131", "Up 131"])


def test_a_job_for_each_device_of_a_rack_shows_which_gave_nothing(fleet, visit):
    hub = hub_of(fleet)
    for name, rack in (("a", 1), ("b", 1), ("c", 2)):
        fleet.lab(name).start("--node-labels", f"rack={rack}")
    (b,) = hub.items("/nodes", host="b")
    assert hub.request("POST", f"/api/v1/nodes/{b['id']}/drain").status == 200
    tab = visit(hub, f"#/new?job={json.dumps(quick(wait_s=0.1))}")
    summary = tab.panel("Summary")
    tab.get_by_label("Add a label to the target").select_option("rack=2")
    expect(summary.locator("dd")).to_contain_text(["1 device", "c"])
    tab.get_by_label("Target", exact=True).fill("rack")
    expect(tab.get_by_label("Target", exact=True)).to_have_attribute("aria-invalid", "true")
    tab.get_by_label("Target", exact=True).fill("")
    for host in "ab":
        tab.get_by_label("Add a host to the target").select_option(f"host={host}")
    expect(tab.get_by_label("Target", exact=True)).to_have_value("host=a|b")
    tab.get_by_label("Run on").select_option("true")
    expect(summary).to_contain_text("each of 2 devices")
    tab.assert_usable()

    tab.button("Queue the job").click()
    expect(tab.main).to_contain_text("1 of 2 devices gave no complete result")
    expect(tab.panel("Devices").locator(".badge")).to_have_text(["succeeded", "missed"])
    expect(tab.panel("Result").get_by_role("table")).to_be_visible()
    tab.assert_usable()
    tab.get_by_role("link", name="Show the 1 missed").click()
    expect(tab.panel("Devices").locator("tbody tr")).to_have_count(1)
    expect(tab.panel("Devices").locator("tbody tr")).to_contain_text("b cpu")

    waiting = hub.submit(instant(target="host=d"))
    tab.open(f"#/jobs/{waiting}")
    expect(tab.locator(".note")).to_contain_text('unknown host "d"')


def test_an_outage_of_the_database_passes(build, tmp_path, visit):
    with Postgres() as server, Fleet(build, tmp_path, server) as fleet:
        tab = visit(hub_of(fleet), "#/nodes").allow(0, 503)
        away = tab.get_by_text("The daemon cannot reach its database, so this page")
        server.stop()
        tab.get_by_role("link", name="Schedules").click()
        expect(away).to_be_visible()
        expect(tab.get_by_role("alert")).to_contain_text("The database is away")
        server.start()
        expect(away).to_be_hidden()
        expect(tab.main).to_contain_text("No schedules yet")
