"""Environments as a learner steps them: all at once, through arrays, each starting again as soon as it ends."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from gymnasium.spaces import Box, MultiDiscrete

from skidpad.envs import interface
from skidpad.tasks.task import Task

State = dict[str, np.ndarray]


class Stepped(NamedTuple):
    """NumPy's arrays or torch's tensors."""

    observations: Any  # of the episodes that are now playing
    rewards: Any
    terminated: Any
    truncated: Any
    ended: np.ndarray  # the slots whose episodes ended
    last: Any  # their last observations


class Pool(ABC):
    """Observations are rows of numbers, with images as an `Eye` encodes them. Actions are rows too."""

    size: int
    action_space: Box | MultiDiscrete
    on_device = False  # whether it takes tensors, and not NumPy's arrays
    interrupted = False  # whether something else has used the simulator, so that the pool must `begin` again

    @abstractmethod
    def begin(self, steps: int) -> Any:
        """The first observations, for a run that has taken `steps`."""

    @abstractmethod
    def step(self, actions: Any) -> Stepped: ...

    @abstractmethod
    def take_episodes(self) -> pd.DataFrame:
        """A row of numbers for each episode that has ended since the last call."""

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def restore(self, state: State) -> None: ...

    def close(self) -> None:  # noqa: B027
        """Release whatever is more than memory."""


class TaskPool(Pool):
    def __init__(self, task: Task, size: int, seed: int, threads: int, episode_steps: int | None) -> None:
        self.size, self.batch, self.eye = size, task.batch(size, threads), task.eye()
        self.action_space = interface.action_space(self.batch)
        self.on_device = self.batch.device.tensors
        self.batch.limit_steps(episode_steps or task.max_steps)
        self.batch.seed(seed)
        self._episodes: list[np.ndarray] = []

    def begin(self, steps: int) -> Any:
        out = self.batch.outputs()
        self.batch.restart(out)
        return self.eye.encode(self.batch.observation(out)) if self.eye else out.observations

    def step(self, actions: Any) -> Stepped:
        batch, out = self.batch, self.batch.outputs()
        any_ended = batch.step(actions, out)
        seen = self.eye.encode(batch.observation(out)) if self.eye else out.observations
        ended = np.flatnonzero(batch.device.on_host(out.ended)) if any_ended else np.empty(0, np.intp)
        if any_ended:
            success, diverged = batch.device.on_host(out.succeeded[ended]), batch.reasons(out)[ended] == "diverged"
            self._episodes.append(np.vstack([success, diverged, batch.device.on_host(out.summary[:, ended])]).T)
        now = self.begin(0) if any_ended else seen
        return Stepped(now, out.rewards, out.terminated, out.truncated, ended, seen[ended])

    def take_episodes(self) -> pd.DataFrame:
        rows, self._episodes = self._episodes, []
        columns = ["is_success", "diverged", *self.batch.layout.summary_names]
        return pd.DataFrame(np.concatenate(rows) if rows else None, columns=columns, dtype=float)

    def state(self) -> State:
        return {f"batch.{name}": array for name, array in self.batch.arrays().items()}

    def restore(self, state: State) -> None:
        for name, array in self.state().items():
            array[...] = state[name]
