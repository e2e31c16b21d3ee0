"""Freezes the study's results as evidence, and writes what `dvc metrics` and `dvc plots` show."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from skidpad.common.files import copy, read_json, write_json
from skidpad.study import evidence
from skidpad.study.figures import draw_all
from skidpad.study.folder import EVALUATIONS, EVIDENCE, GATES, RESULTS, TIRE_MODEL, TIRE_RESULTS, TRAINED
from skidpad.study.params import Variant
from skidpad.study.runs import read_table, write_table
from skidpad.study.tables import results


def run(experiments: dict[str, list[Variant]], comparisons: dict[str, Any]) -> Path:
    """Returns the evidence's folder."""
    EVIDENCE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=EVIDENCE, prefix=".partial-") as scratch:
        draft = Path(scratch, "draft")
        runs = _gather(experiments, draft / evidence.DATA)
        write_json(draft / evidence.DATA / evidence.COMPARISONS, comparisons)
        draw_all(draft, draft)
        folder = evidence.seal(draft, runs)

    rows = results(folder)
    metrics: dict[str, Any] = {row["name"]: {} for row in rows}
    for row in rows:
        figures = {"return": row["return"], "success": row["success"]} | row["metrics"]
        metrics[row["name"]][row["condition"]] = {key: each["mean"] for key, each in figures.items()}
    write_json(RESULTS / "metrics.json", metrics | {"evidence": folder.name})
    curves = {name: read_table(folder / evidence.DATA / name / "curves.csv") for name in metrics}
    means = pd.concat(curves, names=["experiment"]).groupby(["experiment", "step"])[["return", "success"]].mean()
    write_table(RESULTS / "curves.csv", means.reset_index())
    return folder


def _gather(experiments: dict[str, list[Variant]], data: Path) -> dict[str, Any]:
    """Copy every result into `data`. Returns the runs behind them, which vary in time taken and so stay outside."""
    runs, index = {}, {}
    for path in (TIRE_MODEL, *TIRE_RESULTS.glob("[!.]*")):
        copy(path, data / evidence.TIRES / path.name)
    for experiment, variants in experiments.items():
        gates = read_json(GATES / f"{experiment}.json")
        for variant in variants:
            name = variant.name
            for stage in (TRAINED, EVALUATIONS):
                for path in (stage / experiment / name).iterdir():
                    copy(path, data / name / path.name)
            runs[name] = read_json(data / name / "runs.json")
            (data / name / "runs.json").unlink()
            write_json(data / name / "gate.json", gates[name])
            phases = [
                {key: value for key, value in each.identity().items() if key != "seed"} for each in variant.runs[0]
            ]
            index[name] = {"label": variant.label, "seeds": [run[0].seed for run in variant.runs], "phases": phases}
    write_json(data / evidence.INDEX, index)
    return runs
