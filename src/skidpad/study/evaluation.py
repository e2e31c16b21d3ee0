"""Scores a controller on episodes that neither training nor checkpoint selection draws."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from skidpad.common.files import atomic, write_json
from skidpad.common.sources import code_hash
from skidpad.engine.batch import Batch
from skidpad.engine.random import Purpose
from skidpad.policy.policy import Policy
from skidpad.study.rollouts import Controller, Watcher, headline, play, summarise
from skidpad.study.runs import open_run, write_table
from skidpad.study.statistics import paired_difference
from skidpad.tasks.task import Task
from skidpad.worlds.scene import Shape

_ROWS_PER_GROUP = 100_000


class Evaluation(NamedTuple):
    folder: Path
    summary: dict[str, Any]
    episodes: pd.DataFrame


def evaluate(
    task: Task,
    controller: Controller,
    episodes: int,
    seed: int,
    baseline: Controller | None = None,
    trajectories: bool = False,
    out: Path | None = None,
) -> Evaluation:
    settings = {"task": task.id, "policy": _name(controller), "episodes": episodes, "seed": seed}
    settings |= {"baseline": _name(baseline)} if baseline else {}
    identity = [settings, task.identity(), trajectories, code_hash(__name__, task.__module__)]
    config = settings | {"env": task.model_dump(mode="json")}
    with open_run("eval", task.id, config, identity, out) as run, threadpool_limits(1):
        with _recording(run.folder / "trajectories.parquet") if trajectories else nullcontext() as watcher:
            table = play(task, controller, episodes, seed, Purpose.EVALUATION, watcher)
        summary = {"task": task.id, "seed": seed} | summarise(task, table)
        write_table(run.folder / "episodes.csv", table)
        if baseline:
            other = play(task, baseline, episodes, seed, Purpose.EVALUATION)
            summary |= {"baseline": summarise(task, other), "difference": _differences(task, table, other)}
            write_table(run.folder / "baseline_episodes.csv", other)
        write_json(run.folder / "summary.json", summary)
        run.log(0, headline(summary, "evaluation"))
    return Evaluation(run.folder, summary, table)


def first_path(task: Task, controller: Controller, seed: int) -> dict[str, Any]:
    """Where the vehicle went in the first evaluation episode, and the ground there, for drawing."""
    positions: list[np.ndarray] = []
    ground: list[Shape] = []

    def note(batch: Batch, *_: Any) -> None:
        if not positions:
            ground.extend(task.scene(batch.job.params, batch.state()).ground)
        positions.append(batch.states()[0].take(batch.layout.state.of(task.position)))

    play(task, controller, 1, seed, Purpose.EVALUATION, note)
    path = np.nan_to_num(np.array(positions, float))
    speeds = np.linalg.norm(np.diff(path, axis=0, prepend=path[:1]), axis=1) / task.period
    return {
        "path": np.column_stack([path[:, :2], speeds]).round(3).tolist(),
        "ground": [
            {"outlines": shape.outlines()[..., :2].round(2).tolist(), "filled": not shape.width} for shape in ground
        ],
    }


def _name(controller: Controller) -> str:
    return controller.checksum()[:16] if isinstance(controller, Policy) else controller


def _differences(task: Task, ours: pd.DataFrame, theirs: pd.DataFrame) -> dict[str, Any]:
    """Policy less baseline, episode by episode, over the episodes in which both measured the figure."""
    sound, successful = (ours.reason != "diverged") & (theirs.reason != "diverged"), ours.is_success & theirs.is_success
    pairs = {"episode_return": ours.episode >= 0, "is_success": ours.episode >= 0}
    pairs |= {name: successful if name in task.needs_success else sound for name in task.metric_names()}
    return {name: paired_difference(ours[name][both], theirs[name][both]) for name, both in pairs.items()}


@contextmanager
def _recording(path: Path) -> Iterator[Watcher]:
    """Streams to Parquet a row a step: the action, its reward, and the state that it led to."""
    pending: list[pa.Table] = []
    writers: list[pq.ParquetWriter] = []

    def flush() -> None:
        if not writers:
            writers.append(pq.ParquetWriter(partial, pending[0].schema))
        writers[0].write_table(pa.concat_tables(pending))
        pending.clear()

    def record(batch: Batch, slots: np.ndarray, episodes: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> None:
        if len(pending) * batch.size >= _ROWS_PER_GROUP:
            flush()
        layout = batch.layout
        names = ["episode", "step", "reward", *(f"action.{name}" for name in layout.action.names), *layout.state.names]
        columns = [episodes, batch.steps()[slots], rewards, *actions.astype(np.float32).T, *batch.states()[slots].T]
        pending.append(pa.table(columns, names=names))

    with atomic(path) as partial:
        yield record
        flush()
        writers[0].close()
