"""A replay buffer of sequences, with a ring for each environment."""

from typing import Any

import numpy as np

from skidpad.envs.pool import State


class Sequences:
    def __init__(self, slots: int, length: int) -> None:
        self.length, self.added = length, np.zeros(slots, np.int64)
        self.columns: dict[str, np.ndarray] = {}

    def add(self, slots: np.ndarray, row: dict[str, Any]) -> None:
        """A column that `row` lacks gets zeros."""
        self._make_room(row)
        places = self.added[slots] % self.length
        for name, column in self.columns.items():
            column[places, slots] = row.get(name, 0)
        self.added[slots] += 1

    def draw(self, count: int, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The index of `count` sequences of `steps`, with time first."""
        slots = np.random.randint(len(self.added), size=count)
        added = self.added[slots]
        first = np.random.randint(np.maximum(added - self.length, 0), added - steps + 1)
        return (first + np.arange(steps)[:, None]) % self.length, slots

    def state(self) -> State:
        held = {f"replay.{name}": column[: self.added.max()] for name, column in self.columns.items()}
        return held | {"replay_added": self.added}

    def restore(self, state: State) -> None:
        held = {name.removeprefix("replay."): each for name, each in state.items() if name.startswith("replay.")}
        self._make_room({name: each[0] for name, each in held.items()})
        for name, each in held.items():
            self.columns[name][: len(each)] = each
        self.added = state["replay_added"].copy()

    def _make_room(self, row: dict[str, Any]) -> None:
        for name in row.keys() - self.columns.keys():
            self.columns[name] = np.zeros((self.length, len(self.added), *row[name].shape[1:]), row[name].dtype)
