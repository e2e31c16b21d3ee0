"""The tables of a piece of evidence, from its data alone."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skidpad.common.files import read_json
from skidpad.study.evidence import COMPARISONS, DATA, INDEX, TIRES
from skidpad.study.runs import read_table
from skidpad.study.statistics import over_seeds, relative_difference, spread


def results(evidence: Path) -> list[dict[str, Any]]:
    """A row for each experiment and condition, summarised over seeds."""
    rows = []
    for name, experiment in read_json(evidence / DATA / INDEX).items():
        episodes = read_table(evidence / DATA / name / "episodes.csv")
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
                    "success": spread([seed["success_rate"] for seed in seeds]),
                    "metrics": {key: spread([v for v in values if v is not None]) for key, values in measured.items()},
                }
            )
    return rows


def _learner(config: dict[str, Any]) -> str:
    algo = config["algo"]
    teacher = "the reference" if algo.get("teacher") == "reference" else "a trained policy"
    return f"{algo['name']}{f' from {teacher}' if 'teacher' in algo else ''}, {config['steps']:,} steps"


def tables(evidence: Path) -> dict[str, str]:
    """Markdown tables, by title."""
    rows, index = results(evidence), read_json(evidence / DATA / INDEX)
    gates = {each["label"]: read_json(evidence / DATA / name / "gate.json") for name, each in index.items()}
    controllers = ("reference", "idle", "random")
    return {
        "Results": markdown(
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
                    _plus_minus(row["success"], ".1f", 100),
                    _plus_minus(row["return"], ".1f"),
                    "{:.1f} [{:.1f}, {:.1f}]".format(row["return"]["iqm"], *row["return"]["iqm_interval"]),
                    "; ".join(f"{key} {_plus_minus(each, '.4g')}" for key, each in row["metrics"].items()),
                ]
                for row in rows
            ),
        ),
        **_comparisons(evidence),
        "Seeds": markdown(
            ["Experiment", "Condition", "Seed", "Success, %", "Return"],
            (
                [
                    row["label"],
                    row["condition"],
                    seed,
                    f"{100 * each['success_rate']:.1f}",
                    f"{each['mean_return']:.1f}",
                ]
                for row in rows
                for seed, each in row["seeds"].items()
            ),
        ),
        "Gates": markdown(
            ["Experiment", "Gate", *(f"{name.title()}: success, return" for name in controllers)],
            (
                [label, "passed" if gate["passed"] else "failed: " + "; ".join(gate["failures"])]
                + [f"{gate[name]['success_rate']:.1%}, {gate[name]['mean_return']:.1f}" for name in controllers]
                for label, gate in gates.items()
            ),
        ),
        "Tire model": markdown(
            ["Held-out samples", "R²", "MAE"],
            (
                [name, f"{score['r2']:.4f}", f"{score['mae']:.4f}"]
                for name, score in read_json(evidence / DATA / TIRES / "scores.json").items()
            ),
        ),
    }


def comparisons(evidence: Path) -> dict[str, dict[str, Any]]:
    """Each declared comparison, paired by seed and episode, over the episodes in which both sides succeeded."""

    def scores(side: str, metric: str) -> np.ndarray:
        name, _, condition = side.partition("/")
        table = read_table(evidence / DATA / name / "episodes.csv")
        table = table[table.condition == (condition or table.condition.iloc[0])]
        return (
            table.assign(score=table[metric].where(table.is_success))
            .pivot(index="seed", columns="episode", values="score")
            .to_numpy()
        )

    return {
        name: each | relative_difference(scores(each["of"], each["metric"]), scores(each["against"], each["metric"]))
        for name, each in read_json(evidence / DATA / COMPARISONS).items()
    }


def _comparisons(evidence: Path) -> dict[str, str]:
    rows = []
    for name, each in comparisons(evidence).items():
        gap = "{:+.2%} [{:+.2%}, {:+.2%}]".format(each["mean"], *each["interval"]) if each["pairs"] else "none"
        rows.append([name, each["metric"], each["of"], each["against"], f"{each['pairs']} of {each['played']}", gap])
    header = ["Comparison", "Metric", "Of", "Against", "Pairs where both succeeded", "Difference [95%]"]
    return {"Comparisons": markdown(header, rows)} if rows else {}


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [[plain_text(cell) for cell in row] for row in (header, *rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in (lines[0], ["---"] * len(header), *lines[1:]))


def plain_text(cell: object) -> str:
    """Labels hold users' values, which must not turn into markup."""
    return re.sub(r"[\\`*|<>&$~]|(?<=\])\(|\b_|_\b", r"\\\g<0>", " ".join(str(cell).split()))


def slug(title: str) -> str:
    return title.lower().replace(" ", "_")


def _plus_minus(figure: dict[str, Any], style: str, scale: float = 1) -> str:
    known = [format(scale * figure[key], style) for key in ("mean", "std") if figure[key] is not None]
    return " ± ".join(known) or "none"
