"""Plays episodes that were chosen beforehand: episode i is the first of slot i."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from skidpad.engine.batch import Batch
from skidpad.engine.random import Purpose
from skidpad.engine.trees import leaves
from skidpad.envs.outside import Outside
from skidpad.policy.policy import Policy
from skidpad.tasks.task import Task

Controller = Policy | str  # a string is one of `SCRIPTED`
SCRIPTED = ("reference", "idle", "random")
Watcher = Callable[[Batch, np.ndarray, np.ndarray, np.ndarray, np.ndarray], None]

_SLOTS = 1024  # at a time, which bounds memory


def play(
    task: Task,
    controller: Controller,
    episodes: int,
    seed: int,
    purpose: Purpose,
    watcher: Watcher | None = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """A row for each episode.

    After each step, `watcher(batch, slots, episodes, actions, rewards)` sees those still playing.
    """
    tables = []
    for first in range(0, episodes, _SLOTS):
        batch = task.batch(min(_SLOTS, episodes - first), threads)
        batch.seed(seed, purpose, first)
        tables.append(play_seeded(batch, controller, seed, first, watcher))
    return pd.concat(tables, ignore_index=True)


def measured_in(task: Task | Outside, episodes: pd.DataFrame) -> dict[str, pd.Series]:
    """For each metric, which episodes measured it."""
    sound = episodes.reason != "diverged"
    return {name: episodes.is_success if name in task.needs_success else sound for name in task.metric_names()}


def summarise(task: Task | Outside, episodes: pd.DataFrame) -> dict[str, Any]:
    """Means over episodes. A metric is None if no episode measured it."""
    episodes = episodes.astype(dict.fromkeys(episodes.select_dtypes("float32"), float))
    measured = {name: episodes[name][counts] for name, counts in measured_in(task, episodes).items()}
    return {
        "episodes": len(episodes),
        "success_rate": float(episodes.is_success.mean()),
        "mean_return": float(episodes.episode_return.mean()),
        "std_return": float(episodes.episode_return.std(ddof=0)),
        "mean_length": float(episodes.episode_length.mean()),
        "metrics": {name: float(values.mean()) if len(values) else None for name, values in measured.items()},
        "reward_terms": {term: float(episodes[f"reward.{term}"].mean()) for term in task.reward},
        "endings": {str(reason): int(n) for reason, n in episodes.reason.value_counts().sort_index().items()},
    }


def headline(summary: dict[str, Any], prefix: str) -> dict[str, float | None]:
    """A summary's figures, as metrics to log."""
    figures = {name: summary[name] for name in ("success_rate", "mean_return", "mean_length")} | summary["metrics"]
    return {f"{prefix}/{name}": value for name, value in figures.items()}


def actor(controller: Controller, batch: Batch, seed: int, first: int = 0) -> Callable[[Any], np.ndarray]:
    """The function from each step's observations to its actions, for one episode in each slot."""
    low, high, steps = np.array(leaves(batch.rules.low)), np.array(leaves(batch.rules.high)), count()
    if isinstance(controller, Policy):
        memory = None

        def act(observations: Any) -> np.ndarray:
            nonlocal memory
            actions, memory = controller.predict(observations, memory, deterministic=True)
            return actions

        return act
    return {
        "reference": lambda _: batch.reference_actions(),
        "idle": lambda _: np.zeros(batch.action_shape, np.float32),
        # A generator a step, so that an episode's actions do not depend on how many are played.
        "random": lambda _: np.random.default_rng([seed, first, next(steps)]).uniform(low, high, batch.action_shape),
    }[controller]


def play_seeded(
    batch: Batch, controller: Controller, seed: int, first: int = 0, watcher: Watcher | None = None
) -> pd.DataFrame:
    """One episode in each slot of a batch that has just been seeded."""
    out, results, playing = batch.outputs(), batch.outputs(), np.ones(batch.size, bool)
    act = actor(controller, batch, seed, first)
    batch.restart(out)
    while playing.any():
        actions = act(batch.observation(out))
        ended = batch.step(actions, out)
        if watcher:
            slots = np.flatnonzero(playing)
            watcher(batch, slots, first + slots, actions[slots], out.rewards[slots])
        if ended:
            new = out.ended & playing
            results.succeeded[new], results.summary[:, new] = out.succeeded[new], out.summary[:, new]
            batch.reasons(results)[new] = batch.reasons(out)[new]
            playing &= ~new
    columns = {
        "episode": first + np.arange(batch.size),
        "is_success": results.succeeded,
        "reason": batch.reasons(results),
    }
    table = pd.DataFrame(columns | dict(zip(batch.layout.summary_names, results.summary, strict=True)))
    return table.astype({"episode_length": int})
