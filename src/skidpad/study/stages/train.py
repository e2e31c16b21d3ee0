"""Trains every seed of an experiment, side by side."""

from pathlib import Path

import pandas as pd

from skidpad.common.files import copy, write_json
from skidpad.policy.policy import BEST
from skidpad.study.config import RunConfig
from skidpad.study.curves import selection_curve
from skidpad.study.folder import TRAINED, read_record
from skidpad.study.runs import write_table
from skidpad.study.training import training_job
from skidpad.study.workers import open_workers, run_jobs

_MOST_LEGS = 4


def run(experiment: str, variants: dict[str, list[list[RunConfig]]], scheduler: str | None) -> None:
    """`variants` has the phases of each seed."""
    jobs = [phases for runs in variants.values() for phases in runs]
    with open_workers(len(jobs), max(phase.threads for job in jobs for phase in job), scheduler) as workers:
        # Runs that take turns end together, where three whole runs on two cores would leave one idle for a third.
        legs = min(workers.slots(), _MOST_LEGS) if workers.local and len(jobs) % workers.slots() else 1
        finished = iter(run_jobs(workers, [training_job(phases, legs) for phases in jobs], in_turn=True))
    for name, runs in variants.items():
        target, curves, records = TRAINED / experiment / name, [], {}
        for phases, folders in zip(runs, finished, strict=False):
            seed = phases[0].seed
            copy(folders[-1] / BEST, target / f"seed-{seed}.safetensors")
            curves.append(selection_curve(folders, phases[0].env.tracked).assign(seed=seed))
            records[seed] = [_summary(folder) for folder in folders]
        write_table(target / "curves.csv", pd.concat(curves))
        write_json(target / "runs.json", records)


def _summary(folder: Path) -> dict[str, object]:
    return {key: read_record(folder)[key] for key in ("id", "parent", "code", "seconds", "cpu_seconds", "elapsed")}
