"""The tables of a piece of evidence, from its data alone."""

from pathlib import Path
from typing import Any

import numpy as np

from skidpad.common.files import read_json
from skidpad.common.text import percent, short
from skidpad.study.evidence import COMPARISONS, DATA, INDEX, TIRES, read_episodes
from skidpad.study.folder import SWEEP_RESULT
from skidpad.study.markup import Table, plus_minus
from skidpad.study.statistics import over_seeds, relative_difference, spread

_SCRIPTED = ("reference", "idle", "random")


def results(evidence: Path) -> list[dict[str, Any]]:
    """A row for each experiment and condition, summarised over seeds."""
    rows = []
    for name, experiment in read_json(evidence / DATA / INDEX).items():
        episodes = read_episodes(evidence / DATA / name)
        for condition, recorded in read_json(evidence / DATA / name / "summaries.json").items():
            returns = episodes[episodes.condition == condition].pivot(
                index="seed", columns="episode", values="episode_return"
            )
            seeds = list(recorded["seeds"].values())
            measured = {key: [seed["metrics"][key] for seed in seeds] for key in seeds[0]["metrics"]}
            rows.append(
                {
                    "name": name,
                    "label": experiment["label"],
                    "learner": ", then ".join(map(_learner, experiment["phases"])),
                    "condition": condition,
                    "seeds": recorded["seeds"],
                    "episodes": returns.shape[1],
                    "return": over_seeds(returns.to_numpy()),
                    "success": spread([seed["success_rate"] for seed in seeds if seed["success_rate"] is not None]),
                    "metrics": {key: spread([v for v in values if v is not None]) for key, values in measured.items()},
                }
            )
    return rows


def _learner(config: dict[str, Any]) -> str:
    algo = config["algo"]
    teacher = "the reference" if algo.get("teacher") == "reference" else "a trained policy"
    return f"{algo['name']}{f' from {teacher}' if 'teacher' in algo else ''}, {config['steps']:,} steps"


def tables(evidence: Path) -> dict[str, Table]:
    """By title."""
    rows, index = results(evidence), read_json(evidence / DATA / INDEX)
    gates = {each["label"]: read_json(evidence / DATA / name / "gate.json") for name, each in index.items()}
    return {
        "Results": Table(
            [
                "Experiment",
                "Learner",
                "Condition",
                "Seeds x episodes",
                "Success, %",
                "Return",
                "Return, IQM [95%]",
                "Metrics",
            ],
            (
                [
                    row["label"],
                    row["learner"],
                    row["condition"],
                    f"{len(row['seeds'])} x {row['episodes']}",
                    plus_minus(row["success"], ".1f", 100),
                    plus_minus(row["return"], ".1f"),
                    "{:.1f} [{:.1f}, {:.1f}]".format(row["return"]["iqm"], *row["return"]["iqm_interval"]),
                    "; ".join(f"{key} {plus_minus(each, '.4g')}" for key, each in row["metrics"].items()),
                ]
                for row in rows
            ),
        ),
        **_comparisons(evidence),
        "Seeds": Table(
            ["Experiment", "Condition", "Seed", "Success, %", "Return"],
            (
                [
                    row["label"],
                    row["condition"],
                    seed,
                    percent(each["success_rate"]).removesuffix("%"),
                    f"{each['mean_return']:.1f}",
                ]
                for row in rows
                for seed, each in row["seeds"].items()
            ),
        ),
        "Gates": Table(
            ["Experiment", "Gate", *(f"{name.title()}: success, return" for name in _SCRIPTED)],
            ([label, *_gate_cells(gate)] for label, gate in gates.items()),
        ),
        **_canaries(gates),
        **_sweeps(evidence, index),
        "Tire model": Table(
            ["Held-out samples", "R²", "MAE"],
            (
                [name, f"{score['r2']:.4f}", f"{score['mae']:.4f}"]
                for name, score in read_json(evidence / DATA / TIRES / "scores.json").items()
            ),
        ),
    }


def _gate_cells(gate: dict[str, Any]) -> list[str]:
    if gate["passed"] is None:
        return ["absent", *("-" for _ in _SCRIPTED)]
    scores = [f"{gate[name]['success_rate']:.1%}, {gate[name]['mean_return']:.1f}" for name in _SCRIPTED]
    return ["passed" if gate["passed"] else "failed: " + "; ".join(gate["failures"]), *scores]


def _canaries(gates: dict[str, dict[str, Any]]) -> dict[str, Table]:
    rows = [
        [
            label,
            "passed" if canary["passed"] else "failed",
            f"{canary['learner']}, {canary['steps']:,} steps",
            "{:+.4g} [{:+.4g}, {:+.4g}]".format(canary["gain"]["mean"], *canary["gain"]["interval"]),
        ]
        for label, gate in gates.items()
        if (canary := gate.get("canary"))
    ]
    return {"Learnability": Table(["Experiment", "Gate", "Canary", "Return less idle's [95%]"], rows)} if rows else {}


def _sweeps(evidence: Path, index: dict[str, Any]) -> dict[str, Table]:
    rows = []
    for name in (name for name in index if (evidence / DATA / name / SWEEP_RESULT).is_file()):
        result = read_json(evidence / DATA / name / SWEEP_RESULT)
        counts = ", ".join(f"{n} {state}" for state, n in result["trials"].items() if n)
        point = " ".join(f"{key}={short(value)}" for key, value in result["best"]["point"].items())
        fresh = [", ".join(map(short, (result["confirmation"] or {}).get(side, []))) for side in ("winner", "untuned")]
        rows.append([index[name]["label"], counts, point, *fresh])
    header = ["Experiment", "Trials", "Winner", "Its return on fresh seeds", "Untuned"]
    return {"Sweeps": Table(header, rows)} if rows else {}


def comparisons(evidence: Path) -> dict[str, dict[str, Any]]:
    """Each declared comparison, paired by seed and episode, over the episodes in which both sides succeeded."""

    def scores(side: str, metric: str) -> np.ndarray:
        name, _, condition = side.partition("/")
        table = read_episodes(evidence / DATA / name)
        table = table[table.condition == (condition or table.condition.iloc[0])]
        return (
            table.assign(score=table[metric].where(table.is_success.ne(False)))
            .pivot(index="seed", columns="episode", values="score")
            .to_numpy()
        )

    return {
        name: each | relative_difference(scores(each["of"], each["metric"]), scores(each["against"], each["metric"]))
        for name, each in read_json(evidence / DATA / COMPARISONS).items()
    }


def _comparisons(evidence: Path) -> dict[str, Table]:
    rows = []
    for name, each in comparisons(evidence).items():
        gap = "{:+.2%} [{:+.2%}, {:+.2%}]".format(each["mean"], *each["interval"]) if each["pairs"] else "none"
        rows.append([name, each["metric"], each["of"], each["against"], f"{each['pairs']} of {each['played']}", gap])
    header = ["Comparison", "Metric", "Of", "Against", "Pairs where both succeeded", "Difference [95%]"]
    return {"Comparisons": Table(header, rows)} if rows else {}
