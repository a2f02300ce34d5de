"""A fault in one arm costs that arm, and never passes for a measurement."""

import pytest

from contract import assert_consistent, assert_no_verdict, assert_unmeasured
from faults import FAULTS, STALLS, STEP_TIMEOUT
from jobs import DENSE_AND_SPARSE, model_ns, quick

SOUND_AND_FAULTY = quick(compare=[{"precision": "fp16"}, {"precision": "fp32"}])


def lost_arm(daemon, job):
    """The first arm is measured as if nothing had happened. Returns the second."""
    assert (job["state"], job["error"]) == ("succeeded", None)
    sound, lost = daemon.runs(job)
    assert_consistent(daemon, sound)
    assert sound["latency_ns"]["median"] == pytest.approx(model_ns(sound["params"]), rel=0.01)
    assert (daemon.part(lost, "rounds"), daemon.part(lost, "kernels")) == ([], [])
    assert_no_verdict(daemon.comparison(job))
    assert lost["reason"] in daemon.log_of(job["id"])
    return lost


@pytest.mark.parametrize("fault", FAULTS)
def test_an_arm_with_no_sound_tactic(shared_lab, gpu, fault):
    shared_lab.configure(fault=fault, fault_on="fp32")
    lost = lost_arm(gpu, gpu.run(SOUND_AND_FAULTY))
    assert_unmeasured(lost, "failed", FAULTS[fault].word)
    assert lost["capture"] == FAULTS[fault].capture


@pytest.mark.parametrize("fault", ["no_candidates", "not_supported"])
@pytest.mark.parametrize(("library", "order"), [("cuSPARSELt", 1), ("cuBLASLt", -1)])
def test_an_arm_that_the_library_refuses(shared_lab, gpu, fault, library, order):
    shared_lab.configure(fault=fault, fault_on="sparse" if order == 1 else "dense")
    job = gpu.run(quick({"precision": "fp16"}, compare=DENSE_AND_SPARSE[::order]))
    lost = lost_arm(gpu, job)
    assert_unmeasured(lost, "unsupported")
    assert library.lower() in lost["reason"].lower()


@pytest.mark.parametrize("fault", [*STALLS, "crash", "wrong_output", "lose_records"])
def test_an_arm_that_fails_after_a_good_round_keeps_none_of_it(lab, gate, fault):
    daemon = lab.start_gpu(*(STEP_TIMEOUT if fault in STALLS else []))
    gate.allow(4)  # two searches and one round
    job = daemon.submit(SOUND_AND_FAULTY)
    gate.wait_until_held(2)
    lab.configure(fault=fault, fault_on="fp32", fault_after=20)  # so, in a timed turn
    gate.open()
    lost = lost_arm(daemon, daemon.wait(job))
    assert_unmeasured(lost, "failed", "did not answer" if fault in STALLS else FAULTS[fault].word)


def test_a_job_fails_only_when_every_run_does(shared_lab, gpu):
    shared_lab.configure(fault="crash")
    job = gpu.run(SOUND_AND_FAULTY)
    assert (job["state"], len(job["runs"])) == ("failed", 2)
    assert "crashed" in job["error"]
    assert_no_verdict(gpu.comparison(job))
    assert shared_lab.client(gpu, "compare", job["id"]).returncode == 1
