"""Freezes the study's results as evidence, and writes what `dvc metrics` and `dvc plots` show."""

import gzip
import shutil
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from skidpad.common.files import copy, file_hash, read_json, write, write_json
from skidpad.policy.policy import load_policy
from skidpad.study import evidence
from skidpad.study.figures import draw_all
from skidpad.study.folder import EVALUATIONS, EVIDENCE, GATES, RESULTS, SWEEPS, TIRE_MODEL, TIRE_RESULTS, TRAINED
from skidpad.study.params import Variant
from skidpad.study.runs import write_table
from skidpad.study.tables import results


def run(experiments: dict[str, list[Variant]], comparisons: dict[str, Any], compact: bool) -> Path:
    """Returns the evidence's folder."""
    EVIDENCE.mkdir(exist_ok=True)
    for left_by_a_kill in EVIDENCE.glob(".partial-*"):
        shutil.rmtree(left_by_a_kill)
    with tempfile.TemporaryDirectory(dir=EVIDENCE, prefix=".partial-") as scratch:
        draft = Path(scratch, "draft")
        runs = _gather(experiments, draft / evidence.DATA, compact)
        write_json(draft / evidence.DATA / evidence.COMPARISONS, comparisons)
        draw_all(draft, runs, draft)
        folder = evidence.seal(draft, runs)

    rows = results(folder)
    metrics: dict[str, Any] = {row["name"]: {} for row in rows}
    for row in rows:
        figures = {"return": row["return"], "success": row["success"]} | row["metrics"]
        metrics[row["name"]][row["condition"]] = {key: each["mean"] for key, each in figures.items()}
    write_json(RESULTS / "metrics.json", metrics | {"evidence": folder.name})
    curves = {name: pd.read_csv(folder / evidence.DATA / name / "curves.csv", dtype={"step": int}) for name in metrics}
    means = pd.concat(curves, names=["experiment"]).groupby(["experiment", "step"])[["return", "success"]].mean()
    write_table(RESULTS / "curves.csv", means.reset_index())
    return folder


def _gather(experiments: dict[str, list[Variant]], data: Path, compact: bool) -> dict[str, Any]:
    """Copy every result into `data`. Returns the runs behind them, which vary in time taken and so stay outside."""
    runs, index = {}, {}
    for path in (TIRE_MODEL, *TIRE_RESULTS.glob("[!.]*")):
        copy(path, data / evidence.TIRES / path.name)
    for experiment, variants in experiments.items():
        gates = read_json(GATES / f"{experiment}.json")
        for variant in variants:
            name, target = variant.name, data / variant.name
            for stage in (SWEEPS, TRAINED, EVALUATIONS):
                for path in (stage / experiment / name).glob("[!.]*"):
                    copy(path, target / path.name)
            runs[name] = read_json(target / "runs.json")
            (target / "runs.json").unlink()
            write_json(target / "gate.json", gates[name])
            index[name] = {"label": variant.label} | _provenance(variant, target, adopted=not runs[name])
            index[name] |= {"reported": variant.reported} if variant.reported else {}
            if compact:
                _compact(target)
    write_json(data / evidence.INDEX, index)
    return runs


def _provenance(variant: Variant, folder: Path, adopted: bool) -> dict[str, Any]:
    """The seeds and phases. An adopted policy tells its own."""
    seeds, phases = [run[0].seed for run in variant.runs], [each.identity() for each in variant.runs[0]]
    if adopted:
        phases = [load_policy(next(folder.glob("seed-*"))).header["config"]]
        seeds = [phases[0]["seed"]]
    return {"seeds": seeds, "phases": [{key: value for key, value in each.items() if key != "seed"} for each in phases]}


def _compact(folder: Path) -> None:
    policies, episodes = sorted(folder.glob("seed-*")), evidence.read_episodes(folder)
    write_json(folder / evidence.POLICIES, {path.name: file_hash(path) for path in policies})
    episodes = episodes.astype(dict.fromkeys(episodes.select_dtypes(float), "float32"))  # as the simulator gave them
    write(folder / "episodes.parquet", episodes.to_parquet(compression="zstd"))
    for path in (drawings := list(folder.glob("path-*.json"))):
        write(path.with_suffix(".json.gz"), gzip.compress(path.read_bytes(), mtime=0))
    for path in (*policies[1:], *drawings, folder / "episodes.csv"):
        path.unlink()
