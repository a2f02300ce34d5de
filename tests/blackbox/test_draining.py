"""One node, on either store: its labels, draining it, and until_idle."""

import json

import pytest

from contract import assert_refused
from harness import API
from jobs import instant, quick


def test_a_drained_node_finishes_its_job_and_takes_no_other_until_it_is_resumed(lab, gate):
    daemon = lab.start("--node-name", "n1")
    running, waiting = daemon.submit(quick()), daemon.submit(instant())
    gate.wait_until_held()
    drained = lab.client(daemon, "nodes", "drain", "n1", "--reason", "new\x1b[2Jfan", "--json")
    (node,) = json.loads(drained.stdout)["items"]
    assert (node["state"], node["running"]) == ("draining", 1)
    gate.open()
    shown = lab.client(daemon, "nodes", "drain", node["id"], "--wait").stdout
    assert "drained" in shown.splitlines()[-1] and "fan" in shown and "\x1b" not in shown
    assert daemon.job(running)["state"] == "succeeded"
    daemon.stop()
    assert lab.start("--node-name", "n1", "--until-idle").process.wait(60) == 0
    daemon = lab.start("--node-name", "n1")
    assert daemon.job(waiting)["attempts"] == 0
    assert lab.client(daemon, "nodes", "resume", "n1").returncode == 0
    assert daemon.wait(waiting)["state"] == "succeeded"
    assert daemon.get(f"/nodes/{node['id']}")["drain_reason"] is None


def test_only_an_admin_changes_a_node_and_mistakes_are_named(lab):
    admin, user = lab.token("admin"), lab.token("read,submit")
    daemon = lab.start()
    daemon.token = user["token"]
    path = f"{API}/nodes/{daemon.items('/nodes')[0]['id']}"
    for method, rest in [("POST", "/drain"), ("POST", "/resume"), ("DELETE", "")]:
        assert_refused(daemon.request(method, path + rest), 403, "admin")
    daemon.token = admin["token"]
    assert_refused(daemon.request("POST", f"{API}/nodes/99/drain"), 404, "no node 99")
    assert_refused(daemon.request("DELETE", path), 409, "alive")
    for words, said in [
        (["drain"], "id or a host"),
        (["drain", "nowhere"], '"nowhere"'),
        (["resume", "1", "--wait"], "--wait is for nodes drain"),
    ]:
        result = lab.client(daemon, "nodes", *words, env={"KERNSCOPE_TOKEN": admin["token"]})
        assert result.returncode and said in result.stderr


@pytest.mark.parametrize(
    ("labels", "words"), [("rack", "KEY=VALUE"), ("a=1,a=2", "twice"), ("host=x", "another name")]
)
def test_bad_labels_are_refused(lab, labels, words):
    said = lab.refusal_to_serve("--node-labels", labels).stderr
    assert "node_labels" in said and words in said


def test_an_allocation_whose_gpus_are_missing_does_not_take_the_cpus_jobs(lab):
    lab.configure()
    flags = ["--until-idle", "--library-path", lab.standins]
    refusal = lab.refusal_to_serve(*flags, env={"CUDA_VISIBLE_DEVICES": "7"})
    assert "none of the allocated devices" in refusal.stderr
