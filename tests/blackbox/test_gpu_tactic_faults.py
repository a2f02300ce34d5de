"""A fault in one candidate costs that tactic and no more."""

import pytest

from contract import assert_consistent, assert_unmeasured, only
from faults import FAULTS, STEP_TIMEOUT
from jobs import model_ns, quick

FASTEST_DENSE, FASTEST_SPARSE, DEFAULT = 1, 2, 0


def lost_tactic(daemon, run, factor):
    """The run used the next best tactic. Returns the one tactic that has no time."""
    assert_consistent(daemon, run)
    assert run["latency_ns"]["median"] == pytest.approx(factor * model_ns(run["params"]), rel=0.01)
    tactics = daemon.part(run, "tactics")
    lost = only(tactics, "reason")
    assert [tactic["status"] for tactic in tactics if tactic is not lost] == ["ok"] * 3
    assert (lost["time_ns"], lost["chosen"], lost["fastest"]) == (None, False, False)
    return lost


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_dense_candidate(shared_lab, gpu, fault):
    shared_lab.configure(fault=fault, fault_candidate=FASTEST_DENSE)
    lost = lost_tactic(gpu, gpu.measure(quick())[0], 1.05)
    assert "128x256" in lost["name"]
    assert lost["status"] == "failed"
    assert FAULTS[fault].word in lost["reason"]


@pytest.mark.parametrize("fault", ["launch_error", "no_output"])
def test_a_faulty_sparse_candidate(shared_lab, gpu, fault):
    shared_lab.configure(fault=fault, fault_candidate=FASTEST_SPARSE)
    (run,) = gpu.measure(quick({"precision": "fp16", "sparsity": "2:4"}))
    assert lost_tactic(gpu, run, 1.08)["status"] == "failed"


@pytest.mark.parametrize(
    ("fault", "flags"), [("hang", STEP_TIMEOUT), ("slow", [])], ids=["hang", "the search's budget"]
)
def test_a_candidate_that_stalls(lab, fault, flags):
    daemon = lab.start_gpu(*flags, fault=fault, fault_candidate=FASTEST_DENSE)
    assert lost_tactic(daemon, daemon.measure(quick())[0], 1.05)["status"] == "too_slow"


def test_a_faulty_default_is_not_replaced_for_the_arm_that_asks_for_it(shared_lab, gpu):
    shared_lab.configure(fault="wrong_output", fault_candidate=DEFAULT)
    fastest, default = gpu.measure(quick(compare=[{}, {"tactic": "default"}]))
    assert lost_tactic(gpu, fastest, 1.00)["default"]
    assert_unmeasured(default, "failed", "wrong output")
