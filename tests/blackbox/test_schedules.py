"""Jobs that are submitted at set times."""

import json
from datetime import datetime, timedelta

import pytest

from boards import send
from contract import assert_refused
from jobs import instant
from rig import eventually
from schedules import RARE, RECIPE_JOB, add, change, fire, firings, make_due, recipe_file

COMMAND = {
    "workload": "command",
    "params": {"command": "/bin/true"},
    "min_rounds": 3,
    "max_rounds": 3,
}


def show(daemon, schedule):
    return daemon.get(f"/schedules/{schedule}")


def run_now(daemon, schedule, token=None):
    return send(daemon, "POST", f"/schedules/{schedule}/run", token=token)


def date(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def test_a_firing_submits_the_job_with_a_label(shared_lab, cpu):
    job = instant(labels={"team": "a"})
    schedule = add(cpu, "nightly", job)
    times = show(cpu, schedule)["next"]
    assert [time[4:16] for time in times] == ["-02-29T03:17"] * 5
    firing = fire(shared_lab, cpu, schedule)
    assert (firing["outcome"], firing["reason"], firing["missed"]) == ("submitted", None, 0)
    (run,) = cpu.runs(cpu.wait(firing["job"]))
    assert run["labels"] == {"team": "a", "schedule": "nightly"}
    shown = show(cpu, schedule)
    assert [each["id"] for each in cpu.items("/runs", where=shown["selector"])] == [run["id"]]
    assert (shown["state"], shown["failure"], shown["job"]) == ("active", None, job)
    assert (shown["next"], shown["last_job"]) == (times, firing["job"])
    assert firings(cpu, schedule)[0]["job_state"] == "succeeded"
    assert cpu.items("/schedules", name="nightly") == [shown]

    assert send(cpu, "DELETE", f"/schedules/{schedule}").json()["removed"]
    assert_refused(cpu.ask(f"/schedules/{schedule}/firings"), 404, "no schedule")
    assert cpu.job(firing["job"])["runs"] == [run["id"]]


def test_what_was_missed_fires_once_and_the_daemon_wakes_by_itself(lab):
    daemon = lab.start()
    missed, soon = add(daemon, "missed", cron="17 3 1 1 *"), add(daemon, "soon")
    daemon.stop()
    lab.sql(f"UPDATE schedules SET due_at = 0 WHERE id = {missed}")
    lab.sql(f"UPDATE schedules SET due_at = updated_at + 1500000000 WHERE id = {soon}")
    daemon = lab.start()
    (late,) = eventually(lambda: firings(daemon, soon), "its time has come")
    assert late["at"] >= late["due_at"]
    (firing,) = firings(daemon, missed)
    following = date(show(daemon, missed)["next"][0])
    assert (firing["due_at"][:10], firing["missed"]) == ("1970-01-01", following.year - 1970)
    assert timedelta(0) < following - date(firing["at"]) <= timedelta(days=366)
    assert len(daemon.items("/jobs")) == 2


def test_firings_are_skipped_while_the_job_goes_on(lab, gate):
    daemon = lab.start()
    schedule = add(daemon, "slow")
    job = fire(lab, daemon, schedule)["job"]
    assert_refused(run_now(daemon, schedule), 409, f"last job, {job}, is still")
    for state in ("active", "active", "failing", "failing"):
        firing = fire(lab, daemon, schedule)
        assert (firing["outcome"], firing["job"]) == ("skipped", job)
        assert show(daemon, schedule)["state"] == state
    failure = show(daemon, schedule)["failure"]
    assert (failure["kind"], failure["job"]) == ("skipped", job)
    assert failure["since"] == firings(daemon, schedule)[1]["at"]
    assert "4 firings in a row" in failure["reason"]
    gate.open()
    daemon.wait(job)
    assert show(daemon, schedule)["failure"] is None
    assert fire(lab, daemon, schedule)["outcome"] == "submitted"


def test_it_fails_from_the_first_trouble_until_a_job_succeeds(lab):
    broken = lab.folder / "broken"
    broken.touch()
    recipes = recipe_file(lab.folder, f"test ! -e {broken} && echo 5")
    daemon = lab.start("--recipes", recipes)
    schedule = add(daemon, "flaky", RECIPE_JOB)
    first = daemon.wait(fire(lab, daemon, schedule)["job"])
    second = daemon.wait(fire(lab, daemon, schedule)["job"])
    assert show(daemon, schedule)["failure"] == {
        "kind": "job_failed",
        "job": second["id"],
        "reason": f"job {second['id']} failed: {second['error']}",
        "since": first["finished_at"],
    }

    daemon.stop()
    daemon = lab.start()
    firing = fire(lab, daemon, schedule)
    assert (firing["outcome"], firing["job"]) == ("refused", None)
    assert "recipe" in firing["reason"]
    failure = {"kind": "refused", "job": None, "reason": firing["reason"]}
    assert show(daemon, schedule)["failure"] == {**failure, "since": first["finished_at"]}

    daemon.stop()
    broken.unlink()
    daemon = lab.start("--recipes", recipes)
    assert daemon.wait(run_now(daemon, schedule).json()["id"])["state"] == "succeeded"
    assert show(daemon, schedule)["state"] == "active"
    assert firings(daemon, schedule)[-1]["due_at"] is None


def test_a_full_queue_refuses_a_firing(lab, gate):
    daemon = lab.start("--max-queued", 1)
    schedule = add(daemon, "crowded")
    daemon.submit(instant())
    gate.wait_until_held()
    daemon.submit(instant())
    assert_refused(run_now(daemon, schedule), 503, "limit of 1")
    firing = fire(lab, daemon, schedule)
    assert firing["outcome"] == "refused"
    assert "limit of 1" in firing["reason"]


def test_a_pause_drops_what_is_due(shared_lab, cpu):
    schedule = add(cpu, "resting")
    times = show(cpu, schedule)["next"]
    paused = change(cpu, schedule, paused=True).json()
    assert (paused["state"], paused["next"]) == ("paused", [])
    assert change(cpu, schedule, cron="0 0 29 2 *").json()["next"] == []
    assert cpu.wait(run_now(cpu, schedule).json()["id"])["state"] == "succeeded"
    assert show(cpu, schedule)["paused"]
    assert change(cpu, schedule, paused=False, cron=RARE).json()["next"] == times
    # An edit of anything but its times keeps a firing that is due.
    make_due(shared_lab, schedule)
    change(cpu, schedule, job=instant(priority=3))
    (firing,) = eventually(lambda: firings(cpu, schedule)[1:], "it has fired")
    assert cpu.job(firing["job"])["spec"]["priority"] == 3


def test_only_the_latest_firings_are_kept(shared_lab, cpu):
    schedule = add(cpu, "old")
    rows = ",".join(f"({schedule}, {at}, {at}, 'skipped')" for at in range(200))
    shared_lab.sql(f"INSERT INTO firings (schedule, at, missed, outcome) VALUES {rows}")
    job = run_now(cpu, schedule).json()["id"]
    kept = firings(cpu, schedule)
    assert (len(kept), kept[0]["missed"], kept[-1]["job"]) == (200, 1, job)


@pytest.mark.parametrize(
    ("fields", "status", "field", "words"),
    [
        ({"name": "two words"}, 400, "name", "letters, digits"),
        ({"cron": "0 0 30 2 *"}, 400, "cron", "never fires"),
        ({"job": instant(threshhold=1)}, 400, "job.threshhold", "threshold"),
        ({"job": instant(labels={"schedule": "y"})}, 400, "job.labels.schedule", "leave it out"),
        ({"job": instant(labels=[])}, 400, "job.labels", "labels"),
        ({"job": {}}, 400, "job.workload", "workload"),
        ({"job": COMMAND}, 403, "job.workload", "exec scope"),
    ],
)
def test_mistakes_are_refused_when_it_is_saved(cpu, fields, status, field, words):
    reply = send(cpu, "POST", "/schedules", {"name": "x", "cron": RARE, "job": instant(), **fields})
    assert_refused(reply, status, words)
    assert reply.json()["field"] == field
    assert cpu.items("/schedules", name="x") == []


def test_names_and_their_number_are_limited(lab):
    daemon = lab.start()
    add(daemon, "taken")
    body = {"name": "taken", "cron": RARE, "job": instant()}
    assert_refused(send(daemon, "POST", "/schedules", body), 409, "already called")
    rows = ",".join(f"('s{n}', '@daily', '{{}}', 1, 0, 0)" for n in range(999))
    columns = "name, cron, job, revision, created_at, updated_at"
    lab.sql(f"INSERT INTO schedules ({columns}) VALUES {rows}")
    assert_refused(send(daemon, "POST", "/schedules", {**body, "name": "more"}), 409, "1000")


def test_an_expression_can_be_tried_out(cpu):
    times = cpu.get("/cron", cron="30 2 * * mon", after="2026-03-01", count=2)["next"]
    assert [time[:16] for time in times] == ["2026-03-02T02:30", "2026-03-09T02:30"]
    assert len(cpu.get("/cron", cron="@daily")["next"]) == 5
    assert_refused(cpu.ask("/cron", cron="@daily", after="soon"), 400, "after must be a date")
    assert_refused(cpu.ask("/cron", cron="* * *"), 400, "five fields", "UTC")


def test_it_has_its_owners_rights_and_gives_them_to_nobody(lab):
    daemon = lab.start("--allow-commands")
    ownerless = add(daemon, "from-before-tokens")
    admin, owner, other, reader = map(lab.token, ["admin", "submit,exec", "submit", "read"])
    daemon.token = admin["token"]
    assert "saved without a token" in fire(lab, daemon, ownerless)["reason"]
    assert change(daemon, ownerless, adopt=True).json()["owner"] == admin["id"]
    assert fire(lab, daemon, ownerless)["outcome"] == "submitted"

    schedule = add(daemon, "command", COMMAND, owner)
    for token in (other, reader):
        assert_refused(change(daemon, schedule, token, paused=True), 403)
        assert_refused(run_now(daemon, schedule, token), 403)
        assert_refused(send(daemon, "DELETE", f"/schedules/{schedule}", token=token), 403)
    # An admin has no exec, and so can stop the command but neither change nor start it.
    rewritten = {**COMMAND, "params": {"command": "/bin/false"}}
    for edit in ({"job": rewritten}, {"cron": "* * * * *"}, {"adopt": True}):
        assert_refused(change(daemon, schedule, **edit), 403, "exec scope")
    assert_refused(run_now(daemon, schedule), 403, "exec scope")
    assert change(daemon, schedule, paused=True).json()["owner"] == owner["id"]
    assert_refused(change(daemon, schedule, paused=False), 403, "exec scope")
    assert change(daemon, schedule, owner, paused=False).status == 200
    job = fire(lab, daemon, schedule)["job"]
    assert daemon.job(job)["owner"] == owner["id"]
    daemon.wait(job)

    assert lab.command("token", "revoke", owner["id"], "--data", lab.data).returncode == 0
    firing = fire(lab, daemon, schedule)
    assert (firing["outcome"], firing["job"]) == ("refused", None)
    assert f"token {owner['id']}, which owns the schedule, was revoked" in firing["reason"]
    assert change(daemon, schedule, job=instant()).json()["owner"] == admin["id"]
    assert daemon.job(fire(lab, daemon, schedule)["job"])["owner"] == admin["id"]


def test_the_client(lab):
    daemon = lab.start()

    def client(*args, status=0):
        result = lab.client(daemon, "schedule", *args)
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    job = ["gemm", "m=64", "n=64", "k=64", "sparsity=2:4", "--label", "note=\x1b[2J"]
    assert "no schedule yet" in client("show", "nightly", status=2)
    assert "needs --cron" in client("add", "nightly", *job, status=2)
    assert "-02-29" in client("add", "nightly", "--cron", RARE, *job, "--sweep", "batch=1,2")
    assert len(daemon.wait(int(client("run", "nightly")))["runs"]) == 2
    shown = client("show", "nightly")
    assert all(word in shown for word in ("UTC", RARE, "submitted", "succeeded", '"batch"'))
    assert "\x1b" not in shown
    assert "paused" in client("pause", "nightly")
    assert "paused" in client("list")
    assert "whole job" in client("edit", "nightly", "--sweep", "m=1,2", status=2)
    assert "needs --cron, a job" in client("edit", "nightly", status=2)
    client("edit", "nightly", "--cron", "0 0 29 2 *", *job)
    client("adopt", "nightly")
    edited = json.loads(client("resume", "nightly", "--json"))
    assert (edited["cron"], edited["state"]) == ("0 0 29 2 *", "active")
    assert "sweep" not in edited["job"]
    assert 'did you mean "nightly"' in client("delete", "nighty", status=2)
    assert client("delete", "nightly") == ""
    assert json.loads(client("list", "--json"))["items"] == []
