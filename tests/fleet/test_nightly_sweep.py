"""The shipped sweep, from a schedule to the ranking, on stand-in GPUs."""

import json
from pathlib import Path

from schedules import add, fire

SUITE = Path(__file__).resolve().parents[2] / "suites/fleet"


def test_scheduled_jobs_on_each_gpu_show_up_in_the_ranking_and_in_series(fleet):
    lab = fleet.lab("hub")
    hub = lab.serve("--devices", "none")
    for host, gpu in (("a", "gpu:0"), ("b", "gpu:1")):  # the stand-ins' UUIDs go by number
        fleet.lab(host).start_gpu("--devices", gpu, gpus=2)
    jobs = {}
    for name, firings in (("compute", 2), ("copies", 1)):
        job = json.loads((SUITE / f"{name}.json").read_text()) | {
            "each": True,
            "target": "kind=gpu",
        }
        schedule = add(hub, name, job)
        for _ in range(firings):
            jobs[name] = ended = hub.wait(fire(lab, hub, schedule)["job"])
            assert (ended["state"], ended["error"]) == ("succeeded", None)

    ranking = hub.get("/fleet", where="suite=fleet")
    groups = sorted((each["bound"], each["gpus"]) for each in ranking["groups"])
    assert groups == [("compute", 2), ("link", 2), ("link", 2), ("memory", 2)]
    gpus = sorted((each["host"], each["name"], each["reason"]) for each in ranking["items"])
    assert gpus == [("a", "gpu:0", "few_peers"), ("b", "gpu:1", "few_peers")]

    assert len(hub.items("/series", where="schedule=copies")) == 6
    series = hub.items("/series", where="schedule=compute")
    assert sorted((each["device"]["host"], each["point_count"]) for each in series) == [
        ("a", 2),
        ("b", 2),
    ]
    assert {each["latest"]["run"] for each in series} == set(jobs["compute"]["runs"])
    (pooled,) = hub.items("/series", where="schedule=compute", per="model")
    assert [point["runs"] for point in pooled["points"]] == [2, 2]
    assert hub.items("/alerts") == []
