"""The tables of a piece of evidence, from its files alone."""

from pathlib import Path
from typing import Any

import numpy as np

from skidpad.common.files import read_json
from skidpad.common.text import percent, short, verdict, with_interval
from skidpad.study.evidence import AS_TRAINED, COMPARISONS, DATA, INDEX, TIRES, by_seed_and_episode, read_episodes
from skidpad.study.folder import SWEEP_RESULT
from skidpad.study.markup import Table, plus_minus
from skidpad.study.statistics import over_seeds, relative_difference, share_interval, share_over_seeds, spread

Row = dict[str, Any]
_SCRIPTED = ("reference", "idle", "random")


def results(evidence: Path) -> list[Row]:
    """A row for each experiment and condition, summarised over seeds."""
    rows = []
    for name, experiment in read_json(evidence / DATA / INDEX).items():
        for condition, recorded in read_json(evidence / DATA / name / "summaries.json").items():
            returns = by_seed_and_episode(read_episodes(evidence / DATA / name, condition), "episode_return")
            seeds = list(recorded["seeds"].values())
            measured = {key: [seed["metrics"][key] for seed in seeds] for key in seeds[0]["metrics"]}
            rows.append(
                {
                    "name": name,
                    "label": experiment["label"],
                    "condition": condition,
                    "seeds": recorded["seeds"],
                    "episodes": returns.shape[1],
                    "return": over_seeds(returns),
                    "success": spread([seed["success_rate"] for seed in seeds if seed["success_rate"] is not None]),
                    "metrics": {key: spread([v for v in values if v is not None]) for key, values in measured.items()},
                }
            )
    return rows


def tables(evidence: Path, runs: dict[str, Any]) -> dict[str, Table]:
    """By title, and only those with rows. `runs` is the manifest's."""
    data, rows = evidence / DATA, results(evidence)
    index = read_json(data / INDEX)
    gates = {each["label"]: read_json(data / name / "gate.json") for name, each in index.items()}
    found = {
        "Summary": _summary(data, index, gates, runs),
        "Comparisons": _comparisons(data),
        "Learnability": _canaries(gates),
        "Sweeps": _sweeps(data, index),
        "Results": _results(rows),
        "Seeds": _seeds(rows),
        "Gates": _gates(gates),
        "Tire model": _tire_model(data),
    }
    return {title: table for title, table in found.items() if table.rows}


def _summary(data: Path, index: Row, gates: Row, runs: Row) -> Table:
    rows, any_reported = [], any("reported" in each for each in index.values())
    for name, each in index.items():
        gate, successes = (
            gates[each["label"]],
            by_seed_and_episode(read_episodes(data / name, AS_TRAINED), "is_success"),
        )
        learned = share_over_seeds(np.nan_to_num(successes)) if np.isfinite(successes).any() else None
        seconds = [sum(phase.get("cpu_seconds", np.nan) for phase in phases) for phases in runs[name].values()]
        rows.append(
            [
                each["label"],
                *(_scripted_share(gate.get(side)) for side in ("idle", "reference")),
                _share(np.nan_to_num(successes).mean(), learned) if learned else "-",
                ", then ".join(map(_learner, each["phases"])),
                len(successes),
                f"{sum(phase['steps'] for phase in each['phases']):,}",
                f"{np.mean(seconds) / 60:.1f}" if seconds and np.isfinite(seconds).all() else "-",
                *[each.get("reported", "")] * any_reported,
            ]
        )
    header = ["Experiment", "Idle", "Reference", "Learned", "Learner", "Seeds", "Steps", "CPU minutes"]
    note = (
        "Success in %, with its 95% interval. Idle and the scripted reference play the gate's episodes. Learned "
        "policies play others, which neither training nor checkpoint selection drew. Steps and minutes are per seed."
    )
    elsewhere = " What is reported elsewhere comes from other simulators, so it does not rank against these scores."
    return Table(header + ["Reported elsewhere"] * any_reported, rows, note + elsewhere * any_reported)


def _scripted_share(score: Row | None) -> str:
    if not score:
        return "-"
    return _share(
        score["success_rate"], share_interval(round(score["success_rate"] * score["episodes"]), score["episodes"])
    )


def _share(share: float, interval: list[float]) -> str:
    return with_interval(100 * share, [100 * bound for bound in interval], ".1f")


def _learner(config: Row) -> str:
    algo = config["algo"]
    teacher = "the reference" if algo.get("teacher") == "reference" else "a trained policy"
    return algo["name"] + (f" from {teacher}" if "teacher" in algo else "")


def _results(rows: list[Row]) -> Table:
    header = ["Experiment", "Condition", "Seeds x episodes", "Success, %", "Return", "Return, IQM [95%]", "Metrics"]
    cells = [
        [
            row["label"],
            row["condition"],
            f"{len(row['seeds'])} x {row['episodes']}",
            plus_minus(row["success"], ".1f", 100),
            plus_minus(row["return"], ".1f"),
            with_interval(row["return"]["iqm"], row["return"]["iqm_interval"], ".1f"),
            "; ".join(f"{key} {plus_minus(each, '.4g')}" for key, each in row["metrics"].items()),
        ]
        for row in rows
    ]
    return Table(header, cells, "± is the standard deviation over seeds, and IQM the interquartile mean.")


def _seeds(rows: list[Row]) -> Table:
    cells = [
        [row["label"], row["condition"], seed, percent(each["success_rate"]), f"{each['mean_return']:.1f}"]
        for row in rows
        for seed, each in row["seeds"].items()
    ]
    return Table(["Experiment", "Condition", "Seed", "Success", "Return"], cells)


def _gates(gates: dict[str, Row]) -> Table:
    def score(summary: Row | None) -> str:
        return f"{summary['success_rate']:.1%}, {summary['mean_return']:.1f}" if summary else "-"

    rows = [[label, verdict(gate), *(score(gate.get(name)) for name in _SCRIPTED)] for label, gate in gates.items()]
    return Table(["Experiment", "Gate", *(f"{name.title()}: success, return" for name in _SCRIPTED)], rows)


def _canaries(gates: dict[str, Row]) -> Table:
    rows = [
        [
            label,
            "passed" if canary["passed"] else "failed",
            f"{canary['learner']}, {canary['steps']:,} steps",
            with_interval(canary["gain"]["mean"], canary["gain"]["interval"], "+.4g"),
        ]
        for label, gate in gates.items()
        if (canary := gate.get("canary"))
    ]
    return Table(["Experiment", "Gate", "Canary", "Return less idle's [95%]"], rows)


def _sweeps(data: Path, index: Row) -> Table:
    rows = []
    for name in (name for name in index if (data / name / SWEEP_RESULT).is_file()):
        result = read_json(data / name / SWEEP_RESULT)
        counts = ", ".join(f"{n} {state}" for state, n in result["trials"].items() if n)
        point = " ".join(f"{key}={short(value)}" for key, value in result["best"]["point"].items())
        fresh = [", ".join(map(short, (result["confirmation"] or {}).get(side, []))) for side in ("winner", "untuned")]
        rows.append([index[name]["label"], counts, point, *fresh])
    return Table(["Experiment", "Trials", "Winner", "Its return on fresh seeds", "Untuned"], rows)


def _comparisons(data: Path) -> Table:
    """Each is paired by seed and episode, over the episodes in which both sides succeeded."""

    def scores(side: str, metric: str) -> np.ndarray:
        name, _, condition = side.partition("/")
        table = read_episodes(data / name, condition or AS_TRAINED)
        return by_seed_and_episode(table.assign(score=table[metric].where(table.is_success.ne(False))), "score")

    rows = []
    for name, each in read_json(data / COMPARISONS).items():
        found = relative_difference(scores(each["of"], each["metric"]), scores(each["against"], each["metric"]))
        gap = with_interval(found["mean"], found["interval"], "+.2%") if found["pairs"] else "none"
        rows.append([name, each["metric"], each["of"], each["against"], f"{found['pairs']} of {found['played']}", gap])
    return Table(["Comparison", "Metric", "Of", "Against", "Pairs where both succeeded", "Difference [95%]"], rows)


def _tire_model(data: Path) -> Table:
    scores = read_json(data / TIRES / "scores.json")
    rows = [[name, f"{each['r2']:.4f}", f"{each['mae']:.4f}"] for name, each in scores.items()]
    return Table(["Held-out samples", "R²", "MAE"], rows)
