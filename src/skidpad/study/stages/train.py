"""Trains every seed of an experiment, side by side."""

from pathlib import Path

import pandas as pd

from skidpad.common.files import copy, write_json
from skidpad.policy.policy import BEST
from skidpad.study.config import RunConfig
from skidpad.study.folder import TRAINED, read_record
from skidpad.study.runs import read_metrics, write_table
from skidpad.study.training import train_phases
from skidpad.study.workers import side_by_side


def run(experiment: str, variants: dict[str, list[list[RunConfig]]]) -> None:
    """`variants` has the phases of each seed."""
    jobs = [phases for runs in variants.values() for phases in runs]
    finished = iter(side_by_side(train_phases, jobs, threads=max(phase.threads for job in jobs for phase in job)))
    for name, runs in variants.items():
        target, curves, records = TRAINED / experiment / name, [], {}
        for phases, folders in zip(runs, finished, strict=False):
            seed = phases[0].seed
            copy(folders[-1] / BEST, target / f"seed-{seed}.safetensors")
            curves.append(_curve(folders, phases[0].env.tracked).assign(seed=seed))
            records[seed] = [
                {key: read_record(each)[key] for key in ("id", "parent", "code", "seconds")} for each in folders
            ]
        write_table(target / "curves.csv", pd.concat(curves))
        write_json(target / "runs.json", records)


def _curve(folders: list[Path], tracked: tuple[str, ...]) -> pd.DataFrame:
    """The selection scores, with steps counted on through the phases."""
    parts, before = [], 0
    for folder in folders:
        metrics = pd.DataFrame(read_metrics(folder)).pivot(index="step", columns="name", values="value")
        scores = metrics.reindex(columns=[f"selection/{name}" for name in ("mean_return", "success_rate", *tracked)])
        scores = scores.set_axis(["return", "success", *tracked], axis=1)
        parts.append(scores.set_index(scores.index + before))
        before = parts[-1].index[-1]
    return pd.concat(parts).reset_index()
