"""A batch, as a Gymnasium `VectorEnv`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from skidpad.common.errors import InputError
from skidpad.engine.random import Purpose, streams
from skidpad.envs import interface
from skidpad.tasks.registry import make_task
from skidpad.tasks.task import Task


class TaskVectorEnv(VectorEnv):
    """A slot returns its last observation in the step that ends its episode, and resets in the next.

    On a GPU it takes and returns torch's tensors there, apart from images and each ending's reason.
    """

    def __init__(self, task: Task, num_envs: int, threads: int | None = None, render_mode: str | None = None) -> None:
        self.metadata = interface.render_metadata(task, render_mode) | {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.task, self.batch = task, task.batch(num_envs, threads)
        self.num_envs, self.render_mode = num_envs, render_mode
        self.single_observation_space = interface.observation_space(self.batch)
        self.single_action_space = interface.action_space(self.batch)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._keys = ["is_success", "reason", *self.batch.layout.summary_names]
        self._masks = [f"_{key}" for key in self._keys]
        self._seeded = False

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """With a seed for each slot, each plays what a single env would. `options["reset_mask"]` picks slots."""
        job = self.batch.job
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != job.due.shape or mask.dtype != bool or not (self._seeded or mask.all()):
            raise InputError(f"reset_mask must be {self.num_envs} booleans, and all true at the first reset")
        if seed is not None or not self._seeded:
            job.streams[mask] = self._streams(seed)[mask]
        waiting, out = job.due & ~mask, self.batch.outputs()
        job.due[:] = mask
        self.batch.restart(out)
        job.due[:], self._seeded = waiting, True
        return self.batch.observation(out), self._step_info()

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._seeded:
            raise ResetNeeded("call reset() before step()")
        out = self.batch.outputs()
        ended, info = self.batch.step(actions, out), self._step_info()
        if ended:
            info.update(dict.fromkeys(self._masks, out.ended))
            info.update(zip(self._keys, (out.succeeded, self.batch.reasons(out), *out.summary), strict=True))
        return self.batch.observation(out), out.rewards, out.terminated, out.truncated, info

    def render(self) -> Any:
        if not self._seeded:
            raise ResetNeeded("call reset() before render()")
        return (
            tuple(interface.frame(self.task, self.batch, i) for i in range(self.num_envs)) if self.render_mode else None
        )

    def _step_info(self) -> dict[str, Any]:
        if not self.batch.rules.shown:
            return {}
        shown = self.batch.shown()
        return shown | {f"_{name}": np.ones(self.num_envs, bool) for name in shown}

    def _streams(self, seed: Any) -> np.ndarray:
        if np.ndim(seed) == 0:
            super().reset(seed=seed)
            first = int(self.np_random.integers(2**63)) if seed is None else seed
            return streams(first, Purpose.TRAINING, np.arange(self.num_envs))
        if len(seed) != self.num_envs:
            raise InputError(f"give one seed or {self.num_envs}, not {len(seed)}")
        return np.concatenate([streams(each, Purpose.TRAINING, np.zeros(1)) for each in seed])


def make(
    task: str, num_envs: int = 1, threads: int | None = None, render_mode: str | None = None, **config: Any
) -> TaskVectorEnv:
    return TaskVectorEnv(make_task(task, config), num_envs, threads, render_mode)
