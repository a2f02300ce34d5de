"""A fleet's jobs under kills, pauses and restarts of the database."""

from pathlib import Path

from lines import report

import chaos as trial


def chaos(build: Path, folder: Path) -> None:
    plan = trial.Plan()
    outcome = trial.run(plan, build, folder)
    report(
        f"{plan.jobs} jobs on {plan.daemons} daemons, {outcome.faults.total()} faults",
        f"{len(outcome.problems)} wrong; {outcome.runs} runs in {outcome.seconds:.0f} s",
        "each ends once",
        not outcome.problems,
    )
    figure = f"{outcome.repeated} started again, {outcome.spooled} spooled"
    report("  what the faults caused", f"{figure}, {outcome.disowned} runs disowned")
    for problem in outcome.problems:
        print(problem)
