"""Schedules, and a way to make them due without waiting."""

import json

from boards import created, send
from jobs import instant
from rig import eventually

MINUTE_NS = 60 * 10**9
# It is never due by itself while a test runs, except in one minute of four years.
RARE = "17 3 29 2 *"


def add(daemon, name, job=None, token=None, **fields):
    body = {"name": name, "cron": RARE, "job": job or instant(), **fields}
    return created(send(daemon, "POST", "/schedules", body, token))


def change(daemon, schedule, token=None, **fields):
    return send(daemon, "PATCH", f"/schedules/{schedule}", fields, token)


def firings(daemon, schedule):
    """Oldest first."""
    return daemon.items(f"/schedules/{schedule}/firings")[::-1]


def wake(daemon):
    """Any new schedule has every daemon look at the store."""
    send(daemon, "DELETE", f"/schedules/{add(daemon, 'wake', paused=True)}")


def make_due(lab, schedule, minutes_ago=0):
    """By the time of its last edit, which is on the store's clock."""
    start = f"updated_at - updated_at % {MINUTE_NS} - {minutes_ago * MINUTE_NS}"
    lab.sql(f"UPDATE schedules SET due_at = {start} WHERE id = {schedule}")


def fire(lab, daemon, schedule, minutes_ago=0):
    """Returns the one firing that follows."""
    before = len(firings(daemon, schedule))
    make_due(lab, schedule, minutes_ago)
    wake(daemon)
    (firing,) = eventually(lambda: firings(daemon, schedule)[before:], "the schedule has fired")
    return firing


def recipe_file(folder, script):
    """Of the recipe "bench", whose latency is the number that the script prints."""
    recipe = {"command": ["/bin/sh", "-c", script], "pattern": "([0-9]+)", "unit": "ms"}
    path = folder / "recipes.json"
    path.write_text(json.dumps({"bench": recipe}))
    return path


RECIPE_JOB = {"workload": "recipe", "params": {"recipe": "bench"}, "min_rounds": 3, "max_rounds": 3}
