"""Skidpad: a lab for training vehicles by reinforcement learning. Importing it registers its tasks with Gymnasium."""

import os
from importlib import import_module
from typing import Any

import gymnasium

from skidpad.tasks.registry import task_ids

__all__ = ["InputError", "load_policy", "predict_wear_rate"]

# Before any of these libraries is imported, here or in a child process.
os.environ.update(DVC_NO_ANALYTICS="1", MLFLOW_DISABLE_TELEMETRY="true", ORT_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1")
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # its greeting would spoil `--json`

_HOMES = {
    "InputError": "skidpad.common.errors",
    "load_policy": "skidpad.policy.policy",
    "predict_wear_rate": "skidpad.tires.predict",
}

for _id in task_ids():
    gymnasium.register(
        f"skidpad/{_id}-v0",
        entry_point="skidpad.envs.single:make",
        vector_entry_point="skidpad.envs.vector:make",
        kwargs={"task": _id},
        # The contract test runs the checker, and the env enforces the order itself. Wrappers would slow each step.
        disable_env_checker=True,
        order_enforce=False,
    )


def __getattr__(name: str) -> Any:
    """Import numba only for those who need it."""
    if name not in _HOMES:
        raise AttributeError(f"module 'skidpad' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
