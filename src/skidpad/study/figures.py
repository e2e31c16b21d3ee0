"""The figures and the report of a piece of evidence, from its data alone."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from skidpad.common.files import read_json, write
from skidpad.study.evidence import DATA, INDEX, TIRES
from skidpad.study.runs import read_table
from skidpad.study.tables import tables

_COLUMNS = 3
_COMPOUND_COLOURS = {"soft": "#d62728", "medium": "#e0a100", "hard": "#555555"}
_FEATURE_LABELS = {"current_wear": "wear, %", "speed": "speed", "lap": "lap"}


def draw_all(evidence: Path, out: Path) -> None:
    """Write `README.md`, `tables/` and `figures/` into `out`."""
    report = [
        "# Evidence\n",
        "± is the standard deviation over seeds. `skidpad verify` checks this folder against its manifest.\n",
    ]
    for title, table in tables(evidence).items():
        write(out / "tables" / f"{_slug(title)}.md", table)
        report.append(f"## {title}\n\n{table}")
    style = {**sns.axes_style("whitegrid"), **sns.plotting_context("paper", 1.15), "text.parse_math": False}
    with mpl.rc_context(mpl.rcParamsDefault | style):
        for title, figure in _figures(evidence / DATA):
            image = BytesIO()
            figure.savefig(image, format="png", dpi=130)
            write(out / "figures" / f"{_slug(title)}.png", image.getvalue())
            report.append(f"## {title}\n\n![{title}](figures/{_slug(title)}.png)\n")
    write(out / "README.md", "\n".join(report))


def _figures(data: Path) -> Iterator[tuple[str, Figure]]:
    labels = {name: each["label"] for name, each in read_json(data / INDEX).items()}
    yield (
        "Learning curves",
        _learning_curves({label: read_table(data / name / "curves.csv") for name, label in labels.items()}),
    )
    episodes = {label: read_table(data / name / "episodes.csv") for name, label in labels.items()}
    yield "Score distributions", _scores(episodes)
    yield "Tire curves", _tire_curves(read_table(data / TIRES / "curves.csv"))
    paths = {
        f"{label}, {condition}": read_json(data / name / f"path-{condition}.json")
        for name, label in labels.items()
        for condition in episodes[label].condition.unique()
    }
    yield "Racing lines and paths", _paths(paths)


def _panels(count: int, height: float = 3.2) -> tuple[Figure, list[Axes]]:
    columns, rows = min(count, _COLUMNS), -(-count // _COLUMNS)
    figure = Figure(figsize=(4.4 * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def _learning_curves(curves: dict[str, pd.DataFrame]) -> Figure:
    figure, panels = _panels(len(curves))
    for axes, (label, curve) in zip(panels, curves.items(), strict=True):
        sns.lineplot(curve.assign(step=curve.step / 1e6), x="step", y="return", errorbar=("ci", 95), seed=0, ax=axes)
        axes.set(title=label, xlabel="million steps", ylabel="return on selection episodes")
    figure.supxlabel("Mean over seeds, with a 95% bootstrap interval", fontsize="small")
    return figure


def _scores(episodes: dict[str, pd.DataFrame]) -> Figure:
    figure, panels = _panels(len(episodes))
    for axes, (label, table) in zip(panels, episodes.items(), strict=True):
        as_trained = table[table.condition == table.condition.iloc[0]].astype({"seed": str})
        sns.ecdfplot(as_trained, x="episode_return", hue="seed", complementary=True, ax=axes)
        axes.set(title=label, xlabel="return", ylabel="share of unseen episodes above it")
    return figure


def _tire_curves(curves: pd.DataFrame) -> Figure:
    figure, panels = _panels(curves.feature.nunique())
    long = curves.melt(["feature", "compound", "value"], var_name="source", value_name="rate")
    for axes, (feature, curve) in zip(panels, long.groupby("feature", sort=False), strict=True):
        legend = axes is panels[0]
        sns.lineplot(
            curve,
            x="value",
            y="rate",
            hue="compound",
            style="source",
            palette=_COMPOUND_COLOURS,
            legend=legend,
            ax=axes,
        )
        axes.set(xlabel=_FEATURE_LABELS[str(feature)], ylabel="wear rate", ylim=(0, None))
    return figure


def _paths(paths: dict[str, dict[str, Any]]) -> Figure:
    figure, panels = _panels(len(paths), height=4)
    for axes, (label, recorded) in zip(panels, paths.items(), strict=True):
        for shape in recorded["ground"]:
            kind = PolyCollection if shape["filled"] else LineCollection
            axes.add_collection(kind(shape["outlines"], color="0.85" if shape["filled"] else "0.6", linewidth=0.5))
        path = np.array(recorded["path"])
        line = LineCollection(list(np.stack([path[:-1, :2], path[1:, :2]], axis=1)), array=path[1:, 2], cmap="plasma")
        axes.add_collection(line)
        axes.autoscale()
        axes.set(title=label, aspect="equal", adjustable="datalim", xlabel="x", ylabel="y")
        axes.grid(False)
        figure.colorbar(line, label="speed", shrink=0.8)
    figure.supxlabel("The first seed's first evaluation episode, from above", fontsize="small")
    return figure


def _slug(title: str) -> str:
    return title.lower().replace(" ", "_")
