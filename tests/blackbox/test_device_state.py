"""What each device is doing now, and that asking costs a measurement nothing."""

import contextlib
import fcntl
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import pytest

from contract import assert_refused
from jobs import instant, quick
from rig import descendants, eventually
from test_gpu_state import brief, device, endless, set_nvml, start_measuring, stranger

NOT_SUPPORTED = 3
UNKNOWN = dict.fromkeys(("reading", "age_ns", "power_limit_w", "shared", "others", "problem"))


def state(daemon, name="gpu:0"):
    (found,) = (each for each in daemon.items("/devices/state") if each["name"] == name)
    return found


def once(daemon, holds, name="gpu:0"):
    """The device's state, as soon as it fits."""
    return eventually(lambda: holds(now := state(daemon, name)) and now, "the state fits")


def has_nvml(pid):
    with contextlib.suppress(OSError):
        return "libnvidia-ml" in Path(f"/proc/{pid}/maps").read_text()


def children(daemon):
    return descendants(daemon.process.pid)


def test_an_idle_gpu_is_read_only_while_somebody_asks(lab):
    set_nvml(lab, sm_mhz=1755, throttle=0x1 | 0x4, hidden_mb=3)
    daemon = lab.start_gpu(gpus=2, exclusive=1)
    cpu = daemon.items("/devices")[0]
    assert not has_nvml(daemon.process.pid)
    assert children(daemon) == []
    assert state(daemon, "cpu") == {
        **{"name": "cpu", "state": "idle", "reason": None, "job": None, "live": True},
        **{key: cpu[key] for key in ("uuid", "host", "node", "node_state")},
        **UNKNOWN,
    }
    first = once(daemon, lambda now: now["reading"])
    assert (first["state"], first["power_limit_w"], first["shared"]) == ("idle", 700, False)
    figures = {"sm_mhz": 1755, "memory_mhz": 2619, "power_w": 310, "temperature_c": 50}
    assert first["reading"].items() >= {**figures, "memory_bytes": 3 << 20}.items()
    assert first["reading"]["throttle"] == "power_cap"
    assert first["age_ns"] >= 0
    assert once(daemon, lambda now: now["reading"], "gpu:1")["reading"]["temperature_c"] == 51
    assert list(lab.folder.glob("kernscope-*.lock")) == []
    with stranger(lab, daemon) as pid:  # an exclusive GPU would refuse it beside a context of ours
        used = once(daemon, lambda now: now["shared"])
    assert (used["state"], used["others"]) == ("idle", f"process {pid} is using the GPU")
    eventually(lambda: not children(daemon), "the workers that read the GPUs have ended")


def test_callers_share_the_readings_and_one_worker(lab):
    daemon = lab.start_gpu()

    def watch(_):
        times = set()
        while len(times) < 3:
            new = once(daemon, lambda now: now["reading"] and now["reading"]["at"] not in times)
            times.add(new["reading"]["at"])
        return times

    with ThreadPoolExecutor(4) as pool:
        times = sorted(set().union(*pool.map(watch, range(4))))
    assert len(children(daemon)) == 2  # one worker, and its supervisor
    moments = [datetime.fromisoformat(each.replace("Z", "+00:00")).timestamp() for each in times]
    # Looks begin 2 s apart, and each only after the last has ended.
    assert moments[-1] - moments[0] >= 2 * (len(moments) - 2)


def test_a_slow_driver_is_woken_once_and_the_power_limit_stays_current(lab):
    daemon = lab.start_gpu()
    set_nvml(lab, init_s=11)  # longer than the worker stays after a reading
    worker = eventually(lambda: state(daemon) and len(c := children(daemon)) == 2 and c, "it began")
    assert once(daemon, lambda now: now["reading"])["power_limit_w"] == 700
    set_nvml(lab, power_limit_w=300)
    once(daemon, lambda now: now["power_limit_w"] == 300)
    assert children(daemon) == worker


def test_during_a_job_only_its_own_monitor_reads_the_gpu(lab):
    daemon = lab.start_gpu()
    once(daemon, lambda now: now["reading"])
    watching = set(children(daemon))
    job_id = start_measuring(daemon, endless())
    eventually(lambda: not watching & set(children(daemon)), "the idle GPU's worker has ended")
    set_nvml(lab, sm_mhz=1200)
    now = once(daemon, lambda now: now["reading"]["sm_mhz"] == 1200)
    assert (now["state"], now["job"], now["shared"]) == ("running", job_id, False)
    assert len([pid for pid in children(daemon) if has_nvml(pid)]) == 1
    with stranger(lab, daemon) as pid:
        assert str(pid) in once(daemon, lambda now: now["shared"])["others"]
    daemon.cancel(job_id)
    assert once(daemon, lambda now: now["state"] == "idle")["job"] is None


@pytest.mark.parametrize(("throttle", "exclusive"), [(4, 0), (0, 1)], ids=["capped", "alternating"])
def test_the_readings_go_on_in_rounds_that_look_for_no_throttling(lab, throttle, exclusive):
    set_nvml(lab, throttle=throttle)
    daemon = lab.start_gpu(exclusive=exclusive)
    job_id = start_measuring(daemon, endless(compare=[{}, {}]))
    set_nvml(lab, throttle=throttle, sm_mhz=1200)
    assert once(daemon, lambda now: now["reading"]["sm_mhz"] == 1200)["job"] == job_id
    assert daemon.job(job_id)["runs"] == []


def test_a_job_that_waits_says_for_what_on_each_of_its_devices(lab):
    daemon = lab.start_gpu(gpus=2)
    both = brief(compare=[{"device": "gpu:1"}, {"device": "gpu:0"}])
    with stranger(lab, daemon) as pid:
        job_id = daemon.submit(both)
        now = once(daemon, lambda now: now["state"] == "waiting")
        why = f"process {pid} is using the GPU"
        assert (now["job"], now["reason"], now["others"]) == (job_id, why, why)
        other = once(daemon, lambda now: now["state"] == "waiting", "gpu:1")
        assert (other["job"], other["reason"]) == (job_id, f"gpu:0: {why}")
    assert daemon.wait(job_id)["state"] == "succeeded"
    with (lab.folder / f"kernscope-{device(daemon)['uuid']}.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        daemon.submit(endless(device="gpu:0"))
        assert "another kernscope" in once(daemon, lambda now: now["state"] == "waiting")["reason"]
    assert once(daemon, lambda now: now["state"] == "running")["reason"] is None


def test_a_hung_nvml_holds_up_no_request_job_or_stop(lab):
    daemon = lab.start_gpu()
    set_nvml(lab, hang=1)
    assert state(daemon).items() >= {"state": "idle", **UNKNOWN}.items()
    hung = eventually(lambda: len(found := children(daemon)) == 2 and found, "a worker has begun")
    assert state(daemon)["problem"] is None  # it has not been given up yet
    job_id = daemon.submit(brief())
    once(daemon, lambda now: now["job"] == job_id)
    eventually(lambda: not set(hung) & set(children(daemon)), "the job has ended that worker")
    set_nvml(lab)
    assert daemon.wait(job_id)["state"] == "succeeded"
    set_nvml(lab, hang=1)
    eventually(lambda: state(daemon) and children(daemon), "another worker hangs")
    assert daemon.stop() == 0


@pytest.mark.parametrize(
    ("fault", "words"), [("crash", "crashed"), ("init_error", "did not start")]
)
def test_a_broken_nvml_is_a_problem_until_it_works_again(lab, fault, words):
    daemon = lab.start_gpu()
    set_nvml(lab, **{fault: 9})
    now = once(daemon, lambda now: now["problem"])
    assert (now["state"], now["reading"], now["shared"]) == ("idle", None, None)
    assert words in now["problem"]
    set_nvml(lab, no_power=NOT_SUPPORTED, no_throttle=NOT_SUPPORTED, no_processes=NOT_SUPPORTED)
    now = once(daemon, lambda now: now["reading"])
    assert (now["reading"]["power_w"], now["reading"]["throttle"]) == (None, None)
    assert (now["problem"], now["shared"], now["reading"]["sm_mhz"]) == (None, None, 1980)


def test_lost_and_unavailable_devices_say_why(lab):
    daemon = lab.start_gpu("--devices", "gpu:0,gpu:1", gpus=2)
    assert (state(daemon, "cpu")["state"], state(daemon, "cpu")["reason"]) == (
        "unavailable",
        device(daemon, "cpu")["reason"],
    )
    set_nvml(lab, lost=0b01)
    now = once(daemon, lambda now: now["state"] == "lost")
    assert ("GPU is lost" in now["reason"], now["reading"]) == (True, None)
    assert once(daemon, lambda now: now["reading"], "gpu:1")["state"] == "idle"
    assert daemon.run(brief(device="gpu:0"))["state"] == "failed"
    set_nvml(lab)
    assert (state(daemon)["state"], state(daemon)["reason"]) == ("lost", device(daemon)["reason"])


def test_the_list_is_paged_and_checks_its_query(gpu):
    first = gpu.get("/devices/state", limit=1)
    rest = gpu.get("/devices/state", cursor=first["next"])
    names = [each["name"] for each in first["items"] + rest["items"]]
    assert names == [each["name"] for each in gpu.items("/devices")]
    assert_refused(gpu.ask("/devices/state", fresh=1), 400, "fresh")


def test_a_job_counts_its_runs_by_status(gpu):
    none = {"ok": 0, "out_of_memory": 0, "unsupported": 0, "failed": 0}
    assert gpu.run(instant(sweep={"batch": [1, 2]}))["run_statuses"] == {**none, "unsupported": 2}
    mixed = gpu.run(quick({"tactic": "default"}, compare=[{}, {"sparsity": "2:4"}]))
    assert mixed["run_statuses"] == {**none, "ok": 1, "unsupported": 1}
