"""One episode in detail, for drawing."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skidpad.engine.batch import Batch
from skidpad.engine.random import Purpose
from skidpad.engine.trees import leaf_names
from skidpad.study.rollouts import Controller, play
from skidpad.tasks.task import Task
from skidpad.worlds.scene import Shape


class Trace(NamedTuple):
    states: pd.DataFrame  # a row a step: `time`, and each leaf of the state
    drawing: dict[str, Any]  # the `path` as rows of x, y and speed, and the shapes on the `ground`; any `beds`, in mm


def first_episode(task: Task, controller: Controller, seed: int) -> Trace:
    rows: list[np.ndarray] = []
    ground: list[Shape] = []
    maps: dict[str, np.ndarray] = {}

    def note(batch: Batch, *_: Any) -> None:
        if not rows:
            ground.extend(task.scene(batch.job.params, batch.state()).ground)
        if now := task.maps(batch.job.params, batch.state()):
            maps.update(before=maps.get("before", now["now"]), after=now["now"], target=now["target"])
        rows.append(batch.states()[0].copy())

    play(task, controller, 1, seed, Purpose.EVALUATION, note)
    states = pd.DataFrame(np.nan_to_num(rows), columns=leaf_names(task.fitted_rules().state), dtype=float)
    path = states.filter(like=f"{task.position}.").to_numpy()
    speeds = np.linalg.norm(np.diff(path, axis=0, prepend=path[:1]), axis=1) / task.period
    drawing = {"path": np.column_stack([path[:, :2], speeds]).round(3).tolist(), "ground": plain_shapes(ground)}
    if maps:
        drawing["beds"] = {name: np.round(1e3 * heights).astype(int).tolist() for name, heights in maps.items()}
    return Trace(states.assign(time=task.period * (1 + states.index)), drawing)


def plain_shapes(shapes: list[Shape]) -> list[dict[str, Any]]:
    return [{"outlines": shape.outlines()[..., :2].round(2).tolist(), "filled": not shape.width} for shape in shapes]
