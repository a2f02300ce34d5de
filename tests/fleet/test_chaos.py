"""The small version of ./dev bench's chaos."""

import chaos


def test_each_job_ends_once_with_one_set_of_runs(build, tmp_path):
    plan = chaos.Plan(daemons=4, jobs=48, faults=len(chaos.FAULTS), heartbeat_s=0.25, limit_s=240)
    outcome = chaos.run(plan, build, tmp_path)
    assert outcome.problems == []
    assert outcome.runs == 12 * 4 + 36
    assert outcome.repeated, "no fault met a job"
