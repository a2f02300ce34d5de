"""What raises an alert and what ends it, and acknowledging."""

import json
import random

import pytest

from alerting import EAGER, checked, nights, states
from contract import assert_refused
from harness import API
from jobs import instant
from rig import eventually
from runfiles import file_of, stored

NEW_DRIVER = {"environment": {"driver": "580.1"}}
OPEN, OVER = ("regression", "open"), ("regression", "resolved")


@pytest.fixture
def daemon(lab):
    return lab.start(*EAGER)


def send(daemon, method, path, **body):
    return daemon.request(method, API + path, json.dumps(body).encode())


def test_a_regression_is_raised_once_and_resolved_when_the_series_comes_back(lab, daemon):
    assert checked(lab, daemon, *nights(0, 40)) == []
    for night in range(40, 52):
        alerts = checked(lab, daemon, *nights(night, 1, 1.1, **NEW_DRIVER))
        assert night > 40 or alerts == []
    (alert,) = alerts
    assert (alert["kind"], alert["state"], alert["host"]) == (*OPEN, "node0")
    change = alert["evidence"]["change"]
    assert change["after"]["at"].startswith("2026-02-10")
    assert change["percent"]["value"] == pytest.approx(10, abs=1)
    assert "570.1" in alert["message"] and "580.1" in alert["message"]
    assert daemon.request("GET", change["compare"]).json()["summary"]["verdict"] == "slower"

    daemon.stop()
    daemon = lab.start(*EAGER)
    assert checked(lab, daemon, *nights(52, 1, 1.1, **NEW_DRIVER)) == [alert]
    assert states(checked(lab, daemon, *nights(53, 20))) == [OVER]
    assert states(checked(lab, daemon, *nights(73, 12, 1.1))) == [OVER, OPEN]


def test_a_second_step_is_another_alert_and_a_partial_recovery_ends_only_that(lab, daemon):
    assert states(checked(lab, daemon, *nights(0, 40), *nights(40, 15, 1.1))) == [OPEN]
    assert states(checked(lab, daemon, *nights(55, 15, 1.3))) == [OPEN, OPEN]
    assert states(checked(lab, daemon, *nights(70, 15, 1.1))) == [OPEN, OVER]


def test_a_step_that_was_undone_is_not_held_against_a_later_one(lab, daemon):
    runs = [*nights(0, 40), *nights(40, 9, 1.2), *nights(49, 9), *nights(58, 9, 1.2)]
    (alert,) = checked(lab, daemon, *runs)
    assert alert["evidence"]["change"]["after"]["index"] == 58


def test_a_change_that_was_withdrawn_and_is_found_again_is_raised_again(lab, daemon):
    main = {"labels": {"commit": "main"}}
    assert states(checked(lab, daemon, *nights(0, 40, **main), *nights(40, 12, 1.2))) == [OPEN]
    assert send(daemon, "PATCH", "/alerting", where="commit=main").status == 200
    assert states(checked(lab, daemon, *nights(52, 1, 1.2, **main))) == [OVER]
    assert send(daemon, "PATCH", "/alerting", where="").status == 200
    assert states(checked(lab, daemon, *nights(53, 1, 1.2))) == [OVER, OPEN]


def test_a_slow_drift_is_raised_though_its_middle_is_long_past(lab, daemon):
    runs = [run for night in range(120) for run in nights(night, 1, 1 + night / 2000)]
    (alert,) = checked(lab, daemon, *runs)
    assert alert["evidence"]["change"]["gradual"]


def test_a_regression_ends_when_its_runs_turn_out_to_be_two_experiments(lab, daemon):
    def of(net, *when):
        return nights(*when, labels={"net": net})

    assert states(checked(lab, daemon, *of("small", 0, 30), *of("large", 30, 12, 2))) == [OPEN]
    turns = [run for at in (42, 44) for run in [*of("small", at, 1), *of("large", at + 1, 1, 2)]]
    assert states(checked(lab, daemon, *turns)) == [OVER]


@pytest.mark.parametrize("params", [{}, {"net": "small"}])
def test_a_regression_among_imports_of_unstated_work_says_so(lab, daemon, params):
    def of(name, *when):
        return nights(*when, source="import", params=params, files=name)

    (alert,) = checked(lab, daemon, *of("a.json", 0, 30), *of("b.json", 30, 12, 2))
    assert ("may be of different work" in alert["message"]) == (not params)


def test_an_alert_names_its_series_alike_in_any_store(lab, daemon, cpu):
    runs = [*nights(0, 30, workload="alike"), *nights(30, 12, 1.1, workload="alike")]
    stored(cpu, file_of(*nights(0, 1, gpu=7), *runs))
    (alert,) = checked(lab, daemon, *runs)
    assert [each["id"] for each in cpu.items("/series", where="workload=alike")] == [
        alert["subject"]
    ]


@pytest.mark.parametrize(
    "later",
    [
        [*nights(40, 12, 0.8)],
        [*nights(40, 1, 1.2), *nights(41, 11)],
        [*nights(40, 40, 1.2)],
        [*nights(40, 12, 1.2), *nights(52, 12)],
        [*nights(40, 12, 1.2, device_shared=True)],
    ],
    ids=["improvement", "spike", "long ago", "already over", "shared GPU"],
)
def test_what_is_no_news_raises_nothing(lab, daemon, later):
    assert checked(lab, daemon, *nights(0, 40), *later) == []


def test_only_watched_runs_count_towards_regressions(lab, daemon):
    assert lab.client(daemon, "alerts", "watch").stdout == "Watching every run\n"
    assert lab.client(daemon, "alerts", "watch", "branch=main").stdout == "Watching branch=main\n"
    main, other = {"labels": {"branch": "main"}}, {"labels": {"branch": "trial"}}
    assert checked(lab, daemon, *nights(0, 40, **main), *nights(40, 12, 1.2, **other)) == []
    assert states(checked(lab, daemon, *nights(52, 12, 1.1, **main))) == [OPEN]
    for never in ("7", "@release", "until=2026-01-01"):
        assert_refused(send(daemon, "PATCH", "/alerting", where=never), 400, "later runs")
    assert_refused(send(daemon, "PATCH", "/alerting", where="branch"), 400, "key=value")
    assert daemon.get("/alerting")["where"] == "branch=main"


def test_a_slow_gpu_is_raised_once_and_resolved_when_it_is_repaired(lab, daemon):
    def sweep(first, slower):
        return [run for gpu in range(12) for run in nights(first, 5, 1 if gpu else slower, gpu)]

    (alert,) = checked(lab, daemon, *sweep(0, 1.2))
    assert (alert["kind"], alert["subject"], alert["host"]) == ("outlier", "GPU-0", "node0")
    assert (alert["evidence"]["slow"], alert["link"]) == (["compute"], "#/fleet?gpu=GPU-0")
    assert checked(lab, daemon, *sweep(5, 1.2)) == [alert]
    assert states(checked(lab, daemon, *sweep(10, 1))) == [("outlier", "resolved")]


def test_a_slow_link_is_not_cleared_by_sound_arithmetic(lab, daemon):
    def copies(first, slower, direction):
        params = {"bytes": 1 << 28, "host_memory": "pinned", "direction": direction}
        for gpu in range(8):
            factor = 1 if gpu else slower
            yield from nights(first, 5, 3 * factor, gpu, workload="bandwidth", params=params)

    (alert,) = checked(lab, daemon, *copies(0, 1.5, "host_to_device"))
    assert alert["evidence"]["slow"] == ["link"]
    assert checked(lab, daemon, *(run for gpu in range(8) for run in nights(30, 5, 1, gpu))) == [
        alert
    ]
    assert states(checked(lab, daemon, *copies(35, 1, "device_to_host"))) == [
        ("outlier", "resolved")
    ]


def test_a_gpu_with_an_endless_uuid_holds_up_no_alert(lab, daemon):
    endless = nights(0, 5, 1.5, 8, device_uuid=random.Random(1).randbytes(4000).hex())
    runs = [run for gpu in range(12) for run in nights(0, 5, 1 if gpu else 1.5, gpu)]
    assert [alert["subject"] for alert in checked(lab, daemon, *endless, *runs)] == ["GPU-0"]


def test_a_failing_schedule_is_raised_and_resolved_by_pausing_it(daemon):
    job = instant(timeout_s=0.001)
    made = send(daemon, "POST", "/schedules", name="nightly", cron="@yearly", job=job).json()
    for _ in range(2):
        firing = daemon.request("POST", f"{API}/schedules/{made['id']}/run").json()
        assert daemon.wait(firing["id"])["state"] == "failed"
    (alert,) = eventually(lambda: daemon.items("/alerts"), "there is an alert")
    assert (alert["kind"], alert["subject"]) == ("failing_schedule", "nightly")
    assert "time limit" in alert["message"]
    assert send(daemon, "PATCH", f"/schedules/{made['id']}", paused=True).status == 200
    eventually(lambda: daemon.items("/alerts", state="resolved"), "it is resolved")
    assert len(daemon.items("/alerts")) == 1


def test_acknowledging_one_or_many(lab, daemon):
    runs = [run for gpu in range(4) for run in [*nights(0, 30, 1, gpu), *nights(30, 12, 1.1, gpu)]]
    first, second, third, fourth = (alert["id"] for alert in checked(lab, daemon, *runs))
    reader, writer = lab.token("read"), lab.token("read,submit")
    daemon.token = reader["token"]
    assert_refused(send(daemon, "POST", f"/alerts/{first}/acknowledge"), 403, "submit")
    daemon.token = writer["token"]
    assert_refused(send(daemon, "PATCH", "/alerting", where=""), 403, "admin")
    assert_refused(send(daemon, "POST", "/alerts/99/acknowledge"), 404, "no alert 99")
    assert_refused(send(daemon, "POST", "/alerts/acknowledge"), 400, "up_to")
    seen = send(daemon, "POST", f"/alerts/{first}/acknowledge", note="it's <known>").json()
    assert (seen["state"], seen["note"]) == ("acknowledged", "it's <known>")
    assert seen["acknowledged_by"] == writer["id"]
    assert send(daemon, "POST", f"/alerts/{first}/acknowledge", note="again").json() == seen
    many = {"up_to": third, "kind": "outlier"}
    assert send(daemon, "POST", "/alerts/acknowledge", **many).json() == {"acknowledged": 0}
    assert send(daemon, "POST", "/alerts/acknowledge", up_to=third).json() == {"acknowledged": 2}
    assert [alert["id"] for alert in daemon.items("/alerts", state="open")] == [fourth]
    assert daemon.get("/alerting")["open"]["regression"] == 1
    page = daemon.get("/alerts", state="unresolved", limit=2)
    rest = daemon.get("/alerts", limit=2, cursor=page["next"])
    assert [each["id"] for each in page["items"] + rest["items"]] == [fourth, third, second, first]

    def client(*words):
        return lab.client(daemon, "alerts", *words, env={"KERNSCOPE_TOKEN": writer["token"]})

    assert client().stdout.count("Latency rose") == 4
    assert "it's <known>" in client("show", first).stdout
    for count in (1, 0):
        assert json.loads(client("ack", "all", "--json").stdout) == {"acknowledged": count}
    assert [client(*wrong).returncode for wrong in (["ack"], ["akc", 1], ["list", 1])] == [2] * 3
