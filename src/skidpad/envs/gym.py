"""Any Gymnasium environment, named `gym:ID`."""

from collections.abc import Iterable
from contextlib import ExitStack
from importlib import import_module
from typing import Any, ClassVar

import gymnasium
import numpy as np
import pandas as pd
from gymnasium.spaces import Space
from rich.console import Console
from rich.progress import track

from skidpad.common.errors import InputError, unknown
from skidpad.engine.random import Purpose
from skidpad.envs.outside import Outside, actor, episode_seed
from skidpad.envs.pool import Pool, State, Stepped
from skidpad.policy.policy import Policy
from skidpad.policy.spaces import to_actions

MAX_EPISODE_STEPS = 100_000  # for an environment that registers no time limit


class Gym(Outside):
    training: ClassVar[dict[str, Any]] = {
        "ppo": {
            "steps": 200_000,
            "evaluations": 10,
            "selection_episodes": 16,
            "algo": {
                "n_envs": 16,
                "n_steps": 128,
                "batch_size": 128,
                "n_epochs": 10,
                "learning_rate": 1e-3,
                "ent_coef": 0.0,
            },
        }
    }

    def make(self) -> gymnasium.Env[Any, Any]:
        module, _, name = self.name.rpartition(":")  # Gymnasium's own way to name the package that registers it
        try:
            if module:
                import_module(module)
            if name not in gymnasium.registry:
                raise unknown("Gymnasium environment", name, gymnasium.registry)
            limit = gymnasium.spec(name).max_episode_steps or MAX_EPISODE_STEPS
            keywords: dict[str, Any] = {"max_episode_steps": limit} | self.keywords
            return gymnasium.make(name, **keywords)
        except (gymnasium.error.Error, TypeError, ImportError) as error:
            raise InputError(f"{self.id}: {str(error).partition(' was raised')[0]}") from None

    def find_spaces(self) -> tuple[Space[Any], Space[Any]]:
        (env := self.make()).close()
        return env.observation_space, env.action_space

    def pool(self, size: int, seed: int, threads: int, episode_steps: int | None) -> Pool:
        return GymPool(self, size, seed, episode_steps)

    def play(self, controller: Policy | str, episodes: range, seed: int, purpose: Purpose) -> pd.DataFrame:
        rows = []
        with self.make() as env:
            for i in _with_progress(episodes, self.id):
                episode = Episode(env, own := episode_seed(seed, purpose, i))
                act = actor(controller, env.action_space, own)
                while not episode.over:
                    episode.step(act(episode.observation))
                rows.append({"episode": i} | episode.summary())
        return pd.DataFrame(rows)


def _with_progress(episodes: range, name: str) -> Iterable[int]:
    """Where workers share the episodes, the first shows its own."""
    console = Console(stderr=True)
    return track(
        episodes, name, console=console, transient=True, disable=episodes.start != 1 or not console.is_terminal
    )


class Episode:
    def __init__(self, env: gymnasium.Env[Any, Any], seed: int) -> None:
        self.env, self.length, self.earned, self.terminated, self.truncated = env, 0, 0.0, False, False
        self.observation, self.info = env.reset(seed=seed)

    @property
    def over(self) -> bool:
        return self.terminated or self.truncated

    def step(self, action: Any) -> float:
        self.observation, reward, self.terminated, self.truncated, self.info = self.env.step(action)
        self.length, self.earned = self.length + 1, self.earned + float(reward)
        return float(reward)

    def summary(self) -> dict[str, Any]:
        """Success is what the last `info` says; else, earning the registered threshold. With neither, it is unknown."""
        threshold = getattr(self.env.spec, "reward_threshold", None)
        solved = None if threshold is None else self.earned >= threshold
        success = self.info.get("is_success", self.info.get("lap_finished", solved))
        return {
            "is_success": None if success is None else bool(success),
            "reason": "terminated" if self.terminated else "time_limit",
            "episode_length": self.length,
            "episode_return": self.earned,
        }


class GymPool(Pool):
    """An environment cannot be saved without pickling it, so each episode is played again from its seed and actions."""

    def __init__(self, outside: Gym, size: int, seed: int, episode_steps: int | None) -> None:
        self.size, self.seed, self.limit, self.action_space = size, seed, episode_steps, outside.action_rows()
        self._encode, self._action, self._open = outside.encoder(), outside.described()["action"], ExitStack()
        self._envs = [self._open.enter_context(outside.make()) for _ in range(size)]
        self._numbers, self._ended = np.zeros(size, np.int64), list[dict[str, Any]]()
        self._playing: dict[int, tuple[Episode, list[np.ndarray]]] = {}

    def begin(self, steps: int) -> np.ndarray:
        return np.stack([self._start(slot) for slot in range(self.size)])

    def step(self, actions: np.ndarray) -> Stepped:
        rewards = np.array([self._advance(slot, action) for slot, action in enumerate(actions)], np.float32)
        episodes = [episode for episode, _ in self._playing.values()]
        seen = np.stack([self._encode(each.observation) for each in episodes])
        terminated = np.array([each.terminated for each in episodes], bool)
        truncated = np.array([each.truncated or each.length == self.limit for each in episodes], bool) & ~terminated
        ended = np.flatnonzero(terminated | truncated)
        last = seen[ended]
        for slot in ended.tolist():
            self._ended.append(episodes[slot].summary())
            self._numbers[slot] += 1
            seen[slot] = self._start(slot)
        return Stepped(seen, rewards, terminated, truncated, ended, last)

    def take_episodes(self) -> pd.DataFrame:
        rows, self._ended = self._ended, []
        return pd.DataFrame(rows, columns=["is_success", "episode_length", "episode_return"], dtype=float)

    def state(self) -> State:
        taken = {f"pool.actions.{slot}": np.array(actions) for slot, (_, actions) in self._playing.items()}
        return taken | {"pool.episodes": self._numbers}

    def restore(self, state: State) -> None:
        self._numbers = state["pool.episodes"].copy()
        for slot in range(self.size):
            self._start(slot)
            for action in state[f"pool.actions.{slot}"]:
                self._advance(slot, action)

    def close(self) -> None:
        self._open.close()

    def _start(self, slot: int) -> np.ndarray:
        episode = Episode(self._envs[slot], episode_seed(self.seed, Purpose.TRAINING, slot, self._numbers[slot]))
        self._playing[slot] = episode, []
        return self._encode(episode.observation)

    def _advance(self, slot: int, action: np.ndarray) -> float:
        episode, taken = self._playing[slot]
        taken.append(action.copy())
        return episode.step(to_actions(self._action, action))
