"""Pictures that help to understand a task: its ground, what its agent sees, and a race's stints."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from skidpad.common.errors import InputError
from skidpad.study.plotting import COMPOUND_COLOURS, draw_from_above, house_style, panels, save
from skidpad.study.rollouts import Controller
from skidpad.study.session import Session
from skidpad.study.traces import plain_shapes
from skidpad.tasks.task import Task


def preview(task: Task, count: int, seed: int, path: Path) -> None:
    """The ground of several evaluation episodes, with the start marked: for a race, the circuit and pit zone."""
    session = Session(task, "idle", seed)
    with house_style():
        figure, each = panels(count, height=3.8, width=4.2)
        for episode, axes in enumerate(each):
            session.begin(episode)
            scene = session.scene()
            draw_from_above(axes, {"ground": plain_shapes(scene.ground)})
            start = session.batch.states()[0].take(session.batch.layout.state.of(task.position))
            axes.plot(*start[:2], "o", color="#d62728", markersize=4, label="start")
            axes.set_title(f"{task.id}: seed {seed}, episode {episode}")
        each[0].legend(loc="best")
        save(figure, path)


def seen_frames(task: Task, controller: Controller, step: int, seed: int, path: Path) -> None:
    """The stacked frames after `step` steps, oldest first, above what the policy's first stage makes of them."""
    if (eye := task.eye()) is None:
        raise InputError(f"this {task.id} agent sees no images; for a racing task, add env.observation=pixels")
    session = Session(task, controller, seed)
    while session.steps < step and not session.ending:
        session.advance()
    observation = session.batch.observation(session.out)
    images = (observation["image"] if eye.gauges else observation)[0]
    shrunken = eye.encode(observation)[0, : eye.size - eye.gauges].reshape(eye.rows // 2, eye.columns // 2, -1)
    with house_style():
        figure = Figure(figsize=(2.7 * eye.frames, 5.6), layout="constrained")
        for i, (upper, lower) in enumerate(figure.subplots(2, eye.frames, squeeze=False).T):
            upper.imshow(images[..., 3 * i : 3 * i + 3], interpolation="nearest")
            upper.set_title(f"step {max(session.steps - eye.frames + 1 + i, 0)}")
            lower.imshow(shrunken[..., i], cmap="gray", vmin=-2, vmax=2, interpolation="nearest")
            lower.set_title("as the policy shrinks it")
            upper.set_axis_off()
            lower.set_axis_off()
        save(figure, path)


def stint_chart(ranked: list[dict[str, Any]], path: Path) -> None:
    with house_style():
        figure, (axes,) = panels(1, height=1.3 + 0.3 * len(ranked), width=7.5)
        for row, plan in enumerate(ranked):
            starts = np.cumsum([0, *plan["stints"][:-1]])
            axes.barh(row, plan["stints"], left=starts, color=COMPOUND_COLOURS[plan["compound"]], linewidth=2.5)
        labels = [f"{plan['race_time']:.1f} s" if plan["race_time"] else "no finish" for plan in ranked]
        labels = [
            f"{label} ({p['finished']:.0%})" if 0 < p["finished"] < 1 else label
            for label, p in zip(labels, ranked, strict=True)
        ]
        axes.set_yticks(range(len(ranked)), labels)
        axes.set(xlabel="lap", ylabel="race time", xlim=(0, sum(ranked[0]["stints"])), ylim=(len(ranked) - 0.5, -0.5))
        axes.locator_params(axis="x", integer=True)
        axes.grid(False)
        shown = [name for name in COMPOUND_COLOURS if any(plan["compound"] == name for plan in ranked)]
        handles = [Patch(color=COMPOUND_COLOURS[name], label=name) for name in shown]
        figure.legend(handles=handles, loc="outside upper center", ncols=3, frameon=False)
        save(figure, path)
