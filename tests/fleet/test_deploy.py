"""What is in deploy/, run as Slurm and a kubelet would run it, against a real fleet."""

import contextlib
import json
import re
import signal
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest
import yaml

from harness import clean_environment
from jobs import instant
from rig import HANG_GUARD_S, Gate

DEPLOY = Path(__file__).parents[2] / "deploy"
SCRIPT = DEPLOY / "slurm/kernscope.sbatch"
SECOND_GPU = "GPU-a157a9d1-0001-4002-8003-fedcba987601"


@contextlib.contextmanager
def running(lab, command, env):
    """Gives the process and its address."""
    flags = ["--json", "--library-path", lab.standins, "--pass-env", ",".join(lab.passed)]
    options = {"env": clean_environment({**lab.passed, **env}), "stdout": subprocess.PIPE}
    with subprocess.Popen([*command, *flags], cwd=lab.folder, **options) as process:
        try:
            yield process, json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


def status_of(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            return reply.status
    except urllib.error.HTTPError as refusal:
        return refusal.code


def queue(fleet, *devices):
    """Returns a hub, and jobs that wait because the only node with GPUs is drained."""
    hub = fleet.lab("hub").start_gpu()
    assert fleet.lab("hub").client(hub, "nodes", "drain", "hub").returncode == 0
    return hub, [hub.submit(instant(device=device)) for device in devices]


def allocation(fleet):
    lab = fleet.lab("compute")
    lab.configure(gpus=2)
    return lab, {
        **lab.env,
        "KERNSCOPE_DATA": str(lab.folder / "of-the-login-shell"),
        "KERNSCOPE_LOCAL_DIR": str(lab.folder / "local"),
        "KERNSCOPE_PROGRAM": str(lab.program),
        "SLURM_JOB_ID": "4711",
        "SLURM_JOB_PARTITION": "gpu",
        "SLURMD_NODENAME": "cn17",
        "SLURM_TMPDIR": str(lab.scratch),
        "CUDA_VISIBLE_DEVICES": "1",
    }


def node_called(hub, host):
    (node,) = [node for node in hub.items("/nodes") if node["host"] == host]
    return node


def test_sbatch_works_on_the_allocated_gpu_alone_and_exits(fleet):
    hub, (*for_gpus, for_cpu) = queue(fleet, "auto", "auto", "auto", "cpu")
    lab, env = allocation(fleet)
    with running(lab, [SCRIPT], env) as (process, _):
        assert process.wait(HANG_GUARD_S) == 0
    runs = [run for job in for_gpus for run in hub.runs(hub.get(f"/jobs/{job}"))]
    assert [(run["host"], run["device_uuid"]) for run in runs] == [("cn17", SECOND_GPU)] * 3
    assert hub.get(f"/jobs/{for_cpu}")["state"] == "queued"
    node = node_called(hub, "cn17")
    assert (node["state"], node["labels"]["partition"]) == ("left", "gpu")
    assert len(list(lab.folder.glob("local/kernscope-*/kernscope/allocations/cn17-*/node"))) == 1
    assert not (lab.folder / "of-the-login-shell").exists()


def test_at_the_time_limit_the_job_goes_back_to_the_queue(fleet):
    hub, (job,) = queue(fleet, "auto")
    gate = Gate(fleet.lab("compute"))
    lab, env = allocation(fleet)
    name = re.search(r"^#SBATCH --signal=B:(\w+)@", SCRIPT.read_text(), re.M)[1]
    with running(lab, [SCRIPT], env) as (process, url):
        gate.wait_until_held()
        assert status_of(url + "/api/v1/jobs") == 401
        assert fleet.url.encode() not in Path(f"/proc/{process.pid}/cmdline").read_bytes()
        process.send_signal(signal.Signals["SIG" + name])
        assert process.wait(HANG_GUARD_S) == 0
    assert hub.get(f"/jobs/{job}")["state"] == "queued"


@pytest.mark.parametrize("lacking", ["KERNSCOPE_STORE", "SLURM_JOB_ID"])
def test_sbatch_does_not_start_without_a_fleet_or_an_allocation(fleet, lacking):
    env = clean_environment({**allocation(fleet)[1], lacking: ""})
    result = subprocess.run([SCRIPT], env=env, capture_output=True, text=True, timeout=HANG_GUARD_S)
    assert (result.returncode, result.stderr[:17]) == (2, "kernscope.sbatch:")


def manifests(name):
    return list(yaml.safe_load_all((DEPLOY / f"kubernetes/{name}.yaml").read_text()))


def as_a_kubelet(lab, template):
    """The container's command and environment, with its volumes in the lab and on loopback."""
    (container,) = template["spec"]["containers"]
    (secret,) = manifests("secret.example")
    values = {**secret["stringData"], "store": lab.url}
    fields = {"spec.nodeName": "worker-3", "metadata.name": "pod-1", "metadata.namespace": "perf"}
    fields |= {f"metadata.labels['{k}']": v for k, v in template["metadata"]["labels"].items()}
    volumes = {"data": lab.data, "scratch": lab.folder / "tmp"}
    mounts = {each["mountPath"]: volumes[each["name"]] for each in container["volumeMounts"]}
    for folder in mounts.values():
        folder.mkdir()
    env = {"HOME": str(lab.data)}
    for variable in container["env"]:
        source = variable.get("valueFrom", {})
        if reference := source.get("secretKeyRef"):
            assert reference["name"] == secret["metadata"]["name"]
            value = values[reference["key"]]
        elif source:
            value = fields[source["fieldRef"]["fieldPath"]]
        else:
            value = re.sub(r"\$\((\w+)\)", lambda match: env[match[1]], variable["value"])
        env[variable["name"]] = str(mounts[value]) if value.startswith("/") else value
    program, *words = container["command"] + container["args"]
    for port in container.get("ports", []):
        words[words.index(f"0.0.0.0:{port['containerPort']}")] = "127.0.0.1:0"
    return [lab.build / program, *words], env


@pytest.mark.parametrize(("name", "host"), [("daemonset", "worker-3"), ("hub", "pod-1")])
def test_a_pod_joins_answers_its_probes_and_stops_cleanly(fleet, name, host):
    hub, (job,) = queue(fleet, "auto")
    lab, (workload, *services) = fleet.lab("pod"), manifests(name)
    template = workload["spec"]["template"]
    selectors = [each["spec"]["selector"] for each in services]
    for selector in [workload["spec"]["selector"]["matchLabels"], *selectors]:
        assert selector.items() <= template["metadata"]["labels"].items()
    with running(lab, *as_a_kubelet(lab, template)) as (process, url):
        for probe in ("startupProbe", "readinessProbe"):
            assert (
                status_of(url + template["spec"]["containers"][0][probe]["httpGet"]["path"]) == 200
            )
        assert status_of(url + "/api/v1/jobs") == 401
        node = node_called(hub, host)
        if name == "daemonset":
            assert node["labels"] == {"namespace": "perf", "pool": "shared"}
            assert [run["host"] for run in hub.runs(hub.wait(job))] == [host]
        else:
            assert fleet.sql("SELECT id FROM devices WHERE node = %s", node["id"]) == []
    assert (process.returncode, node_called(hub, host)["state"]) == (0, "left")


def test_the_job_works_off_the_queue_and_completes(fleet):
    hub, (job,) = queue(fleet, "auto")
    lab = fleet.lab("pod")
    command, env = as_a_kubelet(lab, manifests("job")[0]["spec"]["template"])
    with running(lab, command, env) as (process, _):
        assert process.wait(HANG_GUARD_S) == 0
    assert [run["host"] for run in hub.runs(hub.get(f"/jobs/{job}"))] == ["worker-3"]
