"""Every task, by id. Listing them imports none."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from skidpad.common.errors import unknown

if TYPE_CHECKING:
    from skidpad.tasks.task import Task


class Entry(NamedTuple):
    module: str
    name: str  # of the `Task` class in that module
    robots: tuple[str, ...]  # the default first
    summary: str


TASKS = {
    "pitwall": Entry(
        "skidpad.tasks.racing.pitwall", "Pitwall", ("race_car",), "Finish a race on tires that wear, with pit stops"
    ),
    "carracing": Entry(
        "skidpad.tasks.racing.carracing", "CarRacing", ("race_car",), "Gymnasium's CarRacing-v3: one lap, from pixels"
    ),
    "hover": Entry(
        "skidpad.tasks.aerial.hover",
        "Hover",
        ("racing_250", "crazyflie", "dji_mini", "dji_matrice"),
        "Hold a quadrotor at a point, from an upset start",
    ),
}


def task_class(task_id: str) -> "type[Task]":
    if task_id not in TASKS:
        raise unknown("task", task_id, TASKS)
    return getattr(import_module(TASKS[task_id].module), TASKS[task_id].name)


def make_task(task_id: str, config: Mapping[str, Any] | None = None) -> "Task":
    return task_class(task_id).parse(config or {}, prefix="env.")
