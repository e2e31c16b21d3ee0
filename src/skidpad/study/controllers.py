"""Turns what a user gives as `--policy` into a controller, and the task that it is to play."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skidpad.common.errors import InputError, unknown
from skidpad.common.files import PUBLISHED
from skidpad.engine.trees import leaf_names
from skidpad.policy.policy import Policy, load_policy
from skidpad.study.config import merge
from skidpad.study.folder import INPUTS
from skidpad.study.rollouts import SCRIPTED, Controller
from skidpad.tasks.registry import make_task, task_class
from skidpad.tasks.task import Task


def task_and_controller(task_id: str, source: str, env: Mapping[str, Any]) -> tuple[Task, Controller]:
    """A trained policy brings the env config that it was trained with, and `env` overrides that."""
    task_class(task_id)
    controller, trained_with = _load(task_id, source), {}
    if isinstance(controller, Policy) and controller.header["task"] == task_id and source != "published":
        trained_with = controller.header["config"]["env"]
        # A run folder keeps its own copies of the files that it read.
        trained_with = trained_with | {path.parent.name: path for path in Path(source, INPUTS).glob("*/[!.]*")}
    task = make_task(task_id, merge(trained_with, env))
    return task, _fitting(task, controller, source)


def controller_for(task: Task, source: str) -> Controller:
    return _fitting(task, _load(task.id, source), source)


def _load(task_id: str, source: str) -> Controller:
    if source in SCRIPTED:
        return source
    if source == "published":
        if not (PUBLISHED / f"{task_id}.safetensors").is_file():
            raise InputError(f"{task_id} has no published policy")
        return load_policy(PUBLISHED / f"{task_id}.safetensors")
    if source.isidentifier() and not Path(source).exists():
        raise unknown("policy", source, [*SCRIPTED, "published"])
    return load_policy(Path(source))


def _fitting(task: Task, controller: Controller, source: str) -> Controller:
    if isinstance(controller, Policy):
        controller.check_fits(task.id, task.version, leaf_names(task.rules.observation))
        if source == "published" and (robot := controller.header["config"]["env"]["robot"]) != task.robot:
            raise InputError(f"{task.id} has a published policy for {robot}, but none for {task.robot}")
    return controller
