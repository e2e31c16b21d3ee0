"""Whatever a policy can be trained or scored in, by its id."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from skidpad.common.errors import InputError
from skidpad.envs.outside import Outside
from skidpad.tasks.registry import make_task
from skidpad.tasks.task import Task

Environment = Task | Outside

_OUTSIDE = {"gym": "gym:Gym", "isaaclab": "isaac:IsaacLab"}  # by prefix, as module:class


def is_outside(env_id: str) -> bool:
    return env_id.startswith(tuple(f"{prefix}:" for prefix in _OUTSIDE))


def make_environment(env_id: str, config: Any = None) -> Environment:
    """An outside one is not opened yet, since it may live in another interpreter."""
    if not is_outside(env_id):
        return make_task(env_id, config)
    if not isinstance(config or {}, Mapping):
        raise InputError(f"env: give the keywords of {env_id}, not {config!r}")
    module, _, name = _OUTSIDE[env_id.partition(":")[0]].partition(":")
    return getattr(import_module(f"skidpad.envs.{module}"), name)(id=env_id, keywords=dict(config or {}))
