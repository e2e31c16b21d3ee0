"""Trains every seed of an experiment, side by side."""

import pandas as pd

from skidpad.common.files import copy, write_json
from skidpad.policy.policy import BEST
from skidpad.study.config import RunConfig
from skidpad.study.folder import TRAINED
from skidpad.study.runs import read_metrics, read_record, write_table
from skidpad.study.training import train
from skidpad.study.workers import side_by_side


def run(experiment: str, variants: dict[str, list[RunConfig]]) -> None:
    configs = [config for runs in variants.values() for config in runs]
    folders = iter(side_by_side(train, configs, threads=max(config.threads for config in configs)))
    for name, runs in variants.items():
        target, curves, records = TRAINED / experiment / name, [], {}
        for config, folder in zip(runs, folders, strict=False):
            copy(folder / BEST, target / f"seed-{config.seed}.safetensors")
            metrics = pd.DataFrame(read_metrics(folder)).pivot(index="step", columns="name", values="value")
            curve = metrics[["selection/mean_return", "selection/success_rate"]].set_axis(["return", "success"], axis=1)
            curves.append(curve.reset_index().assign(seed=config.seed))
            records[config.seed] = {"run": folder.name} | {key: read_record(folder)[key] for key in ("code", "seconds")}
        write_table(target / "curves.csv", pd.concat(curves))
        write_json(target / "runs.json", records)
