"""Schedules and baselines among several daemons on one database."""

import json
from concurrent.futures import ThreadPoolExecutor

from boards import add_run, send
from jobs import instant
from rig import eventually
from schedules import MINUTE_NS, RECIPE_JOB, add, fire, firings, make_due, recipe_file, wake


def test_daemons_that_wake_together_fire_each_schedule_once(fleet):
    with ThreadPoolExecutor() as pool:
        daemons = list(pool.map(lambda lab: lab.start(), [fleet.lab(name) for name in "abcd"]))
    count = 20
    for number in range(count):
        add(daemons[number % len(daemons)], f"s{number}")
    # Nobody claims one that was declined, so for those the row's lock alone must do.
    declined = "CASE WHEN id = id / 2 * 2 THEN updated_at END"
    fleet.sql(f"UPDATE schedules SET due_at = updated_at, declined_at = {declined}")
    wake(daemons[0])
    due = "SELECT 1 FROM schedules WHERE due_at <= ks_now()"
    eventually(lambda: not fleet.sql(due), "all have fired")
    for daemon in daemons:
        daemon.stop()
    assert fleet.sql(
        "SELECT count(*), count(DISTINCT schedule), count(DISTINCT job) FROM firings"
    ) == [(count, count, count)]
    assert fleet.sql("SELECT count(*) FROM jobs") == [(count,)]


def test_a_firing_and_its_job_are_one_write(fleet):
    lab = fleet.lab("a")
    daemon = lab.start()
    schedule = add(daemon, "nightly")
    fleet.sql("ALTER TABLE firings ADD CONSTRAINT never CHECK (FALSE)")
    make_due(lab, schedule)
    wake(daemon)
    eventually(lambda: "cannot fire the schedules" in daemon.log.read_text(), "a write has failed")
    assert daemon.items("/jobs") == []
    fleet.sql("ALTER TABLE firings DROP CONSTRAINT never")
    (firing,) = eventually(lambda: firings(daemon, schedule), "it is tried again")
    assert [job["id"] for job in daemon.items("/jobs")] == [firing["job"]]


def test_a_dead_daemons_claim_runs_out(fleet):
    daemon = fleet.lab("a").start()
    fleet.lab("b").start()
    schedule = add(daemon, "nightly")
    ((until,),) = fleet.sql(
        "UPDATE schedules SET due_at = updated_at, claimed_until = ks_now() + 700000000"
        " RETURNING claimed_until"
    )
    wake(daemon)
    eventually(lambda: firings(daemon, schedule), "another daemon has fired it")
    assert fleet.sql("SELECT at > %s FROM firings", until) == [(True,)]


def test_a_daemon_that_lacks_the_recipe_fires_it_for_one_that_has_it(fleet):
    able, other = fleet.lab("able"), fleet.lab("other")
    flags = ["--recipes", recipe_file(able.folder, "echo 5")]
    first, second = able.start(*flags), other.start()
    schedule = add(first, "bench", RECIPE_JOB)
    first.stop()
    firing = fire(other, second, schedule)
    assert (firing["outcome"], firing["job_state"]) == ("submitted", "queued")
    able.start(*flags)
    (run,) = second.runs(second.wait(firing["job"]))
    assert (run["status"], run["host"]) == ("ok", "able")


def test_one_daemons_refusal_counts_only_once_the_others_have_had_time(fleet):
    lab = fleet.lab("a")
    daemon = lab.start()
    fleet.lab("b").start()
    schedule = add(daemon, "nightly")

    def store_job(job):
        fleet.sql("UPDATE schedules SET job = %s", json.dumps(job))

    def decline():
        store_job(instant(from_a_newer_version=1))
        make_due(lab, schedule)
        wake(daemon)
        declined = "SELECT 1 FROM schedules WHERE declined_at IS NOT NULL"
        eventually(lambda: fleet.sql(declined), "a daemon has declined")

    decline()
    assert firings(daemon, schedule) == []
    store_job(instant())
    wake(daemon)
    (firing,) = eventually(lambda: firings(daemon, schedule), "it has been admitted")
    assert daemon.wait(firing["job"])["state"] == "succeeded"

    decline()
    fleet.sql(f"UPDATE schedules SET declined_at = declined_at - {2 * MINUTE_NS}")
    wake(daemon)
    (firing,) = eventually(lambda: firings(daemon, schedule)[1:], "the refusal counts")
    assert firing["outcome"] == "refused"
    assert "from_a_newer_version" in daemon.get(f"/schedules/{schedule}")["failure"]["reason"]


def test_the_same_name_from_two_daemons_at_once(fleet):
    daemons = [fleet.lab(name).start() for name in "ab"] * 3
    run = add_run(daemons[0], 10)
    baseline = {"name": "release", "selector": str(run)}
    for path, body, statuses in [
        ("/schedules", {"name": "n", "cron": "0 0 29 2 *", "job": instant()}, [201] + [409] * 5),
        ("/baselines", baseline, [201] + [409] * 5),
        ("/baselines", {**baseline, "replace": True}, [201] * 6),
    ]:
        with ThreadPoolExecutor(len(daemons)) as pool:
            replies = [pool.submit(send, daemon, "POST", path, body) for daemon in daemons]
        assert sorted(reply.result().status for reply in replies) == statuses
    assert fleet.sql("SELECT run FROM baseline_runs") == [(run,)]
